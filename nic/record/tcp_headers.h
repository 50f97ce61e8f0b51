// The IP and TCP headers of a packet, as they are on the wire.
#pragma once

#include "nic/core/bytes.h"
#include "nic/record/trace.h"

namespace hopscope::record {

enum TcpFlag : std::uint16_t { kFin = 1, kSyn = 2, kReset = 4, kAckFlag = 16 };

inline bool is_before(std::uint32_t seq, std::uint32_t other) {
  return wrapped(seq - other, 32) < 0;
}

class TcpHeaders {
 public:
  static constexpr std::size_t kMostBytes = 120;

  TcpHeaders() = default;
  // The checksums are left out, since they would say something of the payload.
  TcpHeaders(const std::uint8_t* ip, std::size_t held) {
    std::copy_n(ip, held = std::min(held, kMostBytes), bytes_);
    if (size() < held) std::fill(bytes_ + size(), bytes_ + held, 0);
    if (!is_ipv6()) nic::store16(bytes_ + 10, 0);
    nic::store16(tcp() + 16, 0);
    clear_digests();
  }

  std::uint8_t* ip() { return bytes_; }
  const std::uint8_t* ip() const { return bytes_; }
  std::uint8_t* tcp() { return bytes_ + ip_size(); }
  const std::uint8_t* tcp() const { return bytes_ + ip_size(); }
  bool is_ipv6() const { return bytes_[0] >> 4 == 6; }
  std::size_t ip_size() const { return is_ipv6() ? 40 : (bytes_[0] & 15) * 4; }
  std::size_t size() const { return ip_size() + (tcp()[12] >> 4) * 4; }
  std::string_view view() const { return {reinterpret_cast<const char*>(bytes_), size()}; }

  // 0 for a packet that is too long for that field.
  std::uint32_t stated_bytes() const {
    const std::uint16_t length = nic::load16(bytes_ + (is_ipv6() ? 4 : 2));
    return length != 0 && is_ipv6() ? length + 40 : length;
  }
  void state_bytes(std::uint32_t bytes) {
    nic::store16(bytes_ + (is_ipv6() ? 4 : 2), bytes != 0 && is_ipv6() ? bytes - 40 : bytes);
  }
  unsigned ecn() const { return bytes_[1] >> (is_ipv6() ? 4 : 0) & 3; }
  void set_ecn(unsigned ecn) { bytes_[1] ^= (this->ecn() ^ ecn) << (is_ipv6() ? 4 : 0); }
  bool is_marked() const { return ecn() == 3; }
  std::uint16_t id() const { return is_ipv6() ? 0 : nic::load16(bytes_ + 4); }
  void set_id(std::uint16_t id) {
    if (!is_ipv6()) nic::store16(bytes_ + 4, id);
  }

  std::uint32_t seq() const { return nic::load32(tcp() + 4); }
  std::uint32_t ack() const { return nic::load32(tcp() + 8); }
  std::uint16_t flags() const { return nic::load16(tcp() + 12) & 0xfff; }
  std::uint16_t window() const { return nic::load16(tcp() + 14); }
  // After the last sequence number that it takes.
  std::uint32_t end(std::uint32_t payload_bytes) const {
    return seq() + payload_bytes + ((flags() & kSyn) != 0) + ((flags() & kFin) != 0);
  }

  // `scale` is its sender's, or negative if that is not known.
  Row row(std::uint32_t ip_bytes, int scale) const {
    Row row;
    row.seq = seq();
    if ((flags() & kAckFlag) != 0) row.ack = ack();
    if ((flags() & kSyn) != 0) scale = 0;
    if (scale >= 0) row.offered_bytes = std::int64_t{window()} << std::min(scale, 14);
    row.ip_bytes = ip_bytes;
    row.payload_bytes = ip_bytes - static_cast<std::uint32_t>(size());
    row.flags = flags();
    if (!is_ipv6()) row.ip_id = id();
    return row;
  }

 private:
  // Those of TCP-MD5 and TCP-AO, and the checksum in MPTCP's options.
  void clear_digests() {
    enum { kEnd = 0, kNop = 1, kMd5 = 19, kAuthentication = 29, kMultipath = 30 };
    std::uint8_t *at = tcp() + 20, *const end = bytes_ + size();
    while (end - at >= 4 && at[0] != kEnd) {
      const std::ptrdiff_t length =
          at[0] == kNop ? 1 : std::clamp<std::ptrdiff_t>(at[1], 2, end - at);
      const bool is_capable = at[2] >> 4 == 0 && length == 24;
      const bool is_mapping = at[2] >> 4 == 2 && (at[3] & 4) != 0 && length % 4 == 0;
      if (at[0] == kMd5) std::fill(at + 2, at + length, 0);
      if (at[0] == kAuthentication && length > 4) std::fill(at + 4, at + length, 0);
      if (at[0] == kMultipath && (is_capable || is_mapping)) nic::store16(at + length - 2, 0);
      at += length;
    }
  }

  std::uint8_t bytes_[kMostBytes] = {};
};

}  // namespace hopscope::record
