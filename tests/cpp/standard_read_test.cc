// The standard's READ, whose response has the numbers of its request and is not acknowledged.
#include <random>

#include "tests/cpp/joined_transports.h"

namespace hopscope::nic {
namespace {

using Seen = std::vector<std::pair<Opcode, std::uint32_t>>;  // with the sequence number

Bytes random_bytes(std::size_t count, std::mt19937& random) {
  Bytes bytes(count);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}

TEST(StandardRead, BytesArriveThroughLossCopiesAndReorderingWithWritesAndReadsBothWays) {
  const auto dcqcn = make_scheme("dcqcn", {{}, kRate});
  const Named schemes[] = {kLineRate, {"dcqcn"}, {"dctcp", {{"base-rtt", kRtt}}}};
  for (unsigned seed = 0; seed < 180; ++seed) {
    std::mt19937 random(seed);
    Pair pair(schemes[seed % 3], 1000, {kGoBackN, seed % 4 + 1, seed % 5 + 1}, [&](auto& config) {
      config.retry.probes_oldest_too = true;
      config.retry.max_reads = seed % 7 + 1;
      config.merge_acks = seed % 2 == 0;
      config.cnp_interval = 4 * kMicrosecond;
      config.response_scheme = dcqcn.get();
    });
    pair.delays = unruly_wire(random);
    pair.marks = [&](const Packet&) { return random() % 100 == 0; };
    const QueuePair qp = pair.connect(kMask24 - 20);
    const QueuePair qps[] = {qp, pair.far_qp};
    Bytes copies[] = {Bytes(100'000), Bytes(100'000)};
    std::vector<std::uint64_t> ids[2];
    for (const int side : {0, 1}) {
      End& end = pair.ends[side];
      end.memory = random_bytes(100'000, random);
      for (std::uint64_t at = 0, size; at < 100'000; at += size) {
        const std::uint64_t sizes[] = {0, 1, 1000, 2000, random() % 30'000};
        size = std::min(sizes[random() % 5], 100'000 - at);
        const auto id = [&] { return ids[side].emplace_back(ids[side].size()); };
        end.transport.read(qps[side], {id(), size, at, kKey, &copies[side][at]}, 0);
        if (random() % 2) end.transport.write(qps[side], {id(), random() % 5000, 0, kKey}, 0);
      }
    }
    pair.run();
    for (const int side : {0, 1}) {
      End& end = pair.ends[side];
      ASSERT_TRUE(end.failures.empty()) << seed;
      EXPECT_EQ(copies[side], pair.ends[1 - side].memory) << seed;
      EXPECT_EQ(end.completed, ids[side]) << seed;
      EXPECT_EQ(end.served, end.reads_begun) << "memory would stay in use";
      EXPECT_EQ(end.transport.counters().bad_responses, 0U) << seed;
      EXPECT_EQ(end.transport.counters().invalid_requests, 0U) << seed;
    }
  }
}

TEST(StandardRead, AWritesAckWaitsForTheResponseBeforeItAndNothingElseIsAcknowledged) {
  Pair pair(kLineRate);
  const QueuePair qp = pair.connect(10);
  pair.b.transport.set_limit(pair.far_qp, kRate / 10, 0);
  Seen asked, answered;
  pair.delays = [&](const Packet& p) {
    EXPECT_FALSE(p.has_int);
    (p.src_ip == IpAddress(1) ? asked : answered).emplace_back(p.opcode, p.psn);
    return unless(false);
  };
  pair.a.transport.read(qp, {1, 2500, 0, kKey}, 0);
  pair.a.transport.write(qp, {2, 10, 0, kKey}, 0);
  pair.run();
  EXPECT_EQ(asked, (Seen{{Opcode::kReadRequest, 10}, {Opcode::kWriteOnly, 13}}));
  EXPECT_EQ(answered, (Seen{{Opcode::kResponseFirst, 10},
                            {Opcode::kResponseMiddle, 11},
                            {Opcode::kResponseLast, 12},
                            {Opcode::kAcknowledge, 13}}));
}

TEST(StandardRead, AGapInTheResponseBringsOneRequestForTheRestWithoutATimeout) {
  Pair pair(kLineRate);
  std::vector<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>> requests;
  bool has_lost = false;
  pair.delays = [&](const Packet& p) {
    if (p.opcode == Opcode::kReadRequest) requests.emplace_back(p.psn, p.address, p.message_bytes);
    return unless(p.psn == 30 && !std::exchange(has_lost, true));
  };
  const QueuePair qp = pair.connect();
  pair.a.transport.read(qp, {1, 100'000, 7, kKey}, 0);
  pair.run();
  EXPECT_EQ(requests, (decltype(requests){{0, 7, 100'000}, {30, 30'007, 70'000}}));
  EXPECT_EQ(pair.a.completed.size(), 1U);
  EXPECT_EQ(pair.a.transport.stats(qp).timeouts, 0U);
  EXPECT_EQ(pair.b.transport.stats(pair.far_qp).acked_bytes, 100'000U);
  EXPECT_LT(pair.b.transport.stats(pair.far_qp).resent_packets, 15U) << "about a round trip's";
}

TEST(StandardRead, ASlowResponderCostsFewRepeats) {
  Pair pair(kLineRate);
  const QueuePair qp = pair.connect();
  pair.b.transport.set_limit(pair.far_qp, 1e6, 0);  // a packet in 50 timeouts
  for (std::uint64_t id = 0; id < 4; ++id) pair.a.transport.read(qp, {id, 50'000, 0, kKey}, 0);
  pair.run();
  EXPECT_EQ(pair.a.completed.size(), 4U);
  EXPECT_LT(pair.b.transport.stats(pair.far_qp).resent_packets, 10U);
}

TEST(StandardRead, NoMoreAreUnderWayThanAResponderHasRoomFor) {
  Pair pair(kLineRate);
  std::size_t requests = 0, most = 0;
  pair.delays = [&](const Packet& p) {
    requests += p.opcode == Opcode::kReadRequest;
    most = std::max(most, requests - pair.a.completed.size());
    return unless(false);
  };
  const QueuePair qp = pair.connect();
  for (std::uint64_t id = 0; id < 100; ++id) pair.a.transport.read(qp, {id, 3000, 0, kKey}, 0);
  pair.run();
  EXPECT_EQ(std::pair(pair.a.completed.size(), most),
            (std::pair<std::size_t, std::size_t>(100, 16)));
}

TEST(StandardRead, AResponderRefusesMoreThanItCanHold) {
  Pair pair(kLineRate);
  pair.connect();
  Packet request;
  request.src_ip = 1, request.dst_ip = 2, request.qp = pair.far_qp, request.key = kKey;
  request.opcode = Opcode::kReadRequest;
  for (; request.psn <= ReadResponses::kMost; ++request.psn)
    pair.b.transport.receive(0, request, 0);
  Packet last;
  pair.delays = [&](const Packet& p) {
    last = p;
    return unless(true);
  };
  pair.run();
  EXPECT_EQ(pair.b.served, ReadResponses::kMost);
  EXPECT_EQ(std::pair(last.syndrome, last.psn), std::pair(Syndrome::kNakInvalidRequest, 256U));
}

TEST(StandardRead, AResponseOfTheWrongSizeEndsTheConnectionAndAnUnaskedOneIsOnlyCounted) {
  for (const bool asked : {false, true}) {
    Pair pair(kLineRate);
    const QueuePair qp = pair.connect();
    Bytes into(4), sent(8, 0xff);
    if (asked) pair.a.transport.read(qp, {7, into.size(), 0, kKey, into.data()}, 0);
    Packet response;
    ASSERT_EQ(pair.a.transport.transmit(0, 0, response), asked);
    response.src_ip = 2, response.dst_ip = 1, response.qp = qp;
    response.opcode = Opcode::kResponseOnly;
    response.payload = sent.data();
    response.payload_bytes = 8;
    pair.a.transport.receive(0, response, 0);
    EXPECT_FALSE(pair.a.transport.transmit(0, 0, response));
    EXPECT_EQ(pair.a.transport.counters().bad_responses, 1U);
    EXPECT_EQ(pair.a.failures.size(), asked);
    EXPECT_EQ(into, Bytes(4));
  }
}

TEST(StandardRead, OurOwnStaysOffRocesPortAlsoWithoutInt) {
  Pair pair(kLineRate, 1000, {kIrn});
  pair.delays = [](const Packet& p) {
    EXPECT_TRUE(p.has_int);
    return unless(false);
  };
  pair.a.transport.read(pair.connect(), {1, 2500, 0, kKey}, 0);
  pair.run();
  EXPECT_EQ(pair.a.completed.size(), 1U);
}

}  // namespace
}  // namespace hopscope::nic
