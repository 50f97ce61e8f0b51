#include "sim/helper/rdma_carrier.h"

namespace hopscope::sim {

RdmaCarrier::RdmaCarrier(Fabric& fabric) : fabric_(fabric) {
  fabric.connect("End", ns3::MakeCallback(&RdmaCarrier::on_host_end, this));
}

void RdmaCarrier::open(Flow& flow, Picoseconds now) {
  const FlowSpec& spec = flow.spec;
  RdmaHost& src = fabric_.host(spec.src);
  RdmaHost& dst = fabric_.host(spec.dst);
  flow.sender_qp = src.transport().create();
  flow.receiver_qp = dst.transport().create();
  nic::Peer peer{dst.addresses().of(spec.ipv6), flow.receiver_qp, spec.sport,
                 src.class_index(src.port(spec.port), spec.traffic_class), spec.base_rtt};
  peer.bdp_bytes = spec.bdp_bytes;
  peer.priority = fabric_.context().classes.priorities[spec.traffic_class];
  peer.context = spec.id;
  peer.fixed_ip_id = spec.fixed_ip_id;
  src.transport().connect(flow.sender_qp, peer, now);
  peer.address = src.addresses().of(spec.ipv6);
  peer.qp = flow.sender_qp;
  peer.port = 0;
  if (spec.fixed_ip_id) std::swap(peer.sport, *peer.fixed_ip_id);
  dst.transport().connect(flow.receiver_qp, peer, now);

  if (spec.limit_bps != 0) {
    src.transport().set_limit(flow.sender_qp, static_cast<double>(spec.limit_bps), now);
  }
  src.transport().write(flow.sender_qp, {spec.id, spec.bytes}, now);
}

void RdmaCarrier::move(const Flow& flow, Picoseconds now) {
  RdmaHost& src = fabric_.host(flow.spec.src);
  src.transport().set_port(flow.sender_qp,
                           src.class_index(src.port(flow.spec.port), flow.spec.traffic_class), now);
  src.poll(now);
}

nic::SenderStats RdmaCarrier::close(const Flow& flow, Picoseconds now) {
  nic::Transport& sender = fabric_.host(flow.spec.src).transport();
  const nic::SenderStats stats = sender.stats(flow.sender_qp);
  sender.destroy(flow.sender_qp, now);
  fabric_.host(flow.spec.dst).transport().destroy(flow.receiver_qp, now);
  return stats;
}

}  // namespace hopscope::sim
