// ns-3's own IP stack on a node, with one NIC that hands its packets to a function.
#pragma once

#include <ns3/node.h>
#include <ns3/packet.h>
#include <ns3/queue.h>

#include <functional>

#include "nic/core/ip_address.h"

namespace hopscope::sim {

class SocketNode {
 public:
  // `send` is false for a packet that it has no room for. The NIC only shows `queue` to tracers.
  SocketNode(ns3::Ptr<ns3::Node> node, const nic::HostAddresses& addresses, std::uint16_t mtu_bytes,
             std::function<bool(ns3::Ptr<ns3::Packet>)> send,
             ns3::Ptr<ns3::Queue<ns3::Packet>> queue = nullptr);
  ~SocketNode();

  ns3::Ptr<ns3::Node> node() const { return node_; }
  // A copy of a packet with the hop limit and the ECN bits of `ip`, which is all that switches
  // change.
  static ns3::Ptr<ns3::Packet> as_arrived(const ns3::Packet& sent, const std::uint8_t* ip);
  void receive(ns3::Ptr<ns3::Packet> packet, bool is_ipv6);

 private:
  class Nic;

  void add_ipv4(const nic::IpAddress& address);
  void add_ipv6(const nic::IpAddress& address);

  ns3::Ptr<ns3::Node> node_;
  ns3::Ptr<Nic> nic_;
};

}  // namespace hopscope::sim
