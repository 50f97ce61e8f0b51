// An ns-3 scheduler whose cost does not grow with the number of pending events.
//
// It is a hierarchical timing wheel. An event waits at the level of the highest digit in which its
// time differs from the present, and moves down when the present reaches that digit. It needs no
// tuning to link rates, and idle time costs nothing. Events of equal time keep their order.
#pragma once

#include <ns3/scheduler.h>

#include <array>
#include <cstdint>
#include <vector>

namespace hopscope::sim {

class WheelScheduler final : public ns3::Scheduler {
 public:
  static ns3::TypeId GetTypeId();

  void Insert(const Event& event) override;
  bool IsEmpty() const override { return size_ == 0; }
  Event PeekNext() const override;
  Event RemoveNext() override;
  void Remove(const Event& event) override;

 private:
  static constexpr int kDigitBits = 12;
  static constexpr std::uint32_t kSlots = 1U << kDigitBits;
  static constexpr int kLevels = (64 + kDigitBits - 1) / kDigitBits;

  struct Level {
    std::uint64_t summary = 0;  // which words of `occupied` are not 0
    std::array<std::uint64_t, kSlots / 64> occupied{};
    std::array<std::vector<Event>, kSlots> slots;

    std::uint32_t first() const {
      const int word = __builtin_ctzll(summary);
      return word * 64 + __builtin_ctzll(occupied[word]);
    }
    void vacate(std::uint32_t slot) {
      if ((occupied[slot / 64] &= ~(std::uint64_t{1} << slot % 64)) == 0) {
        summary &= ~(std::uint64_t{1} << slot / 64);
      }
    }
  };

  int level_of(std::uint64_t time) const {
    return (63 - __builtin_clzll((time ^ present_) | 1)) / kDigitBits;
  }
  static std::uint32_t slot_of(std::uint64_t time, int level) {
    return (time >> level * kDigitBits) % kSlots;
  }
  int lowest_level() const;
  void place(const Event& event);
  void descend();

  std::uint64_t present_ = 0;
  std::size_t size_ = 0;
  std::size_t taken_ = 0;  // from the first slot of level 0
  std::vector<std::vector<Event>> spares_;
  std::array<Level, kLevels> levels_;
};

}  // namespace hopscope::sim
