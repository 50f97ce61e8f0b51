// A host: the transport core from nic/, and perhaps ns-3's own IP stack, behind the translated P4
// meters, on one or more NICs. Each class of each NIC is a port of the transport, so that a pause
// stops only that class. The stack has the lowest class of the first NIC.
#pragma once

#include <unordered_map>

#include "generated/host_program.h"
#include "nic/core/round_robin_scheduler.h"
#include "nic/core/transport.h"
#include "sim/model/device.h"

namespace hopscope::sim {

class IpStack;

struct HostConfig {
  nic::TransportConfig transport;
  std::optional<nic::RoundRobinScheduler::Options> round_robin;  // in place of SENIC's scheduler
  bool pauses_hold_acks = true;
  bool metered = true;
};

class Host final : public Device, private nic::Listener, private Alarm {
 public:
  static ns3::TypeId GetTypeId();

  // `scheme` outlives the host. A host that is not metered has no program.
  Host(FabricContext& context, const HostConfig& config, const nic::CongestionScheme& scheme,
       const p4::RegisterSizes& sizes);

  bool is_host() const override { return true; }
  p4::Pipeline& pipeline() override;
  Port& add_port(const PortConfig& config) override;
  void receive(Port& in, Frame* frame, Picoseconds now) override;
  void on_port_ready(Port& out, Picoseconds now) override;

  std::function<void()> mark_sinks() override {
    return restorer(dropped_, flow_control_, arrived_, sent_, sent_from_stack_, sent_all_,
                    immediate_, ended_);
  }

  const nic::HostAddresses& addresses() const { return transport_.config().addresses; }
  using Device::class_index;
  // Call `poll` after giving it work.
  nic::Transport& transport() { return transport_; }
  void poll(Picoseconds now);

  // Sends a recorded packet after what is on the wire, whatever pauses the port.
  void play(Port& out, std::string_view headers, std::uint32_t ip_bytes, std::uint32_t flow,
            Picoseconds now);

  IpStack* stack = nullptr;
  // The connections that it receives, and for which other hosts wait, by their contexts. An ACK
  // that counts so many whole messages may end that wait.
  std::unordered_map<std::uint32_t, std::uint32_t> awaited_messages;

 private:
  bool on_data(nic::QueuePair, std::uint32_t, std::uint64_t, const std::uint8_t*,
               std::uint32_t bytes) override {
    context_.traffic.here().delivered_bytes += bytes;
    return true;
  }
  void on_round_trip(Picoseconds rtt) override { context_.round_trips.here().add(rtt); }
  Picoseconds paused_time(std::size_t index, Picoseconds now) const override {
    return port(index / context_.classes.count).paused_time(index % context_.classes.count, now);
  }
  void on_immediate(nic::QueuePair, std::uint32_t immediate, std::uint32_t, std::uint64_t,
                    std::uint32_t) override {
    immediate_(*this, immediate);
  }
  void on_sent_all(nic::QueuePair qp) override { sent_all_(*this, qp); }
  void on_complete(nic::QueuePair qp, std::uint64_t) override { ended_(*this, qp, true); }
  void on_failure(nic::QueuePair qp, nic::Failure) override { ended_(*this, qp, false); }
  void ring(Picoseconds now) override;
  void list_memory(nic::Footprint& footprint) const override;

  bool stack_can_send(const Port& out) const;
  void transmit(Port& out, Picoseconds now);
  void send(Port& out, unsigned traffic_class, const nic::Packet& packet, Picoseconds now);
  void send_from_stack(Port& out, Picoseconds now);
  std::uint8_t* begin_frame(Frame& frame, const Port& out, std::uint32_t held,
                            std::uint32_t ip_bytes, bool ipv6) const;
  bool meter(p4::FrameView& view, std::uint16_t port, Picoseconds now);
  void meter_and_send(Frame* frame, Port& out, Picoseconds now);

  const std::unique_ptr<p4::HostProgram> meters_;
  const std::optional<nic::RoundRobinScheduler::Options> round_robin_;
  const bool pauses_hold_acks_;
  bool stack_has_turn_ = false;
  ns3::TracedCallback<const Frame&, const nic::Packet&> sent_;
  nic::Transport transport_;
  ns3::TracedCallback<const Frame&> sent_from_stack_;
  ns3::TracedCallback<Host&, nic::QueuePair> sent_all_;
  ns3::TracedCallback<Host&, std::uint32_t> immediate_;
  ns3::TracedCallback<Host&, nic::QueuePair, bool> ended_;
};

}  // namespace hopscope::sim
