// v1model's `hash` with the algorithms `crc32` and `identity`, for translated programs.
#pragma once

#include "switch/runtime/bits.h"

namespace hopscope::p4 {

inline constexpr u32 kCrc32Start = 0;

// Takes in the low `bytes` of `value`, the most significant first.
u32 crc32_add(u32 crc, u128 value, int bytes);

inline u64 identity_add(u64 state, u128 value, int bytes) {
  return static_cast<u64>(u128{state} << 8 * bytes | value);
}

inline u64 hash_offset(u64 hash, u64 base, u64 limit) {
  return limit == 0 ? base : base + hash % limit;
}

}  // namespace hopscope::p4
