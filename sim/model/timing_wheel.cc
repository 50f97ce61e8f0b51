#include "sim/model/timing_wheel.h"

#include <algorithm>
#include <numeric>

#include "sim/model/frame.h"

namespace hopscope::sim {
namespace {

constexpr auto kEarlier = [](const auto& a, const auto& b) { return a.time < b.time; };
constexpr std::ptrdiff_t kMostToInsert = 8;

}  // namespace

int TimingWheel::lowest_level() const {
  int level = 0;
  while (level < kLevels && levels_[level].summary == 0) ++level;
  return level;
}

// At which the first slot in use of that level begins.
std::uint64_t TimingWheel::first_tick(int number) const {
  const int shift = number * kDigitBits;
  return (tick_ >> shift >> kDigitBits << kDigitBits | levels_[number].first()) << shift;
}

Picoseconds TimingWheel::next_time() const {
  if (next_ != end_) return next_->time;
  const int number = lowest_level();
  return number == kLevels ? kNever : static_cast<Picoseconds>(first_tick(number) << kTickBits);
}

void TimingWheel::push_present(const Entry& entry) {
  if (end_ == present_.data() + present_.size()) {
    std::vector<Entry> larger(2 * (end_ - next_) + present_.size() + 1);
    end_ = std::copy(next_, end_, larger.data());
    next_ = larger.data();
    present_.swap(larger);
  }
  Entry* at = end_++;
  for (; at != next_ && entry.time < at[-1].time; --at) *at = at[-1];
  *at = entry;
}

// Into `present_`, in the order of their coming.
inline void TimingWheel::take_first(Level& level) {
  const std::uint32_t slot = level.first();
  std::uint64_t& word = level.occupied[slot / 64];
  if ((word &= word - 1) == 0) level.summary &= level.summary - 1;
  Chunk* chunk = std::exchange(level.slots[slot], nullptr);
  const std::size_t room = chunk->before + Chunk::kEntries;
  if (present_.size() < room) present_.resize(2 * room);
  next_ = present_.data();
  end_ = next_ + chunk->before + chunk->used;
  for (; chunk != nullptr; chunk = chunk->older) {
    std::memcpy(next_ + chunk->before, chunk->entries, sizeof chunk->entries);
    chunks_.give_back(chunk);
  }
}

bool TimingWheel::advance(Picoseconds until) {
  Level& lowest = levels_[0];
  while (lowest.summary == 0) {
    const int number = lowest_level();
    if (number == kLevels || first_tick(number) > tick_of(until)) return false;
    tick_ = first_tick(number);
    take_first(levels_[number]);
    for (; next_ != end_; ++next_) place(*next_);
  }
  if (first_tick(0) > tick_of(until)) return false;
  tick_ = first_tick(0);
  take_first(lowest);

  // A frame is its own event, so this hides the cache misses of its next hop.
  if (lowest.summary != 0) {
    for (const Chunk* c = lowest.slots[lowest.first()]; c != nullptr; c = c->older) {
      for (std::uint32_t i = 0; i < c->used; ++i) Frame::prefetch(c->entries[i].event);
    }
  }
  if (end_ - next_ == 1) return true;
  for (const Entry* entry = next_; entry != end_; ++entry) Frame::prefetch_port(entry->event);
  if (!std::is_sorted(next_, end_, kEarlier)) sort_present();
  return true;
}

void TimingWheel::sort_present() {
  if (end_ - next_ <= kMostToInsert) {
    const Entry* const last = std::exchange(end_, next_);
    while (end_ != last) push_present(Entry(*end_));
    return;
  }
  // By radix, which has no branches to mispredict.
  constexpr int kBits = kTickBits / 2;
  constexpr unsigned kMask = (1U << kBits) - 1;
  std::array<std::uint32_t, kMask + 1> low{}, high{};
  std::for_each(next_, end_, [&](const Entry& entry) {
    ++low[entry.time & kMask];
    ++high[entry.time >> kBits & kMask];
  });
  std::exclusive_scan(low.begin(), low.end(), low.begin(), 0U);
  std::exclusive_scan(high.begin(), high.end(), high.begin(), 0U);
  scratch_.resize(present_.size());
  std::for_each(next_, end_, [&](const Entry& e) { scratch_[low[e.time & kMask]++] = e; });
  std::for_each_n(scratch_.begin(), end_ - next_,
                  [&](const Entry& e) { next_[high[e.time >> kBits & kMask]++] = e; });
}

}  // namespace hopscope::sim
