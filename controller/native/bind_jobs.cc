// When a job's steps and messages would end on an ideal fabric. See analyse/jobs/ideal.py.
#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <tuple>

#include "controller/native/arrays.h"

namespace hopscope::bindings {
namespace {

using Id = std::int64_t;
using Ids = Array<Id, 1>;
using Times = Array<double, 1>;
template <typename T>
using Earliest = std::priority_queue<T, std::vector<T>, std::greater<>>;

// Tasks wait for events. Each task has two events of its own, numbered 2 x task and 2 x task + 1:
// a step's start and its end, or a message's arrival and its last ACK.
//
// A step takes its processor for its `work`. A message takes its connection, whose NIC gives equal
// shares of its time to all that have something to send.
class IdealRun {
 public:
  struct Tasks {
    Ids needed;      // events
    Times earliest;  // start
    Times work;
    Ids queue;  // a step's processor or a message's connection, counted together; or -1
    Ids nic;    // -1 for a step
    Times until_arrival, until_ack;  // from a message's last byte
  };

  IdealRun(const Tasks& tasks, const Ids& events, const Ids& waiting)
      : tasks_(tasks),
        needed_(tasks.needed.data(), tasks.needed.data() + tasks.needed.size()),
        first_(2 * needed_.size() + 2),
        waiting_(waiting.size()),
        queues_(count_of(tasks.queue)),
        nics_(count_of(tasks.nic)),
        next_(needed_.size(), -1) {
    for (std::size_t i = 0; i < events.size(); ++i) ++first_.at(events(i) + 2);
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
    for (std::size_t i = 0; i < events.size(); ++i) waiting_[first_[events(i) + 1]++] = waiting(i);
  }

  // Gives the time of the last event.
  double run() {
    for (Id task = 0; task < static_cast<Id>(needed_.size()); ++task) {
      if (needed_[task] == 0) agenda_.push({tasks_.earliest(task), kReady, task, 0});
    }
    double last = 0;
    while (!agenda_.empty()) {
      const auto [now, kind, which, version] = agenda_.top();
      agenda_.pop();
      if (kind == kReady) {
        tasks_.nic(which) < 0 ? compute(which, now) : post(which, now);
      } else if (kind == kEvent) {
        happen(which, last = now);
      } else if (version == nics_[which].version) {
        finish_sending(which, now);
      }
    }
    return last;
  }

 private:
  enum Kind { kEvent, kReady, kSent };

  struct Queue {
    double free_at = 0;  // of a processor
    Id last = -1;        // message of a connection
  };

  struct Nic {
    double served = 0, at = 0;                // the time that each busy connection has had, by then
    Earliest<std::pair<double, Id>> sending;  // each message ends once `served` is so much
    Id version = 0;
  };

  static std::size_t count_of(const Ids& ids) {
    return std::accumulate(ids.data(), ids.data() + ids.size(), Id{0},
                           [](Id count, Id id) { return std::max(count, id + 1); });
  }

  void happen(Id event, double now) {
    for (Id at = first_[event]; at < first_[event + 1]; ++at) {
      const Id task = waiting_[at];
      if (--needed_.at(task) == 0)
        agenda_.push({std::max(now, tasks_.earliest(task)), kReady, task, 0});
    }
  }

  void compute(Id step, double start) {
    if (const Id processor = tasks_.queue(step); processor >= 0) {
      start = std::max(start, queues_[processor].free_at);
      queues_[processor].free_at = start + tasks_.work(step);
    }
    agenda_.push({start, kEvent, 2 * step, 0});
    agenda_.push({start + tasks_.work(step), kEvent, 2 * step + 1, 0});
  }

  void post(Id message, double now) {
    const Id ahead = std::exchange(queues_.at(tasks_.queue(message)).last, message);
    if (ahead >= 0) {
      next_[ahead] = message;
    } else {
      send(message, now);
    }
  }

  Nic& nic_at(Id number, double now) {
    Nic& nic = nics_[number];
    if (!nic.sending.empty())
      nic.served += (now - nic.at) / static_cast<double>(nic.sending.size());
    nic.at = now;
    return nic;
  }

  void plan(Id number) {
    Nic& nic = nics_[number];
    if (nic.sending.empty()) return;
    const double left = std::max(nic.sending.top().first - nic.served, 0.0);
    agenda_.push(
        {nic.at + left * static_cast<double>(nic.sending.size()), kSent, number, ++nic.version});
  }

  void send(Id message, double now) {
    Nic& nic = nic_at(tasks_.nic(message), now);
    nic.sending.push({nic.served + tasks_.work(message), message});
    plan(tasks_.nic(message));
  }

  void finish_sending(Id number, double now) {
    Nic& nic = nic_at(number, now);
    const Id message = nic.sending.top().second;
    nic.sending.pop();
    plan(number);
    agenda_.push({now + tasks_.until_arrival(message), kEvent, 2 * message, 0});
    agenda_.push({now + tasks_.until_ack(message), kEvent, 2 * message + 1, 0});
    if (next_[message] >= 0) {
      send(next_[message], now);
    } else {
      queues_[tasks_.queue(message)].last = -1;
    }
  }

  const Tasks& tasks_;
  std::vector<Id> needed_;
  std::vector<Id> first_, waiting_;  // by event: where the tasks that wait for it are listed
  std::vector<Queue> queues_;
  std::vector<Nic> nics_;
  std::vector<Id> next_;  // by message, on its connection
  Earliest<std::tuple<double, Kind, Id, Id>> agenda_;
};

double ideal_end(Ids needed, Times earliest, Times work, Ids queue, Ids nic, Times until_arrival,
                 Times until_ack, Ids events, Ids waiting) {
  const IdealRun::Tasks tasks{needed, earliest, work, queue, nic, until_arrival, until_ack};
  return IdealRun(tasks, events, waiting).run();
}

}  // namespace

void bind_jobs(nb::module_& module) { module.def("ideal_end", &ideal_end); }

}  // namespace hopscope::bindings
