// FlowRadar's FlowDecode, for one flowset: flows that other flowsets have given up are taken out of
// it wherever its filter knows them, which lets its own peeling go on.
//
// The filter has false positives, so a flow may be taken out that was never in the table. It then
// shows as a cell with a count of -1, and is put back.
#pragma once

#include <vector>

#include "controller/native/single_decode.h"

namespace hopscope::decode {

// What is known of a flow, in the bits above its key. See controller/hopscope/decode/flowsets.py.
inline constexpr u64 kCounted = u64{1} << 63;  // some switch counted this, and it is no estimate
inline constexpr u64 kPresent = u64{1} << 62;  // it was at this switch
// The filter knows it and the table does not: it was either hidden, or never here.
inline constexpr u64 kSuspect = u64{1} << 61;

struct Offer {
  const u64* rows;  // each a key, and then its packets and its bytes
  std::size_t count;
};

template <std::size_t KeyWords>
struct FoundFlows {
  std::vector<FlowCell<KeyWords>> flows;  // their counters are a start for CounterDecode
  bool peeled = false;                    // every flow of the table is among them
};

template <typename Family>
class FlowDecoder {
  static constexpr std::size_t kKeyWords = Family::kKeyWords;
  using Key = FlowKey<kKeyWords>;
  using Cell = FlowCell<kKeyWords>;

 public:
  FlowDecoder(const Family& family, const FlowsetShape& shape, const SparseCells& table,
              const SparseCells& filter)
      : family_(family),
        geometry_(shape.table),
        cells_(shape, table),
        filter_(family, shape.filter, filter) {
    cells_.changed_anywhere = true;
    flows_.reserve(geometry_.size());
    peel(family, geometry_, table, cells_, flows_);
    grow_index();
    for (Cell& flow : flows_) {
      flow.key[1] |= kCounted | (filter_.has(family.hash(flow.key)) ? kPresent : 0);
    }
  }

  // `at_edge`: flows enter the fabric here, which is part of their key.
  FoundFlows<kKeyWords> decode(const std::vector<Offer>& offers, bool at_edge) && {
    // Counters that were peeled after an estimate carry its error on, so those come last.
    for (const u64 quality : {kCounted, u64{0}}) {
      if (is_filter_full()) break;
      const std::size_t before = flows_.size();
      for (const Offer& offer : offers) adopt(offer, quality, at_edge);
      if (flows_.size() > before) peel_both_ways();
    }
    bool peeled = true;
    for (u32 at = 0; at < geometry_.size(); ++at) {
      peeled &= cells_[at].key_bits() == 0;
    }
    for (Cell& flow : flows_) {
      if (peeled && (flow.key[1] & kSuspect) == 0) flow.key[1] |= kPresent;
    }
    return {std::move(flows_), peeled};
  }

 private:
  static constexpr u32 kFree = ~0U;
  static constexpr std::size_t kBatch = 256;

  static u64 spread(const Key& key) { return Mixer<kKeyWords>(0).hash(key); }

  // It then knows most flows that were never here, and has hidden many that were.
  bool is_filter_full() const {
    constexpr u64 kProbes = 256;
    u64 known = 0;
    for (u64 probe = 0; probe < kProbes; ++probe) {
      known += filter_.has(family_.hash(Key{spread({probe})}));
    }
    return known > kProbes / 4;
  }

  // Where a key's place in `flows_` is, or would go.
  u32& slot(const Key& key) {
    for (u64 at = spread(key);; ++at) {
      u32& found = index_[at & (index_.size() - 1)];
      if (found == kFree || flows_[found].plain_key(cells_.key_mask) == key) return found;
    }
  }

  void grow_index() {
    std::size_t size = 64;
    while (size < 2 * std::max(flows_.size() + 1, geometry_.size())) size *= 2;
    index_.assign(size, kFree);
    for (u32 number = 0; number < flows_.size(); ++number)
      slot(flows_[number].plain_key(cells_.key_mask)) = number;
  }

  void change(const Cell& flow, const Places& places, u64 sign) {
    for (int part = 0; part < geometry_.parts; ++part)
      cells_.template add<Family>(places[part], flow, sign);
  }

  // False if it is known already.
  bool take_out(const Cell& flow, const Places& places, u64 flags) {
    if (2 * flows_.size() >= index_.size()) grow_index();
    u32& found = slot(flow.key);
    if (found != kFree) return false;
    found = static_cast<u32>(flows_.size());
    flows_.push_back(flow);
    flows_.back().key[1] |= flags;
    change(flow, places, kMinus);
    return true;
  }

  // Most of a neighbour's flows are not here, so each step sifts a batch without a branch.
  void adopt(const Offer& offer, u64 quality, bool at_edge) {
    struct Candidate {
      Key key;
      const u64* counters;
      typename Family::Hash hash;
    };
    Candidate batch[2 * kBatch + 1];
    Places places[2 * kBatch];
    for (std::size_t first = 0; first < offer.count; first += kBatch) {
      std::size_t size = 0;
      for (std::size_t i = first; i < std::min(first + kBatch, offer.count); ++i) {
        const u64* row = offer.rows + (kKeyWords + 2) * i;
        if ((row[1] & (kCounted | kSuspect)) != quality) continue;
        Key key;
        std::copy_n(row, kKeyWords, key.begin());
        for (u64 entered = 0; entered <= (at_edge ? kEntered : 0); entered += kEntered) {
          key[1] = (row[1] & cells_.key_mask & ~kEntered) | entered;
          batch[size] = {key, row + kKeyWords, family_.hash(key)};
          size += filter_.part_has(batch[size].hash, 0);
        }
      }
      std::size_t known = 0;
      for (std::size_t i = 0; i < size; ++i) {
        batch[known] = batch[i];
        known += filter_.has(batch[known].hash);
      }
      for (std::size_t i = 0; i < known; ++i) {
        places[i] = places_of(family_, batch[i].hash, geometry_);
        for (int part = 0; part < geometry_.parts; ++part) cells_.prefetch(places[i][part]);
        __builtin_prefetch(&index_[spread(batch[i].key) & (index_.size() - 1)]);
      }
      for (std::size_t i = 0; i < known; ++i) {
        take_out({batch[i].key, batch[i].counters[0], batch[i].counters[1]}, places[i], quality);
      }
    }
  }

  // False if it was not taken out, or has been put back before.
  bool put_back(const Key& key, const Places& places) {
    const u32 found = slot(key);
    if (found == kFree || (flows_[found].key[1] & kSuspect) != 0) return false;
    Cell& flow = flows_[found];
    change({key, flow.packets, flow.bytes}, places, kPlus);
    flow = {key, 0, 0};
    flow.key[1] |= kSuspect;
    return true;
  }

  void peel_both_ways() {
    const u64 one = cells_.one();
    const auto looks_pure = [&](u32 at) {
      return cells_.count(at) == one || cells_.count(at) == -one;
    };
    std::vector<u32> pure;
    for (u32 at = 0; at < geometry_.size(); ++at) {
      if (looks_pure(at)) pure.push_back(at);
    }
    // Each key is taken out once and put back once, and noise could go on giving new ones.
    const std::size_t most_flows = flows_.size() + 2 * geometry_.size();
    for (std::size_t next = 0; next < pure.size() && flows_.size() < most_flows; ++next) {
      if (next + 8 < pure.size()) cells_.prefetch(pure[next + 8]);
      const u32 at = pure[next];
      if (!looks_pure(at)) continue;
      const Cell flow{cells_[at].plain_key(cells_.key_mask), cells_[at].packets, cells_[at].bytes};
      const auto hash = family_.hash(flow.key);
      const Places places = places_of(family_, hash, geometry_);
      if (places[at / geometry_.part_size] != at || !filter_.has(hash)) continue;
      // Two flows less a planted one can pass those tests, so only an empty table proves a flow.
      const bool changed =
          cells_.count(at) == one ? take_out(flow, places, 0) : put_back(flow.key, places);
      for (int part = 0; changed && part < geometry_.parts; ++part) {
        if (looks_pure(places[part])) pure.push_back(places[part]);
      }
    }
  }

  const Family& family_;
  const Geometry geometry_;
  FlowTable<kKeyWords> cells_;
  const FlowFilter<Family> filter_;
  std::vector<Cell> flows_;
  std::vector<u32> index_;  // a power of two, at most half full
};

}  // namespace hopscope::decode
