#include "sim/record/player.h"

namespace hopscope::sim {

Player::Player(Fabric& fabric, Watch watch)
    : watch_(std::move(watch)), watcher_(fabric, [this](const Frame& frame, const auto& passage) {
        on_passage(frame, passage);
      }) {
  for (std::uint32_t id = 0; id < fabric.size(); ++id) {
    sent_.emplace_back(fabric.node(id).port_count());
    if (fabric.node(id).is_host()) {
      senders_.push_back(std::make_unique<Sender>(fabric.host(id)));
    } else {
      fabric.fabric_switch(id).fates = this;
    }
  }
}

void Player::add(std::uint32_t host, Packet packet, Tag tag) {
  Sender& sender = *senders_.at(host);
  packet.number = static_cast<std::uint32_t>(tags_.size());
  tags_.push_back(tag);
  sender.ring_by(sender.packets.emplace_back(std::move(packet)).time);
}

void Player::Sender::ring(Picoseconds now) {
  for (; !packets.empty() && packets.front().time <= now; packets.pop_front()) {
    const Packet& packet = packets.front();
    host.play(host.port(packet.port), packet.headers, packet.ip_bytes, packet.number, now);
  }
  if (!packets.empty()) ring_by(packets.front().time);
}

bool Player::is_lost_on_wire(const Frame& frame, const Port& in) const {
  const Tag& tag = tags_[frame.flow];
  return (tag.fate == Fate::kLostOnWire || tag.fate == Fate::kLostOnLink) &&
         tag.node == in.peer_id() && tag.port == in.peer_number();
}

bool Player::is_refused(const Frame& frame, const Port& out, double room_bytes) const {
  constexpr int kNearlyFullPackets = 5;
  const Tag& tag = tags_[frame.flow];
  const bool is_nearly_full = room_bytes < kNearlyFullPackets * watch_.mtu_bytes;
  if (tag.fate == Fate::kLost) return is_nearly_full;
  return (tag.fate == Fate::kLostInQueue || (tag.fate == Fate::kLostOnLink && is_nearly_full)) &&
         tag.node == out.device().id() && tag.port == out.number();
}

void Player::on_passage(const Frame& frame, const Passages::Passage& passage) {
  const auto& [port, enter, leave, bytes] = passage;
  const std::uint32_t node = port.device().id();
  sent_[node][port.number()] += leave >= 0;
  if (!watch_.nodes[node] || enter >= watch_.until || std::max(enter, leave) < watch_.since) return;
  const Picoseconds every = watch_.every;
  if (every == 0 || leave < 0 || (enter + every - 1) / every * every < leave) {
    passages.add(frame.flow, node, port.number(), enter, leave, bytes);
  }
}

Rows Player::sent_packets() const {
  Rows rows;
  for (std::size_t node = senders_.size(); node < sent_.size(); ++node) {
    for (std::size_t port = 0; port < sent_[node].size(); ++port)
      rows.add(node, port, sent_[node][port]);
  }
  return rows;
}

}  // namespace hopscope::sim
