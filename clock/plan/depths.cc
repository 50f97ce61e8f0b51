#include "clock/plan/depths.h"

#include <algorithm>

namespace hopscope::clock {
namespace {

Pairs by_parent(const Plan& plan) {
  Pairs pairs;
  for (Id node = 0; node < static_cast<Id>(plan.parent.size()); ++node) {
    if (plan.parent[node].node != kNone) pairs.emplace_back(plan.parent[node].node, node);
  }
  return pairs;
}

// A failure touches only the nodes below it, so all failures together cost nodes times depth.
class Failures {
 public:
  Failures(const Graph& graph, Plan& plan)
      : graph_(graph),
        plan_(plan),
        children_(graph.size(), by_parent(plan)),
        now_(plan.depth),
        is_cut_(graph.ends.size()) {}

  template <typename Nodes, typename Links>
  void apply(const Nodes& nodes, const Links& links) {
    for (const Id node : nodes) touch(node, kLost);
    const std::size_t dead = touched_.size();
    for (const Id link : links) {
      is_cut_[link] = true;
      for (const Id end : {graph_.ends[link].first, graph_.ends[link].second}) {
        if (end != kNone && plan_.parent[end].link == link) touch(end, kPending);
      }
    }
    for (std::size_t next = 0; next < touched_.size(); ++next) {
      for (const Id child : children_[touched_[next]]) touch(child, kPending);
    }
    if (now_[plan_.root] == kLost && now_[plan_.backup_root] == kPending) {
      now_[plan_.backup_root] = 0;
    }
    for (const Id node : touched_) settle(node);
    for (std::size_t n = dead; n < touched_.size(); ++n) {
      if (now_[touched_[n]] == kLost) plan_.is_protected[touched_[n]] = false;
    }

    for (const Id node : touched_) {
      plan_.backup_depth[node] = std::max(plan_.backup_depth[node], now_[node]);
      now_[node] = plan_.depth[node];
    }
    touched_.clear();
    for (const Id link : links) is_cut_[link] = false;
  }

 private:
  static constexpr Id kLost = -2, kPending = -3;

  void touch(Id node, Id state) {
    if (now_[node] < 0) return;
    now_[node] = state;
    touched_.push_back(node);
  }

  // Follows what it now listens to. Each node on the way counts as lost meanwhile, so a loop is.
  void settle(Id node) {
    for (chain_.clear(); now_[node] == kPending;) {
      now_[node] = kLost;
      const Arc heard = (plan_.backup[node].node != kNone ? plan_.backup : plan_.parent)[node];
      if (is_cut_[heard.link]) return;
      chain_.push_back(node);
      node = heard.node;
    }
    for (Id depth = now_[node]; depth >= 0 && !chain_.empty(); chain_.pop_back()) {
      now_[chain_.back()] = ++depth;
    }
  }

  const Graph& graph_;
  Plan& plan_;
  const Lists<Id> children_;
  std::vector<Id> now_;
  std::vector<bool> is_cut_;
  std::vector<Id> touched_, chain_;
};

}  // namespace

void apply_failures(const Graph& graph, Plan& plan) {
  plan.backup_depth = plan.depth;
  for (Id node = 0; node < graph.size(); ++node) {
    plan.is_protected.push_back(node == plan.root || plan.backup[node].node != kNone);
  }
  if (plan.backup_root == kNone) return;
  Failures failures(graph, plan);
  const std::initializer_list<Id> none;
  for (Id node = 0; node < graph.size(); ++node) {
    failures.apply(std::initializer_list<Id>{node}, none);
    if (const Id link = plan.parent[node].link; link != kNone) {
      failures.apply(none, std::initializer_list<Id>{link});
    }
  }
  for (Id domain = 0; domain < graph.nodes_of_domain.size(); ++domain) {
    failures.apply(graph.nodes_of_domain[domain], graph.links_of_domain[domain]);
  }
}

}  // namespace hopscope::clock
