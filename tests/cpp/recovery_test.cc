// IRN, chunks, and ACKs for several packets.
#include <set>

#include "tests/cpp/joined_transports.h"

namespace hopscope::nic {
namespace {

struct Tally {
  std::vector<std::uint32_t> data;  // sequence numbers, as they were sent
  int acks = 0;
  SenderStats stats;
};

// One WRITE. Each of `lost` is lost as often as it is listed.
Tally send(const Named& scheme, const Recovery& recovery, std::uint64_t packets,
           std::multiset<std::uint32_t> lost = {}) {
  Pair pair(scheme, 1000, recovery);
  Tally tally;
  pair.delays = [&](const Packet& p) {
    if (p.opcode == Opcode::kAcknowledge) return ++tally.acks, unless(false);
    tally.data.push_back(p.psn);
    return unless(!lost.extract(p.psn).empty());
  };
  const QueuePair qp = pair.connect();
  pair.a.transport.write(qp, {1, packets * 1000, 0, kKey}, 0);
  pair.run();
  EXPECT_EQ(pair.a.completed.size(), 1U);
  EXPECT_EQ(pair.b.placed, packets * 1000);
  tally.stats = pair.a.transport.stats(qp);
  return tally;
}

TEST(Irn, SendsOnlyWhatWasLostAgain) {
  const Tally irn = send(kLineRate, {kIrn}, 100, {5, 6, 9, 40});
  EXPECT_EQ(irn.stats.resent_packets, 4U);
  EXPECT_EQ(irn.stats.timeouts, 0U);
  EXPECT_GT(send(kLineRate, {}, 100, {5, 40}).stats.resent_packets, 20U);
}

TEST(Irn, ALostRepairOrALostTailTakesOneTimeout) {
  const Tally twice = send(kLineRate, {kIrn}, 100, {5, 5});
  EXPECT_EQ(std::pair(twice.stats.resent_packets, twice.stats.timeouts), std::pair(2UL, 1UL));
  const Tally tail = send(kLineRate, {kIrn}, 100, {97, 98, 99});
  EXPECT_EQ(std::pair(tail.stats.resent_packets, tail.stats.timeouts), std::pair(3UL, 1UL));
}

TEST(Irn, HasAtMostOneBandwidthDelayProductInFlight) {
  const Tally tally = send(kLineRate, {kIrn}, 100, {0, 0});
  const auto third_try = std::find(tally.data.rbegin(), tally.data.rend(), 0).base();
  EXPECT_EQ(*std::max_element(tally.data.begin(), third_try), 9U);
}

TEST(GoBackN, WithChunksItStartsAgainAtTheLastBoundary) {
  const Tally tally = send(kHpcc, {kGoBackN, 1, 8}, 30, {13});
  const auto turn = std::is_sorted_until(tally.data.begin(), tally.data.end());
  EXPECT_EQ(*turn, 8U);
}

TEST(AckInterval, EveryNthPacketAndTheLastAreAcknowledged) {
  const Tally tally = send(kLineRate, {kGoBackN, 8}, 100);
  EXPECT_EQ(tally.acks, 13);
  EXPECT_EQ(tally.stats.resent_packets, 0U);
}

TEST(AckInterval, AWindowThatIsSmallerDoesNotStall) {
  const Tally tally = send(kHpcc, {kGoBackN, 1000}, 100);
  EXPECT_EQ(tally.acks, 10);
  EXPECT_EQ(tally.stats.timeouts, 0U);
}

TEST(AckInterval, AMarkIsEchoedOnceByTheNextAck) {
  Pair pair(kLineRate, 1000, {kGoBackN, 2});
  pair.a.transport.write(pair.connect(), {1, 6000, 0, kKey}, 0);
  std::vector<bool> echoes;
  Packet packet;
  for (Picoseconds now = 0; pair.a.transport.transmit(0, now, packet); now += 2 * kMicrosecond) {
    if (packet.psn == 2) packet.tos |= kEcnMarked;
    pair.b.transport.receive(0, packet, now);
    if (pair.b.transport.transmit(0, now, packet)) echoes.push_back(packet.echoes_mark);
  }
  EXPECT_EQ(echoes, (std::vector{false, true, false}));
}

}  // namespace
}  // namespace hopscope::nic
