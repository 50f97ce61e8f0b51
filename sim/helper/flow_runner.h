// Starts flows, a connection and one WRITE each, and collects what their NICs report. A flow starts
// on time, or when a gate opens: that is, when enough other flows have finished.
#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/helper/fabric.h"
#include "sim/helper/rows.h"

namespace hopscope::sim {

struct FlowSpec {
  static constexpr std::uint32_t kNoGate = ~0U;

  std::uint32_t id;
  Picoseconds start;  // the earliest
  std::uint32_t src;
  std::uint32_t dst;
  std::uint64_t bytes;
  std::uint16_t sport;
  std::uint16_t port;  // the sender's
  std::uint8_t traffic_class;
  Picoseconds base_rtt;
  double bdp_bytes;
  std::uint32_t gate = kNoGate;          // that it waits for
  std::vector<std::uint32_t> counts_at;  // the gates that wait for it
  // The HPCC simulator's. It goes in the IP id, and its ACKs have the two ports the other way
  // round.
  std::optional<std::uint16_t> dport;
};

class FlowRunner final : private Alarm {
 public:
  enum class Outcome : std::uint8_t { kFinished, kGaveUp, kStopped };

  struct Flow {
    FlowSpec spec;
    nic::QueuePair sender_qp = 0;  // 0 until it starts
    nic::QueuePair receiver_qp = 0;
  };

  // Make it after the fabric's last host.
  explicit FlowRunner(Fabric& fabric);

  // Gates count from 0. One opens `delay` after the last of its `flows` has finished.
  void add_gate(std::uint32_t flows, Picoseconds delay, Picoseconds planned) {
    gates_.push_back({flows, delay, planned, delay, {}});
  }
  // Its start is not in the past.
  void add(FlowSpec flow);
  void set_port(std::uint32_t id, std::uint16_t port);
  // Ends the flows that run, and forgets those that have not started.
  void stop_all();

  // Those that wait or run, by id.
  const std::unordered_map<std::uint32_t, Flow>& flows() const { return flows_; }
  std::size_t running() const { return running_; }
  // When the next flow starts that waits for nothing but time.
  Picoseconds next_start() const { return due_.empty() ? kNever : due_.top().first; }

  Rows starts;  // id, time
  Rows ends;    // id, outcome, time, acknowledged bytes, resent packets, timeouts
  ns3::TracedCallback<const Flow&> started;
  ns3::TracedCallback<const Flow&, Outcome> ending;  // its connection is still there

 private:
  struct Gate {
    std::uint32_t unfinished;
    Picoseconds delay;
    Picoseconds planned;
    Picoseconds opens;
    std::vector<std::uint32_t> waiting;

    // Its flows start as much later as it opens, and so keep their spacing.
    Picoseconds shifted(Picoseconds start) const {
      return start + std::max<Picoseconds>(opens - planned, 0);
    }
  };
  using Due = std::pair<Picoseconds, std::uint32_t>;

  void start_at(std::uint32_t id, Picoseconds time);
  void ring(Picoseconds now) override;
  void start(Flow& flow, Picoseconds now);
  void on_end(RdmaHost& host, nic::QueuePair qp, bool finished);
  void end(std::uint32_t id, Outcome outcome);

  Fabric& fabric_;
  std::unordered_map<std::uint32_t, Flow> flows_;
  std::size_t running_ = 0;
  std::vector<Gate> gates_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
};

}  // namespace hopscope::sim
