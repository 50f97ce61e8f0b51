#include "nic/core/two_level_scheduler.h"

#include <algorithm>
#include <string>

namespace hopscope::nic {
namespace {

constexpr double kAnyRate = 1e9;  // of a class that has nothing to send

}  // namespace

Scheduler::Class TwoLevelScheduler::Seats::take(Class owner) {
  if (free.empty()) {
    free.push_back(static_cast<Class>(owners.size()));
    owners.emplace_back();
  }
  const Class number = free.back();
  free.pop_back();
  owners[number] = owner;
  return number;
}

TwoLevelScheduler::GroupState& TwoLevelScheduler::state(Group group) {
  if (group == kNoGroup || group > groups_.size()) {
    throw std::out_of_range("the port has no group " + std::to_string(group));
  }
  return groups_[group - 1];
}

Scheduler::Group TwoLevelScheduler::add_group(double rate_bps, Picoseconds now) {
  const auto group = static_cast<Group>(groups_.size() + 1);
  groups_.push_back({{rate_bps, catch_up_}, {}, rate_bps, seats_.take(kGroupBit | group)});
  link_.reset(groups_.back().number, rate_bps, now);
  return group;
}

void TwoLevelScheduler::set_group_rate(Group group, double rate_bps, Picoseconds now) {
  GroupState& g = state(group);
  g.rate_bps = rate_bps;
  // A member also waits for the others' packets, which go at the group's rate.
  const auto wait =
      static_cast<Picoseconds>(2 * g.longest_bytes * kBitPicosecondsPerByte / rate_bps);
  g.members.set_link(rate_bps, catch_up_ + wait, link_.virtual_time(now));
  refresh(g, now);
}

void TwoLevelScheduler::offer(GroupState& g, std::uint32_t head_bytes, Picoseconds ready,
                              Picoseconds now) {
  const auto demand = std::min(static_cast<std::int64_t>(g.rate_bps), g.members.backlogged_bps());
  link_.update(g.number, g.rate_bps, demand, head_bytes, ready, now);
}

void TwoLevelScheduler::refresh(GroupState& g, Picoseconds now) {
  const std::uint32_t head_bytes = g.members.next_head_bytes();
  offer(g, head_bytes, head_bytes == 0 ? 0 : g.members.next_due(link_.virtual_time(now)), now);
}

void TwoLevelScheduler::reset(Class id, double /*rate_bps*/, Picoseconds now) {
  if (id >= places_.size()) places_.resize(id + 1);
  regroup(id, kNoGroup, now);
}

void TwoLevelScheduler::regroup(Class id, Group group, Picoseconds now) {
  GroupState* joined = group == kNoGroup ? nullptr : &state(group);
  Place& place = places_[id];
  if (place.number != kNowhere) {
    update(id, kAnyRate, 0, now);
    (place.group == kNoGroup ? seats_ : state(place.group).seats).free.push_back(place.number);
  }
  place = {group, (joined ? joined->seats : seats_).take(id)};
  if (joined) {
    joined->members.reset(place.number, kAnyRate, link_.virtual_time(now));
  } else {
    link_.reset(place.number, kAnyRate, now);
  }
}

void TwoLevelScheduler::update(Class id, double rate_bps, std::uint32_t head_bytes,
                               Picoseconds now) {
  const Place place = places_[id];
  if (place.group == kNoGroup) return link_.update(place.number, rate_bps, head_bytes, now);
  GroupState& g = groups_[place.group - 1];
  g.members.update(place.number, rate_bps, head_bytes, link_.virtual_time(now));
  refresh(g, now);
}

std::optional<Scheduler::Class> TwoLevelScheduler::pick(Picoseconds now) {
  picked_at_ = now;
  while (const auto number = link_.pick(now)) {
    const Class owner = seats_.owners[*number];
    picked_ = {kNoGroup, *number};
    if ((owner & kGroupBit) == 0) return owner;
    GroupState& g = groups_[(owner ^ kGroupBit) - 1];
    if (const auto member = g.members.pick(link_.virtual_time(now))) {
      // The group is charged for the packet that it really sends.
      const std::uint32_t bytes = g.members.head_bytes(*member);
      if (bytes != link_.head_bytes(g.number)) offer(g, bytes, 0, now);
      picked_ = {owner ^ kGroupBit, *member};
      return g.seats.owners[*member];
    }
    refresh(g, now);  // the two clocks round differently
  }
  return std::nullopt;
}

void TwoLevelScheduler::sent(Class /*picked*/, std::uint32_t next_head_bytes) {
  const Place place = picked_;
  if (place.group == kNoGroup) return link_.sent(place.number, next_head_bytes);
  GroupState& g = groups_[place.group - 1];
  const std::uint32_t bytes = g.members.head_bytes(place.number);
  g.members.sent(place.number, next_head_bytes);
  link_.sent(g.number, g.members.next_head_bytes());
  if (bytes <= g.longest_bytes) return refresh(g, picked_at_);
  g.longest_bytes = bytes;
  set_group_rate(place.group, g.rate_bps, picked_at_);
}

}  // namespace hopscope::nic
