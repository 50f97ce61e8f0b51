#include "sim/model/rdma_host.h"

#include <ns3/trace-source-accessor.h>

#include "nic/core/bytes.h"
#include "nic/core/senic_scheduler.h"

namespace hopscope::sim {
namespace {

constexpr std::uint32_t kEthernetBytes = 14;
constexpr std::uint16_t kIpv4 = 0x0800;
constexpr std::uint16_t kStackSide = 256;  // see p4src/v1model/host.p4

// The planner's MAC address of a port: 02, the node's id (3 bytes) and the port's number (2).
void store_mac(std::uint8_t* at, const Port& port) {
  nic::store32(at, 0x02000000 | port.device().id());
  nic::store16(at + 4, port.number());
}

}  // namespace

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

RdmaHost::RdmaHost(std::uint32_t id, Medium& medium, const nic::TransportConfig& config,
                   const nic::CongestionScheme& scheme, const p4::RegisterSizes& sizes)
    : Device(id, medium),
      config_(config),
      transport_(config, scheme, *this),
      timer_([this](Picoseconds now) {
        transport_.on_timer(now);
        poll(now);
      }),
      meters_(sizes) {}

Port& RdmaHost::add_port(const PortConfig& config) {
  // A class can be held up by the packet on the wire and by the one that is picked before it.
  const auto catch_up = static_cast<Picoseconds>(2 * config_.payload_bytes *
                                                 nic::kBitPicosecondsPerByte / config.rate_bps);
  transport_.add_port(config.rate_bps,
                      std::make_unique<nic::SenicScheduler>(config.rate_bps, catch_up));
  return Device::add_port(config);
}

void RdmaHost::receive(Port& in, Frame* frame, Picoseconds now) {
  p4::FrameView view = frame->view();
  nic::Packet packet;
  if (!meters_.process(view, {in.number(), nanoseconds(now)}, {nanoseconds(now)}) ||
      !nic::read_packet(view.data + kEthernetBytes, view.held - kEthernetBytes, packet)) {
    return drop(frame, in, DropReason::kPipeline);
  }
  medium_.frames.give_back(frame);
  transport_.receive(in.number(), packet, now);
  poll(now);
}

void RdmaHost::poll(Picoseconds now) {
  for (const auto& port : ports_) on_port_ready(*port, now);
}

void RdmaHost::on_port_ready(Port& out, Picoseconds now) {
  const std::size_t index = out.number();
  nic::Packet packet;
  if (out.ready(now) && transport_.transmit(index, now, packet)) send(out, packet, now);
  if (!out.paused()) {
    out.wake_device_by(std::max(out.free_at(), transport_.next_transmit(index, now)), now);
  }
  timer_.ring_by(transport_.next_timer(), now);
}

void RdmaHost::send(Port& out, const nic::Packet& packet, Picoseconds now) {
  Frame* frame = medium_.frames.take();
  std::uint8_t* bytes =
      frame->reset(kEthernetBytes + static_cast<std::uint32_t>(nic::header_bytes(packet)),
                   kEthernetBytes + static_cast<std::uint32_t>(nic::ip_bytes(packet)));
  store_mac(bytes, out.peer());
  store_mac(bytes + 6, out);
  nic::store16(bytes + 12, kIpv4);
  nic::write_headers(packet, bytes + kEthernetBytes);
  sent_(*frame, packet);

  p4::FrameView view = frame->view();
  const auto stack_side = static_cast<std::uint16_t>(kStackSide + out.number());
  if (!meters_.process(view, {stack_side, nanoseconds(now)}, {nanoseconds(now)})) {
    return drop(frame, out, DropReason::kPipeline);
  }
  frame->adopt(view);
  out.send(frame, now);
}

}  // namespace hopscope::sim
