#include "sim/model/host.h"

#include <ns3/trace-source-accessor.h>

#include <stdexcept>

#include "nic/core/senic_scheduler.h"
#include "sim/model/ip_stack.h"

namespace hopscope::sim {
namespace {

constexpr std::uint16_t kStackSide = 256;  // see p4src/v1model/host.p4

}  // namespace

ns3::TypeId Host::GetTypeId() {
  static const ns3::TypeId id =
      ns3::TypeId("hopscope::Host")
          .SetParent<Device>()
          .SetGroupName("hopscope")
          .AddTraceSource("Send", "The transport has made a packet.",
                          ns3::MakeTraceSourceAccessor(&Host::sent_),
                          "void (const Frame&, const nic::Packet&)")
          .AddTraceSource("SendFromStack", "A socket's packet is about to be metered and sent.",
                          ns3::MakeTraceSourceAccessor(&Host::sent_from_stack_),
                          "void (const Frame&)")
          .AddTraceSource("SentAll", "The last packet that a connection was given is leaving.",
                          ns3::MakeTraceSourceAccessor(&Host::sent_all_),
                          "void (Host&, nic::QueuePair)")
          .AddTraceSource("Immediate", "A WRITE with this immediate has arrived whole.",
                          ns3::MakeTraceSourceAccessor(&Host::immediate_),
                          "void (Host&, std::uint32_t)")
          .AddTraceSource("End", "A WRITE has completed (true), or its connection has failed.",
                          ns3::MakeTraceSourceAccessor(&Host::ended_),
                          "void (Host&, nic::QueuePair, bool)");
  return id;
}

Host::Host(FabricContext& context, const HostConfig& config, const nic::CongestionScheme& scheme,
           const p4::RegisterSizes& sizes)
    : Device(context),
      Alarm(events()),
      meters_(config.metered ? std::make_unique<p4::HostProgram>(sizes) : nullptr),
      round_robin_(config.round_robin),
      pauses_hold_acks_(config.pauses_hold_acks),
      transport_(config.transport, scheme, *this) {}

p4::Pipeline& Host::pipeline() {
  if (!meters_) throw std::invalid_argument("a host without meters has no program");
  return *meters_;
}

Port& Host::add_port(const PortConfig& config) {
  // A class can be held up by the packet on the wire and by the one that is picked before it.
  const auto catch_up = static_cast<Picoseconds>(2 * transport_.config().payload_bytes *
                                                 nic::kBitPicosecondsPerByte / config.rate_bps);
  for (unsigned c = 0; c < context_.classes.count; ++c) {
    if (round_robin_) {
      transport_.add_port(config.rate_bps,
                          std::make_unique<nic::RoundRobinScheduler>(*round_robin_));
    } else {
      transport_.add_port(config.rate_bps,
                          std::make_unique<nic::SenicScheduler>(config.rate_bps, catch_up));
    }
  }
  return Device::add_port(config);
}

void Host::receive(Port& in, Frame* frame, Picoseconds now) {
  arrived_(*frame, in);
  p4::FrameView view = frame->view();
  if (!meter(view, in.number(), now)) return drop(frame, in, DropReason::kPipeline);
  if (frame->kind == Frame::Kind::kSocket) {
    context_.traffic.here().delivered_bytes += view.length - view.held;
    stack->deliver(*frame, view.data + kEthernetBytes);
    return context_.frames.give_back(frame);
  }
  nic::Packet packet;
  if (!nic::read_packet(view.data + kEthernetBytes, view.held - kEthernetBytes, packet)) {
    return drop(frame, in, DropReason::kPipeline);
  }
  const std::size_t of_class = class_index(in, frame->traffic_class);
  context_.frames.give_back(frame);
  transport_.receive(of_class, packet, now);
  poll(now);
}

void Host::ring(Picoseconds now) {
  transport_.on_timer(now);
  poll(now);
}

void Host::list_memory(nic::Footprint& footprint) const {
  footprint.add_object(*this);
  list_ports(footprint);
  transport_.list_memory(footprint);
  if (meters_) meters_->list_memory(footprint);
}

void Host::poll(Picoseconds now) {
  for (const auto& port : ports_) on_port_ready(*port, now);
}

void Host::on_port_ready(Port& out, Picoseconds now) {
  if (now >= out.free_at()) transmit(out, now);
  Picoseconds next = stack_can_send(out) ? now : kNever;
  for (unsigned c = 0; c < context_.classes.count; ++c) {
    if ((out.paused() >> c & 1) == 0) {
      next = std::min(next, transport_.next_transmit(class_index(out, c), now));
    } else if (!pauses_hold_acks_ && transport_.has_ack(class_index(out, c))) {
      next = now;
    }
  }
  out.wake_device_by(std::max(out.free_at(), next));
  ring_by(std::max(transport_.next_timer(), now));
}

bool Host::stack_can_send(const Port& out) const {
  return stack != nullptr && out.number() == 0 && (out.paused() & 1) == 0 && stack->has_packet();
}

// ACKs go first. The stack and the transport take turns.
void Host::transmit(Port& out, Picoseconds now) {
  const Classes& classes = context_.classes;
  nic::Packet packet;
  for (unsigned c = classes.count; c-- > 0;) {
    const bool held = pauses_hold_acks_ && (out.paused() >> c & 1) != 0;
    if (!held && transport_.transmit_ack(class_index(out, c), now, packet))
      return send(out, c, packet, now);
  }
  const bool stack_waits = stack_can_send(out);
  if (stack_waits && (stack_has_turn_ = !stack_has_turn_)) return send_from_stack(out, now);
  for (unsigned open = classes.all() & ~out.paused(); open != 0;) {
    std::uint8_t last = out.last_class;
    const unsigned c = classes.pick(open, last);
    if (transport_.transmit_data(class_index(out, c), now, packet)) {
      out.last_class = last;
      return send(out, c, packet, now);
    }
    open &= ~(1U << c);
  }
  if (stack_waits) send_from_stack(out, now);
}

void Host::send(Port& out, unsigned traffic_class, const nic::Packet& packet, Picoseconds now) {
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
  frame->charged_bytes = static_cast<std::uint16_t>(
      is_ack || charges.header_bytes == 0 ? charges.ack_bytes
                                          : charges.header_bytes + packet.payload_bytes);
  if (is_ack && packet.msn != 0 && packet.syndrome == nic::Syndrome::kAck) {
    const auto awaited = awaited_messages.find(packet.context);
    frame->may_open_gate = awaited != awaited_messages.end() && packet.msn >= awaited->second;
  }
  sent_(*frame, packet);
  meter_and_send(frame, out, now);
}

void Host::send_from_stack(Port& out, Picoseconds now) {
  Frame* frame = context_.frames.take();
  const IpStack::Head head = stack->take(*frame);
  const bool ipv6 = nic::IpHeader(head.bytes).is_ipv6();
  std::copy_n(head.bytes, head.held, begin_frame(*frame, out, head.held, head.ip_bytes, ipv6));
  frame->kind = Frame::Kind::kSocket;
  frame->traffic_class = 0;
  frame->charged_bytes = 0;
  frame->flow = Frame::kNoFlow;
  sent_from_stack_(*frame);
  meter_and_send(frame, out, now);
}

void Host::play(Port& out, std::string_view headers, std::uint32_t ip_bytes, std::uint32_t flow,
                Picoseconds now) {
  const auto* ip = reinterpret_cast<const std::uint8_t*>(headers.data());
  const auto held = static_cast<std::uint32_t>(headers.size());
  if (nic::Packet packet; nic::read_packet(ip, held, packet)) {
    const Classes& classes = context_.classes;
    const auto* priority = std::find(classes.priorities, classes.priorities + classes.count - 1,
                                     packet.tos >> nic::kPriorityShift);
    packet.context = flow;
    return send(out, static_cast<unsigned>(priority - classes.priorities), packet, now);
  }
  Frame* frame = context_.frames.take();
  const bool ipv6 = nic::IpHeader(ip).is_ipv6();
  std::uint8_t* own = begin_frame(*frame, out, held, ip_bytes, ipv6);
  std::copy_n(ip, held, own);
  // It may be one segment of what a NIC has cut up.
  nic::store16(own + (ipv6 ? 4 : 2), static_cast<std::uint16_t>(ip_bytes - (ipv6 ? 40 : 0)));
  frame->kind = Frame::Kind::kData;
  frame->traffic_class = 0;
  frame->charged_bytes = 0;
  frame->flow = flow;
  meter_and_send(frame, out, now);
}

// Gives the place for `held` of the packet's `ip_bytes`.
std::uint8_t* Host::begin_frame(Frame& frame, const Port& out, std::uint32_t held,
                                std::uint32_t ip_bytes, bool ipv6) const {
  std::uint8_t* bytes = frame.reset(kEthernetBytes + held, kEthernetBytes + ip_bytes);
  store_mac(bytes, out.peer_id(), out.peer_number());
  store_mac(bytes + 6, id(), out.number());
  nic::store16(bytes + 12, nic::ether_type(ipv6));
  return bytes + kEthernetBytes;
}

bool Host::meter(p4::FrameView& view, std::uint16_t port, Picoseconds now) {
  if (!meters_) return true;
  const std::uint64_t local_ns = local_nanoseconds(now);
  return meters_->process(view, {port, local_ns}, {local_ns}).has_value();
}

void Host::meter_and_send(Frame* frame, Port& out, Picoseconds now) {
  p4::FrameView view = frame->view();
  const auto stack_side = static_cast<std::uint16_t>(kStackSide + out.number());
  if (!meter(view, stack_side, now)) return drop(frame, out, DropReason::kPipeline);
  frame->adopt(view);
  out.send(frame, now);
}

}  // namespace hopscope::sim
