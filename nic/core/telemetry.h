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

// The records of one packet, the last switch's first.
struct Telemetry {
  static constexpr std::uint8_t kEcho = 1;
  static constexpr std::uint8_t kTooLong = 2;
  static constexpr std::uint8_t kNoRoom = 4;
  static constexpr std::uint8_t kPint = 8;  // `path` is the code of a utilisation

  std::uint8_t count = 0;
  std::uint8_t flags = 0;
  std::uint16_t path = 0;
  std::array<Hop, kMaxHops> hops;  // only the first `count` are set
};

// What a rate code stands for. The controller gives switches and hosts the same table.
struct PortUnits {
  double rate_bps = 0;  // 0: the code is not in use
  std::uint8_t time_shift = 0;
  std::uint8_t tx_shift = 0;
  std::uint8_t queue_shift = 0;

  // Two records further apart than this may have a wrap between them.
  Picoseconds horizon() const {
    const double time = static_cast<double>(std::uint64_t{Hop::kTimeMask} << time_shift);
    const double bytes = static_cast<double>(std::uint64_t{Hop::kTxMask} << tx_shift);
    return static_cast<Picoseconds>(
        std::min(time * kNanosecond, bytes * kBitPicosecondsPerByte / rate_bps));
  }
};

using RateTable = std::array<PortUnits, kRateCodes>;

}  // namespace hopscope::nic
