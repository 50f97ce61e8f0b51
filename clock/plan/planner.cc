#include "clock/plan/planner.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "clock/plan/blocks.h"
#include "clock/plan/depths.h"
#include "clock/plan/growth.h"

namespace hopscope::clock {
namespace {

// Unlike roots, and unlike backup roots for each, that are always tried. A Clos has three tiers.
constexpr std::size_t kRoots = 3, kBackupRoots = 2;
// While domains leave nodes unprotected, further tries may visit this many links in all.
constexpr std::size_t kSearchLinks = 1'000'000, kMostTries = 2'000;

// A node of the largest connected part that has a link, or none.
Id in_largest_part(const Graph& graph) {
  std::vector<bool> seen(graph.size());
  std::pair<std::size_t, Id> best{1, kNone};
  for (Id first = graph.hosts; first < graph.size(); ++first) {
    if (seen[first]) continue;
    std::vector<Id> part{first};
    seen[first] = true;
    for (std::size_t next = 0; next < part.size(); ++next) {
      for (const Arc arc : graph.arcs[part[next]]) {
        if (!seen[arc.node]) part.push_back(arc.node);
        seen[arc.node] = true;
      }
    }
    if (part.size() > best.first) best = {part.size(), first};
  }
  return best.second;
}

// Less is better: minus the nodes that are protected, and minus those with a backup parent; whether
// the root is another than was wished for; the greatest depth, and the greatest backup depth.
using Cost = std::tuple<Id, Id, bool, Id, Id>;

class Planner {
 public:
  Planner(const Graph& graph, Wishes wishes, Id first)
      : graph_(graph), wishes_(wishes), in_block_(graph.size()), best_(graph.size()) {
    std::vector<Id> hosts(graph.hosts);
    std::iota(hosts.begin(), hosts.end(), 0);
    height_ = distances(graph, std::move(hosts));
    // The distances from two nodes that are far apart show where the middle is.
    auto from = distances(graph, {first});
    reach_.resize(graph.size());
    for (int pass = 0; pass < 2; ++pass) {
      const auto farthest = std::max_element(from.begin(), from.end()) - from.begin();
      from = distances(graph, {static_cast<Id>(farthest)});
      for (Id node = 0; node < graph.size(); ++node) {
        reach_[node] = pass == 0 ? from[node] : std::max(reach_[node], from[node]);
      }
    }
    if (wishes.root != kNone && reach_[wishes.root] == kNone)
      wishes_ = {kNone, Wishes::Hold::kLoosely, wishes.backups};
    first_ = first;
  }

  Plan run() {
    for (const auto& block : blocks(graph_, first_)) {
      if (!wishes_.backups) break;
      if (static_cast<Id>(block.size()) - 1 < protects() + !has_wish(block)) continue;
      for (const Id node : block) in_block_[node] = true;
      search(block);
      for (const Id node : block) in_block_[node] = false;
    }
    if (best_.root == kNone) {
      std::vector<Id> all(graph_.size());
      std::iota(all.begin(), all.end(), 0);
      const Id root = roots(all).front();
      best_ = grow(graph_, in_block_, {}, root, {}, 0, false);
      apply_failures(graph_, best_);
    }
    return std::move(best_);
  }

 private:
  bool has_wish(const std::vector<Id>& nodes) const {
    return std::find(nodes.begin(), nodes.end(), wishes_.root) != nodes.end();
  }

  // Nodes of one kind would most likely give plans of one shape. The least is the most promising.
  auto kind(Id node) const {
    return std::tuple(graph_.is_host(node), -height_[node], -graph_.arcs[node].size(),
                      graph_.domains_of_node[node].size());
  }

  // The first of each kind, and then the others.
  template <typename T, typename Kind>
  static void unlike_first(std::vector<T>& items, Kind kind_of) {
    std::set<decltype(kind_of(items[0]))> seen;
    std::vector<T> firsts, others;
    for (const T& item : items)
      (seen.insert(kind_of(item)).second ? firsts : others).push_back(item);
    items = std::move(firsts);
    items.insert(items.end(), others.begin(), others.end());
  }

  std::vector<Id> roots(const std::vector<Id>& among) const {
    std::vector<Id> found;
    for (const Id node : among) {
      const bool fits =
          wishes_.hold == Wishes::Hold::kLoosely && !graph_.is_host(node) && reach_[node] != kNone;
      if (fits || node == wishes_.root) found.push_back(node);
    }
    const auto rank = [&](Id node) {
      return std::tuple(node != wishes_.root, reach_[node], kind(node), node);
    };
    std::sort(found.begin(), found.end(), [&](Id a, Id b) { return rank(a) < rank(b); });
    unlike_first(found, [&](Id node) { return kind(node); });
    return found;
  }

  // One that shares a domain with the root would fail with it.
  std::vector<Arc> backup_roots(Id root) const {
    const auto kind_of = [&](Arc arc) {
      const auto of_root = graph_.domains_of_node[root];
      const auto shared = std::count_if(of_root.begin(), of_root.end(),
                                        [&](Id domain) { return graph_.holds(domain, arc.node); });
      return std::tuple(shared, kind(arc.node));
    };
    std::vector<Arc> found;
    for (const Arc arc : graph_.arcs[root]) {
      if (in_block_[arc.node]) found.push_back(arc);
    }
    std::stable_sort(found.begin(), found.end(),
                     [&](Arc a, Arc b) { return kind_of(a) < kind_of(b); });
    unlike_first(found, kind_of);
    return found;
  }

  void search(const std::vector<Id>& block) {
    const std::vector<Id> candidates = roots(block);
    const auto is_complete = [&] { return protects() >= static_cast<Id>(block.size()) - 1; };
    const auto try_root = [&](Id root, std::size_t backups, std::uint32_t shuffle) {
      const auto distance = distances(graph_, {root});
      auto children = backup_roots(root);
      children.resize(std::min(children.size(), backups));
      for (const Arc child : children) {
        consider(grow(graph_, in_block_, distance, root, child, shuffle, is_complete()));
      }
      return children.size();
    };

    for (std::size_t n = 0; n < std::min(candidates.size(), kRoots); ++n) {
      try_root(candidates[n], kBackupRoots, 0);
      if (is_complete() && best_.root == wishes_.root) return;
    }
    for (std::size_t n = 0; !candidates.empty() && !is_complete() && spare_tries_ > 0; ++n) {
      const auto shuffle = static_cast<std::uint32_t>(n / candidates.size());
      spare_tries_ -= try_root(candidates[n % candidates.size()], spare_tries_, shuffle);
    }
  }

  // Failures are applied only to a plan that may be the best, since that takes as long as growing
  // it.
  void consider(Plan plan) {
    if (plan.backup_root == kNone) return;
    const auto deepest = [](const std::vector<Id>& depths) {
      return *std::max_element(depths.begin(), depths.end());
    };
    const auto backed = static_cast<Id>(std::count_if(plan.backup.begin(), plan.backup.end(),
                                                      [](Arc arc) { return arc.node != kNone; }));
    Cost cost{-backed, -backed, plan.root != wishes_.root, deepest(plan.depth), 0};
    if (cost >= least_) return;
    apply_failures(graph_, plan);
    const auto count = std::count(plan.is_protected.begin(), plan.is_protected.end(), true);
    std::get<0>(cost) = 1 - static_cast<Id>(count);
    std::get<4>(cost) = deepest(plan.backup_depth);
    if (cost >= least_) return;
    best_ = std::move(plan);
    least_ = cost;
  }

  Id protects() const { return -std::get<0>(least_); }  // beside the root

  const Graph& graph_;
  Wishes wishes_;
  Id first_;
  std::vector<Id> height_;  // above the nearest host
  std::vector<Id> reach_;   // at most its distance to the farthest node; kNone outside the part
  std::vector<bool> in_block_;
  std::size_t spare_tries_ = std::min(kMostTries, kSearchLinks / graph_.ends.size());
  Plan best_;
  Cost least_{};
};

}  // namespace

Plan make_plan(const Graph& graph, Wishes wishes) {
  if (const Id first = in_largest_part(graph); first != kNone) {
    return Planner(graph, wishes, wishes.hold == Wishes::Hold::kAlways ? wishes.root : first).run();
  }
  Plan empty(graph.size());
  apply_failures(graph, empty);
  return empty;
}

}  // namespace hopscope::clock
