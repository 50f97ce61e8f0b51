// Network byte order, at any alignment.
#pragma once

#include <endian.h>

#include <cstdint>
#include <cstring>

namespace hopscope::nic {

template <typename T>
T load_raw(const std::uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <typename T>
void store_raw(std::uint8_t* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

inline std::uint16_t load16(const std::uint8_t* at) { return be16toh(load_raw<std::uint16_t>(at)); }
inline std::uint32_t load32(const std::uint8_t* at) { return be32toh(load_raw<std::uint32_t>(at)); }
inline std::uint64_t load64(const std::uint8_t* at) { return be64toh(load_raw<std::uint64_t>(at)); }
inline void store16(std::uint8_t* at, std::uint16_t value) { store_raw(at, htobe16(value)); }
inline void store32(std::uint8_t* at, std::uint32_t value) { store_raw(at, htobe32(value)); }
inline void store64(std::uint8_t* at, std::uint64_t value) { store_raw(at, htobe64(value)); }

}  // namespace hopscope::nic
