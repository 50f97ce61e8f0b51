// Each scheme against values worked out by hand, and all of them against their bounds.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "nic/core/congestion/catalog.h"

namespace hopscope::nic {
namespace {

constexpr double kGbps = 1e9, kRate = 100 * kGbps;
constexpr Picoseconds kUs = kMicrosecond, kRtt = 8 * kUs;

struct Flow {
  explicit Flow(const std::string& name, Values values = {}) {
    values.emplace("base-rtt", kRtt);
    scheme = make_scheme(name, {values, kRate, {{{kRate, 0, 0, 2}, {4 * kRate, 0, 2, 2}}}});
    control = scheme->start({kRate, kRtt, 100'000});
  }

  // These give the rate in Gbit/s.
  double wait_until(Picoseconds time) {
    while (control->next_timer() <= time) control->on_timer(control->next_timer());
    now = time;
    return control->allowance().rate_bps / kGbps;
  }
  // Ten packets are in flight, so every eleventh ACK ends a round trip.
  double ack(bool marked, Picoseconds rtt = kRtt, const Telemetry* telemetry = nullptr) {
    ++seq;
    control->on_feedback({now, seq, seq + 10, telemetry, marked, rtt, 1000, 10'000});
    return wait_until(now);
  }
  double round(Picoseconds rtt, int marks = 0) {
    for (int i = 0; i < 11; ++i) ack(i < marks, rtt);
    return wait_until(now);
  }

  std::unique_ptr<CongestionScheme> scheme;
  std::unique_ptr<CongestionControl> control;
  Picoseconds now = 0;
  std::uint64_t seq = 0;
};

TEST(Dcqcn, CutsOnceAPeriodByHalfOfAlphaWhichDecaysWithoutMarks) {
  Flow flow("dcqcn", {{"gain", 0.5}});
  EXPECT_EQ(flow.ack(false), 100);
  flow.wait_until(10 * kUs);
  flow.ack(true);
  EXPECT_EQ(flow.wait_until(14 * kUs - 1), 100);
  const double first = 100 * (1 - 1.0 / 16 / 2);  // four periods of alpha without a mark
  EXPECT_DOUBLE_EQ(flow.wait_until(14 * kUs), first);
  flow.wait_until(17 * kUs + 1);
  flow.ack(true);
  flow.ack(true);
  EXPECT_DOUBLE_EQ(flow.wait_until(100 * kUs), first * (1 - (1.0 / 256 + 0.5) / 2));
}

TEST(Dcqcn, RecoversFastThenAddsOnceAndThenAddsMoreUntilItRests) {
  Flow flow("dcqcn", {{"gain", 0},
                      {"rate-ai", kGbps},
                      {"rate-hai", 10 * kGbps},
                      {"clamp-target", 1},
                      {"byte-counter", 0}});
  flow.ack(true);
  flow.wait_until(4 * kUs);
  flow.ack(true);
  EXPECT_EQ(flow.wait_until(308 * kUs - 1), 25);
  EXPECT_EQ(flow.wait_until(308 * kUs), 37.5);    // toward 50
  EXPECT_EQ(flow.wait_until(608 * kUs), 44.25);   // 51
  EXPECT_EQ(flow.wait_until(908 * kUs), 52.625);  // 61
  EXPECT_EQ(flow.wait_until(kSecond), 100);
  EXPECT_EQ(flow.control->next_timer(), kNever);
}

TEST(Dcqcn, TheByteCounterRaisesTheRateTooAndLargeStepsNeedBoth) {
  Flow flow("dcqcn", {{"gain", 0},
                      {"rate-ai", kGbps},
                      {"rate-hai", 10 * kGbps},
                      {"clamp-target", 1},
                      {"byte-counter", 2000}});
  const auto send = [&flow](std::uint32_t bytes) {
    flow.control->on_sent(bytes);
    return flow.wait_until(flow.now);
  };
  EXPECT_FALSE(flow.control->on_sent(5000)) << "at line rate there is nothing to raise";
  flow.ack(true);
  flow.wait_until(4 * kUs);
  send(1999);  // The next cut forgets these.
  flow.ack(true);
  EXPECT_EQ(flow.wait_until(8 * kUs), 25);
  EXPECT_EQ(send(1999), 25);
  EXPECT_EQ(send(1), 37.5);                          // toward 50
  EXPECT_EQ(send(2000), 44.25);                      // 51
  EXPECT_EQ(send(2000), 48.125);                     // 52
  EXPECT_EQ(flow.wait_until(308 * kUs), 50.5625);    // 53
  EXPECT_EQ(flow.wait_until(608 * kUs), 52.28125);   // 54
  EXPECT_EQ(flow.wait_until(908 * kUs), 58.140625);  // 64
}

TEST(Dcqcn, AtOneHundredGigabitsTheByteCounterIsNvidias) {
  Flow flow("dcqcn");
  flow.ack(true);
  flow.wait_until(4 * kUs);
  EXPECT_FALSE(flow.control->on_sent(32'767 * 64 - 1));
  EXPECT_TRUE(flow.control->on_sent(1));
}

TEST(Dcqcn, ACnpCutsTheRateAndThePeersMarkedAcksThenDoNot) {
  Flow flow("dcqcn", {{"gain", 0}});
  flow.control->on_cnp(0);
  EXPECT_EQ(flow.wait_until(4 * kUs), 50);
  flow.ack(true);
  EXPECT_EQ(flow.wait_until(100 * kUs), 50);
}

TEST(Dcqcn, CutsInARowKeepTheTarget) {
  Flow flow("dcqcn", {{"gain", 0}});
  flow.ack(true);
  flow.wait_until(4 * kUs);
  flow.ack(true);
  EXPECT_EQ(flow.wait_until(308 * kUs), (25 + 100) / 2.0);
}

TEST(Schemes, OnlyThoseWithAWindowHaveOneAndItFollowsTheRate) {
  EXPECT_TRUE(std::isinf(Flow("dcqcn").control->allowance().window_bytes));
  EXPECT_TRUE(std::isinf(Flow("timely").control->allowance().window_bytes));
  EXPECT_DOUBLE_EQ(Flow("timely-win").control->allowance().window_bytes, 100'000);
  for (const bool scales : {false, true}) {
    Flow flow("dcqcn-win", {{"gain", 0}, {"scale-window", scales}, {"paced", scales}});
    flow.ack(true);
    EXPECT_EQ(flow.wait_until(4 * kUs), scales ? 50 : 100);
    EXPECT_DOUBLE_EQ(flow.control->allowance().window_bytes, scales ? 50'000 : 100'000);
  }
}

TEST(Timely, FollowsTheGradientBetweenItsThresholdsAndTheRoundTripOutsideThem) {
  Flow flow("timely", {{"rate-ai", kGbps}, {"rate-hai", 5 * kGbps}});
  EXPECT_EQ(flow.round(60 * kUs), 100);
  const double cut = 100 * (1 - 0.8 * 0.875 * 10 / 20);
  EXPECT_NEAR(flow.round(70 * kUs), cut, 1e-9);
  const double high = cut * (1 - 0.8 * (1 - 500.0 / 1000));
  EXPECT_NEAR(flow.round(1000 * kUs), high, 1e-9);
  EXPECT_NEAR(flow.round(100 * kUs), high + 1, 1e-9);
  for (int i = 1; i <= 4; ++i) EXPECT_NEAR(flow.round(10 * i * kUs), high + 1 + i, 1e-9);
  EXPECT_NEAR(flow.round(45 * kUs), high + 10, 1e-9);
  EXPECT_NEAR(flow.round(0), high + 10, 1e-9);  // packets that were sent twice
}

TEST(Dctcp, CutsOnceAWindowByTheMarkedShareAndOtherwiseAddsOnceARoundTrip) {
  Flow flow("dctcp", {{"gain", 0.5}, {"rate-ai", kGbps}});
  EXPECT_EQ(flow.round(kRtt, 11), 50);
  EXPECT_EQ(flow.round(kRtt), 51);
  EXPECT_EQ(flow.round(kRtt), 52);
  const double alpha = (0.5 + 0.5 * 10 / 11) / 2 / 2 + 0.5 / 11;
  EXPECT_NEAR(flow.round(kRtt, 1), 52 * (1 - alpha / 2), 1e-9);
}

TEST(HpccPint, TakesTheUtilisationAsItComesAndMovesItsReferenceOnceARoundTrip) {
  Flow flow("hpcc-pint", {{"log-base", 2}, {"rate-ai", kGbps}});
  Telemetry twice_full;
  twice_full.path = 10;  // 2^10 / 512
  EXPECT_EQ(flow.ack(false, kRtt, &twice_full), 100);
  for (int i = 0; i < 11; ++i) EXPECT_NEAR(flow.ack(false, kRtt, &twice_full), 48.5, 1e-9);
  EXPECT_NEAR(flow.ack(false, kRtt, &twice_full), 48.5 * 0.475 + 1, 1e-9);
}

TEST(HpccPint, WithSamplingItActsOnAShareOfTheAcks) {
  Flow flow("hpcc-pint", {{"log-base", 2}, {"sampling", 0.25}});
  Telemetry t;
  int acted = 0;
  for (int i = 0; i < 10'000; ++i) {
    const double before = flow.wait_until(i * 84 * kNanosecond);
    t.path = before < 100 ? 0 : 20;  // whichever is sure to change the rate
    acted += flow.ack(false, kRtt, &t) != before;
  }
  EXPECT_NEAR(acted, 2500, 4 * std::sqrt(10'000 * 0.25 * 0.75));
}

double window_of(const Flow& flow) { return flow.control->allowance().window_bytes; }

TEST(Nscc, CutsOnlyOnAMarkWithDelayAndAtMostByHalfInARoundTrip) {
  Flow flow("nscc", {{"target", 4 * kUs}});
  EXPECT_EQ(window_of(flow), 150'000);
  flow.wait_until(kRtt + 1);
  for (int i = 0; i < 1000; ++i) flow.ack(true, kRtt);
  for (int i = 0; i < 1000; ++i) flow.ack(false, kRtt + 8 * kUs);
  EXPECT_EQ(window_of(flow), 150'000);
  // The mean delay is twice the target, so the cut is gamma / 2.
  for (int i = 0; i < 1000; ++i) flow.ack(true, kRtt + 8 * kUs);
  EXPECT_NEAR(window_of(flow), 90'000, 200);
}

TEST(Nscc, AfterATrimItFallsToWhatARoundTripHasDelivered) {
  Flow flow("nscc");
  flow.ack(false);
  for (int i = 0; i < 5; ++i) flow.ack(false);
  flow.control->on_trim({Loss::Kind::kTrim, 0, 1000, 100'000});
  EXPECT_EQ(window_of(flow), 149'000);
  flow.control->on_trim({Loss::Kind::kTrim, 2 * kRtt, 1000, 100'000});
  EXPECT_EQ(window_of(flow), 5000);
}

TEST(Swift, CutsOnceARoundTripByTheExcessDelayAndPacesBelowOnePacket) {
  Flow flow("swift", {{"target", kRtt}, {"fs-range", 0}});
  flow.ack(false, kRtt);
  EXPECT_NEAR(window_of(flow), 100'010, 1e-6);
  for (int i = 0; i < 3; ++i) flow.ack(false, 4 * kRtt);
  EXPECT_NEAR(window_of(flow), 100'010 * (1 - 0.8 / 2), 1e-6);
  while (window_of(flow) >= 1000) flow.wait_until(flow.now + 4 * kRtt), flow.ack(false, 4 * kRtt);
  EXPECT_DOUBLE_EQ(flow.control->allowance().rate_bps, window_of(flow) * 8 / 32e-6);
}

// Two links of one tier take turns, for nine round trips. Their counters have nothing in common.
double rate_over_two_links(const std::string& name, std::array<double, 2> loads) {
  Flow flow(name, {{"w-ai", 0}, {"flows", 1e9}});
  Telemetry t{1, Telemetry::kNamesLinks, 0, {}};
  for (int i = 0; i < 100; ++i) {
    const std::uint64_t ns = 1000 * i, link = i % 2;
    const double sent = static_cast<double>(ns) * 12.5 * loads[link];
    t.hops[0].bits = LinkHop::make(0, link, ns, std::llround(sent) + 77'777 * link, 0).bits;
    flow.wait_until(static_cast<Picoseconds>(ns) * kNanosecond);
    flow.ack(false, kRtt, &t);
  }
  return flow.control->allowance().rate_bps / kGbps;
}

TEST(LinkLoads, ATiersMeanSetsTheRateUnlessOneLinkStandsOutBeyondChance) {
  EXPECT_NEAR(rate_over_two_links("hpcc", {1, 1}), 100 * std::pow(0.95, 9), 4);
  for (const auto& [name, target] : {std::pair("hpcc", 0.95), {"powertcp", 1.0}}) {
    EXPECT_EQ(rate_over_two_links(name, {0.1, 1.3}), 100) << name;
    // This counts as 1.2, after the few round trips in which its average rises.
    const double rate = rate_over_two_links(name, {0.1, 1.6});
    EXPECT_GT(rate, 100 * std::pow(target / 1.2, 10)) << name;
    EXPECT_LT(rate, 100 * std::pow(target / 1.2, 5)) << name;
  }
}

// Sequence numbers pass 2^24 and 2^32, and INT's time and bytes wrap again and again.
TEST(Schemes, EachStaysWithinItsBoundsWhateverItHears) {
  ASSERT_GE(catalog().schemes.size(), 14U);
  for (const auto& [name, entry] : catalog().schemes) {
    for (unsigned seed = 0; seed < 8; ++seed) {
      std::mt19937_64 random(seed);
      Flow flow(name, {{"min-rate", kGbps / 10},
                       {"w-ai", 80},
                       {"per-hop", seed % 2},
                       {"log-base", 1.01 + seed / 8.0}});
      flow.seq = (seed % 2 == 0 ? 1ULL << 24 : 1ULL << 32) - 1000;
      flow.wait_until(seed * 10'000 * kSecond);
      Telemetry t{};
      std::uint64_t tx_bytes = 0;
      for (int i = 0; i < 5000; ++i) {
        const auto gap = static_cast<Picoseconds>(random() >> (28 + random() % 36));
        flow.wait_until(flow.now + gap);
        tx_bytes += random() % (gap / 80 + 1);
        if (i % 500 == 0) t.count = random() % (kMaxHops + 1);
        if (i % 700 == 0) t.flags = random() % 2 == 0 ? Telemetry::kNamesLinks : 0;
        if (i % 300 == 0 || entry.signal == Signal::kPint) t.path = random() % kPintCodes;
        for (Hop& hop : t.hops) {
          hop = Hop::make(random() % 2, flow.now / kNanosecond, tx_bytes,
                          random() % 4 == 0 ? random() : 0);
          if (random() % 100 == 0) hop.bits = random();
        }
        flow.ack(random() % 3 == 0, static_cast<Picoseconds>(random() >> (30 + random() % 34)), &t);
        const Loss loss{Loss::Kind::kGap, flow.now, 1000, 10'000};
        if (random() % 50 == 0) flow.control->on_loss(loss);
        if (random() % 50 == 0) flow.control->on_trim(loss);
        if (random() % 500 == 0) flow.control->on_timeout(loss);
        const auto [window, rate] = flow.control->allowance();
        if (name == "nscc" || name == "swift") {  // They keep a window, and no least rate.
          ASSERT_TRUE(0 < rate && rate <= kRate && 10 <= window && window <= 200'000) << name;
          continue;
        }
        ASSERT_TRUE(kGbps / 10 <= rate && rate <= kRate) << name << ' ' << rate;
        const bool has_window = entry.presets.count("window") != 0;
        ASSERT_TRUE(has_window ? 99.999 <= window && window <= 100'000.001 : std::isinf(window))
            << name << ' ' << window;
      }
    }
  }
}

}  // namespace
}  // namespace hopscope::nic
