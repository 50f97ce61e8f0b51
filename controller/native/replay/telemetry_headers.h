// The tag and the INT records of a packet that was captured inside a fabric of ours.
#pragma once

#include <array>
#include <set>

#include "controller/native/replay/ip_packet.h"

namespace hopscope::replay {

// See docs/wire-format.md.
class TelemetryHeaders {
 public:
  // The packet without its tag and its INT records. It is valid until the next call.
  Span take_off(const IpPacket& ip);
  // Whether the snap length hides if it has a tag, or how many records.
  static bool are_cut(const IpPacket& ip);

 private:
  bool is_tagged(const IpPacket& ip);

  std::array<u8, 4096> room_;  // What lies further into a packet counts as cut off.
  std::set<u32> meters_;       // whose tags have been proved
};

}  // namespace hopscope::replay
