// Starts flows on time, a connection and one WRITE each, and collects what their NICs report.
#pragma once

#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "sim/helper/fabric.h"

namespace hopscope::sim {

struct FlowSpec {
  std::uint64_t id;
  Picoseconds start;
  std::uint32_t src;
  std::uint32_t dst;
  std::uint64_t bytes;
  std::uint16_t sport;
  std::uint16_t port;  // the sender's
  Picoseconds base_rtt;
};

struct FlowReport {
  enum class Outcome : std::uint8_t { kFinished, kGaveUp, kStopped };

  std::uint64_t id;
  Outcome outcome;
  Picoseconds end;
  nic::SenderStats stats;
};

class FlowRunner {
 public:
  // Make it after the fabric's last host.
  explicit FlowRunner(Fabric& fabric);

  // In order of their start, which is not in the past.
  void add(const FlowSpec& flow);
  // Ends the flows that run, and forgets those that have not started.
  void stop_all();

  std::uint64_t started() const { return started_; }
  std::vector<FlowReport> take_reports() { return std::exchange(reports_, {}); }

 private:
  struct Running {
    FlowSpec spec;
    nic::QueuePair receiver_qp;
  };
  using Key = std::pair<std::uint32_t, nic::QueuePair>;  // at the sender

  void start_due(Picoseconds now);
  void on_end(RdmaHost& host, nic::QueuePair qp, bool finished);
  void end(Key key, FlowReport::Outcome outcome);

  Fabric& fabric_;
  Alarm alarm_;
  std::uint64_t started_ = 0;
  std::deque<FlowSpec> waiting_;
  std::map<Key, Running> running_;
  std::vector<FlowReport> reports_;
};

}  // namespace hopscope::sim
