// Grows a primary tree and its backup graph together, for one root and one backup root.
//
// Backup parents spread outward from the backup root. A node's primary path is chosen only when it
// is offered a backup parent, as the shortest that keeps clear of that one and of its domains. So
// nothing is ever undone, where the Sundial paper's Algorithm 2 mutates a tree until it fits.
// Without domains this protects the whole block: of any path between two nodes that are done, one
// end is no ancestor of the other, and can be the backup parent.
#pragma once

#include "clock/plan/graph.h"

namespace hopscope::clock {

// `in_block` marks the nodes that may be protected, and `distance` is from the root. The plan has
// no backup root if `backup_root` is none, or cannot be protected. A `shuffle` other than 0 breaks
// ties at random. With `all_or_none`, it gives up as soon as a domain leaves some node unprotected.
Plan grow(const Graph& graph, const std::vector<bool>& in_block, const std::vector<Id>& distance,
          Id root, Arc backup_root, std::uint32_t shuffle, bool all_or_none);

}  // namespace hopscope::clock
