// ns-3's own IP stack on a host. Its packets wait for the wire in one queue, and are metered as
// they leave it. Each travels whole beside its frame, with its payload and its tags.
#pragma once

#include "nic/core/wire.h"
#include "sim/model/ns3_driver.h"
#include "sim/model/per_frame.h"
#include "sim/model/socket_node.h"

namespace hopscope::sim {

class Host;

using SocketPackets = PerFrame<ns3::Ptr<ns3::Packet>>;

class IpStack {
 public:
  // The start of a packet, from its IP header on.
  struct Head {
    static constexpr std::uint32_t kMostBytes = nic::ip_header_bytes(true) + 60;

    std::uint8_t bytes[kMostBytes];
    std::uint32_t held;
    std::uint32_t ip_bytes;  // of the whole packet
  };

  // Packets begin with their IP headers.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void on_queued(const ns3::Packet& packet) = 0;
    virtual void on_sent(const ns3::Packet& packet) = 0;
    // A stack that has fallen silent does not take it.
    virtual void on_arrival(const ns3::Packet& packet, bool is_taken) = 0;
  };

  Observer* observer = nullptr;

  // Installs the stack on `node`, and becomes the host's.
  IpStack(Host& host, ns3::Ptr<ns3::Node> node, std::uint16_t mtu_bytes, Ns3Driver& driver,
          SocketPackets& packets);
  IpStack(const IpStack&) = delete;
  ~IpStack();

  ns3::Ptr<ns3::Node> node() const { return sockets_.node(); }

  bool has_packet() const { return !silent_ && !queue_->IsEmpty(); }
  // The next packet travels with `frame`.
  Head take(const Frame& frame);
  // `ip` is the frame's header as it arrived.
  void deliver(const Frame& frame, const std::uint8_t* ip);
  // It sends and receives nothing more, whatever its sockets' timers ask for.
  void fall_silent() { silent_ = true; }

 private:
  bool enqueue(ns3::Ptr<ns3::Packet> packet);

  Host& host_;
  Ns3Driver& driver_;
  SocketPackets& packets_;
  ns3::Ptr<ns3::Queue<ns3::Packet>> queue_;
  SocketNode sockets_;
  bool silent_ = false;
};

}  // namespace hopscope::sim
