// Builds a fabric, and owns its parts. Nodes are numbered in the order in which they are added.
#pragma once

#include <memory>
#include <vector>

#include "sim/model/fabric_switch.h"
#include "sim/model/rdma_host.h"
#include "sim/model/tcp_host.h"

namespace hopscope::sim {

class Fabric {
 public:
  explicit Fabric(std::unique_ptr<nic::CongestionScheme> scheme) : scheme_(std::move(scheme)) {}
  // Pending events point into the fabric, so the simulator goes first.
  ~Fabric() { ns3::Simulator::Destroy(); }

  RdmaHost& add_host(const HostConfig& config, const p4::RegisterSizes& sizes) {
    return keep(ns3::CreateObject<RdmaHost>(size(), context_, config, *scheme_, sizes));
  }
  TcpHost& add_tcp_host(const nic::HostAddresses& addresses, bool metered,
                        const p4::RegisterSizes& sizes) {
    return keep(ns3::CreateObject<TcpHost>(size(), context_, addresses, metered, sizes));
  }
  FabricSwitch& add_switch(std::unique_ptr<p4::Pipeline> program) {
    return keep(ns3::CreateObject<FabricSwitch>(size(), context_, queued_, std::move(program)));
  }
  void add_link(std::size_t a, std::size_t b, const PortConfig& config) {
    Port& first = node(a).add_port(config);
    Port::connect(first, node(b).add_port(config));
  }

  std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }
  Device& node(std::size_t id) const { return *nodes_.at(id); }
  // These throw std::bad_cast for a node of the other kind.
  RdmaHost& host(std::size_t id) const { return dynamic_cast<RdmaHost&>(node(id)); }
  FabricSwitch& fabric_switch(std::size_t id) const {
    return dynamic_cast<FabricSwitch&>(node(id));
  }
  FabricContext& context() { return context_; }

  // To the trace source of that name, at each node that has one.
  void connect(const std::string& source, const ns3::CallbackBase& callback) const {
    for (const auto& node : nodes_) node->TraceConnectWithoutContext(source, callback);
  }

 private:
  template <typename T>
  T& keep(ns3::Ptr<T> node) {
    nodes_.push_back(node);
    return *node;
  }

  std::unique_ptr<nic::CongestionScheme> scheme_;
  FabricContext context_;
  Pool<QueuedFrame> queued_;
  std::vector<ns3::Ptr<Device>> nodes_;
};

}  // namespace hopscope::sim
