// In-band telemetry as a host sees it. docs/wire-format.md has the layout.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "nic/core/units.h"

namespace hopscope::nic {

inline constexpr int kMaxHops = 15;
inline constexpr int kRateCodes = 16;
inline constexpr int kPintCodes = 4096;

// One switch port's record, in the units of its rate code.
struct Hop {
  static constexpr std::uint32_t kTimeMask = (1U << 24) - 1;
  static constexpr std::uint32_t kTxMask = (1U << 20) - 1;

  std::uint64_t bits;

  static Hop make(unsigned rate_code, std::uint64_t time, std::uint64_t tx, std::uint16_t queue) {
    return {std::uint64_t{rate_code} << 60 | (time & kTimeMask) << 36 | (tx & kTxMask) << 16 |
            queue};
  }
  unsigned rate_code() const { return bits >> 60; }
  std::uint32_t time() const { return (bits >> 36) & kTimeMask; }
  std::uint32_t tx() const { return (bits >> 16) & kTxMask; }
  std::uint32_t queue() const { return bits & 0xffff; }
};

// The record of a connection that is spread over many paths. It names its link, and so has coarser
// units.
struct LinkHop {
  static constexpr std::uint32_t kTimeMask = (1U << 17) - 1;
  static constexpr std::uint32_t kTxMask = (1U << 17) - 1;

  std::uint64_t bits;

  static LinkHop make(unsigned rate_code, std::uint64_t link, std::uint64_t time, std::uint64_t tx,
                      std::uint16_t queue) {
    return {std::uint64_t{rate_code} << 60 | link << 46 | (time & kTimeMask) << 29 |
            (tx & kTxMask) << 12 | queue};
  }
  unsigned rate_code() const { return bits >> 60; }
  std::uint32_t link() const { return (bits >> 46) & 0x3fff; }
  std::uint32_t time() const { return (bits >> 29) & kTimeMask; }
  std::uint32_t tx() const { return (bits >> 12) & kTxMask; }
  std::uint32_t queue() const { return bits & 0xfff; }
};

// The records of one packet, the last switch's first.
struct Telemetry {
  static constexpr std::uint8_t kEcho = 1;  // Switches add no records.
  static constexpr std::uint8_t kTooLong = 2;
  static constexpr std::uint8_t kNoRoom = 4;
  static constexpr std::uint8_t kPint = 8;         // `path` is the code of a utilisation
  static constexpr std::uint8_t kNamesLinks = 16;  // each record is a `LinkHop`
  static constexpr std::uint8_t kHasEntropy = 32;  // `path` is what was XORed into the source port
  static constexpr std::uint8_t kTrimmable = 64;
  static constexpr std::uint8_t kTrimmed = 128;

  std::uint8_t count = 0;
  std::uint8_t flags = 0;
  std::uint16_t path = 0;
  std::array<Hop, kMaxHops> hops;  // only the first `count` are set

  bool names_links() const { return (flags & kNamesLinks) != 0; }
  std::uint16_t entropy() const { return (flags & kHasEntropy) != 0 ? path : 0; }
  // Of either kind of record.
  std::uint32_t queue(int hop) const {
    return names_links() ? LinkHop{hops[hop].bits}.queue() : hops[hop].queue();
  }
};

// What a rate code stands for. The controller gives switches and hosts the same table.
struct PortUnits {
  double rate_bps = 0;  // 0: the code is not in use
  std::uint8_t time_shift = 0;
  std::uint8_t tx_shift = 0;
  std::uint8_t queue_shift = 0;

  // Two records further apart than this may have a wrap between them.
  template <typename Record = Hop>
  Picoseconds horizon() const {
    const double time = static_cast<double>(std::uint64_t{Record::kTimeMask} << time_shift);
    const double bytes = static_cast<double>(std::uint64_t{Record::kTxMask} << tx_shift);
    return static_cast<Picoseconds>(
        std::min(time * kNanosecond, bytes * kBitPicosecondsPerByte / rate_bps));
  }
};

using RateTable = std::array<PortUnits, kRateCodes>;

}  // namespace hopscope::nic
