// FlowRadar's SingleDecode: the flows of one flowset, with their packets and bytes.
#pragma once

#include <vector>

#include "controller/native/flow_table.h"

namespace hopscope::decode {

template <std::size_t KeyWords>
struct DecodedFlows {
  std::vector<FlowCell<KeyWords>> flows;
  u64 held = 0;         // the flows that the table took in
  bool peeled = false;  // all of them are in `flows`
  // No packet is left over, so the filter hid no flow. Otherwise no counter can be trusted: a
  // hidden flow's packets are credited to whichever flows share its cells.
  bool balanced = false;
};

// Takes flows out of the cells that hold only one. The time goes to cache misses and to branches
// that cannot be foreseen, so it works in batches that fetch their cells first.
template <typename Family, std::size_t KeyWords>
void peel(const Family& family, const Geometry& geometry, const SparseCells& used,
          FlowTable<KeyWords>& cells, std::vector<FlowCell<KeyWords>>& flows) {
  constexpr std::size_t kBatch = 64;
  const u64 one = cells.one();
  // Counts only fall, so a cell joins this once.
  const std::unique_ptr<u32[]> pure(new u32[used.count + 1]);
  std::size_t head = 0, tail = 0;
  for (std::size_t i = 0; i < used.count; ++i) {
    pure[tail] = used.index[i];
    tail += cells.count(used.index[i]) == one;
  }

  while (head < tail) {
    u32 batch[kBatch];
    std::size_t size = 0;
    for (const std::size_t end = std::min(head + kBatch, tail); head < end; ++head) {
      batch[size] = pure[head];
      size += cells.count(pure[head]) == one;
    }
    for (std::size_t i = head; i < std::min(head + kBatch, tail); ++i) cells.prefetch(pure[i]);

    Places places[kBatch];
    for (std::size_t i = 0; i < size; ++i) {
      places[i] =
          places_of(family, family.hash(cells[batch[i]].plain_key(cells.key_mask)), geometry);
      for (int part = 0; part < geometry.parts; ++part) cells.prefetch(places[i][part]);
    }

    for (std::size_t i = 0; i < size; ++i) {
      // A count of 1 is one flow unless it has wrapped, or the snapshot is damaged.
      bool hashes_back = false, present = true;
      for (int part = 0; part < geometry.parts; ++part) {
        hashes_back |= places[i][part] == batch[i];
        present &= cells.count(places[i][part]) != 0;
      }
      if (!(hashes_back & present)) continue;
      const auto& cell = cells[batch[i]];
      const FlowCell<KeyWords> flow{cell.plain_key(cells.key_mask), cell.packets, cell.bytes};
      flows.push_back(flow);
      for (int part = 0; part < geometry.parts; ++part) {
        pure[tail] = places[i][part];
        tail += cells.template add<Family>(places[i][part], flow, kMinus) == one;
      }
    }
  }
}

template <typename Cell>
u64 held_flows(const FlowsetShape& shape, const SparseCells& table) {
  u64 held = 0;
  for (std::size_t i = 0; i < table.count && table.index[i] < shape.table.part_size; ++i) {
    held += table.rows[i * Cell::kRowWords + Cell::kCount] & low_bits(shape.count_bits);
  }
  return held;
}

// `filter` has one word a row.
template <typename Family>
DecodedFlows<Family::kKeyWords> single_decode(const Family& family, const FlowsetShape& shape,
                                              const SparseCells& table, const SparseCells& filter) {
  using Cell = FlowCell<Family::kKeyWords>;
  FlowTable<Family::kKeyWords> cells(shape, table);
  DecodedFlows<Family::kKeyWords> result;
  result.held = held_flows<Cell>(shape, table);
  result.flows.reserve(std::min<u64>(result.held, table.count));
  peel(family, shape.table, table, cells, result.flows);

  u64 keys = 0, packets = 0, bytes = 0;
  for (std::size_t i = 0; i < table.count; ++i) {
    const Cell& cell = cells[table.index[i]];
    keys |= cell.key_bits();
    packets |= cell.packets;
    bytes |= cell.bytes;
  }
  const u64 packet_mask = low_bits(shape.packet_bits), byte_mask = low_bits(shape.byte_bits);
  cells.is_zero = (keys | packets | bytes) == 0;
  result.peeled = keys == 0;
  result.balanced = (keys | (packets & packet_mask) | (bytes & byte_mask)) == 0;
  if (~(packet_mask & byte_mask) != 0) {
    for (Cell& flow : result.flows) {
      flow.packets &= packet_mask;
      flow.bytes &= byte_mask;
    }
  }

  if (!result.peeled) {
    // Nothing has cancelled to vouch for these keys, so the filter must.
    const FlowFilter bits(family, shape.filter, filter);
    const auto unknown = [&](const Cell& flow) { return !bits.has(family.hash(flow.key)); };
    result.flows.erase(std::remove_if(result.flows.begin(), result.flows.end(), unknown),
                       result.flows.end());
  }
  return result;
}

}  // namespace hopscope::decode
