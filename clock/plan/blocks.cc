#include "clock/plan/blocks.h"

#include <algorithm>

namespace hopscope::clock {

// Hopcroft and Tarjan's search, with a stack of its own, since a ring is as deep as it is long.
std::vector<std::vector<Id>> blocks(const Graph& graph, Id first) {
  struct Visit {
    Id node;
    const Arc* next;
    std::size_t place;  // in `open`
  };
  std::vector<std::vector<Id>> found;
  std::vector<Id> order(graph.size(), kNone), low(graph.size()), open;
  std::vector<Visit> path;
  Id visited = 0;
  const auto enter = [&](Id node) {
    order[node] = low[node] = visited++;
    path.push_back({node, graph.arcs[node].begin(), open.size()});
    open.push_back(node);
  };

  for (enter(first);;) {
    const Visit top = path.back();
    if (top.next != graph.arcs[top.node].end()) {
      const Id other = path.back().next++->node;
      if (order[other] == kNone) {
        enter(other);
      } else {
        low[top.node] = std::min(low[top.node], order[other]);
      }
      continue;
    }
    path.pop_back();
    if (path.empty()) break;
    const Id above = path.back().node;
    low[above] = std::min(low[above], low[top.node]);
    if (low[top.node] < order[above]) continue;
    if (open.size() - top.place >= 2) {
      found.emplace_back(open.begin() + top.place, open.end()).push_back(above);
    }
    open.resize(top.place);
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const auto& a, const auto& b) { return a.size() > b.size(); });
  return found;
}

}  // namespace hopscope::clock
