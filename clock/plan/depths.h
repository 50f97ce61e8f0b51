#pragma once

#include "clock/plan/graph.h"

namespace hopscope::clock {

// Fills in who is protected, and each node's greatest depth: as it is, or after any single failure
// that leaves it with a root. That is exact, where the Sundial paper's recurrence gives a bound.
void apply_failures(const Graph& graph, Plan& plan);

}  // namespace hopscope::clock
