#include "clock/plan/graph.h"

#include <algorithm>

namespace hopscope::clock {
namespace {

std::vector<std::pair<Id, Arc>> both_ways(const Pairs& links, Id hosts) {
  std::vector<std::pair<Id, Arc>> arcs;
  arcs.reserve(2 * links.size());
  for (const bool to_hosts : {false, true}) {
    for (Id link = 0; link < static_cast<Id>(links.size()); ++link) {
      const auto [a, b] = links[link];
      if (a == kNone || b == kNone) continue;
      if ((b < hosts) == to_hosts) arcs.push_back({a, {b, link}});
      if ((a < hosts) == to_hosts) arcs.push_back({b, {a, link}});
    }
  }
  return arcs;
}

Pairs swapped(Pairs pairs) {
  for (auto& [a, b] : pairs) std::swap(a, b);
  return pairs;
}

}  // namespace

Graph::Graph(Id nodes, Id hosts, const Pairs& links, Id domains, const Pairs& nodes_in,
             const Pairs& links_in)
    : hosts(hosts),
      ends(links),
      arcs(nodes, both_ways(links, hosts)),
      domains_of_node(nodes, nodes_in),
      domains_of_link(static_cast<Id>(links.size()), links_in),
      nodes_of_domain(domains, swapped(nodes_in)),
      links_of_domain(domains, swapped(links_in)) {}

bool Graph::holds(Id domain, Id node) const {
  const auto of_node = domains_of_node[node];
  return std::find(of_node.begin(), of_node.end(), domain) != of_node.end();
}

std::vector<Id> distances(const Graph& graph, std::vector<Id> queue) {
  std::vector<Id> found(graph.size(), kNone);
  for (const Id first : queue) found[first] = 0;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const Id node = queue[next];
    for (const Arc arc : graph.arcs[node]) {
      if (found[arc.node] != kNone) continue;
      found[arc.node] = found[node] + 1;
      queue.push_back(arc.node);
    }
  }
  return found;
}

}  // namespace hopscope::clock
