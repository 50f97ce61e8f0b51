// The cells of an invertible Bloom filter: as a snapshot has them, and as peeling needs them.
#pragma once

#include <algorithm>
#include <array>
#include <stdexcept>
#include <vector>

#include "controller/native/hashing.h"

namespace hopscope::decode {

inline u64 low_bits(int bits) { return bits >= 64 ? ~u64{0} : (u64{1} << bits) - 1; }

// The cells of a snapshot that are not zero. A row is the key's words, the count, and the sums.
struct SparseCells {
  const u32* index;
  const u64* rows;
  std::size_t count;
};

inline void check_parts(const Geometry& geometry, int most) {
  if (geometry.parts < 1 || geometry.parts > most || geometry.part_size == 0) {
    throw std::invalid_argument("a sketch has too many parts, none, or empty ones");
  }
}

inline void check_indexes(const SparseCells& sparse, const Geometry& geometry) {
  bool rising = true;
  for (std::size_t i = 1; i < sparse.count; ++i) rising &= sparse.index[i - 1] < sparse.index[i];
  if (!rising || (sparse.count > 0 && sparse.index[sparse.count - 1] >= geometry.size())) {
    throw std::invalid_argument("cells are out of order, or outside their layout");
  }
}

template <std::size_t KeyWords, std::size_t Sums>
struct Cell {
  static constexpr std::size_t kRowWords = KeyWords + 1 + Sums;

  std::array<u64, KeyWords> key;  // XOR
  u64 count;                      // this and the sums wrap, at the widths of the layout
  std::array<u64, Sums> sums;

  static Cell from_row(const u64* row) {
    Cell cell;
    std::copy_n(row, KeyWords, cell.key.begin());
    cell.count = row[KeyWords];
    std::copy_n(row + KeyWords + 1, Sums, cell.sums.begin());
    return cell;
  }

  // `sign` is 1, or -1 modulo 2^64.
  void add(const Cell& other, u64 sign) {
    for (std::size_t i = 0; i < KeyWords; ++i) key[i] ^= other.key[i];
    count += sign * other.count;
    for (std::size_t i = 0; i < Sums; ++i) sums[i] += sign * other.sums[i];
  }

  bool key_is_zero() const {
    return std::all_of(key.begin(), key.end(), [](u64 word) { return word == 0; });
  }
};

inline constexpr u64 kPlus = 1;
inline constexpr u64 kMinus = ~u64{0};

// Dense cells that are zero again when it goes, so that a quiet epoch of a large sketch costs only
// the cells that it used.
template <typename CellType>
class Scratch {
 public:
  explicit Scratch(const Geometry& geometry) : size_(geometry.size()) {
    check_parts(geometry, kMaxParts);
    if (cells_.size() < size_) {
      cells_.resize(size_);
      in_use_.resize(size_);
    }
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    for (const u32 at : used_) {
      cells_[at] = {};
      in_use_[at] = false;
    }
  }

  void add(const SparseCells& sparse, u64 sign) {
    for (std::size_t i = 0; i < sparse.count; ++i) {
      if (sparse.index[i] >= size_) throw std::invalid_argument("a cell lies outside its layout");
      change(sparse.index[i]).add(CellType::from_row(sparse.rows + i * CellType::kRowWords), sign);
    }
  }

  const CellType& operator[](u32 at) const { return cells_[at]; }
  CellType& change(u32 at) {
    if (!in_use_[at]) {
      in_use_[at] = true;
      used_.push_back(at);
    }
    return cells_[at];
  }
  const std::vector<u32>& used() const { return used_; }

 private:
  struct Storage {
    std::vector<CellType> cells;
    std::vector<bool> in_use;
  };
  static Storage& storage() {
    thread_local Storage one;
    return one;
  }

  const std::size_t size_;
  std::vector<CellType>& cells_ = storage().cells;
  std::vector<bool>& in_use_ = storage().in_use;
  std::vector<u32> used_;
};

}  // namespace hopscope::decode
