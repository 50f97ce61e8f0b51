// The load of each link that a connection's packets cross, from that link's own INT records. Two
// records in a row of a sprayed connection are of different links, and cannot be compared.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <utility>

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
      busiest_ = nullptr;
    }
    // A link that packets have stopped taking must not hold the rate down.
    if (busiest_ != nullptr && now - busiest_->seen_at > kPeriodsKept * period_) busiest_ = nullptr;
    bool measured = false;
    for (int hop = 0; hop < records.count; ++hop) {
      const LinkHop named{records.hops[hop].bits};
      Link* link = records.names_links() ? measure(named, named.link() << 4 | hop, now, load_of)
                                         : measure(records.hops[hop], hop, now, load_of);
      if (link == nullptr) continue;
      measured = true;
      if (busiest_ == nullptr || link->load > busiest_->load) {
        busiest_ = link;
        busiest_hop_ = hop;
      }
    }
    return measured;
  }

  // These two hold after an update that was true.
  double highest() const { return busiest_->load; }
  int busiest_hop() const { return busiest_hop_; }

 private:
  static constexpr int kPeriodsKept = 2;

  struct Link {
    std::uint64_t record;
    Picoseconds seen_at;
    double load;
  };

  template <typename Record, typename LoadOf>
  Link* measure(Record record, std::uint32_t key, Picoseconds now, LoadOf load_of) {
    const auto [place, is_new] = links_.try_emplace(key, Link{record.bits, now, first_load_});
    Link& link = place->second;
    const PortUnits& units = rates_[record.rate_code()];
    if (is_new || units.rate_bps <= 0) return nullptr;
    if (now - link.seen_at > units.horizon<Record>() / 2) {  // The fields may have wrapped.
      link = {record.bits, now, first_load_};
      return nullptr;
    }
    const Record last{link.record};
    const std::uint32_t ticks = (record.time() - last.time()) & Record::kTimeMask;
    if (ticks == 0 || ticks > Record::kTimeMask / 2) return nullptr;  // Its ACK was overtaken.
    const double byte_time = kBitPicosecondsPerByte / units.rate_bps;
    const auto time_of = [byte_time](std::uint64_t count, int shift) {
      return static_cast<double>(count << shift) * byte_time;
    };
    const double elapsed = static_cast<double>(std::uint64_t{ticks} << units.time_shift) * kNanosecond;
    const double load = load_of(LinkSample{
        elapsed, time_of((record.tx() - last.tx()) & Record::kTxMask, units.tx_shift) / elapsed,
        time_of(last.queue(), units.queue_shift), time_of(record.queue(), units.queue_shift)});
    const double weight = std::min(elapsed / static_cast<double>(period_), 1.0);
    link = {record.bits, now, link.load + weight * (load - link.load)};
    return &link;
  }

  const RateTable& rates_;
  const Picoseconds period_;
  const double first_load_;
  std::unordered_map<std::uint32_t, Link> links_;  // by name, and by place on the path
  const Link* busiest_ = nullptr;
  int busiest_hop_ = -1;
  std::uint16_t path_ = 0;
};

}  // namespace hopscope::nic
