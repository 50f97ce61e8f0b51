#include "sim/helper/gates.h"

#include <cmath>

namespace hopscope::sim {
namespace {

// Gates open at whole nanoseconds, as starts are reported.
Picoseconds rounded_up(Picoseconds time) {
  return (time + nic::kNanosecond - 1) / nic::kNanosecond * nic::kNanosecond;
}

constexpr double kLongestDelay = 1e18;  // beyond any run, and far from overflowing

}  // namespace

Gates::Agenda& Gates::agenda(std::uint32_t host) {
  std::unique_ptr<Agenda>& found = hosts_.at(host);
  if (!found) found = std::make_unique<Agenda>(*this, fabric_.host(host).events());
  return *found;
}

void Gates::add(const GateSpec& spec) {
  gates_.push_back({spec});
  if (spec.host != GateSpec::kNone) agenda(spec.host);
  if (spec.processor != GateSpec::kNone && spec.processor >= free_at_.size()) {
    free_at_.resize(spec.processor + 1);
  }
}

void Gates::join(std::uint32_t earlier, std::uint32_t later, bool at_start) {
  Gate& gate = gates_.at(earlier);
  edges_.push_back({later, gate.first_edge, at_start});
  gate.first_edge = static_cast<std::uint32_t>(edges_.size() - 1);
  gate.is_awaited_at_start |= at_start;
}

void Gates::begin() {
  std::vector<std::uint32_t> unbound;
  for (std::uint32_t number = 0; number < gates_.size(); ++number) {
    if (gates_[number].spec.needed == 0) unbound.push_back(number);
  }
  for (const std::uint32_t number : unbound) {
    ++gates_[number].spec.needed;
    is_of_host(number) ? plan({gates_[number].spec.planned, number, Task::kReach})
                       : count(number, 0);
  }
}

Picoseconds Gates::shifted(std::uint32_t number, Picoseconds start) const {
  const Gate& gate = gates_.at(number);
  if (gate.opens == kNever) return kNever;
  return start + std::max<Picoseconds>(gate.opens - gate.spec.planned, 0);
}

void Gates::plan(const Task& task) {
  Agenda& host = *hosts_[gates_[task.gate].spec.host];
  host.tasks.push(task);
  host.ring_by(task.time);
  Engine::report([this, time = task.time] {
    ++due_;
    on_due(time);
  });
}

void Gates::Agenda::ring(Picoseconds now) {
  if (gates.stopped_) return;
  while (!tasks.empty() && tasks.top().time <= now) {
    const Task task = tasks.top();
    tasks.pop();
    gates.perform(task);
  }
  if (!tasks.empty()) ring_by(tasks.top().time);
}

void Gates::perform(const Task& task) {
  Gate& gate = gates_[task.gate];
  if (task.kind == Task::kReach) {
    count(task.gate, task.time);
  } else if (task.kind == Task::kQueue) {
    queue_at_host(task.gate);
  } else {
    for_each_edge(gate, [&](const Edge& edge) {
      if (is_of_host(edge.later) && edge.at_start == (task.kind == Task::kStart)) {
        count(edge.later, task.time);
      }
    });
  }
  if (task.kind == Task::kOpen) {
    gate.opens = task.time;
    if (gate.spec.is_step) steps.add(task.gate, gate.ready, gate.start, gate.opens);
    on_open(task.gate, task.time);
  }
  Engine::report([this, time = task.time] {
    --due_;
    on_passed(time);
  });
}

void Gates::reach(std::uint32_t gate, Picoseconds now, bool at_meeting) {
  if (is_of_host(gate)) return count(gate, now);
  const Picoseconds time = now + (at_meeting ? 0 : fabric_.engine().lookahead());
  Engine::report([this, gate, time] { count(gate, time); });
}

void Gates::count(std::uint32_t number, Picoseconds time) {
  Gate& gate = gates_[number];
  if (gate.spec.needed == 0) return;  // It did not need all of its events.
  gate.ready = std::max(gate.ready, time);
  if (--gate.spec.needed != 0) return;
  if (!is_of_host(number)) return open_in_fabric(number);
  if (gate.spec.processor == GateSpec::kNone) return queue_at_host(number);
  plan({gate.ready = rounded_up(gate.ready), number, Task::kQueue});
}

void Gates::queue_at_host(std::uint32_t number) {
  Gate& gate = gates_[number];
  const GateSpec& spec = gate.spec;
  const Picoseconds now = gate.ready;
  gate.start = gate.ready = rounded_up(std::max(now, spec.planned));
  if (spec.processor != GateSpec::kNone)
    gate.start = std::max(gate.start, free_at_[spec.processor]);
  const double delay = static_cast<double>(spec.delay) * hosts_[spec.host]->factor;
  const double exact = std::min(static_cast<double>(gate.start) + delay, kLongestDelay);
  const Picoseconds opens = exact < kLongestDelay ? gate.start + rounded_up(std::llround(delay))
                                                  : static_cast<Picoseconds>(kLongestDelay);
  if (spec.processor != GateSpec::kNone) free_at_[spec.processor] = opens;
  if (gate.is_awaited_at_start) plan({gate.start, number, Task::kStart});
  plan({opens, number, Task::kOpen});
  for_each_edge(gate, [&](const Edge& edge) {
    if (is_of_host(edge.later)) return;
    const Picoseconds time = std::max(opens, now + fabric_.engine().lookahead());
    Engine::report([this, later = edge.later, time] { count(later, time); });
  });
}

void Gates::open_in_fabric(std::uint32_t number) {
  Gate& gate = gates_[number];
  gate.opens = rounded_up(gate.ready + gate.spec.delay);
  if (gate.spec.is_step)
    steps.add(number, rounded_up(gate.ready), rounded_up(gate.ready), gate.opens);
  for_each_edge(gate, [&](const Edge& edge) {
    is_of_host(edge.later) ? plan({gate.opens, edge.later, Task::kReach})
                           : count(edge.later, gate.opens);
  });
  on_open(number, gate.opens);
  if (gate.is_announced) {
    openings.add(number, shifted(number, 0));
    fabric_.engine().stop();
  }
}

}  // namespace hopscope::sim
