// The IPv4 packet in a frame, of which only the start may have been saved.
#pragma once

#include <algorithm>

#include "switch/runtime/bits.h"

namespace hopscope::replay {

using p4::u16;
using p4::u32;
using p4::u64;
using p4::u8;

inline constexpr u32 kIpv4 = 0x0800, kIpv6 = 0x86dd;
inline constexpr u32 kLlc = 0x8870;
// In place of an EtherType, for what has none. kCut is cut by the snap length before its addresses.
inline constexpr u32 kNotIp = 0x10000, kMalformed = 0x10001, kCut = 0x10002;
inline constexpr u32 kPppControl = 0x10003, kPppOther = 0x10004, kHdlcControl = 0x10005;
inline constexpr u32 kLinkTypes = 0x20000;  // plus the number of one that is not read
inline constexpr u32 kEthernetBytes = 14;
inline constexpr u8 kIcmp = 1, kTcp = 6, kUdp = 17, kDccp = 33, kGre = 47, kSctp = 132;
inline constexpr u8 kUdpLite = 136;

struct Span {
  const u8* data = nullptr;
  u32 held = 0;
  u32 length = 0;  // on the wire; no less than `held`

  Span after(u32 count) const {
    const u32 skipped = std::min(count, held);
    return {data + skipped, held - skipped, length - std::min(count, length)};
  }
  Span first(u32 count) const { return {data, std::min(count, held), std::min(count, length)}; }
  bool is_cut_before(u32 end) const { return held < std::min(end, length); }

  // What was not saved reads as 0.
  template <int Bytes>
  u32 get(u32 at) const {
    return at + Bytes <= held ? static_cast<u32>(p4::load<Bytes>(data + at)) : 0;
  }
};

// What follows a link's header.
struct Payload {
  u32 type;
  Span bytes;

  bool is_llc() const { return type < 0x0600 || type == kLlc; }  // the first is a length
  bool is_vlan() const {
    return type == 0x8100 || type == 0x88a8 || type == 0x9100 || type == 0x9200;
  }
};

class IpPacket {
 public:
  explicit IpPacket(const Payload& link) : link_(link) {}

  const Span& bytes() const { return link_.bytes; }
  bool has_header() const {
    return link_.type == kIpv4 && bytes().held >= 20 && bytes().data[0] >> 4 == 4 &&
           header_bytes() >= 20;
  }
  bool is_sound() const {
    return has_header() && header_bytes() <= length() && length() <= bytes().length;
  }

  u32 header_bytes() const { return (bytes().get<1>(0) & 15) * 4; }
  // An offloaded segment may say 0.
  u32 length() const { return bytes().get<2>(2) ? bytes().get<2>(2) : bytes().length; }
  u32 id() const { return bytes().get<2>(4); }
  u32 fragment() const { return bytes().get<2>(6) & 0x3fff; }  // its offset, and "more"
  bool is_later_fragment() const { return (fragment() & 0x1fff) != 0; }
  u32 ttl() const { return bytes().get<1>(8); }
  u32 proto() const { return bytes().get<1>(9); }
  u64 addresses() const { return u64{bytes().get<4>(12)} << 32 | bytes().get<4>(16); }
  Span payload() const { return bytes().first(length()).after(header_bytes()); }

  bool has_ports() const {
    const u32 p = proto();
    return !is_later_fragment() && payload().length >= 4 &&
           (p == kTcp || p == kUdp || p == kDccp || p == kSctp || p == kUdpLite);
  }

  bool has_sound_checksum() const {
    u32 sum = 0;
    for (u32 at = 0; at < header_bytes(); at += 2) sum += bytes().get<2>(at);
    return sum % 0xffff == 0;
  }

 private:
  Payload link_;
};

// For a packet that was cut short by something that does not say so.
inline Payload with_stated_length(Payload payload) {
  if (const IpPacket ip(payload); ip.has_header()) {
    payload.bytes.length = std::max(payload.bytes.length, ip.length());
  }
  return payload;
}

}  // namespace hopscope::replay
