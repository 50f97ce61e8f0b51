#pragma once

#include "clock/plan/graph.h"

namespace hopscope::clock {

// Each node's greatest depth under the plan: as it is, or after any single failure that leaves the
// node with a root. It is exact, where the chapter's recurrence gives a bound.
std::vector<Id> backup_depths(const Graph& graph, const Plan& plan);

}  // namespace hopscope::clock
