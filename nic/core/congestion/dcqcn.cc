// DCQCN (Zhu et al., SIGCOMM 2015), as Mellanox NICs run it: on timers alone, with no byte counter.
// The ACK of a marked packet stands in for a congestion notification packet.
#include <cmath>

#include "nic/core/congestion/rate_control.h"

namespace hopscope::nic {
namespace {

class Dcqcn final : public RateControl {
 public:
  struct Config : RateControl::Config {
    explicit Config(const Settings& s)
        : RateControl::Config(s),
          gain(s.get("gain", 1.0 / 256)),
          alpha_period(s.time("alpha-period", kMicrosecond)),
          decrease_period(s.time("decrease-period", 4 * kMicrosecond)),
          increase_period(s.time("increase-period", 300 * kMicrosecond)),
          fast_recovery(s.get("fast-recovery", 1)),
          additive_bps(s.get("rate-ai", s.nic_bps / 5000)),
          hyper_bps(s.get("rate-hai", s.nic_bps / 500)),
          clamp_target(s.get("clamp-target", 0) != 0) {}

    double gain;
    Picoseconds alpha_period, decrease_period, increase_period;
    double fast_recovery;
    double additive_bps, hyper_bps;
    bool clamp_target;
  };

  static std::vector<Parameter> parameters() {
    return RateControl::parameters({{"gain", Unit::kNumber, 0, 1},
                                    {"alpha-period", Unit::kTime, kNanosecond},
                                    {"decrease-period", Unit::kTime, kNanosecond},
                                    {"increase-period", Unit::kTime, kNanosecond},
                                    {"fast-recovery", Unit::kWhole},
                                    {"rate-ai", Unit::kRate},
                                    {"rate-hai", Unit::kRate},
                                    {"clamp-target", Unit::kFlag}});
  }

  Dcqcn(const Config& config, const Path& path)
      : RateControl(config, path), config_(config), target_bps_(path.line_rate_bps) {}

  void on_feedback(const Feedback& ack) override {
    if (!ack.marked) return;
    if (first_mark_ == kNever) {
      first_mark_ = alpha_at_ = ack.now;
    } else {
      update_alpha(ack.now);
      marked_in_period_ = true;
    }
    if (decrease_at_ == kNever) {
      const Picoseconds period = config_.decrease_period;
      decrease_at_ = ack.now + period - (ack.now - first_mark_) % period;
    }
  }

  Picoseconds next_timer() const override { return std::min(decrease_at_, increase_at_); }

  void on_timer(Picoseconds now) override {
    if (increase_at_ <= now) increase(now);
    if (decrease_at_ <= now) decrease(now);
  }

 private:
  // Alpha's timer is the fastest, and needs no event: its periods are made up when alpha is used.
  void update_alpha(Picoseconds now) {
    if (now - alpha_at_ < config_.alpha_period) return;
    const Picoseconds periods = (now - alpha_at_) / config_.alpha_period;
    alpha_at_ += periods * config_.alpha_period;
    alpha_ += config_.gain * (marked_in_period_ - alpha_);
    if (periods > 1) alpha_ *= std::pow(1 - config_.gain, static_cast<double>(periods - 1));
    marked_in_period_ = false;
  }

  void decrease(Picoseconds now) {
    update_alpha(now);
    if (config_.clamp_target || increases_ > 0) target_bps_ = rate_bps();
    set_rate(rate_bps() * (1 - alpha_ / 2));
    increases_ = 0;
    decrease_at_ = kNever;
    increase_at_ = now + config_.increase_period;
  }

  void increase(Picoseconds now) {
    if (increases_ >= config_.fast_recovery) {
      const bool first = increases_ == config_.fast_recovery;
      target_bps_ = bounded(target_bps_ + (first ? config_.additive_bps : config_.hyper_bps));
    }
    ++increases_;
    set_rate((rate_bps() + target_bps_) / 2);
    increase_at_ = rate_bps() < line_rate_bps() ? now + config_.increase_period : kNever;
  }

  const Config& config_;
  double target_bps_;
  double alpha_ = 1;
  double increases_ = 0;  // since the last cut
  bool marked_in_period_ = false;
  Picoseconds first_mark_ = kNever;  // the periods of alpha and of cuts count from here
  Picoseconds alpha_at_ = 0;
  Picoseconds decrease_at_ = kNever;
  Picoseconds increase_at_ = kNever;
};

const bool kDcqcn = enter_scheme<Dcqcn>("dcqcn", Signal::kEcn);
const bool kDcqcnWithWindow = enter_scheme<Dcqcn>("dcqcn-win", Signal::kEcn, {{"window", 1}});

}  // namespace
}  // namespace hopscope::nic
