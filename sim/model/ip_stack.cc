#include "sim/model/ip_stack.h"

#include <ns3/drop-tail-queue.h>
#include <ns3/simulator.h>

#include "sim/model/host.h"

namespace hopscope::sim {

IpStack::IpStack(Host& host, ns3::Ptr<ns3::Node> node, std::uint16_t mtu_bytes, Ns3Driver& driver,
                 SocketPackets& packets)
    : host_(host),
      driver_(driver),
      packets_(packets),
      queue_(ns3::CreateObject<ns3::DropTailQueue<ns3::Packet>>()),
      sockets_(
          node, host.addresses(), mtu_bytes, [this](auto packet) { return enqueue(packet); },
          queue_) {
  constexpr std::uint32_t kMostWaitingPackets = 1'000'000;
  host.stack = this;
  queue_->SetMaxSize({ns3::PACKETS, kMostWaitingPackets});
}

IpStack::~IpStack() = default;

bool IpStack::enqueue(ns3::Ptr<ns3::Packet> packet) {
  if (silent_ || !queue_->Enqueue(packet)) return false;
  if (observer != nullptr) observer->on_queued(*packet);
  driver_.enter([this] {
    Port& out = host_.port(0);
    out.wake_device_by(std::max(out.free_at(), simulator_now()));
  });
  return true;
}

IpStack::Head IpStack::take(const Frame& frame) {
  const ns3::Packet& packet = *(packets_[frame] = queue_->Dequeue());
  if (observer != nullptr) observer->on_sent(packet);
  Head head;
  head.held = packet.CopyData(head.bytes, Head::kMostBytes);
  head.ip_bytes = packet.GetSize();
  return head;
}

void IpStack::deliver(const Frame& frame, const std::uint8_t* ip) {
  const auto packet = SocketNode::as_arrived(*std::exchange(packets_[frame], nullptr), ip);
  if (silent_) {
    if (observer != nullptr) observer->on_arrival(*packet, false);
    return;
  }
  const bool is_ipv6 = nic::IpHeader(ip).is_ipv6();
  ns3::Simulator::ScheduleWithContext(node()->GetId(), ns3::Time(0), [this, packet, is_ipv6] {
    if (observer != nullptr) observer->on_arrival(*packet, true);
    sockets_.receive(packet, is_ipv6);
  });
}

}  // namespace hopscope::sim
