#include "sim/helper/flow_runner.h"

#include <algorithm>
#include <stdexcept>

namespace hopscope::sim {

FlowRunner::FlowRunner(std::unique_ptr<Carrier> carrier) : carrier_(std::move(carrier)) {
  carrier_->on_end = [this](std::uint32_t id, bool finished) {
    end(id, finished ? Outcome::kFinished : Outcome::kGaveUp);
  };
}

void FlowRunner::add(FlowSpec flow) {
  if (flow.start < simulator_now()) throw std::invalid_argument("a flow starts in the past");
  const std::uint32_t id = flow.id;
  if (flow.gate == FlowSpec::kNoGate) {
    start_at(id, flow.start);
  } else if (Gate& gate = gates_.at(flow.gate); gate.unfinished == 0) {
    start_at(id, gate.shifted(flow.start));
  } else {
    gate.waiting.push_back(id);
  }
  flows_.emplace(id, Flow{std::move(flow)});
}

void FlowRunner::start_at(std::uint32_t id, Picoseconds time) {
  due_.emplace(time, id);
  ring_by(time);
}

void FlowRunner::ring(Picoseconds now) {
  for (; next_start() <= now; due_.pop()) start(flows_.at(due_.top().second), now);
  ring_by(next_start());
}

void FlowRunner::start(Flow& flow, Picoseconds now) {
  flow.running = true;
  ++running_;
  starts.add(flow.spec.id, now);
  carrier_->open(flow, now);
  started(flow);
  carrier_->send(flow, now);
}

void FlowRunner::set_port(std::uint32_t id, std::uint16_t port) {
  Flow& flow = flows_.at(id);
  flow.spec.port = port;
  if (flow.running) carrier_->move(flow, simulator_now());
}

void FlowRunner::end(std::uint32_t id, Outcome outcome) {
  const Picoseconds now = simulator_now();
  const auto taken = flows_.extract(id);
  const Flow& flow = taken.mapped();
  ending(flow, outcome);
  if (const auto times = carrier_->delays(flow, now)) {
    times->report([&](auto... row) { delays.add(id, row...); },
                  [&](auto... row) { hop_delays.add(id, row...); });
  }
  const nic::SenderStats stats = carrier_->close(flow, now);
  ends.add(id, outcome, now, stats.acked_bytes, stats.resent_packets, stats.timeouts);
  --running_;
  if (outcome != Outcome::kFinished) return;

  for (const std::uint32_t number : flow.spec.counts_at) {
    Gate& gate = gates_.at(number);
    if (--gate.unfinished > 0) continue;
    // In whole nanoseconds, as starts are reported.
    gate.opens = (now + gate.delay + nic::kNanosecond - 1) / nic::kNanosecond * nic::kNanosecond;
    for (const std::uint32_t next : std::exchange(gate.waiting, {})) {
      start_at(next, gate.shifted(flows_.at(next).spec.start));
    }
  }
}

void FlowRunner::stop_all() {
  std::vector<std::uint32_t> ids;
  for (const auto& [id, flow] : flows_) {
    if (flow.running) ids.push_back(id);
  }
  std::sort(ids.begin(), ids.end());
  for (const std::uint32_t id : ids) end(id, Outcome::kStopped);
  flows_.clear();
  due_ = {};
  carrier_->shut_down();
}

}  // namespace hopscope::sim
