// The load of each link that a connection's packets cross, from that link's own INT records. Two
// records in a row of a sprayed connection are of different links, and cannot be compared.
//
// What counts is the busiest tier of links on average, or one link that stands out beyond chance.
#pragma once

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "nic/core/telemetry.h"

namespace hopscope::nic {

// A link, between two of its records. A queue is the time that the link takes to send it.
struct LinkSample {
  double elapsed;
  double sending;  // the share of that time
  double queue_before;
  double queue;
};

class LinkLoads {
 public:
  // Loads are smoothed over `period`, and start at `first_load`. `rates` outlives this.
  LinkLoads(const RateTable& rates, Picoseconds period, double first_load)
      : rates_(rates), period_(period), first_load_(first_load) {}

  // `load_of` gives the load of a LinkSample. False if no record had an earlier one to go by.
  template <typename LoadOf>
  bool update(const Telemetry& records, Picoseconds now, LoadOf load_of) {
    if (!records.names_links() && records.path != std::exchange(path_, records.path)) {
      links_.clear();
      tiers_.clear();
      busiest_ = nullptr;
    }
    // A link that packets have stopped taking must not hold the rate down.
    if (busiest_ != nullptr && now - busiest_->seen_at > kPeriodsKept * period_) busiest_ = nullptr;
    if (tiers_.size() < records.count) tiers_.resize(records.count, {first_load_, now});
    bool measured = false;
    int busiest_hop = -1, deepest_hop = busiest_hop_;
    std::uint32_t deepest = 0;
    highest_ = 0;
    for (int hop = 0; hop < records.count; ++hop) {
      const LinkHop named{records.hops[hop].bits};
      Link* link = records.names_links() ? measure(named, named.link() << 4 | hop, now, load_of)
                                         : measure(records.hops[hop], hop, now, load_of);
      Tier& tier = tiers_[hop];
      if (link != nullptr) {
        measured = true;
        const double weight = static_cast<double>(now - std::exchange(tier.seen_at, now)) / period_;
        tier.load += std::min(weight, 1.0) * (link->latest - tier.load);
        if (busiest_ == nullptr || link->load > busiest_->load) busiest_ = link;
      }
      if (tier.load > highest_) std::tie(highest_, busiest_hop) = std::pair(tier.load, hop);
      if (records.queue(hop) > deepest)
        std::tie(deepest, deepest_hop) = std::pair(records.queue(hop), hop);
    }
    if (busiest_ != nullptr && busiest_->load - kChanceLoad > highest_) {
      highest_ = busiest_->load - kChanceLoad;
      busiest_hop = busiest_->hop;
    }
    // Where no link is full, only the wait in a queue can hold the window shut.
    busiest_hop_ = highest_ < kFullLoad ? deepest_hop : busiest_hop;
    return measured;
  }

  // These two hold after an update that was true.
  double highest() const { return highest_; }
  int busiest_hop() const { return busiest_hop_; }

 private:
  static constexpr int kPeriodsKept = 2;
  // Among many links, one is always this far above the others by chance.
  static constexpr double kChanceLoad = 0.4;
  static constexpr double kFullLoad = 0.9;

  struct Link {
    std::uint64_t record;
    Picoseconds seen_at;
    double load;
    double latest;  // the load between its last two records
    int hop;
  };

  // The links at one place on the paths, each as often as a packet takes it.
  struct Tier {
    double load;
    Picoseconds seen_at;
  };

  template <typename Record, typename LoadOf>
  Link* measure(Record record, std::uint32_t key, Picoseconds now, LoadOf load_of) {
    const Link fresh{record.bits, now, first_load_, first_load_, static_cast<int>(key & 0xf)};
    const auto [place, is_new] = links_.try_emplace(key, fresh);
    Link& link = place->second;
    const PortUnits& units = rates_[record.rate_code()];
    if (is_new || units.rate_bps <= 0) return nullptr;
    if (now - link.seen_at > units.horizon<Record>() / 2) {  // The fields may have wrapped.
      link = fresh;
      return nullptr;
    }
    const Record last{link.record};
    const std::uint32_t ticks = (record.time() - last.time()) & Record::kTimeMask;
    if (ticks == 0 || ticks > Record::kTimeMask / 2) return nullptr;  // Its ACK was overtaken.
    const double byte_time = kBitPicosecondsPerByte / units.rate_bps;
    const auto time_of = [byte_time](std::uint64_t count, int shift) {
      return static_cast<double>(count << shift) * byte_time;
    };
    const double elapsed =
        static_cast<double>(std::uint64_t{ticks} << units.time_shift) * kNanosecond;
    const double load = load_of(LinkSample{
        elapsed, time_of((record.tx() - last.tx()) & Record::kTxMask, units.tx_shift) / elapsed,
        time_of(last.queue(), units.queue_shift), time_of(record.queue(), units.queue_shift)});
    const double weight = std::min(elapsed / static_cast<double>(period_), 1.0);
    link = {record.bits, now, link.load + weight * (load - link.load), load, link.hop};
    return &link;
  }

  const RateTable& rates_;
  const Picoseconds period_;
  const double first_load_;
  std::unordered_map<std::uint32_t, Link> links_;  // by name, and by place on the path
  std::vector<Tier> tiers_;
  const Link* busiest_ = nullptr;
  double highest_ = 0;
  int busiest_hop_ = -1;
  std::uint16_t path_ = 0;
};

}  // namespace hopscope::nic
