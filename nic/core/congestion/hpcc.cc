#include "nic/core/congestion/hpcc.h"

#include <algorithm>
#include <cmath>

namespace hopscope::nic {

class Hpcc::Flow final : public CongestionControl {
 public:
  Flow(const Hpcc& scheme, double line_rate_bps)
      : scheme_(scheme),
        rate_per_byte_(kBitPicosecondsPerByte / static_cast<double>(scheme.config_.base_rtt)),
        max_window_(line_rate_bps / rate_per_byte_),
        window_(max_window_),
        reference_(max_window_) {}

  Allowance allowance() const override { return {window_, window_ * rate_per_byte_}; }

  void on_feedback(const Feedback& ack) override {
    if (ack.telemetry == nullptr) return;
    const Telemetry& now = *ack.telemetry;
    if (now.path != last_.path || now.count != last_.count) {
      // The first ACK, or another path: the old records say nothing about these ports.
      utilisation_ = 1;
      stage_ = 0;
      reference_ = window_;
      last_update_seq_ = ack.next_seq;
    } else if (ack.now - last_at_ <= max_gap_) {
      if (!measure_inflight(now)) return;
      const bool new_round = ack.acked_seq > last_update_seq_;
      compute_window(new_round);
      if (new_round) last_update_seq_ = ack.next_seq;
    }
    remember(now, ack.now);
  }

 private:
  // False if no hop's clock has moved on, as with a coarse clock or an ACK that was overtaken.
  bool measure_inflight(const Telemetry& now) {
    double most = -1;
    double weight = 0;
    for (int i = 0; i < now.count; ++i) {
      const Hop hop = now.hops[i];
      const Hop before = last_.hops[i];
      const std::uint32_t ticks = (hop.time() - before.time()) & Hop::kTimeMask;
      if (ticks == 0 || ticks > Hop::kTimeMask / 2) continue;
      const Factors& f = scheme_.factors_[hop.rate_code()];
      const std::uint32_t sent = (hop.tx() - before.tx()) & Hop::kTxMask;
      const double u =
          std::min(hop.queue(), before.queue()) * f.queue_share + sent * f.tx_share / ticks;
      if (u > most) {
        most = u;
        weight = ticks * f.time_share;
      }
    }
    if (most < 0) return false;
    utilisation_ += std::min(weight, 1.0) * (most - utilisation_);
    return true;
  }

  void compute_window(bool new_round) {
    const HpccConfig& c = scheme_.config_;
    const bool multiply = utilisation_ >= c.eta || stage_ >= c.max_stage;
    // An idle path divides by 0, and the clamp turns the infinity into line rate.
    const double scaled = multiply ? reference_ * c.eta / utilisation_ : reference_;
    window_ = std::min(std::max(scaled + c.additive_bytes, c.min_window_bytes), max_window_);
    if (new_round) {
      stage_ = multiply ? 0 : stage_ + 1;
      reference_ = window_;
    }
  }

  void remember(const Telemetry& now, Picoseconds at) {
    last_.path = now.path;
    last_.count = now.count;
    last_at_ = at;
    max_gap_ = kNever;
    for (int i = 0; i < now.count; ++i) {
      last_.hops[i] = now.hops[i];
      max_gap_ = std::min(max_gap_, scheme_.factors_[now.hops[i].rate_code()].max_gap);
    }
  }

  const Hpcc& scheme_;
  const double rate_per_byte_;
  const double max_window_;  // W_init: a larger window could not be paced out
  double window_;            // W
  double reference_;         // W^c
  double utilisation_ = 1;   // U
  int stage_ = 0;
  std::uint64_t last_update_seq_ = 0;
  Picoseconds last_at_ = 0;
  Picoseconds max_gap_ = -1;  // an ACK later than this after the last may hide a wrap
  Telemetry last_;            // L
};

Hpcc::Hpcc(const HpccConfig& config) : config_(config) {
  const auto rtt = static_cast<double>(config.base_rtt);
  for (int code = 0; code < kRateCodes; ++code) {
    const PortUnits& units = config.rates[code];
    if (units.rate_bps <= 0) continue;
    const double byte_time = kBitPicosecondsPerByte / units.rate_bps;
    const double tick = std::ldexp(kNanosecond, units.time_shift);
    factors_[code] = {std::ldexp(byte_time, units.queue_shift) / rtt,
                      std::ldexp(byte_time, units.tx_shift) / tick, tick / rtt,
                      units.horizon() / 2};
  }
}

std::unique_ptr<CongestionControl> Hpcc::start(double line_rate_bps) const {
  return std::make_unique<Flow>(*this, line_rate_bps);
}

}  // namespace hopscope::nic
