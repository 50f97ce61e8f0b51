// Algorithm 1, step by step, against values worked out by hand. B x T is 100,000 bytes.
#include <gtest/gtest.h>

#include "nic/core/congestion/catalog.h"

namespace hopscope::nic {
namespace {

constexpr double kRate = 100e9;
constexpr Picoseconds kRtt = 8 * kMicrosecond;

class HpccTest : public testing::Test {
 protected:
  void SetUp() override { restart({}); }

  void restart(Values values, const std::string& name = "hpcc") {
    values.insert({{"base-rtt", kRtt}, {"w-ai", 100}, {"min-rate", 16e6}});
    flow_.reset();
    scheme_ = make_scheme(name, {values, kRate, {{{kRate, 0, 0, 2}, {4 * kRate, 0, 2, 2}}}});
    flow_ = scheme_->start({kRate, kRtt / 2, 50'000});
  }

  // An ACK, after `ns` in which the 100 Gbit/s hop sent at `load` of its rate.
  double ack(std::uint64_t ns, double load, std::uint16_t queue_bytes, bool new_round = true) {
    time_ns_ += ns;
    tx_bytes_ += static_cast<std::uint64_t>(static_cast<double>(ns) * 12.5 * load);
    Telemetry t;
    t.count = 2;
    t.path = path_;
    t.hops[0] = Hop::make(1, time_ns_, tx_bytes_ >> 2, 0);  // a quarter as busy
    t.hops[1] = Hop::make(0, time_ns_, tx_bytes_, queue_bytes >> 2);
    seq_ += new_round ? 100 : 1;
    flow_->on_feedback({static_cast<Picoseconds>(time_ns_) * kNanosecond, seq_, seq_ + 50, &t});
    return flow_->allowance().window_bytes;
  }

  std::unique_ptr<CongestionScheme> scheme_;
  std::unique_ptr<CongestionControl> flow_;
  std::uint64_t time_ns_ = 0;
  std::uint64_t tx_bytes_ = 0;
  std::uint64_t seq_ = 0;
  std::uint16_t path_ = 1;
};

TEST_F(HpccTest, StartsAtLineRateAndOnlyRecordsTheFirstAck) {
  EXPECT_DOUBLE_EQ(flow_->allowance().rate_bps, kRate);
  EXPECT_DOUBLE_EQ(ack(1000, 1, 60'000), 100'000);
}

TEST_F(HpccTest, ReactsToTheBusiestHopAndTheSmallerOfTwoQueues) {
  ack(0, 0, 60'000);
  const double window = 100'000 * 0.95 / 1.5 + 100;
  EXPECT_NEAR(ack(8000, 1, 50'000), window, 1e-6);
  EXPECT_NEAR(flow_->allowance().rate_bps, window * 8 / 8e-6, 1);
}

TEST_F(HpccTest, SmoothsByTheShareOfARoundTrip) {
  ack(0, 0, 40'000);
  EXPECT_NEAR(ack(2000, 1, 40'000), 100'000 * 0.95 / (0.75 * 1 + 0.25 * 1.4) + 100, 1e-6);
}

TEST_F(HpccTest, MovesItsReferenceOnceARoundTrip) {
  ack(0, 0, 50'000);
  const double first = ack(8000, 1, 50'000);
  const double second = first * 0.95 / 1.5 + 100;
  EXPECT_NEAR(ack(8000, 1, 50'000, false), second, 1e-6);
  EXPECT_NEAR(ack(8000, 1, 50'000, false), second, 1e-6);
  EXPECT_NEAR(ack(8000, 1, 50'000), second, 1e-6);
  EXPECT_NEAR(ack(8000, 1, 50'000), second * 0.95 / 1.5 + 100, 1e-6);
}

TEST_F(HpccTest, AddsForMaxStageRoundsBeforeItMultiplies) {
  restart({{"max-stage", 2}});
  ack(0, 0, 60'000);
  const double low = ack(8000, 1, 60'000);
  EXPECT_NEAR(ack(8000, 0.75, 0), low + 100, 1e-6);
  EXPECT_NEAR(ack(8000, 0.75, 0), low + 200, 1e-6);
  EXPECT_NEAR(ack(8000, 0.75, 0), (low + 200) * 0.95 / 0.75 + 100, 1e-6);
}

TEST_F(HpccTest, TimeAndBytesMayWrap) {
  time_ns_ = (1 << 24) - 100;
  tx_bytes_ = (1 << 22) - 100;
  ack(0, 0, 0);
  EXPECT_NEAR(ack(8000, 1, 0), 95'100, 1e-6);
}

TEST_F(HpccTest, StartsAfreshOnAnotherPath) {
  ack(0, 0, 50'000);
  const double window = ack(8000, 1, 50'000);
  path_ = 2;
  tx_bytes_ += 700'000;  // another port's counter: the difference would be a load of 8
  EXPECT_EQ(ack(8000, 1, 0), window);
  EXPECT_NEAR(ack(800, 1, 0), window * 0.95 + 100, 1e-6);  // and U has forgotten the old queue
}

TEST_F(HpccTest, IgnoresAStoppedClockAndAGapThatMayHideAWrap) {
  ack(0, 0, 50'000);
  EXPECT_DOUBLE_EQ(ack(0, 0, 50'000), 100'000);
  EXPECT_DOUBLE_EQ(ack(90'000, 1, 50'000), 100'000);
  EXPECT_NEAR(ack(8000, 1, 50'000), 100'000 * 0.95 / 1.5 + 100, 1e-6);
}

TEST_F(HpccTest, StaysBetweenItsLeastWindowAndLineRate) {
  restart({{"w-ai", 0}});
  for (int i = 0; i < 100; ++i) ack(8000, 1, 60'000);
  EXPECT_DOUBLE_EQ(flow_->allowance().window_bytes, 16);
  EXPECT_DOUBLE_EQ(ack(8000, 0, 0), 100'000);
}

TEST_F(HpccTest, PerAckEachAckMovesTheReference) {
  restart({}, "hpcc-per-ack");
  ack(0, 0, 50'000);
  const double first = ack(8000, 1, 50'000, false);
  EXPECT_NEAR(ack(8000, 1, 50'000, false), first * 0.95 / 1.5 + 100, 1e-6);
}

TEST_F(HpccTest, PerRttOnlyOneAckARoundTripCountsAndItSpansTheOthers) {
  restart({}, "hpcc-per-rtt");
  ack(0, 0, 50'000);
  EXPECT_DOUBLE_EQ(ack(4000, 1, 0, false), 100'000);
  EXPECT_NEAR(ack(4000, 0.5, 50'000), 100'000 * 0.95 / (0.75 + 0.5) + 100, 1e-6);
}

TEST_F(HpccTest, WithARateForEachHopTheLowestCounts) {
  restart({{"per-hop", 1}});
  ack(0, 0, 50'000);
  const double first = ack(8000, 1, 50'000);
  EXPECT_NEAR(first, 100'000 * 0.95 / 1.5 + 100, 1e-6);
  EXPECT_NEAR(ack(8000, 1, 0), first * 0.95 + 100, 1e-6);
}

TEST_F(HpccTest, ItCanSkipEmptyQueuesWithinARoundTrip) {
  restart({{"skip-empty", 1}});
  ack(0, 0, 0);
  EXPECT_DOUBLE_EQ(ack(4000, 1, 0, false), 100'000);
  EXPECT_NEAR(ack(4000, 1, 0), 95'100, 1e-6);
}

TEST_F(HpccTest, PerPathTheWindowAndTAreTheConnectionsOwn) {
  restart({{"per-path", 1}});
  EXPECT_DOUBLE_EQ(ack(0, 0, 50'000), 50'000);
  EXPECT_NEAR(ack(4000, 1, 50'000), 50'000 * 0.95 / 2 + 100, 1e-6);
}

}  // namespace
}  // namespace hopscope::nic
