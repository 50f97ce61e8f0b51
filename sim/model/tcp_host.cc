#include "sim/model/tcp_host.h"

#include <ns3/error-model.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-static-routing-helper.h>
#include <ns3/ipv4.h>
#include <ns3/queue.h>
#include <ns3/simple-channel.h>
#include <ns3/simple-net-device.h>
#include <ns3/trace-source-accessor.h>

namespace hopscope::sim {

// The stack's end of the wire. It needs no ARP, and never fragments.
class TcpHost::Nic final : public ns3::SimpleNetDevice {
 public:
  explicit Nic(TcpHost& host) : host_(host) {}

  bool NeedsArp() const override { return false; }
  bool IsLinkUp() const override { return true; }
  void SetReceiveCallback(ReceiveCallback callback) override { deliver = callback; }
  bool Send(ns3::Ptr<ns3::Packet> packet, const ns3::Address&, std::uint16_t) override {
    host_.enqueue(packet);
    return true;
  }

  ReceiveCallback deliver;

 private:
  TcpHost& host_;
};

ns3::TypeId TcpHost::GetTypeId() {
  static const ns3::TypeId id =
      ns3::TypeId("hopscope::TcpHost")
          .SetParent<Device>()
          .SetGroupName("hopscope")
          .AddTraceSource("SendSegment", "A segment is about to be metered and sent.",
                          ns3::MakeTraceSourceAccessor(&TcpHost::sent_), "void (const Frame&)");
  return id;
}

TcpHost::TcpHost(std::uint32_t id, FabricContext& context, std::uint32_t address, bool metered,
                 const p4::RegisterSizes& sizes)
    : Host(id, context, address, metered, sizes),
      node_(ns3::CreateObject<ns3::Node>()),
      nic_(ns3::CreateObject<Nic>(*this)) {
  const ns3::Ipv4StaticRoutingHelper routing;
  ns3::InternetStackHelper stack;
  stack.SetIpv6StackInstall(false);
  stack.SetRoutingHelper(routing);
  stack.Install(node_);
  nic_->SetAddress(ns3::Mac48Address::Allocate());
  node_->AddDevice(nic_);

  const auto ipv4 = node_->GetObject<ns3::Ipv4>();
  const std::uint32_t interface = ipv4->AddInterface(nic_);
  ipv4->AddAddress(interface, {ns3::Ipv4Address(address), ns3::Ipv4Mask::GetOnes()});
  ipv4->SetUp(interface);
  routing.GetStaticRouting(ipv4)->SetDefaultRoute(ns3::Ipv4Address::GetAny(), interface);
}

TcpHost::~TcpHost() = default;

void TcpHost::fall_silent() {
  silent_ = true;
  queue_.clear();
}

void TcpHost::enqueue(ns3::Ptr<ns3::Packet> packet) {
  if (silent_) return;
  queue_.push_back(packet);
  on_port_ready(port(0), simulator_now());
}

void TcpHost::on_port_ready(Port& out, Picoseconds now) {
  if (queue_.empty() || out.paused() != 0) return;
  if (now >= out.free_at()) {
    constexpr std::uint32_t kIpBytes = 20, kMostHeaderBytes = kIpBytes + 60;
    std::uint8_t headers[kMostHeaderBytes];
    const ns3::Packet& packet = *queue_.front();
    packet.CopyData(headers, kMostHeaderBytes);
    const std::uint32_t held = kIpBytes + 4 * (headers[kIpBytes + 12] >> 4);

    Frame* frame = context_.frames.take();
    std::copy_n(headers, held, begin_frame(*frame, out, held, packet.GetSize()));
    queue_.pop_front();
    frame->kind = Frame::Kind::kData;
    frame->traffic_class = 0;
    frame->charged_bytes = 0;
    frame->flow = Frame::kNoFlow;
    sent_(*frame);
    meter_and_send(frame, out, now);
  }
  if (!queue_.empty()) out.wake_device_by(out.free_at());
}

void TcpHost::receive(Port& in, Frame* frame, Picoseconds now) {
  arrived_(*frame, in);
  p4::FrameView view = frame->view();
  if (!meter(view, in.number(), now)) return drop(frame, in, DropReason::kPipeline);
  const auto packet =
      ns3::Create<ns3::Packet>(view.data + kEthernetBytes, view.held - kEthernetBytes);
  if (view.length > view.held) packet->AddAtEnd(ns3::Create<ns3::Packet>(view.length - view.held));
  context_.frames.give_back(frame);
  Engine::get().within(node_->GetId(),
                       [&] { nic_->deliver(nic_, packet, kIpv4, nic_->GetAddress()); });
}

}  // namespace hopscope::sim
