#include "controller/native/replay/tunnels.h"

#include <optional>

namespace hopscope::replay {
namespace {

constexpr u32 kIpInIp = 4, kIpv6InIp = 41, kMplsInIp = 137, kEthernetInIp = 143;
constexpr u32 kVxlan = 4789, kVxlanGpe = 4790, kGeneve = 6081, kMplsInUdp = 6635;
constexpr u32 kLinuxVxlan = 8472, kGreInUdp = 4754, kUdpBytes = 8;

struct Opened {
  Payload payload;  // Its type is kIpv4 for IP of either version.
  std::int64_t vni = -1;
};

Opened behind_gre(const Span& gre) {
  const u32 flags = gre.get<2>(0), key_at = flags & 0x8000 ? 8 : 4;
  const bool has_key = (flags & 0x2000) != 0;
  const Span rest = gre.after(key_at + 4 * has_key + (flags & 0x1000 ? 4 : 0));
  return {{flags & 0x4007 ? kNotIp : gre.get<2>(2), rest},
          has_key ? std::int64_t{gre.get<4>(key_at)} : -1};
}

Opened behind_udp(const Span& udp) {
  const u32 port = udp.get<2>(2);
  const Span header = udp.after(kUdpBytes);
  const u32 flags = header.get<1>(0), vni = header.get<3>(4);
  if (port == kMplsInUdp) return {{kMpls, header}};
  if (port == kGreInUdp) return behind_gre(header);
  if (port == kGeneve) {
    return {{flags >> 6 == 0 ? header.get<2>(2) : kNotIp, header.after(8 + 4 * (flags & 63))}, vni};
  }
  const u32 next = (flags & 0x08) == 0 ? 0 : (flags & 0x04) == 0 ? 3 : header.get<1>(3);
  return {{next == 3 ? kBridged : next == 1 || next == 2 ? kIpv4 : kNotIp, header.after(8)}, vni};
}

std::optional<Opened> behind_tunnel_header(const IpPacket& ip) {
  if (ip.is_later_fragment()) return std::nullopt;
  const Span payload = ip.payload();
  switch (ip.proto()) {
    case kUdp:
      for (const u32 port : {kVxlan, kVxlanGpe, kLinuxVxlan, kGeneve, kMplsInUdp, kGreInUdp}) {
        if (payload.get<2>(2) == port) return behind_udp(payload);
      }
      return std::nullopt;
    case kGre:
      return behind_gre(payload);
    case kIpInIp:
    case kIpv6InIp:
      return Opened{{kIpv4, payload}};
    case kMplsInIp:
      return Opened{{kMpls, payload}};
    case kEthernetInIp:
      return Opened{{kBridged, payload}};
    default:
      return std::nullopt;
  }
}

// Takes off Ethernet, VLAN tags and labels, as far as they were saved.
void skip_to_ip(Opened& opened) {
  for (auto& [type, bytes] = opened.payload; !opened.payload.is_ip() && bytes.held > 0;) {
    const bool is_label = type == kMpls || type == kMpls + 1;
    const bool is_vlan = opened.payload.is_vlan() && type != 0x9200;
    if (!is_label && !is_vlan && type != kBridged) return;
    const u32 size = type == kBridged ? kEthernetBytes : 4;
    if (!is_label) {
      type = bytes.get<2>(size - 2);
    } else if (bytes.get<1>(2) & 1) {
      type = kIpv4;
      if (const u32 label = bytes.get<3>(0) >> 4; label >= kFirstServiceLabel) opened.vni = label;
    }
    bytes = bytes.after(size);
  }
}

}  // namespace

Innermost through_tunnels(const IpPacket& outer) {
  Innermost found{outer.link()};
  for (IpPacket ip = outer; auto opened = behind_tunnel_header(ip);) {
    found.may_be_tunnel = true;
    skip_to_ip(*opened);
    Payload& inner = opened->payload;
    if (inner.is_ip()) inner.type = inner.bytes.get<1>(0) >> 4 == 6 ? kIpv6 : kIpv4;
    // A first fragment holds only the start of the packet inside.
    if (ip.fragment() != 0) inner = with_stated_length(inner);
    ip = IpPacket(inner);
    if (!ip.is_sound()) {
      found.is_cut = inner.bytes.is_cut_before(inner.is_ip() ? ip.least_header_bytes() : 1);
      break;
    }
    found.payload = inner;
    found.is_inner = true;
    if (opened->vni >= 0) found.vni = opened->vni;
  }
  return found;
}

}  // namespace hopscope::replay
