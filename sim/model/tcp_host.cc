#include "sim/model/tcp_host.h"

#include <ns3/boolean.h>
#include <ns3/error-model.h>
#include <ns3/icmpv6-l4-protocol.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-static-routing-helper.h>
#include <ns3/ipv4.h>
#include <ns3/ipv6-static-routing-helper.h>
#include <ns3/ipv6.h>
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

TcpHost::TcpHost(std::uint32_t id, FabricContext& context, const nic::HostAddresses& addresses,
                 bool metered, const p4::RegisterSizes& sizes)
    : Host(id, context, addresses, metered, sizes),
      node_(ns3::CreateObject<ns3::Node>()),
      nic_(ns3::CreateObject<Nic>(*this)) {
  ns3::InternetStackHelper stack;
  stack.SetIpv6StackInstall(addresses.has(true));
  stack.SetRoutingHelper(ns3::Ipv4StaticRoutingHelper());
  stack.SetRoutingHelper(ns3::Ipv6StaticRoutingHelper());
  stack.Install(node_);
  nic_->SetAddress(ns3::Mac48Address::Allocate());
  node_->AddDevice(nic_);
  if (addresses.has(false)) add_ipv4();
  if (addresses.has(true)) add_ipv6();
}

void TcpHost::add_ipv4() {
  const auto ipv4 = node_->GetObject<ns3::Ipv4>();
  const std::uint32_t interface = ipv4->AddInterface(nic_);
  ipv4->AddAddress(interface,
                   {ns3::Ipv4Address(addresses().of(false).ipv4()), ns3::Ipv4Mask::GetOnes()});
  ipv4->SetUp(interface);
  ns3::Ipv4StaticRoutingHelper().GetStaticRouting(ipv4)->SetDefaultRoute(ns3::Ipv4Address::GetAny(),
                                                                         interface);
}

// It neither probes for its address nor looks for routers, which a router itself never does.
void TcpHost::add_ipv6() {
  node_->GetObject<ns3::Icmpv6L4Protocol>()->SetAttribute("DAD", ns3::BooleanValue(false));
  const auto ipv6 = node_->GetObject<ns3::Ipv6>();
  const std::uint32_t interface = ipv6->AddInterface(nic_);
  ipv6->SetForwarding(interface, true);
  ipv6->AddAddress(interface,
                   {ns3::Ipv6Address(addresses().of(true).text().c_str()), ns3::Ipv6Prefix(128)});
  ipv6->SetUp(interface);
  ns3::Ipv6StaticRoutingHelper().GetStaticRouting(ipv6)->SetDefaultRoute(ns3::Ipv6Address::GetAny(),
                                                                         interface);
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
    constexpr std::uint32_t kMostHeaderBytes = nic::ip_header_bytes(true) + 60;
    std::uint8_t headers[kMostHeaderBytes];
    const ns3::Packet& packet = *queue_.front();
    packet.CopyData(headers, kMostHeaderBytes);
    const nic::IpHeader ip(headers);
    const auto held = static_cast<std::uint32_t>(ip.bytes() + 4 * (headers[ip.bytes() + 12] >> 4));

    Frame* frame = context_.frames.take();
    std::copy_n(headers, held, begin_frame(*frame, out, held, packet.GetSize(), ip.is_ipv6()));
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
  const std::uint16_t ether_type = nic::load16(view.data + 12);
  context_.frames.give_back(frame);
  Engine::get().within(node_->GetId(),
                       [&] { nic_->deliver(nic_, packet, ether_type, nic_->GetAddress()); });
}

}  // namespace hopscope::sim
