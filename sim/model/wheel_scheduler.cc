#include "sim/model/wheel_scheduler.h"

#include <algorithm>

#include "sim/model/frame.h"

namespace hopscope::sim {

ns3::TypeId WheelScheduler::GetTypeId() {
  static const ns3::TypeId id = ns3::TypeId("hopscope::WheelScheduler")
                                    .SetParent<ns3::Scheduler>()
                                    .SetGroupName("hopscope")
                                    .AddConstructor<WheelScheduler>();
  return id;
}

int WheelScheduler::lowest_level() const {
  int level = 0;
  while (levels_[level].summary == 0) ++level;
  return level;
}

inline void WheelScheduler::place(const Event& event) {
  const int number = level_of(event.key.m_ts);
  const std::uint32_t slot = slot_of(event.key.m_ts, number);
  Level& level = levels_[number];
  std::vector<Event>& events = level.slots[slot];
  if (events.capacity() == 0 && !spares_.empty()) {
    events = std::move(spares_.back());
    spares_.pop_back();
  }
  events.push_back(event);
  level.occupied[slot / 64] |= std::uint64_t{1} << slot % 64;
  level.summary |= std::uint64_t{1} << slot / 64;
}

void WheelScheduler::Insert(const Event& event) {
  place(event);
  ++size_;
}

void WheelScheduler::descend() {
  Level& level = levels_[lowest_level()];
  const std::uint32_t slot = level.first();
  std::vector<Event> events = std::move(level.slots[slot]);
  level.vacate(slot);
  present_ = std::min_element(events.begin(), events.end())->key.m_ts;
  for (const Event& event : events) {
    // A frame is its own event, so this hides the cache miss of the next hop.
    Frame::prefetch(event.impl);
    place(event);
  }
  // The memory goes to whichever slot fills next, while it is still in the cache.
  events.clear();
  spares_.push_back(std::move(events));
}

ns3::Scheduler::Event WheelScheduler::PeekNext() const {
  const int number = lowest_level();
  const std::vector<Event>& events = levels_[number].slots[levels_[number].first()];
  return number == 0 ? events[taken_] : *std::min_element(events.begin(), events.end());
}

ns3::Scheduler::Event WheelScheduler::RemoveNext() {
  Level& level = levels_[0];
  if (level.summary == 0) descend();
  const std::uint32_t slot = level.first();
  std::vector<Event>& events = level.slots[slot];
  const Event event = events[taken_++];
  if (taken_ == events.size()) {
    events.clear();
    taken_ = 0;
    level.vacate(slot);
  }
  present_ = event.key.m_ts;
  --size_;
  return event;
}

void WheelScheduler::Remove(const Event& event) {
  const int number = level_of(event.key.m_ts);
  const std::uint32_t slot = slot_of(event.key.m_ts, number);
  Level& level = levels_[number];
  std::vector<Event>& events = level.slots[slot];
  if (number == 0 && slot == level.first()) {
    events.erase(events.begin(), events.begin() + static_cast<std::ptrdiff_t>(taken_));
    taken_ = 0;
  }
  events.erase(std::find(events.begin(), events.end(), event));
  if (events.empty()) level.vacate(slot);
  --size_;
}

}  // namespace hopscope::sim
