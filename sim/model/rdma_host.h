// A host: the transport core from nic/, behind the translated P4 meters, on one or more NICs.
// Each class of each NIC is a port of the transport, so that a pause stops only that class.
#pragma once

#include "nic/core/round_robin_scheduler.h"
#include "nic/core/transport.h"
#include "sim/model/host.h"

namespace hopscope::sim {

struct HostConfig {
  nic::TransportConfig transport;
  std::optional<nic::RoundRobinScheduler::Options> round_robin;  // in place of SENIC's scheduler
  bool pauses_hold_acks = true;
  bool metered = true;
};

class RdmaHost final : public Host, private nic::Listener, private Alarm {
 public:
  static ns3::TypeId GetTypeId();

  // `scheme` outlives the host.
  RdmaHost(std::uint32_t id, FabricContext& context, const HostConfig& config,
           const nic::CongestionScheme& scheme, const p4::RegisterSizes& sizes);

  Port& add_port(const PortConfig& config) override;
  void receive(Port& in, Frame* frame, Picoseconds now) override;
  void on_port_ready(Port& out, Picoseconds now) override;

  using Device::class_index;
  // Call `poll` after giving it work.
  nic::Transport& transport() { return transport_; }
  void poll(Picoseconds now);

 private:
  bool on_data(nic::QueuePair, std::uint32_t, std::uint64_t, const std::uint8_t*,
               std::uint32_t) override {
    return true;
  }
  void on_round_trip(Picoseconds rtt) override { context_.round_trips.add(rtt); }
  Picoseconds paused_time(std::size_t index, Picoseconds now) const override {
    return port(index / context_.classes.count).paused_time(index % context_.classes.count, now);
  }
  void on_complete(nic::QueuePair qp, std::uint64_t) override { ended_(*this, qp, true); }
  void on_failure(nic::QueuePair qp, nic::Failure) override { ended_(*this, qp, false); }
  void ring(Picoseconds now) override;

  void transmit(Port& out, Picoseconds now);
  void send(Port& out, unsigned traffic_class, const nic::Packet& packet, Picoseconds now);

  ns3::TracedCallback<const Frame&, const nic::Packet&> sent_;
  const HostConfig config_;
  nic::Transport transport_;
  ns3::TracedCallback<RdmaHost&, nic::QueuePair, bool> ended_;
};

}  // namespace hopscope::sim
