// FlowRadar's SingleDecode: the flows of one flowset, with their packets and bytes.
#pragma once

#include <vector>

#include "controller/native/peeling.h"

namespace hopscope::decode {

using FlowCell = Cell<2, 2>;  // the sums are packets and bytes

struct FlowsetShape {
  Geometry table;
  Geometry filter;
  int count_bits;
  int packet_bits;
  int byte_bits;
};

struct DecodedFlows {
  std::vector<u64> rows;  // key, key, packets, bytes
  u64 held = 0;           // the flows that the table took in
  bool peeled = false;    // all of them are in `rows`
  // No packet is left over, so the filter hid no flow. Otherwise no counter can be trusted: a
  // hidden flow's packets are credited to whichever flows share its cells.
  bool balanced = false;
};

// `filter` has one word a row.
template <typename Family>
DecodedFlows single_decode(const Family& family, const FlowsetShape& shape,
                           const SparseCells& table, const SparseCells& filter) {
  if (shape.filter.parts < 1 || shape.filter.parts > kMaxFilterParts) {
    throw std::invalid_argument("a flow filter has 1 to 8 parts");
  }
  Scratch<FlowCell> cells(shape.table);
  cells.add(table, kPlus);
  const u64 count_mask = low_bits(shape.count_bits);
  const u64 packet_mask = low_bits(shape.packet_bits);
  const u64 byte_mask = low_bits(shape.byte_bits);

  const auto in_filter = [&](const typename Family::Hash& hash) {
    for (int part = 0; part < shape.filter.parts; ++part) {
      const FilterBits bits = family.filter(hash, part, shape.filter.part_size);
      const u32 word = part * shape.filter.part_size + bits.word;
      const u32* found = std::lower_bound(filter.index, filter.index + filter.count, word);
      if (found == filter.index + filter.count || *found != word ||
          (filter.rows[found - filter.index] & bits.mask) != bits.mask) {
        return false;
      }
    }
    return true;
  };

  DecodedFlows result;
  std::vector<u32> pure;
  for (const u32 at : cells.used()) {
    if (at < shape.table.part_size) result.held += cells[at].count & count_mask;
    if ((cells[at].count & count_mask) == 1) pure.push_back(at);
  }

  for (std::size_t next = 0; next < pure.size(); ++next) {
    FlowCell flow = cells[pure[next]];
    if ((flow.count & count_mask) != 1) continue;
    const auto hash = family.hash(flow.key);
    u32 places[kMaxParts];
    bool hashes_back = false;
    bool present = true;
    for (int part = 0; part < shape.table.parts; ++part) {
      places[part] = part * shape.table.part_size + family.cell(hash, part, shape.table.part_size);
      hashes_back |= places[part] == pure[next];
      present &= (cells[places[part]].count & count_mask) != 0;
    }
    // A count of 1 is one flow unless it has wrapped, or the snapshot is damaged.
    if (!hashes_back || !present) continue;

    for (int part = 0; part < shape.table.parts; ++part) {
      FlowCell& cell = cells.change(places[part]);
      cell.add(flow, kMinus);
      if ((cell.count & count_mask) == 1) pure.push_back(places[part]);
    }
    result.rows.insert(result.rows.end(), {flow.key[0], flow.key[1], flow.sums[0] & packet_mask,
                                           flow.sums[1] & byte_mask});
  }

  result.peeled = result.balanced = true;
  for (const u32 at : cells.used()) {
    const FlowCell& cell = cells[at];
    result.peeled &= (cell.count & count_mask) == 0 && cell.key_is_zero();
    result.balanced &= (cell.sums[0] & packet_mask) == 0 && (cell.sums[1] & byte_mask) == 0;
  }
  result.balanced &= result.peeled;

  if (!result.peeled) {
    // Nothing has cancelled to vouch for these keys, so the filter must.
    auto kept = result.rows.begin();
    for (auto row = result.rows.begin(); row != result.rows.end(); row += 4) {
      if (in_filter(family.hash(std::array<u64, 2>{row[0], row[1]}))) {
        kept = kept == row ? row + 4 : std::copy_n(row, 4, kept);
      }
    }
    result.rows.erase(kept, result.rows.end());
  }
  return result;
}

}  // namespace hopscope::decode
