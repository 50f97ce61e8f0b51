// What identifies a packet in two captures of one path.
#pragma once

#include "controller/native/replay/capture.h"

namespace hopscope::replay {

struct Sighting {
  u64 frame;
  u64 time_ns;
  u64 addresses;
  u64 ports;     // the protocol (8), and the source's and the destination's (16 each)
  u64 packet;    // a hash of what routers leave alone
  u64 nameless;  // and of what NAT leaves alone
  u64 place;     // a hash of where it was seen, which differs on a router's way in and out
  u64 ttl;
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
  // The hashes take in `depth` bytes of an IP payload, which both captures must have saved.
  Sightings(std::vector<CaptureFile> files, u32 depth)
      : capture_(std::move(files)), depth_(depth) {}

  // Of the next sound IPv4 packets whose flow is known. None at the end.
  std::vector<Sighting> take(std::size_t most);

 private:
  Capture capture_;
  const u32 depth_;
};

}  // namespace hopscope::replay
