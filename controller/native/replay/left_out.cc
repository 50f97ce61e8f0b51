#include "controller/native/replay/left_out.h"

#include <pcap/pcap.h>

#include <cstdio>
#include <string_view>
#include <utility>

namespace hopscope::replay {
namespace {

constexpr std::size_t kMostSlots = 256, kMostKinds = 64;
constexpr u32 kCiscoOui = 0x00000c, kNortelOui = 0x000081;

struct Kind {
  std::string_view name;  // empty for an EtherType that has none here
  Content content = Content::kOpaque;
};

constexpr Kind kMalformedKind{"malformed"};
constexpr Kind control(std::string_view name) { return {name, Content::kControl}; }

constexpr std::pair<u32, Kind> kEtherTypes[] = {
    {kIpv4, kMalformedKind},
    {kIpv6, kMalformedKind},
    {kMalformed, kMalformedKind},
    {kCut, {"cut before the addresses"}},
    {kPppOther, {"compressed or other PPP"}},
    {kPppControl, control("PPP control")},
    {kHdlcControl, control("SLARP or CDP")},
    {kWirelessControl, control("802.11 management")},
    {kWirelessOther, {"encrypted or aggregated 802.11"}},
    {kNotIp, {"not IP"}},
    {0x8847, {"MPLS of another payload"}},
    {0x8848, {"MPLS of another payload"}},
    {0x88e5, {"encrypted MACsec"}},
    {0x8906, {"FCoE"}},
    {0x8915, {"RoCE v1"}},
    {0x0806, control("ARP")},
    {0x8035, control("RARP")},
    {0x8808, control("pause")},
    {0x8809, control("LACP or OAM")},
    {0x8863, control("PPPoE discovery")},
    {0x888e, control("802.1X")},
    {0x8899, control("loop detection")},
    {0x88b6, control("Sundial")},
    {0x88cc, control("LLDP")},
    {0x88f5, control("MVRP")},
    {0x88f7, control("PTP")},
    {0x8902, control("CFM")},
    {0x8914, control("FIP")},
    {0x9000, control("keepalive")},
};

Kind by_ether_type(u32 type) {
  for (const auto& [listed, kind] : kEtherTypes) {
    if (listed == type) return kind;
  }
  return {};
}

Kind of_llc(const Span& frame) {
  if (frame.length < 3) return kMalformedKind;
  const u32 service = frame.get<1>(0);
  if (service == 0x42) return control("STP");
  if (service == 0xfe && frame.get<1>(3) == 0x83) return control("IS-IS");
  if (service == 0xaa && frame.get<3>(3) == kCiscoOui) return control("CDP, PVST or the like");
  if (service == 0xaa && frame.get<3>(3) == kNortelOui) return control("SONMP");
  return {"LLC"};
}

Kind kind_of(const Payload& inner, bool ports_are_cut) {
  if (IpPacket(inner).is_sound()) {
    return ports_are_cut ? Kind{"cut before the ports", Content::kPortless}
                         : Kind{"IPv6 neighbour discovery or multicast", Content::kIpv6Control};
  }
  return inner.is_llc() ? of_llc(inner.bytes) : by_ether_type(inner.type);
}

}  // namespace

void LeftOutTally::Stretch::join(const Stretch& other) {
  first_ns = std::min(first_ns, other.first_ns);
  last_ns = std::max(last_ns, other.last_ns);
  frames += other.frames;
}

void LeftOutTally::Timeline::add(const Stretch& stretch) {
  const auto [slot, is_new] = slots.try_emplace(stretch.first_ns >> slot_bits, stretch);
  if (!is_new) slot->second.join(stretch);
}

void LeftOutTally::add(const Payload& inner, bool ports_are_cut, std::int64_t time_ns) {
  Kind kind = kind_of(inner, ports_are_cut);
  char name[96];
  if (kind.name.empty()) {
    const int link_type = static_cast<int>(inner.type - kLinkTypes);
    if (inner.type >= kLinkTypes) {
      std::snprintf(name, sizeof name, "link type %s",
                    pcap_datalink_val_to_description_or_dlt(link_type));
    } else {
      std::snprintf(name, sizeof name, "EtherType 0x%04x", inner.type);
    }
    kind.name = kinds_.size() < kMostKinds || kinds_.count(name) != 0 ? name : "other types";
  }
  auto found = kinds_.find(kind.name);
  if (found == kinds_.end()) found = kinds_.emplace(kind.name, Timeline{kind.content}).first;
  Timeline& timeline = found->second;
  timeline.add({time_ns, time_ns, 1});
  while (timeline.slots.size() > kMostSlots) {
    ++timeline.slot_bits;
    for (const auto& slot : std::exchange(timeline.slots, {})) timeline.add(slot.second);
  }
}

std::vector<LeftOut> LeftOutTally::stretches() const {
  std::vector<LeftOut> found;
  for (const auto& [kind, timeline] : kinds_) {
    for (const auto& [slot, tally] : timeline.slots) {
      found.push_back({kind, timeline.content, tally.first_ns, tally.last_ns, tally.frames});
    }
  }
  return found;
}

}  // namespace hopscope::replay
