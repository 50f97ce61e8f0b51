#include "sim/model/rdma_host.h"

#include <ns3/trace-source-accessor.h>

#include "nic/core/senic_scheduler.h"

namespace hopscope::sim {

ns3::TypeId RdmaHost::GetTypeId() {
  static const ns3::TypeId id =
      ns3::TypeId("hopscope::RdmaHost")
          .SetParent<Device>()
          .SetGroupName("hopscope")
          .AddTraceSource("Send", "The transport has made a packet.",
                          ns3::MakeTraceSourceAccessor(&RdmaHost::sent_),
                          "void (const Frame&, const nic::Packet&)")
          .AddTraceSource("End", "A WRITE has completed (true), or its connection has failed.",
                          ns3::MakeTraceSourceAccessor(&RdmaHost::ended_),
                          "void (RdmaHost&, nic::QueuePair, bool)");
  return id;
}

RdmaHost::RdmaHost(std::uint32_t id, FabricContext& context, const HostConfig& config,
                   const nic::CongestionScheme& scheme, const p4::RegisterSizes& sizes)
    : Host(id, context, config.transport.addresses, config.metered, sizes),
      config_(config),
      transport_(config.transport, scheme, *this) {}

Port& RdmaHost::add_port(const PortConfig& config) {
  // A class can be held up by the packet on the wire and by the one that is picked before it.
  const auto catch_up = static_cast<Picoseconds>(2 * config_.transport.payload_bytes *
                                                 nic::kBitPicosecondsPerByte / config.rate_bps);
  for (unsigned c = 0; c < context_.classes.count; ++c) {
    if (config_.round_robin) {
      transport_.add_port(config.rate_bps,
                          std::make_unique<nic::RoundRobinScheduler>(*config_.round_robin));
    } else {
      transport_.add_port(config.rate_bps,
                          std::make_unique<nic::SenicScheduler>(config.rate_bps, catch_up));
    }
  }
  return Device::add_port(config);
}

void RdmaHost::receive(Port& in, Frame* frame, Picoseconds now) {
  arrived_(*frame, in);
  p4::FrameView view = frame->view();
  nic::Packet packet;
  if (!meter(view, in.number(), now) ||
      !nic::read_packet(view.data + kEthernetBytes, view.held - kEthernetBytes, packet)) {
    return drop(frame, in, DropReason::kPipeline);
  }
  const std::size_t of_class = class_index(in, frame->traffic_class);
  context_.frames.give_back(frame);
  transport_.receive(of_class, packet, now);
  poll(now);
}

void RdmaHost::ring(Picoseconds now) {
  transport_.on_timer(now);
  poll(now);
}

void RdmaHost::poll(Picoseconds now) {
  for (const auto& port : ports_) on_port_ready(*port, now);
}

void RdmaHost::on_port_ready(Port& out, Picoseconds now) {
  if (now >= out.free_at()) transmit(out, now);
  Picoseconds next = kNever;
  for (unsigned c = 0; c < context_.classes.count; ++c) {
    if ((out.paused() >> c & 1) == 0) {
      next = std::min(next, transport_.next_transmit(class_index(out, c), now));
    } else if (!config_.pauses_hold_acks && transport_.has_ack(class_index(out, c))) {
      next = now;
    }
  }
  out.wake_device_by(std::max(out.free_at(), next));
  ring_by(std::max(transport_.next_timer(), now));
}

// ACKs go first.
void RdmaHost::transmit(Port& out, Picoseconds now) {
  const Classes& classes = context_.classes;
  nic::Packet packet;
  for (unsigned c = classes.count; c-- > 0;) {
    const bool held = config_.pauses_hold_acks && (out.paused() >> c & 1) != 0;
    if (!held && transport_.transmit_ack(class_index(out, c), packet))
      return send(out, c, packet, now);
  }
  for (unsigned open = classes.all() & ~out.paused(); open != 0;) {
    std::uint8_t last = out.last_class;
    const unsigned c = classes.pick(open, last);
    if (transport_.transmit_data(class_index(out, c), now, packet)) {
      out.last_class = last;
      return send(out, c, packet, now);
    }
    open &= ~(1U << c);
  }
}

void RdmaHost::send(Port& out, unsigned traffic_class, const nic::Packet& packet, Picoseconds now) {
  Frame* frame = context_.frames.take();
  nic::write_headers(
      packet,
      begin_frame(*frame, out, static_cast<std::uint32_t>(nic::header_bytes(packet)),
                  static_cast<std::uint32_t>(nic::ip_bytes(packet)), packet.dst_ip.is_ipv6()));

  const Charges& charges = context_.charges;
  const bool is_ack = packet.opcode == nic::Opcode::kAcknowledge;
  frame->kind = is_ack ? Frame::Kind::kAck : Frame::Kind::kData;
  frame->traffic_class = static_cast<std::uint8_t>(traffic_class);
  frame->flow = packet.context;
  frame->charged_bytes = is_ack || charges.header_bytes == 0
                             ? charges.ack_bytes
                             : charges.header_bytes + packet.payload_bytes;
  sent_(*frame, packet);
  meter_and_send(frame, out, now);
}

}  // namespace hopscope::sim
