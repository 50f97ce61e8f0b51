#include <random>

#include "tests/cpp/joined_transports.h"

namespace hopscope::nic {
namespace {

TEST(Transport, BytesArriveOnceThroughLossCopiesReorderingAndThePsnsWrap) {
  for (unsigned seed = 0; seed < 135; ++seed) {
    std::mt19937 random(seed);
    const Recovery recoveries[] = {{},
                                   {kIrn},
                                   {kGoBackN, 7},
                                   {kIrn, 7},
                                   {kGoBackN, 1, 4},
                                   {kGoBackN, 50, 64},
                                   {kSack},
                                   {kSack, 7, 1, kRtt},
                                   {kSack, 50}};
    Pair pair(kHpcc, 1000, recoveries[seed % 9]);
    pair.delays = unruly_wire(random);
    Bytes data(300'000);
    for (std::uint8_t& byte : data) byte = static_cast<std::uint8_t>(random());
    const QueuePair qps[] = {pair.connect(kMask24 - random() % 100), pair.connect(kMask24)};
    std::vector<std::uint64_t> ids;
    for (std::uint64_t at = 0, size; at < data.size(); at += size) {
      const std::uint64_t sizes[] = {0, 1, 1000, 2000, random() % 30'000};
      size = std::min(sizes[random() % 5], data.size() - at);
      ids.push_back(ids.size());
      pair.a.transport.write(qps[random() % 2], {ids.back(), size, at, kKey, &data[at]}, pair.now);
      if (random() % 10 == 0) pair.run();
    }
    pair.run();
    EXPECT_EQ(pair.b.memory, data);
    EXPECT_EQ(pair.b.placed, data.size());
    std::sort(pair.a.completed.begin(), pair.a.completed.end());
    EXPECT_EQ(pair.a.completed, ids);
    EXPECT_GT(pair.a.transport.stats(qps[0]).resent_packets, 0U);
  }
}

TEST(Transport, OneLossCostsOneNakAndNoTimeoutEvenIfItRepeats) {
  for (const int losses : {1, 2}) {
    Pair pair(kHpcc);
    int naks = 0;
    int left = losses;
    pair.delays = [&](const Packet& p) {
      const bool is_ack = p.opcode == Opcode::kAcknowledge;
      naks += is_ack && p.syndrome == Syndrome::kNakSequence;
      return unless(!is_ack && p.psn == 5 && left-- > 0);
    };
    const QueuePair qp = pair.connect();
    pair.a.transport.write(qp, {1, 50'000, 0, kKey}, 0);
    pair.run();
    EXPECT_EQ(naks, losses);
    EXPECT_EQ(pair.a.transport.stats(qp).timeouts, 0U);
    EXPECT_EQ(pair.a.completed.size(), 1U);
  }
}

TEST(Transport, ALostLastAckIsAskedForAgain) {
  Pair pair(kLineRate);
  int left = 1;
  pair.delays = [&](const Packet& p) {
    return unless(p.opcode == Opcode::kAcknowledge && left-- > 0);
  };
  pair.a.transport.write(pair.connect(), {1, 10, 0, kKey}, 0);
  pair.run();
  EXPECT_EQ(pair.a.completed.size(), 1U);
  EXPECT_EQ(pair.b.placed, 10U);
}

TEST(Transport, OnADeadPathItSendsAWindowThenProbesBacksOffAndGivesUpAfterSeconds) {
  Pair pair(kHpcc);
  std::vector<Picoseconds> times;
  pair.delays = [&](const Packet&) {
    times.push_back(pair.now);
    return unless(true);
  };
  pair.a.transport.write(pair.connect(), {1, 1'000'000, 0, kKey}, 0);
  pair.run();
  ASSERT_GT(times.size(), 20U);
  EXPECT_LT(times[9], kRtt);  // the window is 10,000 bytes
  EXPECT_EQ(times[10], 16 * kRtt);
  EXPECT_EQ(times[11] - times[10], 32 * kRtt);
  EXPECT_EQ(times[12] - times[11], 64 * kRtt);
  EXPECT_EQ(times.back() - times[times.size() - 2], 500 * kMillisecond);
  EXPECT_EQ(pair.a.failures, std::vector{Failure::kRetriesExhausted});
  EXPECT_GE(pair.now, 8 * kSecond);
  EXPECT_LT(pair.now, 9 * kSecond);
}

TEST(Transport, ANeedlessTimeoutCostsOnePacketAndTheNextRoundTripsNone) {
  for (const auto kind : {kGoBackN, kIrn, kSack}) {
    Pair pair(kHpcc, 1000, {kind});
    pair.delays = [](const Packet&) { return std::vector{50 * kRtt}; };
    const QueuePair qp = pair.connect();
    pair.a.transport.write(qp, {1, 200'000, 0, kKey}, 0);
    pair.run();
    EXPECT_EQ(pair.a.completed.size(), 1U);
    // After 16 and 48 base round trips. The first ACK comes after 100.
    const SenderStats stats = pair.a.transport.stats(qp);
    EXPECT_EQ(std::pair(stats.timeouts, stats.resent_packets), std::pair(2UL, 2UL));
  }
}

TEST(Transport, WithOnePacketInFlightItStillLearnsALongRoundTrip) {
  Pair pair(kLineRate);
  pair.delays = [](const Packet&) { return std::vector{50 * kRtt}; };
  const QueuePair qp = pair.connect();
  for (std::uint64_t id = 0; id < 20; ++id) {
    pair.a.transport.write(qp, {id, 10, 0, kKey}, pair.now);
    pair.run();
  }
  EXPECT_EQ(pair.a.transport.stats(qp).timeouts, 3U);
}

TEST(Transport, TheTimeoutFollowsTheMeasuredRoundTrip) {
  for (const Picoseconds rtt : {kRtt, 10 * kRtt}) {
    Pair pair(kLineRate);
    std::vector<Picoseconds> last_packet;
    pair.delays = [&](const Packet& p) {
      if (p.opcode == Opcode::kWriteLast) last_packet.push_back(pair.now);
      const bool lost = p.opcode == Opcode::kWriteLast && last_packet.size() == 1;
      return lost ? unless(true) : std::vector{rtt / 2};
    };
    pair.a.transport.write(pair.connect(), {1, 100'000, 0, kKey}, 0);
    pair.run();
    ASSERT_EQ(last_packet.size(), 2U);
    // The timer starts with the last ACK, a round trip after the packet before it.
    EXPECT_NEAR(last_packet[1] - last_packet[0], rtt + std::max(16 * kRtt, 4 * rtt), kRtt);
  }
}

TEST(Transport, ItGivesUpOnAPathThatAlwaysLosesTheSamePacket) {
  Pair pair(kLineRate);
  pair.delays = [&](const Packet& p) {
    if (p.opcode == Opcode::kAcknowledge) return std::vector{kRtt};
    return p.opcode == Opcode::kWriteFirst ? unless(true) : std::vector{14 * kRtt};
  };
  pair.a.transport.write(pair.connect(), {1, 2000, 0, kKey}, 0);
  pair.run();
  EXPECT_EQ(pair.a.failures, std::vector{Failure::kRetriesExhausted});
}

TEST(Transport, AWriteAboveFourGigabytesIsSeveralMessagesAndOneCompletion) {
  Pair pair(kLineRate, 60'000);
  std::vector<std::uint32_t> messages;
  pair.delays = [&](const Packet& p) {
    if (starts_message(p.opcode)) messages.push_back(p.message_bytes);
    return unless(false);
  };
  const QueuePair qp = pair.connect();
  pair.a.transport.write(qp, {7, 5'000'000'001, 100, kKey}, 0);
  pair.run();
  EXPECT_EQ(messages, (std::vector<std::uint32_t>{2'147'460'000, 2'147'460'000, 705'080'001}));
  EXPECT_EQ(pair.b.end_address, 5'000'000'101U);
  EXPECT_EQ(pair.a.transport.stats(qp).acked_bytes, 5'000'000'001U);
  EXPECT_EQ(pair.a.completed, std::vector<std::uint64_t>{7});
}

TEST(Transport, ARefusedWriteFailsAfterThoseBeforeItComplete) {
  Pair pair(kLineRate);
  const QueuePair qp = pair.connect();
  pair.a.transport.write(qp, {1, 10, 0, kKey}, 0);
  pair.a.transport.write(qp, {2, 10, 0, kKey + 1}, 0);
  pair.run();
  EXPECT_EQ(pair.a.completed, std::vector<std::uint64_t>{1});
  EXPECT_EQ(pair.a.failures, std::vector{Failure::kRefusedByPeer});
}

TEST(Transport, AnAckEchoesTheRecordsAndAStragglerFindsNoConnection) {
  Pair pair(kHpcc);
  pair.a.transport.write(pair.connect(), {1, 10, 0, kKey}, 0);
  Packet data;
  Packet ack;
  ASSERT_TRUE(pair.a.transport.transmit(0, 0, data));
  data.telemetry.count = 1;
  data.telemetry.path = 5;
  data.telemetry.hops[0] = {123};
  pair.b.transport.receive(0, data, 0);
  ASSERT_TRUE(pair.b.transport.transmit(0, 0, ack));
  EXPECT_EQ(ack.telemetry.flags, Telemetry::kEcho);
  EXPECT_EQ(std::tuple(ack.telemetry.count, ack.telemetry.path, ack.telemetry.hops[0].bits),
            std::tuple(1, 5, 123));
  EXPECT_EQ(ack.msn, 1U);

  pair.b.transport.destroy(pair.far_qp, 0);
  for (int i = 0; i < 100; ++i) pair.connect();
  pair.b.transport.receive(0, data, 0);
  EXPECT_FALSE(pair.b.transport.transmit(0, 0, ack));
  EXPECT_THROW(pair.b.transport.stats(data.qp), std::out_of_range);
}

}  // namespace
}  // namespace hopscope::nic
