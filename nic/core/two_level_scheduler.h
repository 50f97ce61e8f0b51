// SENIC's two-level hierarchy. A group has a rate limit of its own, and when its classes' limits
// add up to more, they share it in their ratio. Groups, and classes in none, share the link.
//
// The paper scales each class's rate by its group's oversubscription, which lets classes that wake
// together burst past the group's limit. Here a group is one class of the link's scheduler, and
// holds a scheduler of its own that runs on the link's virtual time, so its limit is strict.
#pragma once

#include <vector>

#include "nic/core/senic_scheduler.h"

namespace hopscope::nic {

class TwoLevelScheduler final : public Scheduler {
 public:
  TwoLevelScheduler(double link_bps, Picoseconds catch_up)
      : link_(link_bps, catch_up), catch_up_(catch_up) {}

  // Groups count from 1.
  Group add_group(double rate_bps, Picoseconds now);
  void set_group_rate(Group group, double rate_bps, Picoseconds now);

  void reset(Class id, double rate_bps, Picoseconds now) override;
  void regroup(Class id, Group group, Picoseconds now) override;
  void update(Class id, double rate_bps, std::uint32_t head_bytes, Picoseconds now) override;
  std::optional<Class> pick(Picoseconds now) override;
  void sent(Class id, std::uint32_t next_head_bytes) override;
  Picoseconds next_due(Picoseconds now) override { return link_.next_due(now); }

 private:
  // Each scheduler numbers its own classes densely. Their owners are our classes, and groups.
  struct Place {
    Group group = kNoGroup;
    Class number = kNowhere;
  };
  struct Seats {
    std::vector<Class> owners;
    std::vector<Class> free;
    Class take(Class owner);
  };
  struct GroupState {
    SenicScheduler members;
    Seats seats;
    double rate_bps;
    Class number;  // on the link
    std::uint32_t longest_bytes = 0;
  };

  static constexpr Class kNowhere = ~0U;
  static constexpr Class kGroupBit = 1U << 31;

  GroupState& state(Group group);
  void offer(GroupState& group, std::uint32_t head_bytes, Picoseconds ready, Picoseconds now);
  void refresh(GroupState& group, Picoseconds now);

  SenicScheduler link_;
  Seats seats_;
  const Picoseconds catch_up_;
  Place picked_;
  Picoseconds picked_at_ = 0;
  std::vector<GroupState> groups_;
  std::vector<Place> places_;
};

}  // namespace hopscope::nic
