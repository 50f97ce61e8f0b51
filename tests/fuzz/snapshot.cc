// The cells of a snapshot, which a broken switch may fill with anything, in each decoder.
#include "controller/native/counter_decode.h"
#include "controller/native/digest_decode.h"
#include "controller/native/tofino_hashing.h"
#include "tests/fuzz/targets.h"

namespace hopscope::fuzz {
namespace {

using namespace decode;

struct Rows {
  Rows(Input& input, u32 cells, int words) {
    for (u32 at = 0; at < cells; ++at) {
      if (input.number(1) % 4 == 0) continue;
      index.push_back(at);
      for (int word = 0; word < words; ++word) {
        const u64 small = input.number(1);
        rows.push_back(small < 240 ? small - 2 : input.number(8));
      }
    }
  }
  SparseCells cells() const { return {index.data(), rows.data(), index.size()}; }

  std::vector<u32> index;
  std::vector<u64> rows;
};

template <typename Flows, typename Packets>
void decode_all(const Flows& flows, const Packets& packets, Input& input, int bits) {
  const Geometry geometry{3, 1U << input.number(1) % 3};
  const FlowsetShape shape{geometry, {1, 2}, 105, 16, bits, bits};
  constexpr std::size_t kFlowWords = FlowCell<Flows::kKeyWords>::kRowWords;
  const Rows table(input, geometry.size(), kFlowWords), filter(input, 2, 1);
  const Rows other(input, geometry.size(), kFlowWords);

  const auto alone = single_decode(flows, shape, table.cells(), filter.cells());
  check(alone.peeled || !alone.balanced, "counters are believed after a stall");
  const Offer offer{other.rows.data(), other.rows.size() / (Flows::kKeyWords + 2)};
  auto found = FlowDecoder(flows, shape, table.cells(), filter.cells()).decode({offer}, true);
  if (found.peeled) counter_decode(flows, shape, table.cells(), found.flows);

  const DigestShape digest{geometry, bits / 2, bits == 64 ? 32 : 0};
  const Rows sent(input, geometry.size(), DigestCell<Packets>::kRowWords);
  const Rows came(input, geometry.size(), DigestCell<Packets>::kRowWords);
  decode_difference(packets, digest, sent.cells(), {came.cells()});
  const DecodedDifference none = decode_difference(packets, digest, sent.cells(), {sent.cells()});
  check(none.peeled && none.missing.empty(), "two equal digests differ");
}

}  // namespace

void snapshot(Input input) {
  static const std::vector<u32> polynomials{0xedb88320, 0x82f63b78, 0xd419cc15};
  static const TofinoFlows tofino_flows(1, polynomials, {0xf, 0x1111});
  static const TofinoPackets tofino_packets(polynomials);
  const u64 family = input.number(1);
  if (family & 1) return decode_all(tofino_flows, tofino_packets, input, 32);
  if (family & 2) return decode_all(Mixer<10>(1), Mixer<12>(1), input, 64);
  decode_all(Mixer<2>(1), Mixer<4>(1), input, 64);
}

}  // namespace hopscope::fuzz
