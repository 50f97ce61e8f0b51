#include "controller/native/replay/encapsulations.h"

#include <pcap/dlt.h>

namespace hopscope::replay {
namespace {

constexpr u32 kArp = 0x0806, kPppoe = 0x8864;
constexpr int kRawOnOpenBsd = 14, kIpOverInfiniband = 242;

Payload too_short(const Span& bytes, u32 needed) {
  return {bytes.length < needed ? kMalformed : kCut, {}};
}

// Behind a header that has an EtherType: by default as its last two bytes.
Payload typed(const Span& bytes, u32 header_bytes, std::optional<u32> type_at = {}) {
  if (bytes.held < header_bytes) return too_short(bytes, header_bytes);
  return {bytes.get<2>(type_at.value_or(header_bytes - 2)), bytes.after(header_bytes)};
}

Payload by_version(const Span& bytes, u32 header_bytes) {
  if (bytes.held <= header_bytes) return too_short(bytes, header_bytes + 1);
  const u32 version = bytes.get<1>(header_bytes) >> 4;
  return {version == 4 ? kIpv4 : version == 6 ? kIpv6 : kNotIp, bytes.after(header_bytes)};
}

// RFC 1661 and 1662. The address and control bytes may be left out, and the protocol's first byte.
Payload behind_ppp(Span bytes) {
  if (bytes.get<2>(0) == 0xff03) bytes = bytes.after(2);
  const u32 size = bytes.get<1>(0) & 1 ? 1 : 2;
  if (bytes.held < size) return too_short(bytes, size);
  const u32 protocol = size == 1 ? bytes.get<1>(0) : bytes.get<2>(0);
  const u32 type = protocol == 0x21                         ? kIpv4
                   : protocol == 0x57                       ? kIpv6
                   : protocol == 0x281 || protocol == 0x283 ? kMpls
                   : protocol >= 0x8000                     ? kPppControl
                                                            : kPppOther;
  return {type, bytes.after(size)};
}

// Captures of serial lines have Cisco's HDLC and PPP under each other's link types.
Payload behind_serial(const Span& bytes) {
  if ((bytes.get<2>(0) & 0x7fff) != 0x0f00) return behind_ppp(bytes);
  const Payload payload = typed(bytes, 4);
  const bool is_slarp_or_cdp = payload.type == 0x8035 || payload.type == 0x2000;
  return {is_slarp_or_cdp ? kHdlcControl : payload.type, payload.bytes};
}

// RFC 2427, or Cisco's form, which has an EtherType behind the address.
Payload behind_frame_relay(const Span& frame) {
  const u32 next = frame.get<2>(2);
  return next == 0x03cc || next == 0x038e ? by_version(frame, 4) : typed(frame, 4);
}

u32 little_endian16(const Span& bytes, u32 at) {
  return bytes.get<1>(at) | bytes.get<1>(at + 1) << 8;
}

// IEEE 802.11. Some drivers pad its header to a multiple of four bytes.
Payload behind_wireless(const Span& frame) {
  const u32 kind = frame.get<1>(0), flags = frame.get<1>(1);
  if (frame.held < 2) return too_short(frame, 2);
  if ((kind & 0x4c) != 0x08) return {kWirelessControl, {}};  // or data without a body
  const bool has_qos = (kind & 0x80) != 0;
  const u32 qos_at = (flags & 3) == 3 ? 30 : 24;
  if (flags & 0x40 || (has_qos && frame.get<1>(qos_at) & 0x80)) return {kWirelessOther, {}};
  const u32 size = qos_at + (has_qos ? (flags & 0x80 ? 6 : 2) : 0);
  return {kLlc, frame.after(frame.get<2>(size) == 0xaaaa ? size : (size + 3) / 4 * 4)};
}

// Its attributes are in the byte order of the machine that took it, and no type is over 255.
Payload behind_nflog(const Span& frame) {
  constexpr u32 kPayloadAttribute = 9;
  Span rest = frame.after(4);
  while (rest.held >= 4) {
    const bool is_big_endian = rest.get<1>(2) == 0 || rest.get<1>(2) == 0x80;
    const u32 size = is_big_endian ? rest.get<2>(0) : little_endian16(rest, 0);
    if (size < 4) return {kMalformed, {}};
    if (rest.get<1>(is_big_endian ? 3 : 2) == kPayloadAttribute) {
      return with_stated_length(by_version(rest.first(size), 4));  // a rule may copy only its start
    }
    rest = rest.after((size + 3) / 4 * 4);
  }
  return {rest.held < rest.length ? kCut : kNotIp, {}};
}

// Nothing names what is under the last label. Pseudowires have a control word (RFC 4385) or none.
std::optional<Payload> behind_mpls(Span bytes, u32& label) {
  for (bool is_last = false; !is_last; bytes = bytes.after(4)) {
    if (bytes.held <= 4) return too_short(bytes, 5);
    is_last = (bytes.get<1>(2) & 1) != 0;
    label = bytes.get<3>(0) >> 4;
  }
  const Payload ip = by_version(bytes, 0);
  const u32 stated = ip.type == kIpv4 ? bytes.get<2>(2) : bytes.get<2>(4) + 40;
  const bool is_ip = ip.type == kIpv6 || IpPacket(ip).is_sound();
  if (is_ip && stated == bytes.length) return ip;
  const u32 control_bytes = bytes.get<1>(0) >> 4 == 0 ? 4 : 0;
  if (const auto at = ethernet_among(bytes, {control_bytes, 0})) {
    // Under IPv4, that would be the start of a source address such as 8.0.0.1 or 129.0.0.1.
    const bool is_padded_ipv4 = is_ip && ip.type == kIpv4 && IpPacket(ip).has_sound_checksum();
    if (!is_padded_ipv4) return typed(bytes, *at + kEthernetBytes);
  }
  if (is_ip || (ip.type == kIpv4 && bytes.is_cut_before(20))) return ip;
  return std::nullopt;
}

// IEEE 802.1AE. The frame can be read if it is neither encrypted nor changed.
std::optional<Payload> behind_macsec(const Span& bytes) {
  const u32 control = bytes.get<1>(0);
  if (control & 0x0c) return std::nullopt;
  return typed(bytes, control & 0x20 ? 16 : 8);
}

std::optional<Payload> behind_arista_timestamp(const Span& bytes) {
  const u32 format = bytes.get<1>(3) >> 4;  // 1 has 64 bits, and 2 has 48
  if (bytes.get<2>(0) != 1 || (format != 1 && format != 2)) return std::nullopt;
  return typed(bytes, format == 1 ? 14 : 12);
}

std::optional<Payload> behind_llc(const Span& bytes) {
  if (bytes.get<3>(0) == 0x060603) return Payload{kIpv4, bytes.after(3)};
  const u32 organisation = bytes.get<3>(3);  // with these two, SNAP has an EtherType
  if (bytes.get<3>(0) != 0xaaaa03 || (organisation != 0 && organisation != 0xf8)) return {};
  return typed(bytes, 8);
}

std::optional<Payload> behind(const Payload& outer, u32& label) {
  if (outer.is_vlan()) return typed(outer.bytes, 4);
  switch (outer.type) {
    case kMpls:
    case kMpls + 1:
      return behind_mpls(outer.bytes, label);
    case kPppoe:
      return behind_ppp(outer.bytes.after(6));
    case 0x88e5:
      return behind_macsec(outer.bytes);
    case 0x88e7:  // 802.1ah's I-TAG
      return typed(outer.bytes, 4 + kEthernetBytes);
    case 0x8903:  // FabricPath
      return typed(outer.bytes, 2 + kEthernetBytes);
    case 0x8926:  // VN-Tag
      return typed(outer.bytes, 6);
    case 0x893f:  // 802.1BR's E-TAG, its successor
      return typed(outer.bytes, 8);
    case 0xd28b:
      return behind_arista_timestamp(outer.bytes);
    default:
      if (outer.is_llc()) return behind_llc(outer.bytes);
      return std::nullopt;
  }
}

}  // namespace

std::optional<u32> ethernet_among(const Span& bytes, std::initializer_list<u32> places) {
  for (const u32 at : places) {
    const Payload payload = typed(bytes, at + kEthernetBytes);
    const u32 first = payload.bytes.get<1>(0);
    if ((payload.type == kIpv4 && first >> 4 == 4) || (payload.type == kIpv6 && first >> 4 == 6) ||
        (payload.type == kArp && first == 0) || payload.is_vlan()) {
      return at;
    }
  }
  return std::nullopt;
}

Linked behind_link(int link_type, const Span& frame) {
  switch (link_type) {
    case DLT_EN10MB:
      return {typed(frame, kEthernetBytes), frame.first(kEthernetBytes)};
    case DLT_LINUX_SLL:
      return {typed(frame, 16), frame.first(16)};
    case DLT_LINUX_SLL2:
      return {typed(frame, 20, 0), frame.first(20)};
    case DLT_NULL:
    case DLT_LOOP:
      return {by_version(frame, 4), {}};
    case DLT_RAW:
    case kRawOnOpenBsd:
    case DLT_IPV4:
    case DLT_IPV6:
      return {by_version(frame, 0), {}};
    case DLT_PPP:
    case DLT_PPP_SERIAL:
    case DLT_C_HDLC:
      return {behind_serial(frame), {}};
    case DLT_PPP_WITH_DIR:
    case DLT_C_HDLC_WITH_DIR:
      return {behind_serial(frame.after(1)), frame.first(1)};
    case DLT_PPP_PPPD:
      return {behind_ppp(frame.after(2)), frame.first(2)};
    case DLT_PPP_ETHER:
      return {{kPppoe, frame}, {}};
    case DLT_FDDI:
      return {{kLlc, frame.after(13)}, frame.first(13)};
    case DLT_FRELAY:
      return {behind_frame_relay(frame), frame.first(2)};
    case DLT_IEEE802_11:
      return {behind_wireless(frame), {}};
    case DLT_IEEE802_11_RADIO:
      return {behind_wireless(frame.after(little_endian16(frame, 2))), {}};
    case DLT_PKTAP:
    case DLT_USER2:  // which macOS writes for it
      if (const u32 inner = little_endian16(frame, 8);
          frame.get<4>(4) == 0x01000000 && inner != DLT_PKTAP && inner != DLT_USER2) {
        return behind_link(static_cast<int>(inner), frame.after(little_endian16(frame, 0)));
      }
      break;
    case DLT_NFLOG:
      return {behind_nflog(frame), {}};
    case kIpOverInfiniband:
      return {typed(frame, 44, 40), {}};
  }
  return {{kLinkTypes + (static_cast<u32>(link_type) & 0xffff), {}}, {}};
}

Payload innermost(Payload payload, u32& label) {
  while (!payload.is_ip()) {
    const std::optional<Payload> inner = behind(payload, label);
    if (!inner) break;
    payload = *inner;
  }
  return payload;
}

}  // namespace hopscope::replay
