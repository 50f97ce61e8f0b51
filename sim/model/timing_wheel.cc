#include "sim/model/timing_wheel.h"

#include <algorithm>
#include <numeric>

#include "sim/model/frame.h"

namespace hopscope::sim {
namespace {

bool earlier(const TimingWheel::Entry& a, const TimingWheel::Entry& b) { return a.time < b.time; }

}  // namespace

int TimingWheel::lowest_level() const {
  int level = 0;
  while (level < kLevels && levels_[level].summary == 0) ++level;
  return level;
}

// At which the first slot in use of that level begins.
std::uint64_t TimingWheel::first_tick(int number) const {
  const Level& level = levels_[number];
  const int word = __builtin_ctzll(level.summary);
  const std::uint64_t slot = word * 64U + __builtin_ctzll(level.occupied[word]);
  const int shift = number * kDigitBits;
  return (tick_ >> shift >> kDigitBits << kDigitBits | slot) << shift;
}

Picoseconds TimingWheel::next_time() const {
  if (next_ < present_.size()) return present_[next_].time;
  const int number = lowest_level();
  return number == kLevels ? kNever : static_cast<Picoseconds>(first_tick(number) << kTickBits);
}

void TimingWheel::occupy(Level& level, std::uint32_t slot) {
  level.occupied[slot / 64] |= std::uint64_t{1} << slot % 64;
  level.summary |= std::uint64_t{1} << slot / 64;
  if (&level != &levels_[0] || spares_.empty()) return;
  level.slots[slot].swap(spares_.back());
  spares_.pop_back();
}

void TimingWheel::push_present(const Entry& entry) {
  const auto first = present_.begin() + static_cast<std::ptrdiff_t>(next_);
  present_.insert(std::upper_bound(first, present_.end(), entry, earlier), entry);
}

bool TimingWheel::advance(Picoseconds until) {
  for (int number; (number = lowest_level()) < kLevels;) {
    const std::uint64_t tick = first_tick(number);
    if (tick > tick_of(until)) return false;
    tick_ = tick;
    Level& level = levels_[number];
    const std::uint32_t slot = (tick >> number * kDigitBits) % kSlots;
    std::uint64_t& word = level.occupied[slot / 64];
    if ((word &= word - 1) == 0) level.summary &= level.summary - 1;

    std::vector<Entry> entries = std::move(level.slots[slot]);
    if (number == 0) {
      present_.clear();
      spares_.push_back(std::exchange(present_, std::move(entries)));
      next_ = 0;
      // A frame is its own event, so this hides the cache misses of its next hop.
      for (const Entry& entry : present_) Frame::prefetch_port(entry.event);
      if (level.summary != 0) {
        for (const Entry& entry : level.slots[first_tick(0) % kSlots]) Frame::prefetch(entry.event);
      }
      sort_present();
      return true;
    }
    for (const Entry& entry : entries) place(entry);
  }
  return false;
}

// By radix, which has no branches to mispredict.
void TimingWheel::sort_present() {
  if (std::is_sorted(present_.begin(), present_.end(), earlier)) return;
  constexpr int kBits = kTickBits / 2;
  constexpr unsigned kMask = (1U << kBits) - 1;
  std::array<std::uint32_t, kMask + 1> low{}, high{};
  for (const Entry& entry : present_) {
    ++low[entry.time & kMask];
    ++high[entry.time >> kBits & kMask];
  }
  std::exclusive_scan(low.begin(), low.end(), low.begin(), 0U);
  std::exclusive_scan(high.begin(), high.end(), high.begin(), 0U);
  if (scratch_.size() < present_.size()) scratch_.resize(present_.size());
  for (const Entry& entry : present_) scratch_[low[entry.time & kMask]++] = entry;
  for (std::size_t i = 0; i < present_.size(); ++i) {
    present_[high[scratch_[i].time >> kBits & kMask]++] = scratch_[i];
  }
}

}  // namespace hopscope::sim
