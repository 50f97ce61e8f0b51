// A flowset as its decoders work on it: a dense counting table, and the filter.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <vector>

#include "controller/native/peeling.h"

namespace hopscope::decode {

// The second word has room to spare. The addresses of a wide key follow it.
template <std::size_t KeyWords>
using FlowKey = std::array<u64, KeyWords>;

// In a key's second word: the flow entered the fabric at this switch.
inline constexpr u64 kEntered = u64{1} << 40;

struct FlowsetShape {
  Geometry table;
  Geometry filter;
  int key_bits;  // in its first two words
  int count_bits;
  int packet_bits;
  int byte_bits;

  // The key's bits in its second word.
  u64 key_mask() const { return low_bits(key_bits - 64); }
};

// A cell, or one flow. A cell has its count of flows in the top bits of `key[1]`.
template <std::size_t KeyWords>
struct alignas(32) FlowCell {
  // In a snapshot, a row has the key, and then these.
  static constexpr std::size_t kCount = KeyWords, kPackets = kCount + 1, kBytes = kCount + 2;
  static constexpr std::size_t kRowWords = kBytes + 1;

  FlowKey<KeyWords> key;
  u64 packets;
  u64 bytes;

  FlowKey<KeyWords> plain_key(u64 key_mask) const {
    FlowKey<KeyWords> plain = key;
    plain[1] &= key_mask;
    return plain;
  }

  // 0 if all of its key is.
  u64 key_bits() const {
    u64 bits = 0;
    for (const u64 word : key) bits |= word;
    return bits;
  }
};

using Places = std::array<u32, kMaxParts>;

template <typename Family>
Places places_of(const Family& family, const typename Family::Hash& hash, const Geometry& table) {
  Places places{};
  for (int part = 0; part < table.parts; ++part) {
    places[part] = part * table.part_size + family.cell(hash, part, table.part_size);
  }
  return places;
}

// Each thread keeps the memory, and finds it zero. So a quiet epoch of a large flowset costs only
// the cells that it used.
template <std::size_t KeyWords>
class FlowTable {
 public:
  using Cell = FlowCell<KeyWords>;

  FlowTable(const FlowsetShape& shape, const SparseCells& sparse)
      : key_mask(shape.key_mask()),
        geometry_(shape.table),
        sparse_(sparse),
        one_(one_flow(shape)),
        cells_(memory(shape.table)) {
    check_indexes(sparse, geometry_);
    for (std::size_t i = 0; i < sparse.count; ++i) {
      const u64* row = sparse.rows + i * Cell::kRowWords;
      Cell& cell = cells_[sparse.index[i]];
      std::copy_n(row, KeyWords, cell.key.begin());
      cell.key[1] = (row[1] & key_mask) | row[Cell::kCount] * one_;
      cell.packets = row[Cell::kPackets];
      cell.bytes = row[Cell::kBytes];
    }
  }
  FlowTable(const FlowTable&) = delete;
  FlowTable& operator=(const FlowTable&) = delete;
  ~FlowTable() {
    if (changed_anywhere) std::memset(cells_, 0, geometry_.size() * sizeof(Cell));
    for (std::size_t i = 0; !is_zero && i < sparse_.count; ++i) cells_[sparse_.index[i]] = {};
  }

  const Cell& operator[](u32 at) const { return cells_[at]; }
  // Shifted, and so wrapping as the switch's does: compare it with 0, `one()` or its negative.
  u64 count(u32 at) const { return cells_[at].key[1] & ~key_mask; }
  u64 one() const { return one_; }
  void prefetch(u32 at) const { __builtin_prefetch(cells_ + at, 1); }

  // `sign` is kPlus or kMinus, and the flow has its plain key. Gives the cell's new count.
  template <typename Family>
  u64 add(u32 at, const Cell& flow, u64 sign) {
    constexpr u64 kSummed = Family::kSummedKey;
    Cell& cell = cells_[at];
    const u64 sum = (cell.key[1] + sign * (flow.key[1] & kSummed)) & kSummed;
    const u64 word = (((cell.key[1] ^ flow.key[1]) & ~kSummed) | sum) + sign * one_;
    Cell changed{{}, cell.packets + sign * flow.packets, cell.bytes + sign * flow.bytes};
    for (std::size_t i = 0; i < KeyWords; ++i) changed.key[i] = cell.key[i] ^ flow.key[i];
    changed.key[1] = word;
    cell = changed;
    return word & ~key_mask;
  }

  const u64 key_mask;
  // What its user knows, for the clearing. Otherwise only the snapshot's cells have changed.
  bool is_zero = false;
  bool changed_anywhere = false;

 private:
  static u64 one_flow(const FlowsetShape& shape) {
    if (shape.key_bits <= 64 || shape.count_bits < 3 || shape.key_bits + shape.count_bits > 128) {
      throw std::invalid_argument("a cell has a key of over 64 bits and a count in two words");
    }
    return u64{1} << (64 - shape.count_bits);
  }

  static Cell* memory(const Geometry& geometry) {
    constexpr std::size_t kHugePage = 2 << 20;
    check_parts(geometry, kMaxParts);
    thread_local std::unique_ptr<Cell, void (*)(void*)> cells(nullptr, std::free);
    thread_local std::size_t held_bytes = 0;
    const std::size_t bytes = (geometry.size() * sizeof(Cell) / kHugePage + 1) * kHugePage;
    if (bytes > held_bytes) {
      void* larger = std::aligned_alloc(kHugePage, bytes);
      if (larger == nullptr) throw std::bad_alloc();
      madvise(larger, bytes, MADV_HUGEPAGE);
      cells.reset(static_cast<Cell*>(std::memset(larger, 0, bytes)));
      held_bytes = bytes;
    }
    return cells.get();
  }

  const Geometry geometry_;
  const SparseCells sparse_;
  const u64 one_;
  Cell* const cells_;
};

template <typename Family>
class FlowFilter {
 public:
  // `sparse` has one word a row.
  FlowFilter(const Family& family, const Geometry& geometry, const SparseCells& sparse)
      : family_(family), geometry_(geometry) {
    check_parts(geometry, kMaxFilterParts);
    check_indexes(sparse, geometry);
    words_.resize(geometry.size());
    for (std::size_t i = 0; i < sparse.count; ++i) words_[sparse.index[i]] = sparse.rows[i];
  }

  bool part_has(const typename Family::Hash& hash, int part) const {
    const FilterBits bits = family_.filter(hash, part, geometry_.part_size);
    return (words_[part * geometry_.part_size + bits.word] & bits.mask) == bits.mask;
  }

  bool has(const typename Family::Hash& hash) const {
    bool found = true;
    for (int part = 0; part < geometry_.parts; ++part) found &= part_has(hash, part);
    return found;
  }

 private:
  const Family& family_;
  const Geometry geometry_;
  std::vector<u64> words_;
};

}  // namespace hopscope::decode
