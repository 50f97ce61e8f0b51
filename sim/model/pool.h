#pragma once

#include <deque>
#include <vector>

namespace hopscope::sim {

// Objects that are used again, the most recently returned first, and never reset.
template <typename T>
class Pool {
 public:
  T* take() {
    if (free_.empty()) return &all_.emplace_back();
    T* object = free_.back();
    free_.pop_back();
    return object;
  }
  void give_back(T* object) { free_.push_back(object); }
  std::size_t in_use() const { return all_.size() - free_.size(); }

 private:
  std::deque<T> all_;
  std::vector<T*> free_;
};

}  // namespace hopscope::sim
