#include "sim/helper/flow_runner.h"

#include <algorithm>
#include <stdexcept>

namespace hopscope::sim {

FlowRunner::FlowRunner(Fabric& fabric) : fabric_(fabric) {
  fabric.connect("End", ns3::MakeCallback(&FlowRunner::on_end, this));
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
  const FlowSpec& spec = flow.spec;
  RdmaHost& src = fabric_.host(spec.src);
  RdmaHost& dst = fabric_.host(spec.dst);
  flow.sender_qp = src.transport().create();
  flow.receiver_qp = dst.transport().create();
  nic::Peer peer{dst.address(), flow.receiver_qp, spec.sport,
                 src.lane(src.port(spec.port), spec.traffic_class), spec.base_rtt};
  peer.bdp_bytes = spec.bdp_bytes;
  peer.priority = fabric_.medium().classes.priorities[spec.traffic_class];
  peer.context = spec.id;
  peer.fixed_ip_id = spec.dport;
  src.transport().connect(flow.sender_qp, peer, now);
  peer.address = src.address();
  peer.qp = flow.sender_qp;
  peer.port = 0;
  if (spec.dport) std::swap(peer.sport, *peer.fixed_ip_id);
  dst.transport().connect(flow.receiver_qp, peer, now);

  ++running_;
  starts.add(spec.id, now);
  src.transport().write(flow.sender_qp, {spec.id, spec.bytes}, now);
  started(flow);
  src.poll(now);
}

void FlowRunner::set_port(std::uint32_t id, std::uint16_t port) {
  Flow& flow = flows_.at(id);
  flow.spec.port = port;
  if (flow.sender_qp == 0) return;
  RdmaHost& src = fabric_.host(flow.spec.src);
  const Picoseconds now = simulator_now();
  src.transport().set_port(flow.sender_qp, src.lane(src.port(port), flow.spec.traffic_class), now);
  src.poll(now);
}

void FlowRunner::on_end(RdmaHost& host, nic::QueuePair qp, bool finished) {
  end(host.transport().standing(qp).context, finished ? Outcome::kFinished : Outcome::kGaveUp);
}

void FlowRunner::end(std::uint32_t id, Outcome outcome) {
  const Picoseconds now = simulator_now();
  const auto taken = flows_.extract(id);
  const Flow& flow = taken.mapped();
  ending(flow, outcome);
  nic::Transport& sender = fabric_.host(flow.spec.src).transport();
  const nic::SenderStats stats = sender.stats(flow.sender_qp);
  ends.add(id, outcome, now, stats.acked_bytes, stats.resent_packets, stats.timeouts);
  sender.destroy(flow.sender_qp, now);
  fabric_.host(flow.spec.dst).transport().destroy(flow.receiver_qp, now);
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
    if (flow.sender_qp != 0) ids.push_back(id);
  }
  std::sort(ids.begin(), ids.end());
  for (const std::uint32_t id : ids) end(id, Outcome::kStopped);
  flows_.clear();
  due_ = {};
}

}  // namespace hopscope::sim
