// Samples chosen ports and watched flows at even times. It sleeps while nothing is under way.
#pragma once

#include <map>
#include <queue>
#include <vector>

#include "sim/helper/flow_runner.h"

namespace hopscope::sim {

class Series final : private Alarm {
 public:
  // A sample is of the `period` that ends with it. The first begins at `start`.
  Series(Fabric& fabric, FlowRunner& flows, Picoseconds start, Picoseconds stop,
         Picoseconds period);

  void watch_port(const Port& port) { ports_.push_back({&port}); }

  Rows port_rows, flow_rows;

 private:
  struct WatchedPort {
    const Port* port;
    double tx_bytes = 0;
    Picoseconds paused_time = 0;
  };
  struct WatchedFlow {
    Host* sender;  // null once it has ended
    Flow flow;
    std::uint64_t sampled_bytes = 0;
    std::uint64_t acked_bytes = 0;
    nic::SenderState state = {};

    void read();
  };

  void on_start_set(Picoseconds time);
  // A sample comes ahead of the events of its time.
  void sample_at(Picoseconds time) { ring_by(time - 1); }
  void wake_for(Picoseconds start);
  void on_started(const Flow& flow);
  void on_ending(const Flow& flow, FlowRunner::Outcome);
  void ring(Picoseconds before) override;

  Fabric& fabric_;
  const FlowRunner& runner_;
  const Picoseconds start_, stop_, period_;
  std::vector<WatchedPort> ports_;
  std::priority_queue<Picoseconds, std::vector<Picoseconds>, std::greater<>> starts_;  // to come
  std::map<std::uint32_t, WatchedFlow> flows_;
};

}  // namespace hopscope::sim
