// What identifies a packet in captures of one path. Of a tunnel's, it is the packet inside.
#pragma once

#include <unordered_map>

#include "controller/native/replay/capture.h"

namespace hopscope::replay {

struct Sighting {
  u64 frame;
  u64 time_ns;
  u64 src;  // as `address_number` gives them
  u64 dst;
  // Whether the destination is on every link (1), the protocol (8), and the source's and the
  // destination's port (16 each).
  u64 ports;
  u64 tenant;    // a hash of its tunnel, which is the same both ways, or 0
  u64 packet;    // a hash of what routers leave alone
  u64 nameless;  // and of what NAT leaves alone
  u64 place;     // a hash of where it was seen, which differs on a router's way in and out
  u64 ttl;       // its tunnel's plus 1, or else 0 (9), above its own (8)
  u64 is_link_control;
  u64 length;
  // Of a TCP segment whose header was saved: its sequence and acknowledgement numbers (32 each),
  // and how many sequence numbers it takes (32), above its flags (8). An echo reply has the ACK
  // flag.
  u64 numbers;
  u64 segment;
  u64 stamp;  // its timestamp option's value, or 0
  u64 ip_id;
};

class Sightings {
 public:
  // The hashes take in `depth` bytes of an IP payload, which all captures must have saved.
  Sightings(std::vector<CaptureFile> files, bool opens_tunnels, u32 depth)
      : capture_(std::move(files), opens_tunnels), depth_(depth) {}

  // Of the next sound packets whose flow is known. None at the end.
  std::vector<Sighting> take(std::size_t most);
  // The IPv6 addresses of those so far, by their numbers.
  const std::unordered_map<u64, std::string>& addresses() const { return addresses_; }

 private:
  u64 number(const Span& address);

  std::unordered_map<u64, std::string> addresses_;
  Capture capture_;
  const u32 depth_;
};

}  // namespace hopscope::replay
