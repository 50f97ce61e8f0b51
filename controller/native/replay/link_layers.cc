#include "controller/native/replay/link_layers.h"

#include <pcap/pcap.h>

namespace hopscope::replay {
namespace {

constexpr u32 kErspanOneOrTwo = 0x88be, kErspanThree = 0x22eb;
constexpr u32 kGreChecksum = 0x8000, kGreKey = 0x2000, kGreSequence = 0x1000;
constexpr int kRawOnOpenBsd = 14;
constexpr std::size_t kMostMirrors = 4096;

u16 type_by_version(const Span& packet) {
  const u32 version = packet.get<1>(0) >> 4;
  return version == 4 ? kIpv4 : version == 6 ? kIpv6 : kNotIp;
}

Unwrapped behind(const Span& frame, u32 header_bytes, int type_at = -1) {
  const Span rest = frame.after(header_bytes);
  const auto type = type_at < 0 ? type_by_version(rest) : frame.get<2>(static_cast<u32>(type_at));
  const bool is_cut = frame.is_cut_before(header_bytes + (type_at < 0));
  return {{static_cast<u16>(type), rest}, frame.first(header_bytes), is_cut, false};
}

Unwrapped behind_link(int link_type, const Span& frame) {
  switch (link_type) {
    case DLT_EN10MB:
      return behind(frame, kEthernetBytes, 12);
    case DLT_LINUX_SLL:
      return behind(frame, 16, 14);
    case DLT_LINUX_SLL2:
      return behind(frame, 20, 0);
    case DLT_NULL:
    case DLT_LOOP:
      return behind(frame, 4);
    case DLT_RAW:
    case kRawOnOpenBsd:
    case DLT_IPV4:
    case DLT_IPV6:
      return behind(frame, 0);
    default:
      throw CaptureError(std::string("its link type is ") +
                         pcap_datalink_val_to_description_or_dlt(link_type) +
                         "; hopscope reads Ethernet, Linux cooked, loopback and raw IP");
  }
}

// From the GRE header on, as draft-foschiano-erspan has it.
Unwrapped mirrored(const Span& gre) {
  const u32 flags = gre.get<2>(0);
  const auto words = __builtin_popcount(flags & (kGreChecksum | kGreKey | kGreSequence));
  Span rest = gre.after(4 + 4 * static_cast<u32>(words));
  bool is_ip = false;
  if (gre.get<2>(2) == kErspanThree) {
    const u32 last = rest.get<2>(10);
    is_ip = (last >> 10 & 31) == 2;
    rest = rest.after(last & 1 ? 20 : 12);
  } else if (flags & kGreSequence) {  // type I has no header
    rest = rest.after(8);
  }
  Unwrapped inner = is_ip ? behind(rest, 0) : behind(rest, kEthernetBytes, 12);
  // A mirror may cut a frame short, and need not say so.
  if (const IpPacket ip(inner.payload); ip.has_header() && ip.length() > ip.bytes().length) {
    inner.payload.bytes.length += ip.length() - ip.bytes().length;
  }
  return inner;
}

}  // namespace

void LinkLayers::open_mirror(Unwrapped& frame) {
  const IpPacket outer(frame.payload);
  Span gre;
  if (outer.is_sound() && outer.proto() == kGre) {
    if (outer.is_later_fragment()) {
      frame.is_rest = mirrors_.count(outer.addresses()) != 0;
      return;
    }
    gre = outer.payload();
  } else if (frame.payload.behind_vlans().type == kIpv6 && outer.bytes().get<1>(6) == kGre) {
    gre = outer.bytes().after(40).first(outer.bytes().get<2>(4));
  }
  frame.is_cut |= gre.is_cut_before(4);
  if (gre.get<2>(2) != kErspanOneOrTwo && gre.get<2>(2) != kErspanThree) return;
  if (outer.is_sound() && mirrors_.size() < kMostMirrors) mirrors_.insert(outer.addresses());
  frame = mirrored(gre);
}

Unwrapped LinkLayers::unwrap(const Record& record) {
  const Span saved{record.bytes, record.held, std::max(record.length, record.held)};
  Unwrapped frame = behind_link(record.link_type, saved);
  open_mirror(frame);
  frame.is_cut |= IpPacket(frame.payload).flow_is_cut();
  return frame;
}

}  // namespace hopscope::replay
