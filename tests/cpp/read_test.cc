#include <random>

#include "tests/cpp/joined_transports.h"

namespace hopscope::nic {
namespace {

TEST(Read, BytesArriveThroughLossCopiesAndReorderingWithWritesBothWays) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    Pair pair(kHpcc, 1000, {any_recovery(seed / 3), seed % 3 + 1});
    pair.delays = unruly_wire(random);
    pair.b.memory.resize(200'000);
    for (std::uint8_t& byte : pair.b.memory) byte = static_cast<std::uint8_t>(random());
    Bytes copy(pair.b.memory.size());
    const QueuePair qp = pair.connect(kMask24 - 20);
    std::vector<std::uint64_t> reads;
    for (std::uint64_t at = 0, size; at < copy.size(); at += size) {
      const std::uint64_t sizes[] = {0, 1, 1000, 2000, random() % 30'000};
      size = std::min(sizes[random() % 5], copy.size() - at);
      reads.push_back(reads.size() + 1);
      pair.a.transport.read(qp, {reads.back(), size, at, kKey, copy.data() + at}, 0);
      pair.a.transport.write(qp, {0, 1500, 0, kKey}, 0);
      pair.b.transport.write(pair.far_qp, {0, 2500, 0, kKey}, 0);
    }
    pair.run();
    EXPECT_EQ(copy, pair.b.memory) << seed;
    EXPECT_EQ(pair.b.served, reads.size());
    EXPECT_EQ(pair.b.completed.size(), reads.size()) << "serving a READ is no completion";
    EXPECT_EQ(pair.a.placed, 2500 * reads.size());
    std::vector<std::uint64_t>& done = pair.a.completed;
    done.erase(std::remove(done.begin(), done.end(), 0), done.end());
    EXPECT_EQ(done, reads);
    EXPECT_TRUE(pair.a.failures.empty() && pair.b.failures.empty());
  }
}

TEST(Read, TheRespondersLimitHoldsForItsResponses) {
  Pair pair(kLineRate);
  const QueuePair qp = pair.connect();
  pair.b.transport.set_limit(pair.far_qp, kRate / 10, 0);
  Picoseconds last_response = 0;
  pair.delays = [&](const Packet& p) {
    if (is_response(p.opcode)) last_response = pair.now;
    return unless(false);
  };
  pair.a.transport.read(qp, {7, 1'000'000, 0, kKey}, 0);
  pair.run();
  EXPECT_EQ(pair.a.completed, std::vector<std::uint64_t>{7});
  EXPECT_NEAR(static_cast<double>(last_response) / kNanosecond, 10 * 999 * 1044, 10'000);
}

TEST(Read, AboveTwoGigabytesIsSeveralRequestsAndOneCompletion) {
  for (const auto kind : {kGoBackN, kIrn}) {
    Pair pair(kLineRate, 60'000, {kind});
    pair.a.transport.read(pair.connect(), {7, (5ULL << 30) + 1, 0, kKey}, 0);
    pair.run();
    EXPECT_EQ(pair.a.completed, std::vector<std::uint64_t>{7});
    EXPECT_EQ(pair.b.served, 3U);
    EXPECT_EQ(pair.b.transport.stats(pair.far_qp).acked_bytes, (5ULL << 30) + 1);
  }
}

TEST(Read, AWrongKeyIsRefused) {
  for (const Named& scheme : {kLineRate, kHpcc}) {
    Pair pair(scheme);
    pair.a.transport.read(pair.connect(), {7, 10, 0, kKey + 1}, 0);
    pair.run();
    EXPECT_TRUE(pair.a.completed.empty());
    EXPECT_EQ(pair.a.failures, std::vector{Failure::kRefusedByPeer});
  }
}

TEST(Read, ItGivesUpOnAPeerThatTookTheRequestAndFellSilent) {
  for (const Named& scheme : {kLineRate, kHpcc}) {
    Pair pair(scheme);
    pair.delays = [](const Packet& p) { return unless(is_response(p.opcode)); };
    pair.a.transport.read(pair.connect(), {7, 10, 0, kKey}, 0);
    pair.run();
    EXPECT_TRUE(pair.a.completed.empty());
    EXPECT_EQ(pair.a.failures, std::vector{Failure::kRetriesExhausted});
  }
}

TEST(Read, AResponseThatNobodyAskedForOrOfTheWrongSizeIsRefused) {
  for (const bool asked : {false, true}) {
    Pair pair(kHpcc);
    const QueuePair qp = pair.connect();
    Bytes into(4), sent(8, 0xff);
    if (asked) pair.a.transport.read(qp, {7, into.size(), 0, kKey, into.data()}, 0);
    Packet response;
    response.src_ip = 2, response.dst_ip = 1, response.qp = qp;
    response.opcode = Opcode::kResponseOnly;
    response.has_int = true;
    response.payload = sent.data();
    response.payload_bytes = asked ? 8 : 0;
    pair.a.transport.receive(0, response, 0);
    ASSERT_TRUE(pair.a.transport.transmit(0, 0, response));
    EXPECT_EQ(response.syndrome, Syndrome::kNakInvalidRequest);
    EXPECT_EQ(into, Bytes(4));
  }
}

}  // namespace
}  // namespace hopscope::nic
