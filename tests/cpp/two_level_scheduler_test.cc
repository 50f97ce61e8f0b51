#include "nic/core/two_level_scheduler.h"

#include <gtest/gtest.h>

#include <random>

namespace hopscope::nic {
namespace {

constexpr double kLink = 10e9;
constexpr Picoseconds kSpan = 200 * kMillisecond;

Picoseconds time_for(double bytes, double rate) {
  return static_cast<Picoseconds>(bytes * kBitPicosecondsPerByte / rate);
}

struct Port {
  Scheduler::Class add(double rate, Scheduler::Group group, std::uint32_t bytes = 1500) {
    const auto id = static_cast<Scheduler::Class>(sizes.size());
    scheduler.reset(id, rate, now);
    scheduler.regroup(id, group, now);
    scheduler.update(id, rate, bytes, now);
    sizes.push_back(bytes);
    return id;
  }

  // Gives each class's rate over that time.
  std::vector<double> run(Picoseconds span, bool endless = true) {
    std::vector<double> rates(sizes.size());
    const Picoseconds end = now + span;
    for (Picoseconds due; (due = scheduler.next_due(now)) < end;) {
      const auto id = scheduler.pick(now = due);
      if (!id) continue;
      scheduler.sent(*id, endless ? sizes[*id] : 0);
      rates[*id] += sizes[*id] * kBitPicosecondsPerByte / static_cast<double>(span);
      now += time_for(sizes[*id], kLink);
    }
    now = std::max(now, end);
    return rates;
  }

  TwoLevelScheduler scheduler{kLink, time_for(3000, kLink)};
  std::vector<std::uint32_t> sizes;
  Picoseconds now = 0;
};

void expect_rates(const std::vector<double>& got, const std::vector<double>& expected) {
  ASSERT_EQ(got.size(), expected.size());
  for (std::size_t i = 0; i < got.size(); ++i)
    EXPECT_NEAR(got[i], expected[i], expected[i] / 100) << i;
}

TEST(TwoLevel, EachClassGetsThePapersScaledRate) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 10; ++trial) {
    Port port;
    std::vector<double> expected;
    for (int number = 0; number < 4; ++number) {
      const double limit = 5e8 + random() % 15 * 1e8;
      const auto group = port.scheduler.add_group(limit, 0);
      std::vector<double> rates(1 + random() % 8);
      double sum = 0;
      for (double& rate : rates) sum += rate = 1e8 * (1 + random() % 6);
      for (const double rate : rates) {
        port.add(rate, group, 200 + random() % 1300);
        expected.push_back(std::min(rate, limit * rate / sum));
      }
    }
    port.add(1e9, Scheduler::kNoGroup);
    expected.push_back(1e9);
    expect_rates(port.run(kSpan), expected);
  }
}

TEST(TwoLevel, AnOversubscribedLinkIsSharedByWhatGroupsCanUse) {
  Port port;
  const auto busy = port.scheduler.add_group(8e9, 0), modest = port.scheduler.add_group(9e9, 0);
  port.add(9e9, busy), port.add(3e9, busy), port.add(2e9, modest);
  port.add(10e9, Scheduler::kNoGroup);
  expect_rates(port.run(kSpan), {3e9, 1e9, 1e9, 5e9});
}

TEST(TwoLevel, ClassesThatWakeTogetherCannotBurstPastTheGroup) {
  Port port;
  const auto group = port.scheduler.add_group(12e6, 0);  // a packet a millisecond
  for (int i = 0; i < 100; ++i) port.add(kLink, group);
  const std::vector<double> rates = port.run(10 * kMillisecond, false);
  EXPECT_EQ(100 - std::count(rates.begin(), rates.end(), 0), 10);
}

TEST(TwoLevel, LimitsAndMembersMayChange) {
  Port port;
  const auto group = port.scheduler.add_group(1e9, 0);
  port.add(2e9, group), port.add(2e9, group);
  expect_rates(port.run(kSpan), {5e8, 5e8});
  port.scheduler.set_group_rate(group, 3e9, port.now);
  expect_rates(port.run(kSpan), {1.5e9, 1.5e9});
  port.scheduler.regroup(1, Scheduler::kNoGroup, port.now);
  port.scheduler.update(1, 4e9, 1500, port.now);
  expect_rates(port.run(kSpan), {2e9, 4e9});
  port.scheduler.reset(0, kLink, port.now);
  expect_rates(port.run(kSpan), {0, 4e9});
  EXPECT_THROW(port.scheduler.regroup(1, group + 1, port.now), std::out_of_range);
}

}  // namespace
}  // namespace hopscope::nic
