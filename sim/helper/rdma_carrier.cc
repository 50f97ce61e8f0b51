#include "sim/helper/rdma_carrier.h"

namespace hopscope::sim {

RdmaCarrier::RdmaCarrier(Fabric& fabric) : fabric_(fabric), last_qps_(fabric.size()) {
  fabric.connect("SentAll", ns3::MakeCallback(&RdmaCarrier::on_host_sent_all, this));
  fabric.connect("Immediate", ns3::MakeCallback(&RdmaCarrier::on_immediate, this));
  fabric.connect("End", ns3::MakeCallback(&RdmaCarrier::on_host_end, this));
}

nic::QueuePair RdmaCarrier::new_qp(std::uint32_t host) {
  nic::QueuePair& qp = last_qps_.at(host);
  do {
    qp = nic::next_qp(qp);
  } while (fabric_.host(host).transport().has(qp));
  return qp;
}

void RdmaCarrier::prepare(Flow& flow) {
  flow.sender_qp = new_qp(flow.spec.src);
  flow.receiver_qp = new_qp(flow.spec.dst);
}

nic::Peer RdmaCarrier::either_end(const FlowSpec& spec) const {
  nic::Peer peer;
  peer.sport = spec.sport;
  peer.base_rtt = spec.base_rtt;
  peer.bdp_bytes = spec.bdp_bytes;
  peer.priority = fabric_.context().classes.priorities[spec.traffic_class];
  peer.scheme = fabric_.schemes.at(spec.scheme).get();
  peer.context = spec.connection;
  peer.fixed_ip_id = spec.fixed_ip_id;
  return peer;
}

void RdmaCarrier::listen(const Flow& flow, Picoseconds now) {
  const FlowSpec& spec = flow.spec;
  Host& dst = fabric_.host(spec.dst);
  nic::Peer peer = either_end(spec);
  peer.address = fabric_.host(spec.src).addresses().of(spec.ipv6);
  peer.qp = flow.sender_qp;
  if (spec.fixed_ip_id) std::swap(peer.sport, *peer.fixed_ip_id);
  dst.transport().create(flow.receiver_qp);
  dst.transport().connect(flow.receiver_qp, peer, now);
  if (spec.awaited_from != 0) dst.awaited_messages[spec.connection] = spec.awaited_from;
}

void RdmaCarrier::stop_listening(const Flow& flow, Picoseconds now) {
  Host& dst = fabric_.host(flow.spec.dst);
  dst.transport().destroy(flow.receiver_qp, now);
  dst.awaited_messages.erase(flow.spec.connection);
}

void RdmaCarrier::open(const Flow& flow, Picoseconds now) {
  const FlowSpec& spec = flow.spec;
  Host& src = fabric_.host(spec.src);
  nic::Peer peer = either_end(spec);
  peer.address = fabric_.host(spec.dst).addresses().of(spec.ipv6);
  peer.qp = flow.receiver_qp;
  peer.port = src.class_index(src.port(spec.port), spec.traffic_class);
  src.transport().create(flow.sender_qp);
  src.transport().connect(flow.sender_qp, peer, now);
  if (spec.limit_bps != 0) {
    src.transport().set_limit(flow.sender_qp, static_cast<double>(spec.limit_bps), now);
  }
}

void RdmaCarrier::write(const Flow& flow, Picoseconds now) {
  nic::WriteRequest request{flow.spec.id, flow.spec.bytes};
  if (flow.tells_of_arrival) request.immediate = flow.spec.id;
  fabric_.host(flow.spec.src).transport().write(flow.sender_qp, request, now);
}

void RdmaCarrier::move(const Flow& flow, Picoseconds now) {
  Host& src = fabric_.host(flow.spec.src);
  src.transport().set_port(flow.sender_qp,
                           src.class_index(src.port(flow.spec.port), flow.spec.traffic_class), now);
  src.poll(now);
}

}  // namespace hopscope::sim
