// The base of a scheme that steers a rate. It starts at line rate, holds the rate within its
// bounds, and derives the window from it.
#pragma once

#include <algorithm>
#include <limits>

#include "nic/core/congestion/catalog.h"

namespace hopscope::nic {

class RateControl : public CongestionControl {
 public:
  struct Config {
    explicit Config(const Settings& s)
        : base_rtt(s.time("base-rtt", 0)),
          bdp_bytes(s.get("bdp", 0)),
          min_rate_bps(s.get("min-rate", s.nic_bps / 100)),
          per_path(s.get("per-path", 0) != 0 || base_rtt == 0),
          window(s.get("window", 0) != 0),
          scale_window(s.get("scale-window", 1) != 0),
          paced(s.get("paced", 1) != 0) {}

    Picoseconds base_rtt;  // T
    double bdp_bytes;      // the window at line rate; 0 stands for line rate x T
    double min_rate_bps;
    bool per_path;  // each connection takes those first two from its own path
    bool window;
    bool scale_window;  // with the rate
    bool paced;
  };

  // These, and a scheme's own.
  static std::vector<Parameter> parameters(std::vector<Parameter> extra = {}) {
    extra.insert(extra.end(), {{"base-rtt", Unit::kTime, 1, 100.0 * kSecond},
                               {"bdp", Unit::kSize, 1},
                               {"min-rate", Unit::kRate, 1},
                               {"time-scale", Unit::kNumber, 0.001, 1e7},
                               {"per-path", Unit::kFlag},
                               {"window", Unit::kFlag},
                               {"scale-window", Unit::kFlag},
                               {"paced", Unit::kFlag}});
    return extra;
  }

  Allowance allowance() const final {
    const double window = config_.scale_window ? rate_bps_ * bytes_per_bps_ : bdp_bytes();
    return {config_.window ? window : std::numeric_limits<double>::infinity(),
            config_.paced ? rate_bps_ : line_rate_bps_};
  }

 protected:
  RateControl(const Config& config, const Path& path)
      : config_(config),
        line_rate_bps_(path.line_rate_bps),
        rate_bps_(line_rate_bps_),
        base_rtt_(config.per_path ? path.base_rtt : config.base_rtt) {
    const double bdp = config.per_path ? path.bdp_bytes : config.bdp_bytes;
    bytes_per_bps_ =
        bdp > 0 ? bdp / line_rate_bps_ : static_cast<double>(base_rtt_) / kBitPicosecondsPerByte;
  }

  double rate_bps() const { return rate_bps_; }
  double line_rate_bps() const { return line_rate_bps_; }
  double bdp_bytes() const { return line_rate_bps_ * bytes_per_bps_; }
  Picoseconds base_rtt() const { return base_rtt_; }

  double bounded(double rate_bps) const {
    return std::min(std::max(config_.min_rate_bps, rate_bps), line_rate_bps_);
  }
  void set_rate(double rate_bps) { rate_bps_ = bounded(rate_bps); }

  // A round trip ends with the ACK of the first packet that was sent in it.
  void begin_round(const Feedback& ack) { round_seq_ = ack.next_seq; }
  bool ends_round(const Feedback& ack) const { return ack.acked_seq > round_seq_; }
  // Go-back-N will send that packet again, and its ACK may then be many round trips away.
  bool went_back(const Feedback& ack) const { return ack.next_seq < round_seq_; }
  bool before_first_round() const { return round_seq_ == 0; }

 private:
  const Config& config_;
  const double line_rate_bps_;
  double rate_bps_;
  double bytes_per_bps_;
  const Picoseconds base_rtt_;
  std::uint64_t round_seq_ = 0;
};

}  // namespace hopscope::nic
