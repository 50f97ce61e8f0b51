// Starts flows, and collects what their NICs report. A flow is due on time, or when its gate opens.
// It starts then, or once the flows ahead of it on its connection have sent their last packet.
#pragma once

#include <unordered_map>
#include <vector>

#include "sim/helper/carrier.h"
#include "sim/helper/gates.h"

namespace hopscope::sim {

// Its methods are called between windows.
class FlowRunner {
 public:
  enum class Outcome : std::uint8_t { kFinished, kGaveUp, kStopped };

  // A gate waits for a flow: until its receiver has it, or else until its sender has the last ACK.
  struct Awaiting {
    std::uint32_t gate;
    bool at_arrival;
  };

  FlowRunner(Fabric& fabric, std::unique_ptr<Carrier> carrier);

  Gates& gates() { return gates_; }
  // From then on, the engine stops whenever the last flow ends.
  void stop_when_idle_from(Picoseconds time) { stops_when_idle_from_ = time; }
  // Its start is not in the past. The first flow of a connection comes before the others.
  void add(const FlowSpec& flow, std::vector<Awaiting> awaiting);
  void set_port(std::uint32_t connection, std::uint16_t port);
  // Ends the flows that run, and starts no others.
  void stop_all();

  // The first flow of a connection; null once its receiver has closed. A node's event may ask too.
  const FlowSpec* find(std::uint32_t connection) const;
  // The first flows of the connections that have more to do, in the order of their ids.
  std::vector<const FlowSpec*> unended() const;
  std::size_t running() const { return running_; }
  // That run, or wait for nothing but time. A computation counts too.
  bool has_flows() const { return (running_ > 0 || timed_ > 0 || gates_.are_due()) && !stopped_; }

  Rows starts, ends, delays, hop_delays;
  ns3::TracedCallback<Picoseconds> start_is_set;
  // These two are called on the sender's thread, while the flow has its connection.
  ns3::TracedCallback<const Flow&> started;
  ns3::TracedCallback<const Flow&, Outcome> ending;

 private:
  // What happens next to a flow or a connection at one of its hosts.
  template <typename Subject>
  struct Step final : Event {
    using Action = void (FlowRunner::*)(Subject&, Picoseconds);

    void fire(Picoseconds now) override {
      if (!runner->stopped_) (runner->*action)(*subject, now);
    }
    FlowRunner* runner;
    Subject* subject;
    Action action;
  };

  struct Connection;

  struct Entry {
    Flow flow;
    Connection* connection;
    std::vector<Awaiting> awaiting;
    Step<Entry> at_sender = {};
    Entry* next = nullptr;  // behind its gate, and then on its connection
    Picoseconds arrival = -1;
    std::unique_ptr<nic::Delays> delays_before = nullptr;  // its connection's, as it started
  };

  struct Connection {
    Flow first;
    std::uint32_t unended;                        // flows
    Step<Connection> opening = {}, closing = {};  // at its receiver
    // Of the flows that are due, in order: the oldest, the first that has not started, the last.
    Entry *oldest = nullptr, *unstarted = nullptr, *latest = nullptr;
    std::uint64_t started_bytes = 0;
    nic::SenderStats reported = {};
    bool is_open = false, is_sending = false, has_closed = false;
    bool is_heard = false;  // by its receiver
  };

  template <typename Subject>
  Message message(Subject& subject, Step<Subject>& step, typename Step<Subject>::Action action,
                  Picoseconds time, std::uint32_t host, std::uint32_t id);
  void release(std::uint32_t gate, Picoseconds now);
  void make_due_at(Entry& entry, Picoseconds time);
  void on_time(Entry& entry, Picoseconds now);
  void make_due(Entry& entry, Picoseconds now);
  void start_next(Connection& connection, Picoseconds now);
  void listen(Connection& connection, Picoseconds now);
  void arrive(std::uint32_t flow);
  void end_oldest(Connection& connection, Outcome outcome);
  void abandon(Connection& connection, Outcome outcome);
  void close(Connection& connection, Picoseconds now);
  void forget(Connection& connection, Picoseconds now);
  void stop_if_idle(Picoseconds now);

  Engine& engine_;
  std::unique_ptr<Carrier> carrier_;
  Gates gates_;
  // These two gain and lose members only between windows.
  std::unordered_map<std::uint32_t, Entry> entries_;
  std::unordered_map<std::uint32_t, Connection> connections_;
  std::vector<Entry*> waiting_;  // by gate: the flow that was added last
  std::size_t running_ = 0, timed_ = 0;
  bool stopped_ = false;
  Picoseconds stops_when_idle_from_ = kNever;
};

}  // namespace hopscope::sim
