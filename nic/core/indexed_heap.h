// A binary min-heap of small integers by time, in which an item can be moved or removed.
#pragma once

#include <cstdint>
#include <vector>

#include "nic/core/units.h"

namespace hopscope::nic {

class IndexedHeap {
 public:
  bool empty() const { return nodes_.empty(); }
  std::uint32_t top() const { return nodes_.front().item; }
  Picoseconds top_key() const { return empty() ? kNever : nodes_.front().key; }
  bool contains(std::uint32_t item) const {
    return item < places_.size() && places_[item] != kAbsent;
  }
  Picoseconds key(std::uint32_t item) const {
    return contains(item) ? nodes_[places_[item]].key : kNever;
  }

  // Inserts the item, or moves it.
  void set(std::uint32_t item, Picoseconds key) {
    if (item >= places_.size()) places_.resize(item + 1, kAbsent);
    if (places_[item] == kAbsent) {
      places_[item] = static_cast<std::uint32_t>(nodes_.size());
      nodes_.emplace_back();
    }
    settle(places_[item], {key, item});
  }

  void erase(std::uint32_t item) {
    if (!contains(item)) return;
    const std::uint32_t hole = places_[item];
    const Node last = nodes_.back();
    nodes_.pop_back();
    places_[item] = kAbsent;
    if (hole < nodes_.size()) settle(hole, last);
  }

 private:
  static constexpr std::uint32_t kAbsent = ~0U;
  struct Node {
    Picoseconds key;
    std::uint32_t item;
  };

  void put(std::uint32_t at, Node node) {
    nodes_[at] = node;
    places_[node.item] = at;
  }

  void settle(std::uint32_t at, Node node) {
    while (at > 0 && node.key < nodes_[(at - 1) / 2].key) {
      put(at, nodes_[(at - 1) / 2]);
      at = (at - 1) / 2;
    }
    for (std::uint32_t child; (child = 2 * at + 1) < nodes_.size(); at = child) {
      if (child + 1 < nodes_.size() && nodes_[child + 1].key < nodes_[child].key) ++child;
      if (nodes_[child].key >= node.key) break;
      put(at, nodes_[child]);
    }
    put(at, node);
  }

  std::vector<Node> nodes_;
  std::vector<std::uint32_t> places_;
};

}  // namespace hopscope::nic
