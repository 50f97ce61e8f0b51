// The IPv4 packet in a frame, of which only the start may have been saved.
#pragma once

#include <algorithm>

#include "switch/runtime/bits.h"

namespace hopscope::replay {

using p4::u16;
using p4::u32;
using p4::u64;
using p4::u8;

inline constexpr u16 kIpv4 = 0x0800, kIpv6 = 0x86dd;
inline constexpr u16 kNotIp = 0xffff;  // on a link that has no EtherTypes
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
  u16 type;
  Span bytes;

  // As many tags as the switch takes.
  Payload behind_vlans() const {
    Payload rest = *this;
    for (int tags = 0; tags < 2 && rest.is_vlan() && rest.bytes.held >= 4; ++tags) {
      rest = {static_cast<u16>(rest.bytes.get<2>(2)), rest.bytes.after(4)};
    }
    return rest;
  }
  bool is_vlan() const { return type == 0x8100 || type == 0x88a8 || type == 0x9100; }
};

inline Payload behind_ethernet(const Span& frame) {
  return {static_cast<u16>(frame.get<2>(12)), frame.after(kEthernetBytes)};
}

class IpPacket {
 public:
  explicit IpPacket(const Payload& link) : link_(link.behind_vlans()) {}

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

  // Whether the capture left out bytes that name its flow. The switch would take such a frame for
  // a runt, or for one without ports.
  bool flow_is_cut() const {
    if (link_.is_vlan()) return bytes().is_cut_before(4);
    if (link_.type != kIpv4) return false;
    return bytes().is_cut_before(std::max(header_bytes(), 20U) + (has_ports() ? 4 : 0));
  }

 private:
  Payload link_;
};

}  // namespace hopscope::replay
