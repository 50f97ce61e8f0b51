// The frames of a capture that count in no flow, or not in their own: what and when.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "controller/native/replay/ip_packet.h"

namespace hopscope::replay {

enum class Content : u8 {
  kControl,      // of the link itself, such as ARP, LLDP or STP
  kIpv6Control,  // a sound packet that counts in its flow, and is not compared
  kOpaque,       // anything may be inside, also an IP packet
  kPortless,     // a sound packet whose ports were not saved
};

// Frames of one kind, close together in time.
struct LeftOut {
  std::string kind;
  Content content;
  std::int64_t first_ns;
  std::int64_t last_ns;
  u64 frames;
};

// Its memory is bounded: the longer a kind goes on, the coarser its times become.
class LeftOutTally {
 public:
  void add(const Payload& inner, bool ports_are_cut, std::int64_t time_ns);
  std::vector<LeftOut> stretches() const;  // by kind, and then by time

 private:
  struct Stretch {
    void join(const Stretch& other);

    std::int64_t first_ns;
    std::int64_t last_ns;
    u64 frames;
  };
  struct Timeline {
    void add(const Stretch& stretch);

    Content content;
    int slot_bits = 20;  // a slot is 2^slot_bits ns long
    std::map<std::int64_t, Stretch> slots{};
  };

  std::map<std::string, Timeline, std::less<>> kinds_;
};

}  // namespace hopscope::replay
