// The packets that a selective receiver has got beyond a gap, until those before them have come.
#pragma once

#include <algorithm>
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

  bool empty() const { return count_ == 0; }
  // For a number from the expected one on.
  bool has(std::uint32_t psn, std::uint32_t expected) const {
    return ((psn - expected) & kMask24) < 64 * words_.size() && (word(psn) >> psn % 64 & 1) != 0;
  }

  // As `Sack::earlier`, but without those before the expected one.
  std::uint32_t before(std::uint32_t psn, std::uint32_t expected) const {
    if (empty() || is_behind(psn, expected)) return 0;
    const std::uint32_t count = std::min((psn - expected) & kMask24, Sack::kBits);
    std::uint32_t bits = 0;
    for (std::uint32_t n = 0; n < count; ++n)
      bits |= std::uint32_t{has(psn - 1 - n, expected)} << n;
    return bits;
  }

  // For a packet that is new, and whose bytes are in their place.
  void note(std::uint32_t psn, std::uint32_t expected) {
    while (((psn - expected) & kMask24) >= 64 * words_.size()) grow(expected);
    word(psn) |= std::uint64_t{1} << psn % 64;
    ++count_;
  }

  // For one that is new, and cannot be acted on yet.
  void keep(const Packet& packet, std::uint32_t expected) {
    note(packet.psn, expected);
    Held& held = held_.try_emplace(packet.psn, Held{packet, {}}).first->second;
    if (packet.payload == nullptr) return;
    held.bytes.assign(packet.payload, packet.payload + packet.payload_bytes);
    held.packet.payload = held.bytes.data();
  }

  // Of one that it has. Empty if that was only noted.
  Taken take(std::uint32_t psn) {
    word(psn) &= ~(std::uint64_t{1} << psn % 64);
    --count_;
    return held_.extract(psn);
  }

 private:
  std::uint64_t& word(std::uint32_t psn) { return words_[psn / 64 & (words_.size() - 1)]; }
  std::uint64_t word(std::uint32_t psn) const { return words_[psn / 64 & (words_.size() - 1)]; }

  void grow(std::uint32_t expected) {
    std::vector<std::uint64_t> larger(words_.empty() ? 2 : 2 * words_.size());
    for (std::uint32_t psn = expected; psn != expected + 64 * words_.size(); ++psn) {
      larger[psn / 64 & (larger.size() - 1)] |= word(psn) & std::uint64_t{1} << psn % 64;
    }
    words_.swap(larger);
  }

  std::vector<std::uint64_t> words_;  // a ring of bits, by sequence number
  std::size_t count_ = 0;
  std::map<std::uint32_t, Held> held_;
};

}  // namespace hopscope::nic
