#include "clock/plan/growth.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <queue>
#include <random>
#include <tuple>

namespace hopscope::clock {
namespace {

template <typename T>
using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

class Growth {
 public:
  Growth(const Graph& graph, const std::vector<bool>& in_block, const std::vector<Id>& distance,
         Id root, std::uint32_t shuffle)
      : graph_(graph),
        in_block_(in_block),
        distance_(distance),
        plan_(graph.size()),
        shuffles_(shuffle != 0),
        random_(shuffle),
        banned_in_(graph.nodes_of_domain.size()),
        searched_in_(graph.size()),
        toward_start_(graph.size()) {
    plan_.root = root;
    plan_.depth[root] = 0;
  }

  Plan run(Arc backup_root, bool all_or_none) {
    if (backup_root.node == kNone) {
      attach_the_rest();
      return std::move(plan_);
    }
    const bool loop_heeds = close_loop(backup_root);
    spread();
    if (all_or_none && lacks_backups()) return Plan(0);
    // A node that some domain cuts off can still get through all other failures.
    heeds_domains_ = false;
    if (!loop_heeds) close_loop(backup_root);
    if (lacks_backups()) offer_again();
    spread();
    attach_the_rest();
    if (plan_.backup_root != kNone) shorten_backups(loop_heeds);
    return std::move(plan_);
  }

 private:
  static constexpr Id kAnyDepth = std::numeric_limits<Id>::max();

  // That `node` take `backup` for its backup parent.
  struct Offer {
    Id node;
    Arc backup;
  };

  bool has_path(Id node) const { return plan_.depth[node] != kNone; }
  bool wants_backup(Id node) const {
    return in_block_[node] && node != plan_.root && plan_.backup[node].node == kNone;
  }
  void attach(Id node, Arc parent) {
    plan_.parent[node] = parent;
    plan_.depth[node] = plan_.depth[parent.node] + 1;
  }

  // From here on, primary paths must avoid `through` and its domains, but for those of `node`.
  void ban(Id node, Arc through) {
    ++round_;
    banned_node_ = through.node;
    for (const Id domain : graph_.domains_of_node[through.node]) banned_in_[domain] = round_;
    for (const Id domain : graph_.domains_of_link[through.link]) banned_in_[domain] = round_;
    for (const Id domain : graph_.domains_of_node[node]) banned_in_[domain] = 0;
  }
  bool is_banned(Lists<Id>::View domains) const {
    return heeds_domains_ && std::any_of(domains.begin(), domains.end(),
                                         [&](Id domain) { return banned_in_[domain] == round_; });
  }
  bool is_banned(Arc arc) const {
    return arc.node == banned_node_ || is_banned(graph_.domains_of_node[arc.node]) ||
           is_banned(graph_.domains_of_link[arc.link]);
  }
  bool path_is_clear(Id node) const {
    for (; node != plan_.root; node = plan_.parent[node].node) {
      if (is_banned(plan_.parent[node])) return false;
    }
    return true;
  }

  // Gives `start` a clear primary path of at most `most_depth`, by A* over the nodes without one.
  bool find_path(Id start, Id most_depth) {
    if (has_path(start)) return path_is_clear(start);
    if (is_banned(graph_.domains_of_node[plan_.root])) return false;
    // The least depth that it can give, the steps so far, a tie-break, and the last step. Of equal
    // ones the longest goes first, so that a search along a shortest path never fans out.
    using Step = std::tuple<Id, Id, std::uint32_t, Id, Id, Id>;
    LeastFirst<Step> steps;
    std::uint32_t order = 0;
    const auto expand = [&](Id node, Id taken) {
      searched_in_[node] = round_;
      for (const Arc arc : graph_.arcs[node]) {
        const Id least = taken + 1 + (has_path(arc.node) ? plan_.depth : distance_)[arc.node];
        if (least > most_depth || !in_block_[arc.node] || searched_in_[arc.node] == round_ ||
            is_banned(arc)) {
          continue;
        }
        steps.emplace(least, -taken - 1, shuffles_ ? random_() : order++, node, arc.node, arc.link);
      }
    };

    for (expand(start, 0); !steps.empty();) {
      const auto [least, untaken, tie, from, node, link] = steps.top();
      steps.pop();
      if (searched_in_[node] == round_) continue;
      toward_start_[node] = {from, link};
      if (!has_path(node)) {
        expand(node, -untaken);
      } else if (!path_is_clear(node)) {
        searched_in_[node] = round_;
      } else {
        for (Id at = node; at != start; at = toward_start_[at].node) {
          attach(toward_start_[at].node, {at, toward_start_[at].link});
        }
        return true;
      }
    }
    return false;
  }

  // The backup root listens to a neighbour that hears the root by another way. So it hears nothing
  // only when the root has failed. A shared domain would take both ways, so it is banned.
  bool close_loop(Arc child) {
    const Arc to_root{plan_.root, child.link};
    attach(child.node, to_root);
    std::vector<Arc> arcs(graph_.arcs[child.node].begin(), graph_.arcs[child.node].end());
    if (shuffles_) std::rotate(arcs.begin(), arcs.begin() + random_() % arcs.size(), arcs.end());
    std::stable_sort(arcs.begin(), arcs.end(),
                     [&](Arc a, Arc b) { return distance_[a.node] < distance_[b.node]; });
    // At best that neighbour can have the backup root for its own backup parent in turn.
    for (const auto& [mutual, shortest] : {std::pair(true, true), {true, false}, {false, false}}) {
      for (const Arc arc : arcs) {
        ban(child.node, arc);
        if (!in_block_[arc.node] || !path_is_clear(child.node)) continue;
        ban(arc.node, {child.node, arc.link});
        if (!mutual) ++round_;  // lifts the ban on its domains
        for (const Id domain : graph_.domains_of_link[child.link]) {
          const bool spared =
              !graph_.holds(domain, child.node) && !graph_.holds(domain, plan_.root);
          if (spared) banned_in_[domain] = round_;
        }
        if (!find_path(arc.node, shortest ? distance_[arc.node] : kAnyDepth)) continue;
        plan_.backup_root = child.node;
        give_backup({child.node, arc});
        return true;
      }
    }
    return false;
  }

  void give_backup(Offer offer) {
    plan_.backup[offer.node] = offer.backup;
    newly_backed_.push_back(offer.node);
    backed_.push_back(offer.node);
  }

  bool lacks_backups() const {
    for (Id node = 0; node < graph_.size(); ++node) {
      if (wants_backup(node)) return true;
    }
    return false;
  }
  void offer_again() { newly_backed_.assign(backed_.begin(), backed_.end()); }

  bool accept(Offer offer, Id most_depth) {
    if (!wants_backup(offer.node)) return true;
    ban(offer.node, offer.backup);
    if (!find_path(offer.node, most_depth)) return false;
    give_backup(offer);
    return true;
  }

  // A longer primary path than the shortest is a last resort, and the nearest node's comes first.
  void spread() {
    std::vector<Offer> waiting;
    LeastFirst<std::tuple<Id, std::uint32_t, std::size_t>> detours;
    for (;;) {
      for (; !newly_backed_.empty(); newly_backed_.pop_front()) {
        const Id node = newly_backed_.front();
        for (const Arc arc : graph_.arcs[node]) {
          const Offer offer{arc.node, {node, arc.link}};
          if (accept(offer, distance_[arc.node]) || has_path(arc.node)) continue;
          detours.emplace(distance_[arc.node], shuffles_ ? random_() : 0, waiting.size());
          waiting.push_back(offer);
        }
      }
      if (detours.empty()) return;
      accept(waiting[std::get<2>(detours.top())], kAnyDepth);
      detours.pop();
    }
  }

  // Each at the least depth that is left to it.
  void attach_the_rest() {
    std::vector<std::vector<Id>> levels(1 +
                                        *std::max_element(plan_.depth.begin(), plan_.depth.end()));
    for (Id node = graph_.size(); node-- > 0;) {  // switches first
      if (has_path(node)) levels[plan_.depth[node]].push_back(node);
    }
    for (std::size_t depth = 0; depth < levels.size(); ++depth) {
      for (const Id node : std::vector(std::move(levels[depth]))) {
        for (const Arc arc : graph_.arcs[node]) {
          if (has_path(arc.node)) continue;
          attach(arc.node, {node, arc.link});
          levels.resize(std::max(levels.size(), depth + 2));
          levels[depth + 1].push_back(arc.node);
        }
      }
    }
  }

  // The Sundial paper's Algorithm 4, on the tree as it came out: each backup path is then the
  // shortest.
  void shorten_backups(bool loop_heeds) {
    const Arc former = plan_.backup[plan_.backup_root];
    std::fill(plan_.backup.begin(), plan_.backup.end(), Arc{});
    backed_.clear();
    give_backup({plan_.backup_root, former});
    heeds_domains_ = loop_heeds;
    spread();
    heeds_domains_ = false;
    if (lacks_backups()) offer_again();
    spread();
  }

  const Graph& graph_;
  const std::vector<bool>& in_block_;
  const std::vector<Id>& distance_;
  Plan plan_;
  const bool shuffles_;
  std::minstd_rand random_;
  bool heeds_domains_ = true;
  std::vector<Id> backed_;
  std::deque<Id> newly_backed_;  // that have yet to make their offers

  std::uint32_t round_ = 0;  // counts the bans, so that no mark needs clearing
  Id banned_node_ = kNone;
  std::vector<std::uint32_t> banned_in_;    // by domain
  std::vector<std::uint32_t> searched_in_;  // by node
  std::vector<Arc> toward_start_;
};

}  // namespace

Plan grow(const Graph& graph, const std::vector<bool>& in_block, const std::vector<Id>& distance,
          Id root, Arc backup_root, std::uint32_t shuffle, bool all_or_none) {
  return Growth(graph, in_block, distance, root, shuffle).run(backup_root, all_or_none);
}

}  // namespace hopscope::clock
