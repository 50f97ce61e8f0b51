// The packet inside a packet's tunnels, by which captures are compared. Flows come from the switch,
// which takes the same way in p4src/v1model/walk.p4; a test holds the two equal.
#pragma once

#include "controller/native/replay/ip_packet.h"

namespace hopscope::replay {

inline constexpr u32 kFirstServiceLabel = 16;  // MPLS reserves the lower ones.

struct Innermost {
  Payload payload;        // the packet itself, if it is no tunnel's or holds no sound one
  std::int64_t vni = -1;  // of the innermost tunnel that has one
  bool is_inner = false;
  bool may_be_tunnel = false;  // It has a tunnel's protocol or port.
  bool is_cut = false;         // by the snap length, before the innermost addresses
};

// Of a sound packet.
Innermost through_tunnels(const IpPacket& outer);

}  // namespace hopscope::replay
