#include "controller/native/replay/telemetry_headers.h"

namespace hopscope::replay {
namespace {

constexpr u32 kTagProto = 253, kTagBytes = 12, kMostBlackboxHops = 16;
constexpr u32 kUdpBytes = 8, kIntPort = 14791, kIntMagic = 0xc7;

// Others use the protocol number too, and no meter's entry vouches for a tag in a capture. So its
// TTL must fit the packet's, and the header that it announces must be there.
bool is_tagged(const IpPacket& ip) {
  const Span tag = ip.payload(), inner = tag.after(kTagBytes);
  const u32 proto = tag.get<1>(0), hops = tag.get<1>(1) - ip.ttl();
  if (ip.proto() != kTagProto || tag.held < kTagBytes || hops > kMostBlackboxHops) return false;
  if (ip.fragment() == 0 && proto == kUdp && inner.held >= 6)
    return inner.get<2>(4) == inner.length;
  if (ip.fragment() == 0 && proto == kTcp && inner.held >= 13) return inner.get<1>(12) >> 4 >= 5;
  return proto == kIcmp || proto == kTcp || proto == kUdp || (proto != 0 && hops == 0);
}

// As p4src/v1model/classify.p4 decides it.
u32 int_bytes(const Span& udp) {
  const u32 size = 4 + 8 * (udp.get<1>(kUdpBytes) >> 4);
  const bool has_int = udp.get<2>(2) == kIntPort && udp.get<2>(4) == udp.length &&
                       udp.get<2>(6) == 0 && udp.get<1>(kUdpBytes + 3) == kIntMagic;
  return has_int && udp.length >= kUdpBytes + size ? size : 0;
}

}  // namespace

Span without_telemetry(const IpPacket& ip, PacketStart& room) {
  const u32 tag = is_tagged(ip) ? kTagBytes : 0;
  const u32 proto = tag ? ip.payload().get<1>(0) : ip.proto();
  const Span inner = ip.payload().after(tag);
  const u32 records = proto == kUdp && ip.fragment() == 0 ? int_bytes(inner) : 0;
  if (tag + records == 0) return ip.bytes();

  const Span head = inner.first(records ? kUdpBytes : 0), rest = inner.after(head.length + records);
  u8* out = std::copy_n(ip.bytes().data, ip.header_bytes(), room.data());
  u8* const udp = out;
  out = std::copy_n(head.data, head.held, out);
  out = std::copy_n(rest.data, std::min<std::ptrdiff_t>(rest.held, room.end() - out), out);
  const u32 length = ip.length() - tag - records;
  room[9] = static_cast<u8>(proto);
  p4::store<2>(&room[2], length > 0xffff ? 0 : length);
  if (records) p4::store<2>(udp + 4, inner.length - records);
  return {room.data(), static_cast<u32>(out - room.data()), length};
}

}  // namespace hopscope::replay
