// A queue of events whose cost does not grow with the number that are pending.
//
// It is a hierarchical timing wheel over ticks of about a nanosecond. An event waits at the level
// of the highest digit in which its tick differs from the present one, and moves down when the
// present reaches that digit. The events of one tick are sorted and fetched together. It needs no
// tuning to link rates, and idle time costs nothing. Events of equal time keep their order.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "nic/core/units.h"

namespace hopscope::sim {

using nic::kNever;
using nic::Picoseconds;

class Event {
 public:
  virtual void fire(Picoseconds now) = 0;

 protected:
  ~Event() = default;
};

class TimingWheel {
 public:
  struct Entry {
    Picoseconds time;
    Event* event;
  };

  // `time` is not before that of the last entry that was taken.
  void push(Picoseconds time, Event* event) {
    if (tick_of(time) > tick_) return place({time, event});
    push_present({time, event});
  }

  // False if there is none up to and including `until`.
  bool pop(Picoseconds until, Entry& entry) {
    if (next_ == present_.size() && !advance(until)) return false;
    entry = present_[next_];
    if (entry.time > until) return false;
    ++next_;
    return true;
  }

  // No entry is earlier. It is kNever only if there is none.
  Picoseconds next_time() const;

 private:
  static constexpr int kTickBits = 10;
  static constexpr int kDigitBits = 12;
  static constexpr std::uint32_t kSlots = 1U << kDigitBits;
  static constexpr int kLevels = (63 - kTickBits + kDigitBits - 1) / kDigitBits;

  struct Level {
    std::uint64_t summary = 0;  // which words of `occupied` are not 0
    std::array<std::uint64_t, kSlots / 64> occupied{};
    std::array<std::vector<Entry>, kSlots> slots;
  };

  static std::uint64_t tick_of(Picoseconds time) {
    return static_cast<std::uint64_t>(time) >> kTickBits;
  }

  void place(const Entry& entry) {
    const std::uint64_t tick = tick_of(entry.time);
    const unsigned number = (63U - __builtin_clzll((tick ^ tick_) | 1)) / kDigitBits;
    const std::uint32_t slot = (tick >> number * kDigitBits) % kSlots;
    std::vector<Entry>& entries = levels_[number].slots[slot];
    if (entries.empty()) occupy(levels_[number], slot);
    entries.push_back(entry);
  }

  int lowest_level() const;
  std::uint64_t first_tick(int number) const;
  void occupy(Level& level, std::uint32_t slot);
  void push_present(const Entry& entry);
  bool advance(Picoseconds until);
  void sort_present();

  std::uint64_t tick_ = 0;
  std::size_t next_ = 0;
  std::vector<Entry> present_;  // of this tick, in order
  std::vector<Entry> scratch_;
  std::vector<std::vector<Entry>> spares_;  // memory that is still in the cache
  std::array<Level, kLevels> levels_;
};

}  // namespace hopscope::sim
