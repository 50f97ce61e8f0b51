// LossRadar's decoding: the packets in an upstream digest that are in none of its downstream ones.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "controller/native/peeling.h"

namespace hopscope::decode {

// The upper half of its count is the sum of its packets' checks, or of their tallies.
template <typename Family>
using DigestCell = Cell<Family::kKeyWords, 0>;

// A count that has gone below 0 has borrowed from that half.
inline u64 sum_in(u64 count) {
  return (count - static_cast<u64>(static_cast<std::int32_t>(count))) >> 32;
}

struct DigestShape {
  Geometry table;
  int count_bits;
  int check_bits;  // 0: there is no check
};

struct DecodedDifference {
  std::vector<u64> missing;     // the signatures' words
  u64 extra = 0;                // packets seen only downstream: copied or altered on the way
  std::int64_t difference = 0;  // upstream less downstream, from the counts alone
  bool peeled = false;          // `missing` and `extra` are the whole difference
  // The parts agree on `difference`, and nothing undecoded is seen to be extra.
  bool countable = false;
};

template <typename Family>
DecodedDifference decode_difference(const Family& family, const DigestShape& shape,
                                    const SparseCells& upstream,
                                    const std::vector<SparseCells>& downstream) {
  Scratch<DigestCell<Family>> cells(shape.table);
  cells.add(upstream, kPlus);
  for (const SparseCells& digest : downstream) cells.add(digest, kMinus);
  const u64 check_mask = low_bits(shape.check_bits);
  const u64 sum_mask = Family::kTallied ? low_bits(32) : check_mask;
  const int spare_bits = 64 - shape.count_bits;
  const auto count_of = [&](u32 at) {
    const u64 count = Family::kTallied ? sum_in(cells[at].count) : cells[at].count;
    return static_cast<std::int64_t>(count << spare_bits) >> spare_bits;
  };
  const auto looks_pure = [&](u32 at) { return count_of(at) == 1 || count_of(at) == -1; };

  std::int64_t totals[kMaxParts] = {};
  std::vector<u32> pure;
  for (const u32 at : cells.used()) {
    totals[at / shape.table.part_size] += count_of(at);
    if (looks_pure(at)) pure.push_back(at);
  }

  // Without a check, two missing packets and an extra one can pass for one. That key is later
  // peeled again with the other sign, so keys are netted, and the steps are bounded.
  std::map<std::array<u64, Family::kKeyWords>, std::int64_t> found;
  std::size_t steps_left = 4 * shape.table.size();
  for (std::size_t next = 0; next < pure.size() && steps_left > 0; ++next) {
    if (!looks_pure(pure[next])) continue;
    const std::int64_t sign = count_of(pure[next]);
    const DigestCell<Family> entry = cells[pure[next]];
    auto key = entry.key;
    if constexpr (Family::kTallied) {
      key = Family::with_tally(key, static_cast<u64>(sign) * sum_in(entry.count));
    }
    const auto hash = family.hash(key);
    if (check_mask != 0 &&
        ((sum_in(entry.count) - static_cast<u64>(sign) * family.check(hash)) & check_mask) != 0) {
      continue;
    }
    const int pure_part = static_cast<int>(pure[next] / shape.table.part_size);
    if (family.cell(hash, pure_part, shape.table.part_size) != pure[next] % shape.table.part_size) {
      continue;
    }
    for (int part = 0; part < shape.table.parts; ++part) {
      const u32 at = part * shape.table.part_size + family.cell(hash, part, shape.table.part_size);
      cells.change(at).add(entry, kMinus);
      if (looks_pure(at)) pure.push_back(at);
    }
    found[key] += sign;
    --steps_left;
  }

  DecodedDifference result;
  result.difference = totals[0];
  result.peeled = true;
  result.countable = std::count(totals, totals + shape.table.parts, totals[0]) == shape.table.parts;
  for (const u32 at : cells.used()) {
    const bool blank = cells[at].key_is_zero() && (sum_in(cells[at].count) & sum_mask) == 0;
    result.peeled &= count_of(at) == 0 && blank;
    result.countable &= count_of(at) > 0 || (count_of(at) == 0 && blank);
  }

  // That a key hashes back to its cell proves nothing under a CRC. A row is believed when the
  // whole difference has cancelled, or when its own check has.
  const bool believed = result.peeled || check_mask != 0;
  for (const auto& [key, copies] : found) {
    if (copies < 0 && !believed) result.countable = false;
    if (!believed) continue;
    if (copies < 0) result.extra += static_cast<u64>(-copies);
    for (std::int64_t i = 0; i < copies; ++i) {
      result.missing.insert(result.missing.end(), key.begin(), key.end());
    }
  }
  return result;
}

}  // namespace hopscope::decode
