#include "sim/helper/ground_truth.h"

#include <netinet/in.h>

#include <stdexcept>

namespace hopscope::sim {
namespace {

constexpr const char* kReasonNames[] = {"random",   "down",   "blackhole",
                                        "pipeline", "buffer", "deadlock"};

// IPv4's is a number.
std::string column(const nic::IpAddress& address) {
  return address.is_ipv6() ? address.text() : std::to_string(address.ipv4());
}

template <typename Flow>
std::string columns(const Flow& flow) {
  const auto [src, dst, sport, dport] = flow;
  return column(src) + ',' + column(dst) + ',' + std::to_string(sport) + ',' +
         std::to_string(dport);
}

}  // namespace

GroundTruth::GroundTruth(Fabric& fabric, const std::string& folder, Picoseconds interval)
    : interval_(interval),
      flows_(folder + "/flows.csv"),
      drops_(folder + "/drops.csv"),
      queues_(folder + "/queues.csv"),
      journeys_(fabric.engine().threads()) {
  if (!flows_ || !drops_ || !queues_) throw std::runtime_error("cannot write into " + folder);
  flows_ << "switch,start_ns,src,dst,sport,dport,packets,bytes\n";
  drops_ << "from,to,src,dst,sport,dport,ip_id,time_ns,reason\n";
  queues_ << "switch,port,time_ps,bytes\n";
  fabric.connect("Send", ns3::MakeCallback(&GroundTruth::on_send, this));
  fabric.connect("SendFromStack", ns3::MakeCallback(&GroundTruth::on_send_from_stack, this));
  fabric.connect("Arrival", ns3::MakeCallback(&GroundTruth::on_arrival, this));
  fabric.connect("Drop", ns3::MakeCallback(&GroundTruth::on_drop, this));
  fabric.connect("QueueBytes", ns3::MakeCallback(&GroundTruth::on_queue, this));
}

GroundTruth::~GroundTruth() {
  for (const auto& [key, total] : totals_) {
    const auto& [node, start, flow] = key;
    flows_ << node << ',' << start / nic::kNanosecond << ',' << columns(flow) << ',' << total.first
           << ',' << total.second << '\n';
  }
}

void GroundTruth::on_send(const Frame& frame, const nic::Packet& packet) {
  nic::Packet plain = packet;
  plain.has_int = false;
  const Flow flow{packet.src_ip, packet.dst_ip, packet.sport,
                  packet.has_int ? nic::kIntPort : nic::kRocePort};
  journeys_[frame] = {flow, packet.ip_id, static_cast<std::uint32_t>(nic::ip_bytes(plain)),
                      simulator_now(), 0};
}

void GroundTruth::on_send_from_stack(const Frame& frame) {
  const nic::IpHeader ip(frame.data() + 14);
  const std::uint8_t* ports = frame.data() + 14 + ip.bytes();
  const bool has_ports = ip.proto() == IPPROTO_TCP || ip.proto() == IPPROTO_UDP;
  const Flow flow{ip.src(), ip.dst(), has_ports * nic::load16(ports),
                  has_ports * nic::load16(ports + 2)};
  journeys_[frame] = {flow, ip.id(), static_cast<std::uint32_t>(ip.packet_bytes()), simulator_now(),
                      0};
}

void GroundTruth::on_arrival(const Frame& frame, const Port& port) {
  Journey& journey = journeys_[frame];
  const Picoseconds now = simulator_now();
  journey.seen_before = std::exchange(journey.seen, now);
  if (port.device().is_host() || frame.kind == Frame::Kind::kTrimmed) return;
  Engine::report([this, &port, journey, now] {
    auto& total = totals_[{port.device().id(), now - now % interval_, journey.flow}];
    total.first += 1;
    total.second += journey.bytes;
  });
}

void GroundTruth::on_drop(const Frame& frame, const Port& port, DropReason reason) {
  const Port& from = is_in_queue(reason) ? port : port.peer();
  Engine::report([this, &from, journey = journeys_[frame], reason] {
    const Picoseconds left = reason == DropReason::kPipeline ? journey.seen_before : journey.seen;
    drops_ << from.device().id() << ',' << from.peer_id() << ',' << columns(journey.flow) << ','
           << (std::get<0>(journey.flow).is_ipv6() ? "" : std::to_string(journey.ip_id)) << ','
           << left / nic::kNanosecond << ',' << kReasonNames[static_cast<int>(reason)] << '\n';
  });
}

void GroundTruth::on_queue(const Port& port) {
  Engine::report([this, &port, bytes = port.device().queue_bytes(port)] {
    queues_ << port.device().id() << ',' << port.number() << ',' << simulator_now() << ',' << bytes
            << '\n';
  });
}

}  // namespace hopscope::sim
