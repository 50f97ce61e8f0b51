#pragma once

#include "clock/plan/graph.h"

namespace hopscope::clock {

// The greatest sets of three nodes or more that no single node's failure splits, among the nodes
// that `first` can reach, the largest first. Only the nodes of one can all be protected.
std::vector<std::vector<Id>> blocks(const Graph& graph, Id first);

}  // namespace hopscope::clock
