// The hashes and cells of p4src/tna/.
#pragma once

#include <stdexcept>
#include <utility>

#include "controller/native/hashing.h"

namespace hopscope::decode {

// mixer.p4 and flowset.p4: indexes are cut from sums of three CRCs.
class TofinoFlows : public PlainCells {
 public:
  using Hash = std::array<u32, 3>;
  static constexpr std::size_t kKeyWords = 2;
  static constexpr bool kLinear = true;                // too nearly so to be taken for random
  static constexpr u64 kSummedKey = u64{0x1ff} << 32;  // entered and proto

  // `patterns` has the bits that a flow may set in a filter's word.
  TofinoFlows(u64 seed, const std::vector<u32>& polynomials, std::vector<u32> patterns)
      : crcs_(polynomials.begin(), polynomials.end()), patterns_(std::move(patterns)) {
    if (crcs_.size() != seeded_.size() || patterns_.empty()) {
      throw std::invalid_argument("a Tofino's flowset has three polynomials, and patterns");
    }
    for (std::size_t i = 0; i < crcs_.size(); ++i) seeded_[i] = crcs_[i].add(~u32{0}, seed, 4);
  }

  Hash hash(const std::array<u64, 2>& key) const {
    Hash h;
    for (std::size_t i = 0; i < h.size(); ++i) {
      h[i] = ~crcs_[i].add(crcs_[i].add(seeded_[i], key[1], 6), key[0], 8);
    }
    return h;
  }

  u32 cell(const Hash& h, int part, u32 size) const {
    const auto [a, b, c] = h;
    return scale(lane(a + b, a + c, part), size);
  }

  FilterBits filter(const Hash& h, int part, u32 words) const {
    const auto [a, b, c] = h;
    const u32 pattern = scale(lane(b - c, a - c, part), static_cast<u32>(patterns_.size()));
    return {scale(lane(b + c, a - b, part), words), patterns_[pattern]};
  }

 private:
  static u64 lane(u32 first, u32 second, int part) {
    return (u64{first} << 32 | second) << 16 * (part & 3);
  }

  std::vector<Crc32> crcs_;
  std::vector<u32> patterns_;
  Hash seeded_;
};

// digest.p4: each part's index starts ten bits further down one CRC. There is no check.
class TofinoPackets : public PlainCells {
 public:
  using Hash = u32;
  static constexpr std::size_t kKeyWords = 3;
  static constexpr bool kTallied = true;

  explicit TofinoPackets(const std::vector<u32>& polynomials) : crc_(polynomials.at(0)) {}

  // The signature of a cell that holds one packet, whose tally this is.
  static std::array<u64, 3> with_tally(std::array<u64, 3> key, u64 tally) {
    key[2] |= (tally >> 16 & 0xffff) << 32 | (tally >> 15 & 1) << 48;
    return key;
  }

  Hash hash(const std::array<u64, 3>& key) const {
    const u64 ip_id = key[1] >> 40 & 0xffff, ttl = key[1] >> 56, proto = key[1] >> 32 & 0xff;
    const u64 tally = (key[2] >> 32 & 0xffff) << 16 | (key[2] >> 48 & 1) << 15 | 1;
    u32 state = crc_.add(~u32{0}, key[0], 8);
    state = crc_.add(state, key[1] << 32 | ip_id << 16 | ttl << 8 | proto, 8);
    return ~crc_.add(state, key[2] << 32 | tally, 8);
  }

  u32 cell(Hash h, int part, u32 size) const { return scale(u64{h} << (32 + 10 * part), size); }
  u32 check(Hash) const { return 0; }

 private:
  Crc32 crc_;
};

}  // namespace hopscope::decode
