// Selective acknowledgements, trimmed packets, and the hosts' balancers.
#include <set>

#include "tests/cpp/joined_transports.h"

namespace hopscope::nic {
namespace {

constexpr std::uint64_t kPackets = 500;

bool is_data(const Packet& p) { return p.opcode != Opcode::kAcknowledge; }

SenderStats write_all(Pair& pair) {
  Bytes data(kPackets * 1000);
  for (std::size_t i = 0; i < data.size(); ++i) data[i] = static_cast<std::uint8_t>(i % 251);
  const QueuePair qp = pair.connect();
  pair.a.transport.write(qp, {1, data.size(), 0, kKey, data.data()}, 0);
  pair.run();
  EXPECT_EQ(pair.a.completed.size(), 1U);
  EXPECT_EQ(pair.b.memory, data);
  EXPECT_EQ(pair.b.placed, data.size());
  return pair.a.transport.stats(qp);
}

TEST(Sack, ReorderingIsNoLossAndEachLossIsSentAgainOnce) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    std::set<std::uint32_t> lost;
    while (lost.size() < seed % 10) lost.insert(random() % (kPackets - 50));
    Pair pair(kLineRate, 1000, {kSack, 1 + seed % 4, 1, 4 * kRtt});
    pair.delays = [&](const Packet& p) {
      if (is_data(p) && lost.erase(p.psn) != 0) return unless(true);
      return std::vector{kRtt / 2 + static_cast<Picoseconds>(random() % kRtt)};
    };
    const SenderStats stats = write_all(pair);
    EXPECT_EQ(stats.resent_packets, seed % 10) << seed;
    EXPECT_EQ(stats.timeouts, 0U) << seed;
  }
}

TEST(Sack, PacketsBeyondAGapArePlacedAtOnce) {
  Pair pair(kLineRate, 1000, {kSack, 1, 1, kRtt});
  std::uint64_t placed_before_repair = 0;
  pair.delays = [&](const Packet& p) {
    if (is_data(p) && p.is_probe) placed_before_repair = pair.b.placed;
    return unless(is_data(p) && p.psn == 1 && !p.is_probe);
  };
  write_all(pair);
  EXPECT_GT(placed_before_repair, 10'000U);
}

TEST(Sack, ATrimmedPacketIsSentAgainAfterOneRoundTripEvenTheLast) {
  Pair pair(kLineRate, 1000, {kSack, 1, 1, 100 * kRtt});
  std::multiset<std::uint32_t> trimmed{7, 7, 7, 8, kPackets - 1};
  pair.trims = [&](const Packet& p) { return is_data(p) && !trimmed.extract(p.psn).empty(); };
  const SenderStats stats = write_all(pair);
  EXPECT_EQ(std::pair(stats.resent_packets, stats.timeouts), std::pair(5UL, 0UL));
  EXPECT_EQ(pair.b.transport.counters().trimmed_packets, 5U);
  EXPECT_LT(pair.b.free_at, (kPackets + 5) * 1070 * kNanosecond + 2 * kRtt);
}

TEST(Sack, TrimmedHeadersShowWhichPacketsBeforeThemWereLostWhole) {
  Pair pair(kLineRate, 1000, {kSack, 1, 1, kRtt});
  pair.delays = [&](const Packet& p) { return unless(is_data(p) && p.psn < 10 && !p.is_probe); };
  pair.trims = [&](const Packet& p) { return is_data(p) && pair.now < 40 * kRtt; };
  int resends_of_first = 0;
  pair.marks = [&](const Packet& p) { return resends_of_first += is_data(p) && p.psn == 0, false; };
  EXPECT_EQ(write_all(pair).timeouts, 0U);
  EXPECT_GT(resends_of_first, 10);
}

// The share of data packets that take a path with every fourth entropy.
double share_of_bad_path(const std::string& name, bool loses, const Values& values = {}) {
  const auto balancer = make_balancer({name, {values}});
  Pair pair(kLineRate, 1000, {kSack, 1, 1, kRtt},
            [&](TransportConfig& config) { config.balancer = balancer.get(); });
  const auto is_bad = [](const Packet& p) { return is_data(p) && p.telemetry.entropy() % 4 == 0; };
  double bad = 0, all = 0;
  pair.marks = is_bad;
  pair.delays = [&](const Packet& p) {
    bad += is_bad(p);
    all += is_data(p);
    return unless(loses && is_bad(p));
  };
  write_all(pair);
  return bad / all;
}

TEST(Balancers, SprayLeavesAPathThatMarksAndRepsAlsoOneThatLoses) {
  EXPECT_LT(share_of_bad_path("spray", false), 0.1);
  EXPECT_NEAR(share_of_bad_path("spray", true), 0.25, 0.003);
  for (const bool loses : {false, true}) {
    EXPECT_NEAR(share_of_bad_path("spray", loses, {{"keep", 0}}), 0.25, 0.003);
    EXPECT_LT(share_of_bad_path("reps", loses), 0.03);
  }
}

TEST(Balancers, EntropyChangesThePortOnTheWireAndNotTheConnections) {
  Packet sent, read;
  sent.sport = 50'000;
  sent.has_int = true;
  sent.telemetry.flags = Telemetry::kHasEntropy;
  sent.telemetry.path = 0xabc;
  Bytes bytes(ip_bytes(sent));
  write_headers(sent, bytes.data());
  EXPECT_EQ(bytes[20] << 8 | bytes[21], 50'000 ^ 0xabc);
  ASSERT_TRUE(read_packet(bytes.data(), header_bytes(sent), read));
  EXPECT_EQ(read.sport, 50'000);
}

}  // namespace
}  // namespace hopscope::nic
