// Reads the counters of the queues that Linux keeps in front of interfaces, as `tc -s qdisc` does.
#pragma once

#include <cstdint>
#include <map>

#include "switch/live/descriptor.h"

namespace hopscope::live {

struct KernelQueue {
  std::uint32_t handle = 0;  // Another handle is another queue, with counters of its own.
  std::uint32_t drops = 0;
  std::uint32_t backlog_bytes = 0;
};

class KernelQueues {
 public:
  KernelQueues();  // Throws std::system_error.

  // By interface index. It leaves out an interface without a queue, such as a plain veth, whose
  // frames wait somewhere else; and one with netem, which counts the packets that it loses on
  // purpose as drops. It leaves out all of them if the kernel does not answer.
  std::map<int, KernelQueue> read() const;

 private:
  Descriptor socket_;
};

}  // namespace hopscope::live
