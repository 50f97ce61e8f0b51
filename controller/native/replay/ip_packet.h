// The IP packet in a frame, of which only the start may have been saved.
#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <string_view>

#include "controller/native/hashing.h"
#include "switch/runtime/bits.h"

namespace hopscope::replay {

using p4::u16;
using p4::u32;
using p4::u64;
using p4::u8;

inline constexpr u32 kIpv4 = 0x0800, kIpv6 = 0x86dd;
inline constexpr u32 kLlc = 0x8870, kMpls = 0x8847, kBridged = 0x6558;
// In place of an EtherType, for what has none. kCut is cut by the snap length before its addresses.
inline constexpr u32 kNotIp = 0x10000, kMalformed = 0x10001, kCut = 0x10002;
inline constexpr u32 kPppControl = 0x10003, kPppOther = 0x10004, kHdlcControl = 0x10005;
inline constexpr u32 kWirelessControl = 0x10006, kWirelessOther = 0x10007;
inline constexpr u32 kLinkTypes = 0x20000;  // plus the number of one that is not read
inline constexpr u32 kEthernetBytes = 14;
inline constexpr u8 kIcmp = 1, kTcp = 6, kUdp = 17, kDccp = 33, kGre = 47, kSctp = 132;
inline constexpr u8 kIcmpv6 = 58, kUdpLite = 136;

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

  bool is_ip() const { return type == kIpv4 || type == kIpv6; }
  bool is_llc() const { return type < 0x0600 || type == kLlc; }  // the first is a length
  bool is_vlan() const {
    return type == 0x8100 || type == 0x88a8 || type == 0x9100 || type == 0x9200;
  }
};

// An IPv6 packet's protocol and payload are those behind its extension headers.
class IpPacket {
 public:
  explicit IpPacket(const Payload& link) : link_(link) {
    if (is_ipv6()) {
      walk_extensions();
    } else {
      payload_at_ = header_bytes();
      proto_ = first_proto();
      id_ = bytes().get<2>(4);
      fragment_ = bytes().get<2>(6) & 0x3fff;
    }
  }

  const Payload& link() const { return link_; }
  const Span& bytes() const { return link_.bytes; }
  bool is_ipv6() const { return link_.type == kIpv6; }
  u32 least_header_bytes() const { return is_ipv6() ? 40 : 20; }
  bool has_header() const {
    return link_.is_ip() && bytes().held >= least_header_bytes() &&
           bytes().data[0] >> 4 == (is_ipv6() ? 6 : 4) && header_bytes() >= 20;
  }
  bool is_sound() const {
    return has_header() && payload_at_ <= length() && length() <= bytes().length;
  }

  // Without extension headers.
  u32 header_bytes() const { return is_ipv6() ? 40 : (bytes().get<1>(0) & 15) * 4; }
  // An offloaded segment may say 0.
  bool states_length() const { return length_field() != 0 || (is_ipv6() && proto_ == kNothing); }
  u32 length() const { return states_length() ? length_field() + 40 * is_ipv6() : bytes().length; }
  u32 id() const { return id_; }              // In IPv6, only a fragment has one.
  u32 fragment() const { return fragment_; }  // its offset, and "more" in the bit above that
  bool is_later_fragment() const { return (fragment_ & 0x1fff) != 0; }
  u32 ttl() const { return bytes().get<1>(is_ipv6() ? 7 : 8); }
  u32 proto_at() const { return is_ipv6() ? 6 : 9; }
  u32 first_proto() const { return bytes().get<1>(proto_at()); }
  u32 proto() const { return proto_; }
  Span src() const { return is_ipv6() ? part(8, 16) : part(12, 4); }
  Span dst() const { return is_ipv6() ? part(24, 16) : part(16, 4); }
  // With SRv6, that of the last segment.
  Span final_dst() const { return last_segment_at_ ? part(last_segment_at_, 16) : dst(); }
  Span payload() const { return bytes().first(length()).after(payload_at_); }

  bool is_icmp() const { return !is_later_fragment() && (proto_ == kIcmp || proto_ == kIcmpv6); }
  bool has_ports() const {
    const u32 p = proto();
    return !is_later_fragment() && payload().length >= 4 &&
           (p == kTcp || p == kUdp || p == kDccp || p == kSctp || p == kUdpLite);
  }
  // By the snap length.
  bool is_cut_before_ports() const {
    return (is_ipv6() && (is_extension(proto_) || bytes().is_cut_before(payload_at_)) &&
            !is_later_fragment()) ||
           (has_ports() && payload().held < 4);
  }

  // Every interface that has IPv6 sends some of these, also in a network that carries none. They
  // are neighbour discovery, and what goes to the well-known groups of one link.
  bool is_link_control() const {
    const u32 message = is_icmp() ? payload().get<1>(0) : 0;
    return is_ipv6() && ((message >= 133 && message <= 137) || dst().get<2>(0) == 0xff02);
  }

  bool has_sound_checksum() const {
    u32 sum = 0;
    for (u32 at = 0; at < header_bytes(); at += 2) sum += bytes().get<2>(at);
    return sum % 0xffff == 0;
  }

  // Writes into the header at `header`, which is a copy of its own.
  void store_length(u8* header, u32 length) const {
    const u32 field = length - 40 * is_ipv6();
    p4::store<2>(header + length_at(), field > 0xffff ? 0 : field);
  }

 private:
  static constexpr u32 kHopByHop = 0, kRouting = 43, kFragment = 44, kNothing = 59, kOptions = 60;
  static constexpr u32 kSegmentRouting = 4;

  static bool is_extension(u32 proto) {
    return proto == kHopByHop || proto == kRouting || proto == kFragment || proto == kOptions;
  }
  u32 length_at() const { return is_ipv6() ? 4 : 2; }
  u32 length_field() const { return bytes().get<2>(length_at()); }
  Span part(u32 at, u32 count) const { return bytes().after(at).first(count); }

  [[gnu::noinline]] void walk_extensions() {
    payload_at_ = 40;
    proto_ = first_proto();
    while (is_extension(proto_) && !is_later_fragment() && payload_at_ + 8 <= bytes().held) {
      const Span header = bytes().after(payload_at_);
      const u32 size = proto_ == kFragment ? 8 : 8 + 8 * header.get<1>(1);
      if (proto_ == kFragment) {
        fragment_ = header.get<2>(2) >> 3 | (header.get<1>(3) & 1) << 13;
        id_ = header.get<4>(4);
      } else if (proto_ == kRouting && header.get<1>(2) == kSegmentRouting && size >= 24) {
        last_segment_at_ = payload_at_ + 8;
      }
      proto_ = header.get<1>(0);
      payload_at_ += size;
    }
  }

  Payload link_;
  u32 payload_at_ = 0;
  u32 proto_ = 0;
  u32 id_ = 0;
  u32 fragment_ = 0;
  u32 last_segment_at_ = 0;
};

// Of some bytes, or of a few words.
inline u64 hash(const void* data, std::size_t size) {
  return std::hash<std::string_view>{}({static_cast<const char*>(data), size});
}
inline u64 hash(std::initializer_list<u64> words) {
  u64 mixed = 0x9e3779b97f4a7c15;
  for (const u64 word : words) mixed = decode::absorb(mixed, word);
  return mixed;
}

// IPv4's is its own value. IPv6's is a hash, above all of those.
inline u64 address_number(const Span& address) {
  return address.length == 4 ? address.get<4>(0)
                             : hash(address.data, address.held) >> 2 | 1ULL << 62;
}

// For a packet that was cut short by something that does not say so.
inline Payload with_stated_length(Payload payload) {
  if (const IpPacket ip(payload); ip.has_header()) {
    payload.bytes.length = std::max(payload.bytes.length, ip.length());
  }
  return payload;
}

}  // namespace hopscope::replay
