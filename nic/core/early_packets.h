// The packets that a selective receiver holds beyond a gap, until those before them have come.
#pragma once

#include <map>
#include <vector>

#include "nic/core/wire.h"

namespace hopscope::nic {

class EarlyPackets {
 public:
  struct Held {
    Packet packet;
    std::vector<std::uint8_t> bytes;  // `packet.payload` points here, or is null
  };
  using Taken = std::map<std::uint32_t, Held>::node_type;

  bool empty() const { return held_.empty(); }

  void keep(const Packet& packet) {
    const auto [place, is_new] = held_.try_emplace(packet.psn, Held{packet, {}});
    if (!is_new || packet.payload == nullptr) return;
    Held& held = place->second;
    held.bytes.assign(packet.payload, packet.payload + packet.payload_bytes);
    held.packet.payload = held.bytes.data();
  }

  // Empty if that packet is not held.
  Taken take(std::uint32_t psn) { return held_.extract(psn); }

 private:
  std::map<std::uint32_t, Held> held_;
};

}  // namespace hopscope::nic
