// SEND, immediates, and a receiver that is not ready for them.
#include <random>

#include "tests/cpp/joined_transports.h"

namespace hopscope::nic {
namespace {

void probe_oldest_too(TransportConfig& config) {
  config.retry.probes_oldest_too = !config.recovery.is_selective();
}

TEST(Send, EachArrivesOnceAndInOrderThroughLossAndAReceiverThatIsOftenNotReady) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    std::mt19937 random(seed);
    Pair pair(seed % 4 < 2 ? kHpcc : kLineRate, 1000,
              {any_recovery(seed / 3), seed % 3 + 1, seed % 5 + 1}, probe_oldest_too);
    pair.delays = unruly_wire(random);
    pair.b.ready = [&] { return random() % 3 != 0; };
    const QueuePair qp = pair.connect(kMask24 - 20);
    std::vector<Bytes> sends;
    std::vector<std::uint32_t> immediates;
    for (std::uint32_t id = 0; id < 40; ++id) {
      const std::size_t sizes[] = {0, 1, 1000, 2000, random() % 10'000};
      WriteRequest request{id, sizes[random() % 5], 0, kKey};
      if (random() % 2) request.immediate = immediates.emplace_back(id);
      if (const auto choice = random() % 5; choice == 0) {
        pair.a.transport.write(qp, request, 0);
      } else {
        request.data = sends.emplace_back(request.bytes, static_cast<std::uint8_t>(id)).data();
        pair.a.transport.send(qp, request, 0);
        if (choice == 1) pair.a.transport.read(qp, {id, 2500, 0, kKey}, 0);
      }
    }
    pair.run();
    ASSERT_TRUE(pair.a.failures.empty()) << seed;
    EXPECT_EQ(pair.b.sends, sends) << seed;
    EXPECT_EQ(pair.b.immediates, immediates) << seed;
    EXPECT_GT(pair.a.transport.counters().rnr_naks_received, 0U);
  }
}

TEST(Send, AnRnrNakHoldsTheSenderForItsTimeAndOnePacketThenTriesAgain) {
  Pair pair(kLineRate);
  pair.b.ready = [&] { return pair.now > 2 * kMillisecond; };
  std::vector<Picoseconds> firsts;
  int meanwhile = 0;
  pair.delays = [&](const Packet& p) {
    if (p.opcode == Opcode::kSendFirst) firsts.push_back(pair.now);
    meanwhile += is_send(p.opcode) && pair.now > 2 * kRtt && pair.now < 2 * kMillisecond;
    return unless(false);
  };
  const Bytes data(50'000, 1);
  const QueuePair qp = pair.connect();
  pair.a.transport.send(qp, {1, data.size(), 0, 0, data.data()}, 0);
  pair.run();
  ASSERT_EQ(firsts.size(), 3U);
  EXPECT_NEAR(static_cast<double>(firsts[2] - firsts[1]), 1280 * kMicrosecond + kRtt, kRtt / 5);
  EXPECT_EQ(meanwhile, 1);
  EXPECT_EQ(pair.b.sends, std::vector<Bytes>{data});
  EXPECT_EQ(pair.b.transport.counters().sequence_naks_sent, 0U);
  EXPECT_EQ(pair.a.transport.stats(qp).timeouts, 0U);
}

TEST(Send, ItGivesUpOnAReceiverThatIsNeverReady) {
  Pair pair(kLineRate);
  pair.b.ready = [] { return false; };
  pair.a.transport.send(pair.connect(), {1, 0}, 0);
  pair.run();
  EXPECT_EQ(pair.a.failures, std::vector{Failure::kRetriesExhausted});
  EXPECT_NEAR(static_cast<double>(pair.now), 8 * kSecond, 2 * kMillisecond);
}

TEST(Send, AWriteAboveTwoGigabytesHasItsImmediateOnce) {
  Pair pair(kLineRate, 60'000);
  pair.a.transport.write(pair.connect(), {1, 3ULL << 30, 0, kKey, nullptr, 5}, 0);
  pair.run();
  EXPECT_EQ(pair.b.immediates, std::vector{5U});
}

TEST(Probe, TheOldestPacketRecoversFromAPeerThatSendsOneNakAndLosesIt) {
  Pair pair(kLineRate, 1000, {}, probe_oldest_too);
  int copies = 0;
  pair.delays = [&](const Packet& p) {
    if (p.opcode == Opcode::kAcknowledge) return unless(p.psn == 1 && p.syndrome != Syndrome::kAck);
    return unless(p.psn == 1 && ++copies == 1);
  };
  pair.a.transport.write(pair.connect(), {1, 5000, 0, kKey}, 0);
  pair.run();
  EXPECT_EQ(pair.a.completed.size(), 1U);
}

}  // namespace
}  // namespace hopscope::nic
