// Swift (Kumar et al., SIGCOMM 2020), Algorithm 1, for the fabric's delay. Its window grows while
// the round trip is under a target, and may fall below one packet, which pacing then spreads out.
#include <algorithm>
#include <cmath>
#include <limits>

#include "nic/core/congestion/catalog.h"

namespace hopscope::nic {
namespace {

class Swift final : public CongestionControl {
 public:
  struct Config {
    explicit Config(const Settings& s)
        : base_rtt(s.time("base-rtt", 0)),
          target(s.get("target", 0)),
          scaling_range(s.get("fs-range", -1)),
          queue_limit_bytes(s.get("queue-limit", std::numeric_limits<double>::infinity())),
          step(s.get("ai", 1)),
          beta(s.get("beta", 0.8)),
          deepest_cut(s.get("max-mdf", 0.5)) {}

    Picoseconds base_rtt;  // the fabric's longest, or 0 for each path's own
    double target;         // of the queueing delay; 0 if it is fitted to the path
    double scaling_range;  // what small windows may add to that; negative if it is fitted
    double queue_limit_bytes;
    double step;  // packets a round trip
    double beta;
    double deepest_cut;
  };

  static std::vector<Parameter> parameters() {
    return {{"base-rtt", Unit::kTime, 1, 100.0 * kSecond},
            {"target", Unit::kTime, 1},
            {"fs-range", Unit::kTime},
            {"ai", Unit::kNumber, 0, 1000},
            {"beta", Unit::kNumber, 0, 1},
            {"max-mdf", Unit::kNumber, 0, 1},
            {"queue-limit", Unit::kSize, 1}};
  }

  Swift(const Config& config, const Path& path)
      : config_(config), path_(path), rtt_(static_cast<double>(path.base_rtt)) {
    const double fabric_rtt = config.base_rtt ? static_cast<double>(config.base_rtt) : rtt_;
    const double full_queue = config.queue_limit_bytes / path.bdp_bytes * rtt_;
    const double queueing = config.target ? config.target : std::min(fabric_rtt, full_queue / 4);
    target_ = rtt_ + queueing;
    range_ =
        config.scaling_range >= 0 ? config.scaling_range : std::min(4 * fabric_rtt, full_queue / 2);
    window_ = std::max(path.bdp_bytes / path.payload_bytes, 1.0);
    max_window_ = window_ * std::min(target_ / rtt_, kMostBdps);
  }

  void on_feedback(const Feedback& ack) override {
    if (ack.rtt == 0) return;
    timeouts_ = 0;
    rtt_ = static_cast<double>(ack.rtt);
    if (const double wanted = target(); rtt_ >= wanted) {
      return cut(config_.beta * (1 - wanted / rtt_), ack.now);
    }
    const double packets = ack.acked_bytes / path_.payload_bytes;
    window_ = std::min(window_ + config_.step * packets / std::max(window_, 1.0), max_window_);
  }

  void on_loss(const Loss& loss) override { cut(1, loss.now); }
  void on_trim(const Loss& loss) override { cut(1, loss.now); }

  void on_timeout(const Loss& loss) override {
    cut(1, loss.now);
    if (++timeouts_ >= kTimeoutsToReset) window_ = kLeastWindow;
  }

  Allowance allowance() const override {
    const double bytes = window_ * path_.payload_bytes;
    const double paced_bps = std::min(bytes * kBitPicosecondsPerByte / rtt_, path_.line_rate_bps);
    return {bytes, window_ < 1 ? paced_bps : path_.line_rate_bps};
  }

 private:
  static constexpr double kLeastWindow = 0.01, kMostBdps = 8;
  static constexpr double kLeastScaled = 0.1, kMostScaled = 100;  // windows
  static constexpr int kTimeoutsToReset = 5;

  // The queue of many flows grows as the root of their number, and so does their target.
  double target() const {
    const double least = 1 / std::sqrt(kMostScaled), most = 1 / std::sqrt(kLeastScaled);
    const double share = (1 / std::sqrt(window_) - least) / (most - least);
    return target_ + range_ * std::clamp(share, 0.0, 1.0);
  }

  // At most once a round trip.
  void cut(double share, Picoseconds now) {
    if (now < next_cut_) return;
    window_ = std::max(window_ * (1 - std::min(share, config_.deepest_cut)), kLeastWindow);
    next_cut_ = now + static_cast<Picoseconds>(rtt_);
  }

  const Config& config_;
  const Path path_;
  double rtt_;  // the latest
  double target_, range_;
  double window_, max_window_;  // packets
  Picoseconds next_cut_ = 0;
  int timeouts_ = 0;  // in a row
};

const bool kSwift = enter_scheme<Swift>("swift", Signal::kNone, {{"window", 1}});

}  // namespace
}  // namespace hopscope::nic
