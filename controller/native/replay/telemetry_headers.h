// The tag and the INT records of a packet that was captured inside a fabric of ours.
#pragma once

#include <array>

#include "controller/native/replay/ip_packet.h"

namespace hopscope::replay {

using PacketStart = std::array<u8, 512>;  // no parser reads further

// The packet as its sender's stack made it, in `room` if it had either. See docs/wire-format.md.
Span without_telemetry(const IpPacket& ip, PacketStart& room);

}  // namespace hopscope::replay
