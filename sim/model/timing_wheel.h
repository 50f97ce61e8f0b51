// A queue of events whose cost does not grow with the number that are pending.
//
// It is a hierarchical timing wheel over ticks of about a nanosecond. An event waits at the level
// of the highest digit in which its tick differs from the present one, and moves down when the
// present reaches that digit. The events of one tick are sorted and fetched together. It needs no
// tuning to link rates, and idle time costs nothing. Events of equal time keep their order.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "nic/core/units.h"
#include "sim/model/pool.h"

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
    if (next_ == end_ && !advance(until)) return false;
    entry = *next_;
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

  // A slot is a chain of these, the newest first.
  struct alignas(64) Chunk {
    static constexpr std::uint32_t kEntries = 7;
    Chunk* older;
    std::uint32_t used;
    std::uint32_t before;  // entries, in all the older ones
    Entry entries[kEntries];
  };

  struct Level {
    std::uint64_t summary = 0;  // which words of `occupied` are not 0
    std::array<std::uint64_t, kSlots / 64> occupied{};
    std::array<Chunk*, kSlots> slots{};

    std::uint32_t first() const {
      const int word = __builtin_ctzll(summary);
      return word * 64 + __builtin_ctzll(occupied[word]);
    }
  };

  static std::uint64_t tick_of(Picoseconds time) {
    return static_cast<std::uint64_t>(time) >> kTickBits;
  }

  void place(const Entry& entry) {
    const std::uint64_t tick = tick_of(entry.time);
    const unsigned number = (63U - __builtin_clzll((tick ^ tick_) | 1)) / kDigitBits;
    const std::uint32_t slot = (tick >> number * kDigitBits) % kSlots;
    Level& level = levels_[number];
    Chunk*& newest = level.slots[slot];
    if (newest == nullptr || newest->used == Chunk::kEntries) {
      Chunk* chunk = chunks_.take();
      chunk->before = newest == nullptr ? 0 : newest->before + Chunk::kEntries;
      chunk->used = 0;
      chunk->older = std::exchange(newest, chunk);
      level.occupied[slot / 64] |= std::uint64_t{1} << slot % 64;
      level.summary |= std::uint64_t{1} << slot / 64;
    }
    newest->entries[newest->used++] = entry;
  }

  int lowest_level() const;
  std::uint64_t first_tick(int number) const;
  void push_present(const Entry& entry);
  void take_first(Level& level);
  bool advance(Picoseconds until);
  void sort_present();

  std::uint64_t tick_ = 0;
  // The entries of this tick that are left, in order.
  Entry* next_ = nullptr;
  Entry* end_ = nullptr;
  std::vector<Entry> present_;
  std::vector<Entry> scratch_;
  Pool<Chunk> chunks_;
  std::array<Level, kLevels> levels_;
};

}  // namespace hopscope::sim
