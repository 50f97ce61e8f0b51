#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

namespace hopscope::sim {

// Objects that are used again, the most recently returned first, and never reset. They are touched
// in no order, so they lie in huge pages where the kernel has any.
template <typename T>
class Pool {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  T* take() {
    if (free_.empty()) return make();
    T* object = free_.back();
    free_.pop_back();
    return object;
  }
  void give_back(T* object) { free_.push_back(object); }
  std::size_t in_use() const { return made_ - free_.size(); }

 private:
  static constexpr std::size_t kPageBytes = 2 << 20;
  static constexpr std::size_t kPerPage = kPageBytes / sizeof(T);

  T* make() {
    if (made_ % kPerPage == 0) {
      void* page = std::aligned_alloc(kPageBytes, kPageBytes);
      if (page == nullptr) throw std::bad_alloc();
      madvise(page, kPageBytes, MADV_HUGEPAGE);
      pages_.emplace_back(page, &std::free);
    }
    return new (static_cast<T*>(pages_.back().get()) + made_++ % kPerPage) T;
  }

  std::vector<T*> free_;
  std::size_t made_ = 0;
  std::vector<std::unique_ptr<void, void (*)(void*)>> pages_;
};

}  // namespace hopscope::sim
