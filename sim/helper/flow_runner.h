// Starts flows, and collects what their NICs report. A flow starts
// on time, or when a gate opens: that is, when enough other flows have finished.
#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/helper/carrier.h"
#include "sim/helper/fabric.h"
#include "sim/helper/rows.h"

namespace hopscope::sim {

class FlowRunner final : private Alarm {
 public:
  enum class Outcome : std::uint8_t { kFinished, kGaveUp, kStopped };

  using Flow = sim::Flow;

  explicit FlowRunner(std::unique_ptr<Carrier> carrier);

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

  Rows starts, ends, delays, hop_delays;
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
  void end(std::uint32_t id, Outcome outcome);

  std::unique_ptr<Carrier> carrier_;
  std::unordered_map<std::uint32_t, Flow> flows_;
  std::size_t running_ = 0;
  std::vector<Gate> gates_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
};

}  // namespace hopscope::sim
