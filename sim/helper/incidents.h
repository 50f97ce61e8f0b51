// The simulator's own account of what held flows up: pauses, deadlocks, and where each flow that
// did not finish had got stuck.
#pragma once

#include <unordered_map>

#include "sim/helper/flow_runner.h"

namespace hopscope::sim {

class Incidents {
 public:
  // A flow counts as stalled when it ends after `patience` without progress.
  Incidents(Fabric& fabric, FlowRunner& flows, Picoseconds patience);

  Rows pauses, deadlocks, stalls;

 private:
  static constexpr int kQueued = -1;  // a cause, beside those of DropReason
  static constexpr int kPaused = -2;

  // `port` is the sending end of a link.
  struct Place {
    const Port* port;
    int cause;
    Picoseconds time;
  };

  void on_flow_control(const Frame& frame, const Port& port);
  void on_deadlock(const Deadlock& deadlock);
  void on_drop(const Frame& frame, const Port& port, DropReason reason);
  void on_started(const Flow& flow);
  void on_ending(const Flow& flow, FlowRunner::Outcome outcome);
  void note_stall(const FlowSpec& spec, Picoseconds since);
  void survey_queues();

  Fabric& fabric_;
  const Picoseconds patience_;
  std::uint64_t deadlock_count_ = 0;
  std::unordered_map<std::uint32_t, std::optional<Place>> last_drops_;  // by connection
  Picoseconds surveyed_at_ = kNever;
  std::unordered_map<std::uint32_t, Place> queued_;
};

}  // namespace hopscope::sim
