// Builds a fabric, and owns its parts. Nodes are numbered in the order in which they are added.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "sim/model/fabric_switch.h"
#include "sim/model/host.h"
#include "sim/model/ip_stack.h"

namespace hopscope::sim {

class Fabric {
 public:
  // Set these before any host is added. The first scheme is the usual one.
  std::vector<std::unique_ptr<nic::CongestionScheme>> schemes;
  std::unique_ptr<nic::BalancingScheme> balancer;

  explicit Fabric(unsigned threads) : context_(threads), queued_(threads), packets_(threads) {}

  Host& add_host(const HostConfig& config, const p4::RegisterSizes& sizes) {
    return keep(ns3::CreateObject<Host>(context_, config, *schemes.at(0), sizes));
  }
  FabricSwitch& add_switch(std::unique_ptr<p4::Pipeline> program) {
    return keep(ns3::CreateObject<FabricSwitch>(context_, queued_, std::move(program)));
  }
  void add_link(std::size_t a, std::size_t b, const PortConfig& config) {
    Port& first = node(a).add_port(config);
    Port::connect(first, node(b).add_port(config));
  }
  // Makes each device part of an ns3::Node, and installs ns-3's stack on the hosts. From then on
  // the fabric runs under ns-3's simulator, and so it must have one thread.
  void join_ns3(std::uint16_t mtu_bytes);
  void silence_stacks();

  std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }
  Device& node(std::size_t id) const { return *nodes_.at(id); }
  // These throw std::bad_cast for a node of the other kind.
  Host& host(std::size_t id) const { return dynamic_cast<Host&>(node(id)); }
  FabricSwitch& fabric_switch(std::size_t id) const {
    return dynamic_cast<FabricSwitch&>(node(id));
  }
  FabricContext& context() { return context_; }
  Engine& engine() { return context_.engine; }
  // Null until it has joined ns-3.
  Ns3Driver* driver() { return driver_.get(); }
  SocketPackets& socket_packets() { return packets_; }

  // To the trace source of that name, at each node that has one. It is called on the node's thread.
  void connect(const std::string& source, const ns3::CallbackBase& callback) const {
    for (const auto& node : nodes_) node->TraceConnectWithoutContext(source, callback);
  }

 private:
  template <typename T>
  T& keep(ns3::Ptr<T> node) {
    nodes_.push_back(node);
    return *node;
  }

  FabricContext context_;
  Pool<QueuedFrame> queued_;
  std::vector<ns3::Ptr<Device>> nodes_;
  std::unique_ptr<Ns3Driver> driver_;
  SocketPackets packets_;
  std::deque<IpStack> stacks_;
};

}  // namespace hopscope::sim
