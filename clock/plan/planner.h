// Sundial's plan: a primary tree, a backup parent for each node that can have one, and a backup
// root, with the five properties of section 3.4.2.1 of the Sundial paper.
#pragma once

#include "clock/plan/graph.h"

namespace hopscope::clock {

struct Wishes {
  enum class Hold {
    kLoosely,  // it gives way to a root that protects more
    kFirmly,   // it gives way only if it is outside the largest connected part
    kAlways,
  };

  Id root = kNone;
  Hold hold = Hold::kLoosely;
  bool backups = true;  // otherwise it is the shallowest tree, and no more
};

// Of the plans that it tries, the one that protects the most nodes, and then the shallowest. It is
// for the largest connected part of the graph, and has no root if there is no link.
Plan make_plan(const Graph& graph, Wishes wishes);

}  // namespace hopscope::clock
