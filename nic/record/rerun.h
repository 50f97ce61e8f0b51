// What the programs that run connections again have in common.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "nic/record/trace.h"

namespace hopscope::record {

// The parts of each of a connection's ends, in order. The second may have none.
using Ends = std::array<std::vector<Part>, 2>;
using Traces = std::array<Trace, 2>;

// Lets each end go on until it needs a packet that the other has yet to send. `step(peer,
// may_repeat)` takes an end's next event, and is false if it has none or must wait. The second end
// is null if it has no record.
template <typename End>
void take_turns(Traces& traces, const std::unique_ptr<End> (&ends)[2]) {
  const auto may_step = [&](int end, bool may_repeat) {
    return ends[end] && !traces[end].has_stopped() &&
           ends[end]->step(ends[1 - end].get(), may_repeat);
  };
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    for (const int end : {0, 1}) {
      while (may_step(end, false)) has_moved = true;
    }
    // Only the network can have made the copy that an end now waits for.
    has_moved = has_moved || may_step(0, true) || may_step(1, true);
  }
  for (const int end : {0, 1}) {
    if (ends[end] && !ends[end]->is_done()) traces[end].stop(Trace::Ending::kLacksPeer);
  }
}

// Takes the arguments PARTS [TRACES]. Without the second it prints each connection's result.
int run_connections(const std::vector<std::string>& arguments,
                    const std::function<void(const Ends&, Traces&)>& run);

}  // namespace hopscope::record
