#include "nic/core/senic_scheduler.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace hopscope::nic {
namespace {

constexpr double kLink = 10e9;
constexpr std::uint32_t kBytes = 1500;
constexpr Picoseconds kPacket = 1'200 * kNanosecond;

// A link that always has another packet in every class.
struct Link {
  explicit Link(const std::vector<double>& rates) : sent(rates.size()) {
    for (Scheduler::Class id = 0; id < rates.size(); ++id) {
      scheduler.reset(id, rates[id], 0);
      scheduler.update(id, rates[id], kBytes, 0);
    }
  }

  void run_until(Picoseconds end) {
    while ((now = scheduler.next_due(now)) < end) {
      const auto id = scheduler.pick(now);
      ASSERT_TRUE(id) << "nothing is due when it was said to be";
      scheduler.sent(*id, kBytes);
      ++sent[*id];
      log += std::to_string(*id) + "@" + std::to_string(now * 2 / kPacket) + " ";
      now += kPacket;
    }
  }
  double rate(std::size_t id, Picoseconds time) const {
    return sent[id] * kBytes * kBitPicosecondsPerByte / static_cast<double>(time);
  }

  SenicScheduler scheduler{kLink, 2 * kPacket};
  Picoseconds now = 0;
  std::vector<double> sent;
  std::string log;
};

TEST(Senic, GivesThePapersExampleSchedule) {
  Link link({4e9, 2e9});
  link.run_until(10 * kPacket);
  EXPECT_EQ(link.log, "0@0 1@2 0@5 0@10 1@12 0@15 ");  // in units of 750 bytes
}

TEST(Senic, HoldsClassesToTheirLimitsOrSharesTheLinkInTheirRatio) {
  std::mt19937 random(1);
  for (const double total : {0.3, 0.99, 1.5, 20.0}) {
    std::vector<double> rates(50);
    double sum = 0;
    for (double& rate : rates) sum += rate = 1 + random() % 10;
    for (double& rate : rates) rate *= total * kLink / sum;
    Link link(rates);
    link.run_until(300 * kMillisecond);
    for (std::size_t id = 0; id < rates.size(); ++id) {
      const double expected = rates[id] / std::max(1.0, total);
      EXPECT_NEAR(link.rate(id, 300 * kMillisecond), expected, 0.01 * expected) << total;
    }
  }
}

TEST(Senic, ANewRateMovesTheWaitingPacket) {
  Link link({1e9});
  link.run_until(1);
  link.scheduler.update(0, 2e9, kBytes, kPacket);
  EXPECT_EQ(link.scheduler.next_due(kPacket), 5 * kPacket);
  link.scheduler.update(0, 0.5e9, kBytes, kPacket);
  EXPECT_EQ(link.scheduler.next_due(kPacket), 20 * kPacket);
}

TEST(Senic, NeitherIdleTimeNorAPauseEarnsABurst) {
  for (const bool idle : {true, false}) {
    Link link({1e9});
    if (idle) link.scheduler.update(0, 1e9, 0, 0);
    link.now = kSecond;
    link.scheduler.update(0, 1e9, kBytes, link.now);
    link.run_until(kSecond + 95 * kPacket);
    EXPECT_EQ(link.sent[0], idle ? 10 : 11);
  }
}

}  // namespace
}  // namespace hopscope::nic
