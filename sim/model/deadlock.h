// Finds paused queues that wait for each other.
#pragma once

#include <vector>

#include "sim/model/port.h"

namespace hopscope::sim {

struct Deadlock {
  std::vector<const Port*> cycle;  // egress ports, each paused for frames that wait at the next
  unsigned traffic_class;
};

// The cycle that this paused port is on or waits for. It is empty if there is none.
Deadlock find_deadlock(const Port& paused, unsigned traffic_class);

}  // namespace hopscope::sim
