// Finds the packet in a saved frame: behind its link's headers, and inside a mirror's tunnel.
#pragma once

#include <set>

#include "controller/native/replay/records.h"
#include "controller/native/replay/telemetry_headers.h"
#include "controller/native/replay/tunnels.h"

namespace hopscope::replay {

struct Unwrapped {
  Payload payload;
  Span link_header;    // for a mirrored frame, its own
  u32 vlan;            // the outermost tag
  u32 taken_bytes;     // of the headers that were taken off behind the link's
  bool ports_are_cut;  // it is sound, and the snap length cuts into the headers that name its flow
  bool is_rest;        // of a mirrored frame that has been counted, so it is no frame itself
  u32 label;           // the bottom one of its MPLS stack, unless that is reserved; or 0
  Innermost inner;     // of a sound packet
};

class LinkLayers {
 public:
  explicit LinkLayers(bool opens_tunnels) : opens_tunnels_(opens_tunnels) {}

  Unwrapped unwrap(const Record& record);  // valid until the next call

 private:
  void open_mirror(Unwrapped& frame);
  void open_packet(Unwrapped& frame, const IpPacket& ip);

  bool opens_tunnels_;
  std::set<u64> mirrors_;  // hashes of the addresses of mirrors' tunnels
  TelemetryHeaders telemetry_;
};

}  // namespace hopscope::replay
