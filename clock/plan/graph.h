// A fabric as the clock planner sees it, and the trees that it gives.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace hopscope::clock {

using Id = std::int32_t;  // of a node, a link or a domain
inline constexpr Id kNone = -1;

// A list for each of the numbers from 0, all in one array.
template <typename T>
class Lists {
 public:
  struct View {
    const T* first;
    const T* last;
    const T* begin() const { return first; }
    const T* end() const { return last; }
    Id size() const { return static_cast<Id>(last - first); }
  };

  Lists(Id count, const std::vector<std::pair<Id, T>>& items)
      : starts_(count + 2), items_(items.size()) {
    for (const auto& item : items) ++starts_[item.first + 2];
    for (Id n = 0; n < count; ++n) starts_[n + 2] += starts_[n + 1];
    for (const auto& [owner, item] : items) items_[starts_[owner + 1]++] = item;
  }

  Id size() const { return static_cast<Id>(starts_.size()) - 2; }
  View operator[](Id n) const {
    return {items_.data() + starts_[n], items_.data() + starts_[n + 1]};
  }

 private:
  std::vector<Id> starts_;
  std::vector<T> items_;
};

// One step, to a neighbour.
struct Arc {
  Id node = kNone;
  Id link = kNone;
};

using Pairs = std::vector<std::pair<Id, Id>>;

struct Graph {
  // Hosts come first. A link with an end of kNone is left out. `nodes_in` and `links_in` pair a
  // member with its domain.
  Graph(Id nodes, Id hosts, const Pairs& links, Id domains, const Pairs& nodes_in,
        const Pairs& links_in);

  Id size() const { return arcs.size(); }
  bool is_host(Id node) const { return node < hosts; }
  bool holds(Id domain, Id node) const;

  Id hosts;
  Pairs ends;
  Lists<Arc> arcs;  // those to switches first
  Lists<Id> domains_of_node, domains_of_link;
  Lists<Id> nodes_of_domain, links_of_domain;
};

// The fewest steps from any of `firsts`, or kNone.
std::vector<Id> distances(const Graph& graph, std::vector<Id> firsts);

// A node has a backup parent if that gets it through the failure of any one link or node. It is
// protected if it gets through that of any domain too.
struct Plan {
  explicit Plan(Id nodes) : parent(nodes), backup(nodes), depth(nodes, kNone) {}

  Id root = kNone;
  Id backup_root = kNone;
  std::vector<Arc> parent, backup;
  std::vector<Id> depth;  // kNone for a node that the root cannot reach

  // From `apply_failures`.
  std::vector<Id> backup_depth;  // the greatest after any single failure, or none
  std::vector<std::uint8_t> is_protected;
};

}  // namespace hopscope::clock
