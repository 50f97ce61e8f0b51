#include "controller/native/replay/telemetry_headers.h"

#include <utility>

namespace hopscope::replay {
namespace {

constexpr u32 kTagProto = 253, kTagBytes = 12, kMostBlackboxHops = 16;
constexpr u32 kUdpBytes = 8, kIntPort = 14791, kIntMagic = 0xc7, kIntHeaderBytes = 4;
constexpr u32 kTrimmed = 0x8000, kHasEntropy = 0x2000;

// Whether random bytes would hardly look so much like a header of this protocol.
bool proves(u32 proto, const Span& header) {
  if (proto == kUdp) return header.held >= 6 && header.get<2>(4) == header.length;
  if (proto == kTcp) {
    const u32 words = header.get<1>(12) >> 4, reserved = header.get<1>(12) & 0x0e;
    return header.held >= 20 && words >= 5 && reserved == 0 && header.get<2>(18) == 0;
  }
  const u32 message = header.get<2>(0);  // its type and its code
  const bool is_echo = proto == kIcmp ? (message | 0x0800) == 0x0800
                                      : proto == kIcmpv6 && (message | 0x0100) == 0x8100;
  return is_echo && header.get<2>(2) != 0;
}

// As p4src/v1model/classify.p4 decides it.
u32 int_bytes(const Span& udp) {
  const u32 size = kIntHeaderBytes + 8 * (udp.get<1>(kUdpBytes) >> 4);
  const bool has_int = udp.get<2>(2) == kIntPort && udp.get<2>(4) == udp.length &&
                       udp.get<2>(6) == 0 && udp.get<1>(kUdpBytes + 3) == kIntMagic;
  return has_int && udp.length >= kUdpBytes + size ? size : 0;
}

}  // namespace

// Others use the protocol number too, and no table vouches for a meter in a capture. So a tag's TTL
// must fit its packet's, and the header behind it must prove it or an earlier tag of its meter.
bool TelemetryHeaders::is_tagged(const IpPacket& ip) {
  const Span tag = ip.payload();
  if (ip.first_proto() != kTagProto || tag.held < kTagBytes) return false;
  if (tag.get<1>(1) - ip.ttl() > kMostBlackboxHops) return false;
  if (ip.fragment() == 0 && proves(tag.get<1>(0), tag.after(kTagBytes))) {
    meters_.insert(tag.get<2>(2));
  }
  return meters_.count(tag.get<2>(2)) != 0;
}

bool TelemetryHeaders::are_cut(const IpPacket& ip) {
  const Span payload = ip.payload();
  if (ip.first_proto() == kTagProto) return payload.is_cut_before(kTagBytes + 20);
  const bool may_have_int =
      ip.first_proto() == kUdp && ip.fragment() == 0 && payload.get<2>(2) == kIntPort;
  return may_have_int && payload.is_cut_before(kUdpBytes + kIntHeaderBytes);
}

Span TelemetryHeaders::take_off(const IpPacket& ip) {
  const u32 tag = is_tagged(ip) ? kTagBytes : 0;
  const u32 proto = tag ? ip.payload().get<1>(0) : ip.first_proto();
  const Span inner = ip.payload().after(tag);
  const u32 records = proto == kUdp && ip.fragment() == 0 ? int_bytes(inner) : 0;
  if (tag + records == 0) return ip.bytes();

  const Span head = inner.first(records ? kUdpBytes : 0), rest = inner.after(head.length + records);
  u8* out = std::copy_n(ip.bytes().data, ip.header_bytes(), room_.data());
  u8* const udp = out;
  out = std::copy_n(head.data, head.held, out);
  // An empty INT header stays, by which the switch knows RoCE on that port.
  const u32 taken = records ? records - kIntHeaderBytes : 0;
  if (records) {
    const u32 header = inner.get<4>(kUdpBytes);
    p4::store<4>(std::exchange(out, out + kIntHeaderBytes), (header & kTrimmed) | kIntMagic);
    // A sprayed connection is one flow, under its own source port.
    if (header & kHasEntropy) p4::store<2>(udp, inner.get<2>(0) ^ (header >> 16 & 0xfff));
  }
  out = std::copy_n(rest.data, std::min<std::ptrdiff_t>(rest.held, room_.end() - out), out);
  const u32 length = ip.length() - tag - taken;
  room_[ip.proto_at()] = static_cast<u8>(proto);
  ip.store_length(room_.data(), length);
  if (records) p4::store<2>(udp + 4, inner.length - taken);
  return {room_.data(), static_cast<u32>(out - room_.data()), length};
}

}  // namespace hopscope::replay
