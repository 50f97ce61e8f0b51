// The decoders on cells of pure noise. tests/decode checks what they find in real sketches.
#include <gtest/gtest.h>

#include <random>

#include "controller/native/digest_decode.h"
#include "controller/native/single_decode.h"

namespace hopscope::decode {
namespace {

struct Noise {
  Noise(std::mt19937_64& random, std::size_t cells) {
    for (u32 at = 0; at < cells; ++at) {
      index.push_back(at);
      for (int word = 0; word < 5; ++word) rows.push_back(random() % 4 - 1);
    }
  }
  SparseCells cells() const { return {index.data(), rows.data(), index.size()}; }

  std::vector<u32> index;
  std::vector<u64> rows;
};

template <typename Family>
void check_noise(const Family& family, int check_bits) {
  std::mt19937_64 random(1);
  const SparseCells none{nullptr, nullptr, 0};
  for (int i = 0; i < 500; ++i) {
    const Geometry table{3, 4U << i % 3};
    const Noise noise(random, table.size());
    const DecodedFlows flows =
        single_decode(family, {table, {1, 1}, 16, 32, 32}, noise.cells(), none);
    EXPECT_FALSE(flows.balanced);
    EXPECT_TRUE(flows.flows.empty());
    const DecodedDifference losses =
        decode_difference(family, {table, 16, check_bits}, noise.cells(), {});
    EXPECT_FALSE(losses.peeled);
    EXPECT_TRUE(losses.missing.empty());
    // Nothing is left behind in the scratch table.
    EXPECT_TRUE(
        decode_difference(family, {table, 16, check_bits}, noise.cells(), {noise.cells()}).peeled);
  }
}

TEST(Decoders, FindNothingInNoiseUnderTheMixer) { check_noise(Mixer(1), 32); }

TEST(Decoders, FindNothingInNoiseUnderCrcs) {
  check_noise(Crc(0, {0xedb88320, 0x82f63b78, 0xeb31d82e, 0xd5828281}, 3, 177), 0);
}

}  // namespace
}  // namespace hopscope::decode
