#pragma once

#include "nic/record/rerun.h"

namespace hopscope::record {

// Runs both ends of a connection of our own transport again, with no network. `libraries` are
// users' compiled schemes and balancers.
void rerun_roce(const Ends& ends, Traces& traces, const std::vector<std::string>& libraries);

}  // namespace hopscope::record
