// The decoders on cells of pure noise. tests/decode checks what they find in real sketches.
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "controller/native/counter_decode.h"
#include "controller/native/digest_decode.h"
#include "controller/native/tofino_hashing.h"

namespace hopscope::decode {
namespace {

struct Noise {
  Noise(std::mt19937_64& random, std::size_t cells, std::size_t row_words) {
    for (u32 at = 0; at < cells; ++at) {
      index.push_back(at);
      for (std::size_t word = 0; word < row_words; ++word) rows.push_back(random() % 4 - 1);
    }
  }
  SparseCells cells() const { return {index.data(), rows.data(), index.size()}; }

  std::vector<u32> index;
  std::vector<u64> rows;
};

template <typename Family>
void check_net_decode(const Family& family, const FlowsetShape& shape, const Noise& table,
                      const Noise& filter) {
  const Offer offer{table.rows.data(), table.rows.size() / (Family::kKeyWords + 2)};
  auto found = FlowDecoder(family, shape, table.cells(), filter.cells()).decode({offer}, true);
  EXPECT_FALSE(found.peeled);
  EXPECT_FALSE(counter_decode(family, shape, table.cells(), found.flows).packets);
}

template <typename Family, typename DigestFamily>
void check_noise(const Family& family, const DigestFamily& of_digests, int check_bits) {
  std::mt19937_64 random(1);
  const SparseCells none{nullptr, nullptr, 0};
  for (int i = 0; i < 500; ++i) {
    const Geometry table{3, 4U << i % 3};
    const Noise noise(random, table.size(), FlowCell<Family::kKeyWords>::kRowWords);
    const auto flows = single_decode(family, {table, {1, 1}, 105, 16, 32, 32}, noise.cells(), none);
    EXPECT_FALSE(flows.balanced);
    EXPECT_TRUE(flows.flows.empty());
    check_net_decode(family, {table, {1, 4}, 105, 16, 32, 32}, noise, Noise(random, 4, 1));
    const Noise digest(random, table.size(), DigestCell<DigestFamily>::kRowWords);
    const DecodedDifference losses =
        decode_difference(of_digests, {table, 16, check_bits}, digest.cells(), {});
    EXPECT_FALSE(losses.peeled);
    EXPECT_TRUE(losses.missing.empty());
    // Nothing is left behind in the scratch table.
    EXPECT_TRUE(
        decode_difference(of_digests, {table, 16, check_bits}, digest.cells(), {digest.cells()})
            .peeled);
  }
}

// Between the loads at which peeling stalls and at which there are more flows than cells.
TEST(CounterDecode, GivesTheTrueCountersOrNone) {
  using FlowCell = decode::FlowCell<2>;
  const Mixer<2> mixer(1);
  const FlowsetShape shape{{4, 250}, {1, 1}, 105, 16, 64, 64};
  std::mt19937_64 random(1);
  std::vector<FlowCell> flows(900);
  std::vector<u32> index(shape.table.size());
  std::iota(index.begin(), index.end(), 0);
  std::vector<u64> rows(index.size() * FlowCell::kRowWords);
  for (FlowCell& flow : flows) {
    const u64 packets = 1 + random() % 1000;
    flow = {{random(), 0}, packets, packets * 64 + random() % (packets * 1400)};
    for (const u32 at : places_of(mixer, mixer.hash(flow.key), shape.table)) {
      rows[at * FlowCell::kRowWords + 3] += flow.packets;
      rows[at * FlowCell::kRowWords + 4] += flow.bytes;
    }
  }
  std::vector<FlowCell> solved = flows;
  for (FlowCell& flow : solved) flow.packets = flow.bytes = 0;
  const SparseCells cells{index.data(), rows.data(), index.size()};
  ASSERT_TRUE(counter_decode(mixer, shape, cells, solved).bytes);
  EXPECT_EQ(std::memcmp(solved.data(), flows.data(), flows.size() * sizeof(FlowCell)), 0);

  ++rows[4];
  const SolvedCounters one_byte_off = counter_decode(mixer, shape, cells, solved);
  EXPECT_TRUE(one_byte_off.packets && !one_byte_off.bytes);
  ++rows[3];
  EXPECT_FALSE(counter_decode(mixer, shape, cells, solved).packets);
}

TEST(Decoders, FindNothingInNoiseUnderTheMixer) {
  // A key that is the seed and then zeros has a check of 0, so the noise must not hold the seed.
  constexpr u64 kSeed = 1000;
  check_noise(Mixer<2>(kSeed), Mixer<4>(kSeed), 21);
  check_noise(Mixer<10>(kSeed), Mixer<12>(kSeed), 21);
}

TEST(Decoders, FindNothingInNoiseOnATofino) {
  const TofinoFlows flows(1, {0xedb88320, 0x82f63b78, 0xd419cc15}, {0xf, 0xf0, 0x1111});
  check_noise(flows, TofinoPackets({0xedb88320}), 0);
}

}  // namespace
}  // namespace hopscope::decode
