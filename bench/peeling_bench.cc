// SingleDecode beside a plain peeling loop, on the same cells. Arguments: flows, and cells a part.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "controller/native/single_decode.h"

namespace {

using namespace hopscope::decode;

constexpr int kParts = 4;
constexpr int kRepeats = 15;

struct PlainCell {
  FlowKey<2> key;
  u32 count;
  u32 packets;
  u64 bytes;
};

std::size_t plain_loop(const Mixer<2>& mixer, u32 part_cells, std::vector<PlainCell>& cells) {
  std::vector<u32> queue;
  std::vector<PlainCell> flows;
  queue.reserve(cells.size());
  flows.reserve(cells.size());
  for (u32 at = 0; at < cells.size(); ++at) {
    if (cells[at].count == 1) queue.push_back(at);
  }
  for (std::size_t head = 0; head < queue.size(); ++head) {
    const PlainCell flow = cells[queue[head]];
    if (flow.count != 1) continue;
    flows.push_back(flow);
    const u64 hash = mixer.hash(flow.key);
    for (int part = 0; part < kParts; ++part) {
      const u32 at = part * part_cells + mixer.cell(hash, part, part_cells);
      PlainCell& cell = cells[at];
      cell.key = {cell.key[0] ^ flow.key[0], cell.key[1] ^ flow.key[1]};
      cell.packets -= flow.packets;
      cell.bytes -= flow.bytes;
      if (--cell.count == 1) queue.push_back(at);
    }
  }
  return flows.size();
}

template <typename Decode>
double milliseconds(std::size_t flows, Decode decode) {
  const auto start = std::chrono::steady_clock::now();
  if (decode() != flows) throw std::runtime_error("not all flows were decoded");
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::size_t flows = std::stoul(argv[1]);
  const u32 part_cells = static_cast<u32>(std::stoul(argv[2]));
  const Mixer<2> mixer(1);
  std::mt19937_64 random(1);
  std::vector<PlainCell> table(std::size_t{part_cells} * kParts);
  for (std::size_t n = 0; n < flows; ++n) {
    const FlowKey<2> key{random(), random() >> 24};
    for (const u32 at : places_of(mixer, mixer.hash(key), {kParts, part_cells})) {
      PlainCell& cell = table[at];
      cell = {{cell.key[0] ^ key[0], cell.key[1] ^ key[1]},
              cell.count + 1,
              cell.packets + 1,
              cell.bytes + 1000};
    }
  }
  std::vector<u32> index;
  std::vector<u64> rows;
  for (u32 at = 0; at < table.size(); ++at) {
    const PlainCell& cell = table[at];
    if (cell.count == 0) continue;
    index.push_back(at);
    rows.insert(rows.end(), {cell.key[0], cell.key[1], cell.count, cell.packets, cell.bytes});
  }

  // The plain loop is handed its array. Ours starts from a snapshot, and checks its result.
  const FlowsetShape shape{{kParts, part_cells}, {1, 1}, 105, 23, 64, 64};
  std::vector<double> plain, ours;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    std::vector<PlainCell> cells = table;
    plain.push_back(milliseconds(flows, [&] { return plain_loop(mixer, part_cells, cells); }));
    const std::vector<u64> fresh = rows;
    ours.push_back(milliseconds(flows, [&] {
      return single_decode(mixer, shape, {index.data(), fresh.data(), index.size()}, {})
          .flows.size();
    }));
  }
  std::sort(plain.begin(), plain.end());
  std::sort(ours.begin(), ours.end());
  std::printf("%.2f %.2f\n", ours[kRepeats / 2], plain[kRepeats / 2]);
}
