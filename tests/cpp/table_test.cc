// The runtime's tables and registers, against plain searches.
#include "switch/runtime/table.h"

#include <gtest/gtest.h>

#include <random>

#include "switch/runtime/register.h"

namespace hopscope::p4 {
namespace {

using Lookup = TableSpec::Lookup;
using Operation = EntryBatch::Operation;

struct Rule {
  u64 key, mask, priority, value;
};

EntryBatch batch(const Rule& rule, Operation operation = Operation::kWrite) {
  return {"t",
          operation,
          "a",
          1,
          {{"k", {rule.key}}},
          {{"k", {rule.mask}}},
          {rule.priority},
          {{"v", {rule.value}}}};
}

void check_against_a_scan(Lookup lookup, Match match) {
  const TableSpec spec{"t", lookup, {{"k", 10, match}}, {{"a", {{"v", 32}}}}};
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    Table table(spec);
    std::map<std::tuple<u64, u64, u64>, Rule> rules;
    for (u64 step = 0; step < 200; ++step) {
      const u64 length = match == Match::kExact ? 10 : random() % 11;
      const u64 mask = match == Match::kTernary ? random() % 8 * 73 : 1024 - (1024 >> length);
      Rule rule{random() & mask, mask, match == Match::kTernary ? step * 37 % 211 : length, step};
      if (step % 4 == 3) {
        rule = std::next(rules.begin(), random() % rules.size())->second;
        rules.erase({rule.key, rule.mask, rule.priority});
      } else {
        rules[{rule.key, rule.mask, rule.priority}] = rule;
      }
      table.apply(batch(rule, step % 4 == 3 ? Operation::kErase : Operation::kWrite));
    }
    for (u64 key = 0; key < 1024; ++key) {
      const Rule* best = nullptr;
      for (const auto& [id, rule] : rules) {
        if ((key & rule.mask) == rule.key && (!best || rule.priority > best->priority))
          best = &rule;
      }
      const u64* found = lookup == Lookup::kDirect     ? table.find_direct(key)
                         : lookup == Lookup::kInterval ? table.find_interval(key)
                                                       : table.find_masked<1>({key});
      ASSERT_EQ(found ? found[1] : 999, best ? best->value : 999) << "key " << key;
    }
  }
}

TEST(Table, Exact) { check_against_a_scan(Lookup::kDirect, Match::kExact); }
TEST(Table, ExactByHash) { check_against_a_scan(Lookup::kMasked, Match::kExact); }
TEST(Table, LongestPrefix) { check_against_a_scan(Lookup::kInterval, Match::kLpm); }
TEST(Table, LongestPrefixByHash) { check_against_a_scan(Lookup::kMasked, Match::kLpm); }
TEST(Table, Ternary) { check_against_a_scan(Lookup::kMasked, Match::kTernary); }

TEST(Table, AWrongBatchChangesNothing) {
  const TableSpec spec{"t", Lookup::kInterval, {{"k", 10, Match::kLpm}}, {{"a", {{"v", 8}}}}};
  Table table(spec);
  for (const Rule& wrong :
       {Rule{1024, 1023, 0, 1}, {1, 1022, 0, 1}, {1, 1, 0, 1}, {0, 0, 0, 256}}) {
    EntryBatch two = batch({5, 1023, 0, 1});
    two.count = 2;
    two.keys["k"].push_back(wrong.key);
    two.masks["k"].push_back(wrong.mask);
    two.params["v"].push_back(wrong.value);
    EXPECT_THROW(table.apply(two), std::invalid_argument);
    EXPECT_EQ(table.find_interval(5), nullptr);
  }
}

TEST(Register, ReadsAndClearsAnyRange) {
  std::mt19937 random(1);
  Register words("r", 128, 300);
  std::vector<u128> plain(300);
  for (int step = 0; step < 3000; ++step) {
    const u32 at = random() % 310;
    words.set<u128>(at, wide(step, at));
    if (at < 300) plain[at] = wide(step, at);
    const u32 first = random() % 150 * 2;
    const u32 count = random() % ((300 - first) / 2 + 1) * 2;
    if (step % 10 == 0) {
      words.clear(first, count);
      std::fill_n(plain.begin() + first, count, 0);
      continue;
    }
    const SparseRows rows = words.read(first, count, 2);
    std::vector<u128> dense(count);
    for (std::size_t i = 0; i < 2 * rows.index.size(); ++i) {
      dense[2 * rows.index[i / 2] + i % 2] = wide(rows.limbs[2 * i + 1], rows.limbs[2 * i]);
    }
    ASSERT_TRUE(std::equal(dense.begin(), dense.end(), plain.begin() + first));
  }
  EXPECT_THROW(words.read(298, 4, 2), std::out_of_range);
}

}  // namespace
}  // namespace hopscope::p4
