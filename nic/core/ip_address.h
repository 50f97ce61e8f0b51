// An IP address of either family.
#pragma once

#include <arpa/inet.h>

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>

#include "nic/core/bytes.h"

namespace hopscope::nic {

// No host has an IPv6 address whose first 64 bits are 0, so those stand for IPv4's.
class IpAddress {
 public:
  constexpr IpAddress(std::uint32_t ipv4 = 0) : high_(0), low_(ipv4) {}

  static IpAddress load(const std::uint8_t* at, bool ipv6) {
    return ipv6 ? IpAddress(load64(at), load64(at + 8)) : IpAddress(load32(at));
  }

  // From the 4 or 16 bytes that it has on the wire. Throws std::invalid_argument.
  static IpAddress unpacked(std::string_view bytes) {
    const bool is_whole = bytes.size() == 4 || bytes.size() == 16;
    const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
    const IpAddress address = is_whole ? load(data, bytes.size() == 16) : IpAddress();
    if (address.bytes() != bytes.size()) throw std::invalid_argument("no host has that address");
    return address;
  }

  static std::optional<IpAddress> parse(const std::string& text) {
    std::uint8_t bytes[16];
    const bool ipv6 = text.find(':') != std::string::npos;
    if (inet_pton(ipv6 ? AF_INET6 : AF_INET, text.c_str(), bytes) != 1) return std::nullopt;
    return load(bytes, ipv6);
  }

  bool is_ipv6() const { return high_ != 0; }
  std::size_t bytes() const { return is_ipv6() ? 16 : 4; }
  std::uint32_t ipv4() const { return static_cast<std::uint32_t>(low_); }

  void store(std::uint8_t* at) const {
    if (!is_ipv6()) return store32(at, ipv4());
    store64(at, high_);
    store64(at + 8, low_);
  }

  std::string text() const {
    std::uint8_t packed[16];
    char written[INET6_ADDRSTRLEN];
    store(packed);
    return inet_ntop(is_ipv6() ? AF_INET6 : AF_INET, packed, written, sizeof written);
  }

  bool operator==(const IpAddress& other) const {
    return low_ == other.low_ && high_ == other.high_;
  }
  bool operator!=(const IpAddress& other) const { return !(*this == other); }
  bool operator<(const IpAddress& other) const {
    return std::tie(high_, low_) < std::tie(other.high_, other.low_);
  }

 private:
  constexpr IpAddress(std::uint64_t high, std::uint64_t low) : high_(high), low_(low) {}

  std::uint64_t high_;
  std::uint64_t low_;
};

// A host's addresses: at most one of each family.
class HostAddresses {
 public:
  constexpr HostAddresses(std::uint32_t ipv4 = 0) : both_{ipv4, ipv4} {}
  constexpr HostAddresses(IpAddress preferred) : both_{preferred, preferred} {}
  constexpr HostAddresses(IpAddress preferred, IpAddress other) : both_{preferred, other} {}

  const IpAddress& preferred() const { return both_[0]; }
  bool has(bool ipv6) const { return of(ipv6).is_ipv6() == ipv6; }
  // If it has none of that family, its only one.
  const IpAddress& of(bool ipv6) const { return both_[both_[0].is_ipv6() != ipv6]; }
  bool contains(const IpAddress& address) const {
    return address == both_[0] || address == both_[1];
  }

 private:
  std::array<IpAddress, 2> both_;
};

}  // namespace hopscope::nic
