// A sync message, and its bytes behind an Ethernet header. See docs/wire-format.md.
#pragma once

#include <cstdint>

#include "nic/core/bytes.h"
#include "nic/core/units.h"

namespace hopscope::clock {

using nic::Picoseconds;

// The time of one root, from the moment at which it became one.
struct Timeline {
  std::uint32_t root = 0;
  std::uint32_t since_reign = 0;

  bool operator==(Timeline other) const {
    return root == other.root && since_reign == other.since_reign;
  }
  bool operator!=(Timeline other) const { return !(*this == other); }
};

struct Message {
  static constexpr std::uint16_t kEtherType = 0x88b6;
  static constexpr std::uint32_t kBytes = 40;

  // The root of plan p has reign 2p, and its backup root 2p + 1. Only a later reign, or a later
  // round of the same, is passed on, so that no message can go round the backup graph's loop.
  std::uint32_t reign = 0;
  std::uint64_t round = 0;  // 48 bits
  std::uint16_t depth = 0;  // the sender's
  Timeline timeline;
  Picoseconds time = 0;     // the sender's, as the frame starts to leave
  Picoseconds epsilon = 0;  // how far that can be from the root's

  void write(std::uint8_t* at) const {
    nic::store32(at, reign);
    nic::store64(at + 4, round << 16 | depth);
    nic::store32(at + 12, timeline.root);
    nic::store32(at + 16, timeline.since_reign);
    nic::store32(at + 20, 0);
    nic::store64(at + 24, static_cast<std::uint64_t>(time));
    nic::store64(at + 32, static_cast<std::uint64_t>(epsilon));
  }

  static Message read(const std::uint8_t* at) {
    return {nic::load32(at),
            nic::load64(at + 4) >> 16,
            nic::load16(at + 10),
            {nic::load32(at + 12), nic::load32(at + 16)},
            static_cast<Picoseconds>(nic::load64(at + 24)),
            static_cast<Picoseconds>(nic::load64(at + 32))};
  }
};

}  // namespace hopscope::clock
