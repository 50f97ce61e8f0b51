#include "sim/model/socket_node.h"

#include <ns3/boolean.h>
#include <ns3/error-model.h>
#include <ns3/icmpv6-l4-protocol.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-header.h>
#include <ns3/ipv4-static-routing-helper.h>
#include <ns3/ipv4.h>
#include <ns3/ipv6-header.h>
#include <ns3/ipv6-static-routing-helper.h>
#include <ns3/ipv6.h>
#include <ns3/simple-channel.h>
#include <ns3/simple-net-device.h>

#include "nic/core/wire.h"

namespace hopscope::sim {

// The stack's end of the wire. It needs no ARP.
class SocketNode::Nic final : public ns3::SimpleNetDevice {
 public:
  explicit Nic(std::function<bool(ns3::Ptr<ns3::Packet>)> send) : send_(std::move(send)) {}

  bool NeedsArp() const override { return false; }
  bool IsLinkUp() const override { return true; }
  void SetReceiveCallback(ReceiveCallback callback) override { deliver = callback; }
  bool Send(ns3::Ptr<ns3::Packet> packet, const ns3::Address&, std::uint16_t) override {
    return send_(packet);
  }

  ReceiveCallback deliver;

 private:
  const std::function<bool(ns3::Ptr<ns3::Packet>)> send_;
};

SocketNode::SocketNode(ns3::Ptr<ns3::Node> node, const nic::HostAddresses& addresses,
                       std::uint16_t mtu_bytes, std::function<bool(ns3::Ptr<ns3::Packet>)> send,
                       ns3::Ptr<ns3::Queue<ns3::Packet>> queue)
    : node_(node), nic_(ns3::CreateObject<Nic>(std::move(send))) {
  if (queue) nic_->SetQueue(queue);
  nic_->SetMtu(mtu_bytes);
  ns3::InternetStackHelper stack;
  stack.SetIpv6StackInstall(addresses.has(true));
  stack.SetRoutingHelper(ns3::Ipv4StaticRoutingHelper());
  stack.SetRoutingHelper(ns3::Ipv6StaticRoutingHelper());
  stack.Install(node_);
  nic_->SetAddress(ns3::Mac48Address::Allocate());
  node_->AddDevice(nic_);
  if (addresses.has(false)) add_ipv4(addresses.of(false));
  if (addresses.has(true)) add_ipv6(addresses.of(true));
}

void SocketNode::add_ipv4(const nic::IpAddress& address) {
  const auto ipv4 = node_->GetObject<ns3::Ipv4>();
  const std::uint32_t interface = ipv4->AddInterface(nic_);
  ipv4->AddAddress(interface, {ns3::Ipv4Address(address.ipv4()), ns3::Ipv4Mask::GetOnes()});
  ipv4->SetUp(interface);
  ns3::Ipv4StaticRoutingHelper().GetStaticRouting(ipv4)->SetDefaultRoute(ns3::Ipv4Address::GetAny(),
                                                                         interface);
}

// It neither probes for its address nor looks for routers, which a router itself never does.
void SocketNode::add_ipv6(const nic::IpAddress& address) {
  node_->GetObject<ns3::Icmpv6L4Protocol>()->SetAttribute("DAD", ns3::BooleanValue(false));
  const auto ipv6 = node_->GetObject<ns3::Ipv6>();
  const std::uint32_t interface = ipv6->AddInterface(nic_);
  ipv6->SetForwarding(interface, true);
  ipv6->AddAddress(interface, {ns3::Ipv6Address(address.text().c_str()), ns3::Ipv6Prefix(128)});
  ipv6->SetUp(interface);
  ns3::Ipv6StaticRoutingHelper().GetStaticRouting(ipv6)->SetDefaultRoute(ns3::Ipv6Address::GetAny(),
                                                                         interface);
}

SocketNode::~SocketNode() = default;

ns3::Ptr<ns3::Packet> SocketNode::as_arrived(const ns3::Packet& sent, const std::uint8_t* ip) {
  const ns3::Ptr<ns3::Packet> packet = sent.Copy();
  const nic::IpHeader arrived(ip);
  if (arrived.is_ipv6()) {
    ns3::Ipv6Header header;
    packet->RemoveHeader(header);
    header.SetHopLimit(ip[7]);
    header.SetTrafficClass(arrived.tos());
    packet->AddHeader(header);
  } else {
    ns3::Ipv4Header header;
    packet->RemoveHeader(header);
    header.SetTtl(ip[8]);
    header.SetTos(arrived.tos());
    if (ns3::Node::ChecksumEnabled()) header.EnableChecksum();
    packet->AddHeader(header);
  }
  return packet;
}

void SocketNode::receive(ns3::Ptr<ns3::Packet> packet, bool is_ipv6) {
  nic_->deliver(nic_, packet, nic::ether_type(is_ipv6), nic_->GetAddress());
}

}  // namespace hopscope::sim
