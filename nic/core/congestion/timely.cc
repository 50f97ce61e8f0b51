// TIMELY (Mittal et al., SIGCOMM 2015), which steers by the gradient of the round-trip time. It
// takes one sample a round trip.
#include "nic/core/congestion/rate_control.h"

namespace hopscope::nic {
namespace {

class Timely final : public RateControl {
 public:
  struct Config : RateControl::Config {
    explicit Config(const Settings& s)
        : RateControl::Config(s),
          gain(s.get("gain", 0.875)),
          beta(s.get("beta", 0.8)),
          low(s.time("t-low", 50 * kMicrosecond)),
          high(s.time("t-high", 500 * kMicrosecond)),
          min_rtt(s.time("min-rtt", 20 * kMicrosecond)),
          additive_bps(s.get("rate-ai", s.nic_bps / 1000)),
          hyper_bps(s.get("rate-hai", s.nic_bps / 200)) {}

    double gain;  // the weight of a new difference
    double beta;
    double low, high, min_rtt;
    double additive_bps, hyper_bps;
  };

  static std::vector<Parameter> parameters() {
    return RateControl::parameters({{"gain", Unit::kNumber, 0, 1},
                                    {"beta", Unit::kNumber, 0, 1},
                                    {"t-low", Unit::kTime},
                                    {"t-high", Unit::kTime},
                                    {"min-rtt", Unit::kTime, 1},
                                    {"rate-ai", Unit::kRate},
                                    {"rate-hai", Unit::kRate}});
  }

  Timely(const Config& config, const Path& path) : RateControl(config, path), config_(config) {}

  void on_feedback(const Feedback& ack) override {
    if (ack.rtt == 0 || !ends_round(ack)) return;
    const auto rtt = static_cast<double>(ack.rtt);
    if (!before_first_round()) steer(rtt);
    last_rtt_ = rtt;
    begin_round(ack);
  }

 private:
  static constexpr int kIncreasesBeforeHyper = 5;

  void steer(double rtt) {
    difference_ += config_.gain * (rtt - last_rtt_ - difference_);
    if (rtt < config_.low || (rtt <= config_.high && difference_ <= 0)) {
      const bool hyper = increases_ == kIncreasesBeforeHyper;
      set_rate(rate_bps() + (hyper ? config_.hyper_bps : config_.additive_bps));
      increases_ += !hyper;
    } else {
      const double excess =
          rtt > config_.high ? 1 - config_.high / rtt : difference_ / config_.min_rtt;
      set_rate(rate_bps() * (1 - config_.beta * excess));
      increases_ = 0;
    }
  }

  const Config& config_;
  double last_rtt_ = 0;
  double difference_ = 0;  // between round trips, smoothed
  int increases_ = 0;      // in a row
};

const bool kTimely = enter_scheme<Timely>("timely", Signal::kNone);
const bool kTimelyWithWindow = enter_scheme<Timely>("timely-win", Signal::kNone, {{"window", 1}});

}  // namespace
}  // namespace hopscope::nic
