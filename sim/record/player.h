// Sends recorded packets into the fabric at their times, to see the switches' queues again.
//
// Small errors in those times would change which packets a full queue drops. So, as in the paper, a
// queue drops only a packet that is tagged as lost, and only if it is nearly full. Where the
// packet's link is known, it is lost there.
#pragma once

#include <deque>

#include "sim/helper/rows.h"
#include "sim/record/passages.h"

namespace hopscope::sim {

class Player final : private FabricSwitch::Fates {
 public:
  enum class Fate : std::uint8_t { kArrives, kLost, kLostInQueue, kLostOnWire, kLostOnLink };

  struct Tag {
    Fate fate;
    std::uint16_t port;  // with `node`: the link of the last three fates
    std::uint32_t node;
  };
  struct Packet {
    Picoseconds time;
    std::uint16_t port;
    std::uint32_t ip_bytes;
    std::string headers;
    std::uint32_t number = 0;
  };
  // It reports the drops of that time, and the packets that wait at a multiple of `every`; or with
  // an `every` of 0, all packets.
  struct Watch {
    Picoseconds since, until, every;
    std::vector<bool> nodes;
    std::uint32_t mtu_bytes;
  };

  Player(Fabric& fabric, Watch watch);

  // Between windows, in the order of their times. Packets count from 0.
  void add(std::uint32_t host, Packet packet, Tag tag);

  Rows passages;
  Rows sent_packets() const;  // by node and port

 private:
  struct Sender final : Alarm {
    explicit Sender(Host& of) : Alarm(of.events()), host(of) {}
    void ring(Picoseconds now) override;

    Host& host;
    std::deque<Packet> packets;
  };

  bool is_lost_on_wire(const Frame& frame, const Port& in) const override;
  bool is_refused(const Frame& frame, const Port& out, double room_bytes) const override;
  void on_passage(const Frame& frame, const Passages::Passage& passage);

  const Watch watch_;
  std::vector<std::unique_ptr<Sender>> senders_;
  std::vector<Tag> tags_;
  std::vector<std::vector<std::uint64_t>> sent_;  // by node and port
  Passages watcher_;
};

}  // namespace hopscope::sim
