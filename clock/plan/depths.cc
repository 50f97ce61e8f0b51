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
  Failures(const Graph& graph, const Plan& plan)
      : greatest(plan.depth),
        graph_(graph),
        plan_(plan),
        children_(graph.size(), by_parent(plan)),
        now_(plan.depth),
        is_cut_(graph.ends.size()) {}

  template <typename Nodes, typename Links>
  void apply(const Nodes& nodes, const Links& links) {
    for (const Id node : nodes) touch(node, kLost);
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

    for (const Id node : touched_) {
      greatest[node] = std::max(greatest[node], now_[node]);
      now_[node] = plan_.depth[node];
    }
    touched_.clear();
    for (const Id link : links) is_cut_[link] = false;
  }

  std::vector<Id> greatest;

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
  const Plan& plan_;
  const Lists<Id> children_;
  std::vector<Id> now_;
  std::vector<bool> is_cut_;
  std::vector<Id> touched_, chain_;
};

}  // namespace

std::vector<Id> backup_depths(const Graph& graph, const Plan& plan) {
  if (plan.backup_root == kNone) return plan.depth;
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
  return std::move(failures.greatest);
}

}  // namespace hopscope::clock
