#include "sim/helper/flow_runner.h"

#include <stdexcept>

namespace hopscope::sim {

FlowRunner::FlowRunner(Fabric& fabric)
    : fabric_(fabric), alarm_([this](Picoseconds now) { start_due(now); }) {
  for (std::size_t id = 0; id < fabric.size(); ++id) {
    fabric.node(id).TraceConnectWithoutContext("End", ns3::MakeCallback(&FlowRunner::on_end, this));
  }
}

void FlowRunner::add(const FlowSpec& flow) {
  const Picoseconds now = simulator_now();
  if (flow.start < (waiting_.empty() ? now : waiting_.back().start)) {
    throw std::invalid_argument("flows must be added in order of their start");
  }
  waiting_.push_back(flow);
  alarm_.ring_by(flow.start, now);
}

void FlowRunner::start_due(Picoseconds now) {
  for (; !waiting_.empty() && waiting_.front().start <= now; waiting_.pop_front()) {
    const FlowSpec& flow = waiting_.front();
    RdmaHost& src = fabric_.host(flow.src);
    RdmaHost& dst = fabric_.host(flow.dst);
    const nic::QueuePair src_qp = src.transport().create();
    const nic::QueuePair dst_qp = dst.transport().create();
    src.transport().connect(src_qp, {dst.address(), dst_qp, flow.sport, flow.port, flow.base_rtt},
                            now);
    dst.transport().connect(dst_qp, {src.address(), src_qp, flow.sport, 0, flow.base_rtt}, now);
    ++started_;
    running_[{flow.src, src_qp}] = {flow, dst_qp};
    src.transport().write(src_qp, {flow.id, flow.bytes}, now);
    src.poll(now);
  }
  if (!waiting_.empty()) alarm_.ring_by(waiting_.front().start, now);
}

void FlowRunner::on_end(RdmaHost& host, nic::QueuePair qp, bool finished) {
  end({host.id(), qp}, finished ? FlowReport::Outcome::kFinished : FlowReport::Outcome::kGaveUp);
}

void FlowRunner::end(Key key, FlowReport::Outcome outcome) {
  const Picoseconds now = simulator_now();
  const Running flow = running_.at(key);
  running_.erase(key);
  nic::Transport& sender = fabric_.host(flow.spec.src).transport();
  reports_.push_back({flow.spec.id, outcome, now, sender.stats(key.second)});
  sender.destroy(key.second, now);
  fabric_.host(flow.spec.dst).transport().destroy(flow.receiver_qp, now);
}

void FlowRunner::stop_all() {
  waiting_.clear();
  while (!running_.empty()) end(running_.begin()->first, FlowReport::Outcome::kStopped);
}

}  // namespace hopscope::sim
