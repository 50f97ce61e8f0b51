#include "switch/runtime/hashes.h"

#include <zlib.h>

namespace hopscope::p4 {

u32 crc32_add(u32 crc, u128 value, int bytes) {
  u8 text[sizeof value];
  store<sizeof text>(text, value);
  return static_cast<u32>(crc32(crc, text + sizeof text - bytes, static_cast<uInt>(bytes)));
}

}  // namespace hopscope::p4
