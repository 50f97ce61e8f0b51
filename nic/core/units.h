#pragma once

#include <cstdint>
#include <limits>

namespace hopscope::nic {

// The core has no clock: time is an argument, from any origin. A packet takes 21.8 ns at
// 400 Gbit/s, so nanoseconds are too coarse.
using Picoseconds = std::int64_t;

inline constexpr Picoseconds kNanosecond = 1'000;
inline constexpr Picoseconds kMicrosecond = 1'000 * kNanosecond;
inline constexpr Picoseconds kMillisecond = 1'000 * kMicrosecond;
inline constexpr Picoseconds kSecond = 1'000 * kMillisecond;
inline constexpr Picoseconds kNever = std::numeric_limits<Picoseconds>::max();

// Multiplies bytes over bit/s into picoseconds.
inline constexpr double kBitPicosecondsPerByte = 8.0 * kSecond;

// Rounds down, but not to 0.
inline Picoseconds whole_nanoseconds(Picoseconds time) {
  return time < kNanosecond ? time : time - time % kNanosecond;
}

}  // namespace hopscope::nic
