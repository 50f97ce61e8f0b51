// The hash families of the sketches: which cells and filter bits a key has.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace hopscope::decode {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

inline constexpr int kMaxParts = 4;        // of a counting table or a digest
inline constexpr int kMaxFilterParts = 8;  // lanes after the table's; a digest's check is the first

struct Geometry {
  int parts;      // each hash has a part of its own
  u32 part_size;  // in cells, or in words of a filter

  std::size_t size() const { return std::size_t{part_size} * parts; }
};

struct FilterBits {
  u32 word;
  u64 mask;
};

// What a family says of the cells that go with it, unless it says otherwise.
struct PlainCells {
  static constexpr u64 kSummedKey = 0;  // the bits of a flow key's second word that are not XORed
  static constexpr bool kTallied = false;  // a digest cell's sum has its count, and part of its key
};

// Maps the top half of a lane evenly onto 0 .. size - 1.
inline u32 scale(u64 lane, u32 size) { return static_cast<u32>((lane >> 32) * size >> 32); }

// A reflected CRC-32.
class Crc32 {
 public:
  explicit Crc32(u32 polynomial) {
    for (u32 byte = 0; byte < 256; ++byte) {
      u32 crc = byte;
      for (int i = 0; i < 8; ++i) crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
      table_[byte] = crc;
    }
  }

  // Takes in the low `bytes` of `word`, the most significant first.
  u32 add(u32 state, u64 word, int bytes) const {
    while (bytes-- > 0) state = state >> 8 ^ table_[(state ^ word >> 8 * bytes) & 0xff];
    return state;
  }

 private:
  std::array<u32, 256> table_;
};

inline u64 absorb(u64 mixed, u64 word) {
  mixed = (mixed ^ word) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 32)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 29);
}

// p4src/v1model/mixer.p4: any size, and three filter bits a hash.
template <std::size_t KeyWords>
class Mixer : public PlainCells {
 public:
  using Hash = u64;
  static constexpr std::size_t kKeyWords = KeyWords;
  static constexpr bool kLinear = false;

  explicit Mixer(u64 seed) : seed_(seed) {}

  Hash hash(const std::array<u64, KeyWords>& key) const {
    u64 h = seed_;
    for (const u64 word : key) h = absorb(h, word);
    return h;
  }

  u32 cell(Hash h, int part, u32 size) const { return scale(h * kLanes[part], size); }
  u32 check(Hash h) const { return static_cast<u32>(h * kLanes[kMaxParts] >> 32); }
  FilterBits filter(Hash h, int part, u32 words) const {
    const u64 lane = h * kLanes[kMaxParts + part];
    return {scale(lane, words), bit(lane >> 26) | bit(lane >> 20) | bit(lane >> 14)};
  }

 private:
  static constexpr u64 kLanes[kMaxParts + kMaxFilterParts] = {
      0x6a09e667f3bcc909, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
      0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
      0xcbbb9d5dc1059ed9, 0x629a292a367cd507, 0x9159015a3070dd17, 0x152fecd8f70e5939};

  static u64 bit(u64 place) { return u64{1} << (place & 63); }

  u64 seed_;
};

}  // namespace hopscope::decode
