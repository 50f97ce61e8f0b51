// What a program's tables look like, and the batches in which the controller fills them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "switch/runtime/bits.h"

namespace hopscope::p4 {

enum class Match { kExact, kLpm, kTernary };

struct FieldSpec {
  std::string name;
  int bits;
  Match match = Match::kExact;  // of a key

  std::size_t limbs() const { return bits > 64 ? 2 : 1; }
};

struct ActionSpec {
  std::string name;
  std::vector<FieldSpec> params;
};

struct TableSpec {
  // The translator picks the lookup that suits the key.
  enum class Lookup { kNone, kDirect, kInterval, kMasked };

  std::string name;
  Lookup lookup;
  std::vector<FieldSpec> keys;
  std::vector<ActionSpec> actions;
};

// Entries with one action, a column for each field. A value over 64 bits takes two places, the low
// half first.
struct EntryBatch {
  enum class Operation { kWrite, kErase, kSetDefault };
  using Columns = std::map<std::string, std::vector<u64>>;

  std::string table;
  Operation operation = Operation::kWrite;
  std::string action;
  std::size_t count = 0;
  Columns keys;
  Columns masks;              // of LPM and ternary keys
  std::vector<u64> priority;  // of a ternary table's entries; the highest wins
  Columns params;
};

}  // namespace hopscope::p4
