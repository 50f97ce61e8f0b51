// A host that runs ns-3's own IP and TCP, behind the translated P4 meters, on one NIC. Packets
// wait for the wire in one queue without a limit, and are metered as they leave it.
#pragma once

#include <ns3/node.h>
#include <ns3/packet.h>

#include <deque>

#include "sim/model/host.h"

namespace hopscope::sim {

class TcpHost final : public Host {
 public:
  static ns3::TypeId GetTypeId();

  TcpHost(std::uint32_t id, FabricContext& context, const nic::HostAddresses& addresses,
          bool metered, const p4::RegisterSizes& sizes);
  ~TcpHost() override;

  void receive(Port& in, Frame* frame, Picoseconds now) override;
  void on_port_ready(Port& out, Picoseconds now) override;

  ns3::Ptr<ns3::Node> node() const { return node_; }
  // It sends nothing more, whatever its sockets' timers ask for.
  void fall_silent();

 private:
  class Nic;

  void add_ipv4();
  void add_ipv6();
  void enqueue(ns3::Ptr<ns3::Packet> packet);

  ns3::Ptr<ns3::Node> node_;
  ns3::Ptr<Nic> nic_;
  std::deque<ns3::Ptr<ns3::Packet>> queue_;
  bool silent_ = false;
  ns3::TracedCallback<const Frame&> sent_;
};

}  // namespace hopscope::sim
