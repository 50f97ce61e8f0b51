// NSCC, the Ultra Ethernet Consortium's network-signal congestion control. It has one window for
// all of a connection's paths, and steers it by delay and ECN together. A mark without delay only
// says that one path is busy, which is the balancer's concern.
#include <algorithm>
#include <limits>

#include "nic/core/congestion/catalog.h"

namespace hopscope::nic {
namespace {

class Nscc final : public CongestionControl {
 public:
  struct Config {
    explicit Config(const Settings& s)
        : base_rtt(s.time("base-rtt", 0)),
          target(s.get("target", 0)),
          target_rtts(s.get("trimming", 0) != 0 ? 0.75 : 1),
          queue_limit_bytes(s.get("queue-limit", std::numeric_limits<double>::infinity())),
          window_bdps(s.get("max-window", 1.5)),
          gamma(s.get("gamma", 0.8)),
          reference_rtt(12 * kMicrosecond * s.get("time-scale", 1)) {}

    Picoseconds base_rtt;  // the fabric's longest, or 0 for each path's own
    double target;         // of the queueing delay; 0 stands for `target_rtts` of those
    double target_rtts;
    double queue_limit_bytes;
    double window_bdps;
    double gamma;
    double reference_rtt;
  };

  static std::vector<Parameter> parameters() {
    return {{"base-rtt", Unit::kTime, 1, 100.0 * kSecond},
            {"target", Unit::kTime, 1},
            {"max-window", Unit::kNumber, 0.01, 32},
            {"gamma", Unit::kNumber, 0, 1},
            {"trimming", Unit::kFlag},
            {"queue-limit", Unit::kSize, 1},
            {"time-scale", Unit::kNumber, 0.001, 1e7}};
  }

  Nscc(const Config& config, const Path& path)
      : config_(config),
        line_rate_bps_(path.line_rate_bps),
        packet_(path.payload_bytes),
        base_rtt_(static_cast<double>(path.base_rtt)),
        max_window_(std::max(config.window_bdps * path.bdp_bytes, packet_)),
        window_(max_window_) {
    const double fabric_rtt = config.base_rtt ? static_cast<double>(config.base_rtt) : base_rtt_;
    const double byte_time = base_rtt_ / path.bdp_bytes;
    const double full_queue = config.queue_limit_bytes * byte_time;
    target_ = config.target ? config.target
                            : std::min(config.target_rtts * fabric_rtt, kOfFullQueue * full_queue);
    scale_ = fabric_rtt / byte_time / kReferenceBdpBytes;
  }

  void on_feedback(const Feedback& ack) override {
    const double bytes = ack.acked_bytes;
    if (ack.rtt != 0) base_rtt_ = std::min(base_rtt_, static_cast<double>(ack.rtt));
    const double delay = ack.rtt != 0 ? static_cast<double>(ack.rtt) - base_rtt_ : mean_delay_;
    mean_delay_ += kDelayWeight * (delay - mean_delay_);
    achieved_bytes_ += bytes;
    unadjusted_bytes_ += bytes;
    stale_bytes_ -= bytes;
    if (adapt_quickly(ack.now, ack.marked, delay > kCrowdedTargets * target_, ack.flight_bytes))
      return;
    if (!ack.marked) {
      increase(bytes, delay);
    } else if (delay >= target_) {
      decrease(ack.now);
    }
    adjust(ack.now);
  }

  void on_trim(const Loss& loss) override {
    mean_delay_ += kDelayWeight * (base_rtt_ - mean_delay_);
    on_loss(loss);
  }

  void on_loss(const Loss& loss) override {
    has_lost_ = true;
    calm_bytes_ = 0;
    stale_bytes_ -= loss.bytes;
    if (!adapt_quickly(loss.now, true, true, loss.flight_bytes)) set_window(window_ - loss.bytes);
  }

  void on_timeout(const Loss& loss) override { on_loss(loss); }

  Allowance allowance() const override { return {window_, line_rate_bps_}; }

 private:
  static constexpr double kReferenceBdpBytes = 150'000;  // 100 Gbit/s for 12 us
  static constexpr double kOfFullQueue = 0.75;
  static constexpr double kDelayWeight = 0.0125;
  static constexpr double kCrowdedTargets = 4;
  static constexpr double kAdjustedPackets = 8;
  // The steps of the window in a round trip, in packets at the reference product.
  static constexpr double kProportionalStep = 4, kFairStep = 5, kSteadyStep = 0.15;
  static constexpr double kFastGrowth = 0.25;

  void set_window(double bytes) { window_ = std::clamp(bytes, packet_, max_window_); }

  // Under heavy congestion the window drops at once to what a round trip has delivered. True if it
  // has, or if this signal is of a packet from before it did.
  bool adapt_quickly(Picoseconds now, bool is_signal, bool is_crowded, double flight_bytes) {
    if (is_signal && stale_bytes_ > 0) return true;
    if (now < period_end_) return false;
    const bool adapts =
        period_end_ != 0 && (is_crowded || has_lost_) && achieved_bytes_ < max_window_ / 8;
    if (adapts) {
      set_window(achieved_bytes_);
      stale_bytes_ = flight_bytes;
      growth_ = unadjusted_bytes_ = 0;
    }
    has_lost_ = false;
    achieved_bytes_ = 0;
    period_end_ = now + static_cast<Picoseconds>(base_rtt_ + target_);
    return adapts;
  }

  void increase(double bytes, double delay) {
    calm_bytes_ = delay < config_.reference_rtt / 12 ? calm_bytes_ + bytes : 0;
    if (calm_bytes_ > window_) return set_window(window_ + kFastGrowth * scale_ * bytes);
    const double step = delay >= target_
                            ? kFairStep
                            : kProportionalStep * (target_ - delay) / config_.reference_rtt;
    growth_ += step * scale_ * packet_ * bytes;
  }

  void decrease(Picoseconds now) {
    calm_bytes_ = 0;
    if (mean_delay_ <= target_ || static_cast<double>(now - decreased_at_) <= base_rtt_) return;
    set_window(window_ * std::max(1 - config_.gamma * (1 - target_ / mean_delay_), 0.5));
    decreased_at_ = now;
  }

  void adjust(Picoseconds now) {
    const bool is_due = static_cast<double>(now - adjusted_at_) >= base_rtt_;
    if (!is_due && unadjusted_bytes_ <= kAdjustedPackets * packet_) return;
    set_window(window_ + growth_ / window_ + (is_due ? kSteadyStep * scale_ * packet_ : 0));
    growth_ = unadjusted_bytes_ = 0;
    if (is_due) adjusted_at_ = now;
  }

  const Config& config_;
  const double line_rate_bps_;
  const double packet_;  // bytes
  double base_rtt_;      // of this connection
  const double max_window_;
  double window_;
  double target_;
  double scale_;  // the fabric's bandwidth-delay product, over the reference
  double mean_delay_ = 0;
  double growth_ = 0;  // bytes, times the window
  double unadjusted_bytes_ = 0;
  double calm_bytes_ = 0;      // in a row that met no queue
  double achieved_bytes_ = 0;  // in this period
  double stale_bytes_ = 0;     // in flight from before the window last dropped
  bool has_lost_ = false;      // in this period
  Picoseconds period_end_ = 0;
  Picoseconds decreased_at_ = 0;
  Picoseconds adjusted_at_ = 0;
};

const bool kNscc = enter_scheme<Nscc>("nscc", Signal::kEcnShallow, {{"window", 1}});

}  // namespace
}  // namespace hopscope::nic
