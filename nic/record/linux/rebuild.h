#pragma once

#include "nic/record/rerun.h"

namespace hopscope::record {

// Each end's record has all that it sent and received, so the second may be absent.
void rebuild_linux(const Ends& ends, Traces& traces);

}  // namespace hopscope::record
