#include "controller/native/replay/link_layers.h"

#include <pcap/dlt.h>

#include "controller/native/replay/encapsulations.h"

namespace hopscope::replay {
namespace {

constexpr u32 kErspanOneOrTwo = 0x88be, kErspanThree = 0x22eb;
constexpr u32 kMellanox = 0x8949, kMellanoxHeaderBytes = 22;
constexpr u32 kGreChecksum = 0x8000, kGreKey = 0x2000, kGreSequence = 0x1000;
constexpr std::size_t kMostMirrors = 4096;

Unwrapped opened(int link_type, const Span& frame) {
  const auto [linked, header] = behind_link(link_type, frame);
  u32 label = 0;
  const Payload inner = innermost(linked, label);
  const u32 vlan = linked.is_vlan() ? linked.bytes.get<2>(0) : 0;
  return {inner,
          header,
          vlan,
          linked.bytes.length - inner.bytes.length,
          false,
          false,
          label >= kFirstServiceLabel ? label : 0,
          {inner}};
}

// Bridged Ethernet with a key is NVGRE: a tenant's tunnel, and no mirror.
bool is_mirror(const Span& gre) {
  const u32 type = gre.get<2>(2);
  return type == kErspanOneOrTwo || type == kErspanThree || type == kMellanox ||
         (type == kBridged && (gre.get<2>(0) & kGreKey) == 0);
}

// From the GRE header on. ERSPAN is as draft-foschiano-erspan has it.
Unwrapped mirrored(const Span& gre) {
  const u32 flags = gre.get<2>(0), type = gre.get<2>(2);
  const auto words = __builtin_popcount(flags & (kGreChecksum | kGreKey | kGreSequence));
  Span rest = gre.after(4 + 4 * static_cast<u32>(words));
  bool is_ip = false;
  if (type == kErspanThree) {
    const u32 last = rest.get<2>(10);
    is_ip = (last >> 10 & 31) == 2;
    rest = rest.after(last & 1 ? 20 : 12);
  } else if (type == kErspanOneOrTwo && (flags & kGreSequence)) {  // type I has no header
    rest = rest.after(8);
  } else if (type == kMellanox) {  // other chips use the number without that header
    const auto at = ethernet_among(rest, {kMellanoxHeaderBytes, 0});
    rest = rest.after(at.value_or(kMellanoxHeaderBytes));
  }
  Unwrapped inner = opened(is_ip ? DLT_RAW : DLT_EN10MB, rest);
  inner.payload = with_stated_length(inner.payload);  // a mirror need not say that it cuts frames
  return inner;
}

}  // namespace

void LinkLayers::open_mirror(Unwrapped& frame) {
  const IpPacket outer(frame.payload);
  if (outer.proto() != kGre || !outer.is_sound()) return;
  const u64 ends = hash({address_number(outer.src()), address_number(outer.dst())});
  if (outer.is_later_fragment()) {
    frame.is_rest = mirrors_.count(ends) != 0;
    return;
  }
  const Span gre = outer.payload();
  frame.ports_are_cut = gre.is_cut_before(4);
  if (!is_mirror(gre)) return;
  if (mirrors_.size() < kMostMirrors) mirrors_.insert(ends);
  frame = mirrored(gre);
}

void LinkLayers::open_packet(Unwrapped& frame, const IpPacket& ip) {
  frame.payload.bytes = telemetry_.take_off(ip);
  frame.taken_bytes += ip.bytes().length - frame.payload.bytes.length;
  const IpPacket plain(frame.payload);
  frame.inner = opens_tunnels_ ? through_tunnels(plain) : Innermost{frame.payload};
  frame.ports_are_cut |= frame.inner.is_cut || TelemetryHeaders::are_cut(plain) ||
                         IpPacket(frame.inner.payload).is_cut_before_ports();
}

Unwrapped LinkLayers::unwrap(const Record& record) {
  const Span saved{record.bytes, record.held, std::max(record.length, record.held)};
  Unwrapped frame = opened(record.link_type, saved);
  open_mirror(frame);
  Payload& payload = frame.payload;
  if (const IpPacket ip(payload); ip.is_sound()) {
    if (ip.first_proto() == kTcp) {  // It has no header of ours, and is no tunnel.
      frame.inner = {payload};
      frame.ports_are_cut |= ip.is_cut_before_ports();
    } else {
      open_packet(frame, ip);
    }
  } else if (payload.is_ip() && payload.bytes.is_cut_before(ip.least_header_bytes())) {
    payload.type = kCut;
  }
  if (!opens_tunnels_) frame.label = 0;
  return frame;
}

}  // namespace hopscope::replay
