// HPCC (Li et al., SIGCOMM 2019), Algorithm 1, and the variants that its paper compares it with.
#include <cmath>

#include "nic/core/congestion/hpcc_control.h"
#include "nic/core/congestion/link_loads.h"

namespace hopscope::nic {
namespace {

class Hpcc final : public HpccControl {
 public:
  // A rate code's units, in picoseconds.
  struct Factors {
    double queue_time = 0;  // to send one queue unit
    double tx_share = 0;    // one byte unit per time unit, of B
    double tick = 0;
    Picoseconds max_gap = -1;
  };

  struct Config : HpccControl::Config {
    explicit Config(const Settings& s)
        : HpccControl::Config(s),
          fast_react(s.get("fast-react", 1) != 0),
          overreact(s.get("overreact", 0) != 0),
          per_hop(s.get("per-hop", 0) != 0),
          skip_empty(s.get("skip-empty", 0) != 0),
          rates(s.rates) {
      for (int code = 0; code < kRateCodes; ++code) {
        const PortUnits& units = s.rates[code];
        if (units.rate_bps <= 0) continue;
        const double byte_time = kBitPicosecondsPerByte / units.rate_bps;
        const double tick = std::ldexp(kNanosecond, units.time_shift);
        factors[code] = {std::ldexp(byte_time, units.queue_shift),
                         std::ldexp(byte_time, units.tx_shift) / tick, tick, units.horizon() / 2};
      }
    }

    bool fast_react;  // to every ACK, and not only to one a round trip
    bool overreact;   // every ACK moves the reference
    bool per_hop;     // each hop has a rate of its own, and the lowest counts
    bool skip_empty;  // within a round trip, only hops with a queue count
    RateTable rates;
    std::array<Factors, kRateCodes> factors;
  };

  static std::vector<Parameter> parameters() {
    return HpccControl::parameters({{"fast-react", Unit::kFlag},
                                    {"overreact", Unit::kFlag},
                                    {"per-hop", Unit::kFlag},
                                    {"skip-empty", Unit::kFlag}});
  }

  Hpcc(const Config& config, const Path& path)
      : HpccControl(config, path),
        config_(config),
        per_rtt_(1 / static_cast<double>(base_rtt())),
        per_window_time_(line_rate_bps() / kBitPicosecondsPerByte / bdp_bytes()) {}

  void on_feedback(const Feedback& ack) override {
    if (ack.telemetry == nullptr) return;
    const Telemetry& now = *ack.telemetry;
    const bool new_round = config_.overreact || ends_round(ack);
    if (now.names_links()) return follow_links(ack, new_round);
    if (now.path != last_.path || now.count != last_.count) {
      // The first ACK, or another path: the old records say nothing about these ports.
      restart(now);
      begin_round(ack);
    } else if (!new_round && !config_.fast_react) {
      return;
    } else if (ack.now - last_at_ > max_gap_) {
      last_.hops = now.hops;
    } else {
      if (!(config_.per_hop ? follow_each(now, new_round) : follow_busiest(now, new_round))) return;
      if (new_round) begin_round(ack);
    }
    last_at_ = ack.now;
  }

  int busiest_hop() const override { return busiest_hop_; }

 private:
  // Packets on random paths collide, and so queue even below eta: up to this share of a window.
  static constexpr double kQueueOfChance = 0.1;

  struct Sample {
    double utilisation = -1;  // negative: there is none
    double weight = 0;
  };

  struct Estimate {
    Reference reference;
    double utilisation = 1;  // U

    void take(const Sample& sample) {
      utilisation += std::min(sample.weight, 1.0) * (sample.utilisation - utilisation);
    }
  };

  void restart(const Telemetry& now) {
    last_ = now;
    path_ = {{rate_bps()}};
    hops_.assign(config_.per_hop ? now.count : 0, path_);
    max_gap_ = kNever;
    for (int i = 0; i < now.count; ++i) {
      max_gap_ = std::min(max_gap_, config_.factors[now.hops[i].rate_code()].max_gap);
    }
  }

  // None if the hop's clock has not moved on, as with a coarse clock or an ACK that was overtaken.
  Sample measure(Hop hop, Hop& last, bool new_round) const {
    const std::uint32_t ticks = (hop.time() - last.time()) & Hop::kTimeMask;
    if (ticks == 0 || ticks > Hop::kTimeMask / 2) return {};
    if (config_.skip_empty && !new_round && hop.queue() == 0) return {};
    const Factors& f = config_.factors[hop.rate_code()];
    const std::uint32_t sent = (hop.tx() - last.tx()) & Hop::kTxMask;
    const double queued = std::min(hop.queue(), last.queue()) * f.queue_time * per_window_time_;
    last = hop;
    return {queued + sent * f.tx_share / ticks, ticks * f.tick * per_rtt_};
  }

  bool follow_busiest(const Telemetry& now, bool new_round) {
    Sample busiest;
    for (int i = 0; i < now.count; ++i) {
      const Sample sample = measure(now.hops[i], last_.hops[i], new_round);
      if (sample.utilisation > busiest.utilisation) {
        busiest = sample;
        busiest_hop_ = i;
      }
    }
    if (busiest.utilisation < 0) return false;
    path_.take(busiest);
    set_rate(next_rate(path_.reference, path_.utilisation, new_round));
    return true;
  }

  // Over many paths: each link has its own U.
  void follow_links(const Feedback& ack, bool new_round) {
    if (!links_) {
      links_ = std::make_unique<LinkLoads>(config_.rates, base_rtt(), path_.utilisation);
      path_.reference = {rate_bps()};
      begin_round(ack);
    }
    const bool measured = links_->update(*ack.telemetry, ack.now, [this](const LinkSample& link) {
      const double queued = std::min(link.queue_before, link.queue) * per_window_time_;
      return std::max(queued - kQueueOfChance, 0.0) + link.sending;
    });
    if (!measured || !(new_round || config_.fast_react)) return;
    busiest_hop_ = links_->busiest_hop();
    set_rate(next_rate(path_.reference, links_->highest(), new_round));
    if (new_round) begin_round(ack);
  }

  bool follow_each(const Telemetry& now, bool new_round) {
    bool measured = false;
    double lowest = line_rate_bps();
    for (int i = 0; i < now.count; ++i) {
      Estimate& hop = hops_[i];
      double rate = hop.reference.rate_bps;
      const Sample sample = measure(now.hops[i], last_.hops[i], new_round);
      if (sample.utilisation >= 0) {
        measured = true;
        hop.take(sample);
        rate = next_rate(hop.reference, hop.utilisation, new_round);
      }
      if (rate < lowest) busiest_hop_ = i;
      lowest = std::min(lowest, rate);
    }
    if (measured) set_rate(lowest);
    return measured;
  }

  const Config& config_;
  const double per_rtt_;
  const double per_window_time_;  // the same, unless the full window is not line rate x T
  Estimate path_{};
  int busiest_hop_ = -1;
  Picoseconds last_at_ = 0;
  Picoseconds max_gap_ = -1;  // an ACK later than this after the last may hide a wrap
  Telemetry last_{};          // L
  std::vector<Estimate> hops_;
  std::unique_ptr<LinkLoads> links_;
};

const bool kHpcc = enter_scheme<Hpcc>("hpcc", Signal::kInt, {{"window", 1}});
const bool kPerAck =
    enter_scheme<Hpcc>("hpcc-per-ack", Signal::kInt, {{"window", 1}, {"overreact", 1}});
const bool kPerRtt =
    enter_scheme<Hpcc>("hpcc-per-rtt", Signal::kInt, {{"window", 1}, {"fast-react", 0}});
const bool kRxRate = enter_scheme<Hpcc>("hpcc-rxrate", Signal::kIntArrivals, {{"window", 1}});

}  // namespace
}  // namespace hopscope::nic
