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
          fits_low(s.values.count("t-low") == 0),
          fits_high(s.values.count("t-high") == 0),
          fits_min_rtt(s.values.count("min-rtt") == 0),
          queue_limit_bytes(s.get("queue-limit", std::numeric_limits<double>::infinity())),
          idle_rtt(25 * kMicrosecond * s.get("time-scale", 1)),
          additive_bps(s.get("rate-ai", s.nic_bps / 1000)),
          hyper_bps(s.get("rate-hai", s.nic_bps / 200)) {}

    double gain;  // the weight of a new difference
    double beta;
    double low, high, min_rtt;
    bool fits_low, fits_high, fits_min_rtt;  // it was not given, and is fitted to each path
    double queue_limit_bytes;                // at which a switch pauses or drops
    double idle_rtt;                         // the longest that the usual times are for
    double additive_bps, hyper_bps;
  };

  static std::vector<Parameter> parameters() {
    return RateControl::parameters({{"gain", Unit::kNumber, 0, 1},
                                    {"beta", Unit::kNumber, 0, 1},
                                    {"t-low", Unit::kTime},
                                    {"t-high", Unit::kTime},
                                    {"min-rtt", Unit::kTime, 1},
                                    {"queue-limit", Unit::kSize, 1},
                                    {"rate-ai", Unit::kRate},
                                    {"rate-hai", Unit::kRate}});
  }

  Timely(const Config& config, const Path& path) : RateControl(config, path), config_(config) {
    // The usual times grow with a long path, and shrink to the delay that its queues can add.
    const auto idle = static_cast<double>(path.base_rtt);
    const double stretch = std::max(1.0, idle / config.idle_rtt);
    const double full_queue = config.queue_limit_bytes / path.bdp_bytes * idle;
    const auto fit = [stretch](bool fits, double time, double most) {
      return fits ? std::min(stretch * time, most) : time;
    };
    high_ = fit(config.fits_high, config.high, idle + full_queue / 2);
    low_ = fit(config.fits_low, config.low, std::min(high_, idle + full_queue / 8));
    min_rtt_ = fit(config.fits_min_rtt, config.min_rtt, idle + full_queue);
    // A queue that can fill and drain within a round trip may be empty at every sample.
    takes_longest_ = config.fits_low && full_queue < idle;
  }

  void on_feedback(const Feedback& ack) override {
    if (went_back(ack) && ack.next_seq != 0) begin_round(ack);
    longest_rtt_ = std::max(longest_rtt_, ack.rtt);
    if (ack.rtt == 0 || !ends_round(ack)) return;
    const auto rtt = static_cast<double>(takes_longest_ ? longest_rtt_ : ack.rtt);
    longest_rtt_ = 0;
    if (!before_first_round()) steer(rtt);
    last_rtt_ = rtt;
    begin_round(ack);
  }

 private:
  static constexpr int kIncreasesBeforeHyper = 5;

  void steer(double rtt) {
    difference_ += config_.gain * (rtt - last_rtt_ - difference_);
    if (rtt < low_ || (rtt <= high_ && difference_ <= 0)) {
      const bool hyper = increases_ == kIncreasesBeforeHyper;
      set_rate(rate_bps() + (hyper ? config_.hyper_bps : config_.additive_bps));
      increases_ += !hyper;
    } else {
      const double excess = rtt > high_ ? 1 - high_ / rtt : difference_ / min_rtt_;
      set_rate(rate_bps() * (1 - config_.beta * excess));
      increases_ = 0;
    }
  }

  const Config& config_;
  double low_, high_, min_rtt_;
  bool takes_longest_;           // of a round's samples, in place of the last
  Picoseconds longest_rtt_ = 0;  // in this round
  double last_rtt_ = 0;
  double difference_ = 0;  // between round trips, smoothed
  int increases_ = 0;      // in a row
};

const bool kTimely = enter_scheme<Timely>("timely", Signal::kNone);
const bool kTimelyWithWindow = enter_scheme<Timely>("timely-win", Signal::kNone, {{"window", 1}});

}  // namespace
}  // namespace hopscope::nic
