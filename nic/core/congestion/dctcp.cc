// DCTCP (Alizadeh et al., SIGCOMM 2010), paced and without slow start, as the HPCC paper runs it.
#include "nic/core/congestion/rate_control.h"

namespace hopscope::nic {
namespace {

class Dctcp final : public RateControl {
 public:
  struct Config : RateControl::Config {
    explicit Config(const Settings& s)
        : RateControl::Config(s),
          gain(s.get("gain", 1.0 / 16)),
          additive_bps(s.get("rate-ai", kPacketBytes * kBitPicosecondsPerByte /
                                            s.get("base-rtt", 13 * kMicrosecond))) {}

    static constexpr double kPacketBytes = 1000;  // TCP adds one a round trip
    double gain;
    double additive_bps;
  };

  static std::vector<Parameter> parameters() {
    return RateControl::parameters({{"gain", Unit::kNumber, 0, 1}, {"rate-ai", Unit::kRate}});
  }

  Dctcp(const Config& config, const Path& path) : RateControl(config, path), config_(config) {}

  void on_feedback(const Feedback& ack) override {
    ++acks_;
    marks_ += ack.marked;
    const bool new_round = ends_round(ack);
    if (new_round) {
      if (!before_first_round()) alpha_ += config_.gain * (marks_ / acks_ - alpha_);
      acks_ = marks_ = 0;
      begin_round(ack);
    }
    if (ack.acked_seq <= cut_seq_) return;
    if (ack.marked) {
      set_rate(rate_bps() * (1 - alpha_ / 2));
      cut_seq_ = ack.next_seq;
    } else if (new_round) {
      set_rate(rate_bps() + config_.additive_bps);
    }
  }

 private:
  const Config& config_;
  double alpha_ = 1;
  double acks_ = 0;  // in this round
  double marks_ = 0;
  std::uint64_t cut_seq_ = 0;  // packets before this one were sent ahead of the last cut
};

const bool kDctcp = enter_scheme<Dctcp>("dctcp", Signal::kEcnStep, {{"window", 1}});

}  // namespace
}  // namespace hopscope::nic
