#include "nic/core/round_robin_scheduler.h"

#include <gtest/gtest.h>

namespace hopscope::nic {
namespace {

constexpr double kRate = 8e9;  // a byte a nanosecond

TEST(RoundRobinScheduler, ReadyClassesTakeTurnsAndASlowOneKeepsItsPace) {
  RoundRobinScheduler scheduler({false, false});
  for (const Scheduler::Class id : {0, 1, 2}) {
    scheduler.reset(id, kRate, 0);
    scheduler.update(id, id == 1 ? kRate / 5 : kRate, 1000, 0);
  }
  std::vector<Scheduler::Class> order;
  for (Picoseconds now = 0; order.size() < 10; now += kMicrosecond) {
    order.push_back(scheduler.pick(now).value());
    scheduler.sent(order.back(), 1000);
  }
  EXPECT_EQ(order, (std::vector<Scheduler::Class>{1, 2, 0, 2, 0, 1, 2, 0, 2, 0}));
}

TEST(RoundRobinScheduler, ANewRateMovesTheWaitingPacketOnlyIfAsked) {
  for (const bool retimes : {false, true}) {
    RoundRobinScheduler scheduler({true, retimes});
    scheduler.reset(0, kRate, 0);
    scheduler.update(0, kRate * 0.3, 1000, 0);
    scheduler.sent(scheduler.pick(0).value(), 1000);
    scheduler.update(0, kRate / 2, 1000, 1);
    EXPECT_EQ(scheduler.next_due(1), (retimes ? 2000 : 3333) * kNanosecond);
  }
}

}  // namespace
}  // namespace hopscope::nic
