#include "sim/helper/series.h"

#include <cmath>

namespace hopscope::sim {

// The simulator stops for its driver to fetch rows once this many numbers wait.
constexpr std::size_t kMostWaitingCells = 1 << 20;

Series::Series(Fabric& fabric, FlowRunner& flows, Picoseconds start, Picoseconds stop,
               Picoseconds period)
    : Alarm(fabric.engine().fabric_events()),
      fabric_(fabric),
      runner_(flows),
      start_(start),
      stop_(stop),
      period_(period) {
  flows.start_is_set.ConnectWithoutContext(ns3::MakeCallback(&Series::on_start_set, this));
  flows.started.ConnectWithoutContext(ns3::MakeCallback(&Series::on_started, this));
  flows.ending.ConnectWithoutContext(ns3::MakeCallback(&Series::on_ending, this));
}

void Series::WatchedFlow::read() {
  if (sender == nullptr) return;
  state = sender->transport().sender_state(flow.sender_qp);
  acked_bytes = flow.own_bytes(sender->transport().stats(flow.sender_qp).acked_bytes);
}

void Series::on_start_set(Picoseconds time) {
  if (time > stop_) return;
  if (time >= start_) starts_.push(time);
  wake_for(time);
}

void Series::wake_for(Picoseconds start) {
  sample_at(start < start_ ? start_ : start + period_ - (start - start_) % period_);
}

void Series::on_started(const Flow& flow) {
  if (!flow.spec.watched || simulator_now() >= stop_) return;
  Engine::report([this, &flow] { flows_[flow.spec.id] = {&fabric_.host(flow.spec.src), flow}; });
}

void Series::on_ending(const Flow& flow, FlowRunner::Outcome) {
  if (!flow.spec.watched) return;
  WatchedFlow last{&fabric_.host(flow.spec.src), flow};
  last.read();
  Engine::report([this, id = flow.spec.id, last] {
    const auto found = flows_.find(id);
    if (found == flows_.end()) return;
    found->second = {nullptr, last.flow, found->second.sampled_bytes, last.acked_bytes, last.state};
  });
}

void Series::ring(Picoseconds before) {
  const Picoseconds now = before + 1;
  if (now > stop_) return;
  const bool counts = now > start_;  // the ring at the start only takes the totals so far
  for (WatchedPort& watched : ports_) {
    const Port& port = *watched.port;
    const WatchedPort last =
        std::exchange(watched, {&port, port.tx_bytes_by(now), port.paused_time(now)});
    if (!counts) continue;
    port_rows.add(now, port.device().id(), port.number(), port.device().queue_bytes(port),
                  std::llround(1000 * (watched.tx_bytes - last.tx_bytes)),
                  watched.paused_time - last.paused_time);
  }
  for (auto at = flows_.begin(); at != flows_.end();) {
    WatchedFlow& flow = at->second;
    flow.read();
    const auto [window, rate] = flow.state.allowance;
    const std::uint64_t bytes =
        flow.acked_bytes - std::exchange(flow.sampled_bytes, flow.acked_bytes);
    if (counts) {
      flow_rows.add(now, at->first, std::llround(rate),
                    std::isinf(window) ? -1 : std::llround(window), bytes, flow.state.rtt);
    }
    at = flow.sender == nullptr ? flows_.erase(at) : std::next(at);
  }

  while (!starts_.empty() && starts_.top() < now) starts_.pop();
  if (runner_.running() > 0 || fabric_.context().frames.in_use() > 0) sample_at(now + period_);
  if (!starts_.empty()) wake_for(starts_.top());
  if (port_rows.cells.size() + flow_rows.cells.size() > kMostWaitingCells) fabric_.engine().stop();
}

}  // namespace hopscope::sim
