// What HPCC and HPCC-PINT share: ComputeWind of Algorithm 1 (Li et al., SIGCOMM 2019). The state is
// the rate W / T.
#pragma once

#include "nic/core/congestion/rate_control.h"

namespace hopscope::nic {

class HpccControl : public RateControl {
 public:
  struct Config : RateControl::Config {
    explicit Config(const Settings& s)
        : RateControl::Config(s),
          eta(s.get("eta", 0.95)),
          max_stage(s.get("max-stage", 0)),
          additive_bytes(s.get("w-ai", 0)),
          additive_bps(s.get("rate-ai", 0)) {}

    double eta;        // the target utilisation
    double max_stage;  // additive rounds before a multiplicative increase
    // The additive step is the sum of these two: W_AI, and the same as a rate.
    double additive_bytes;
    double additive_bps;
  };

  static std::vector<Parameter> parameters(std::vector<Parameter> extra) {
    extra.insert(extra.end(), {{"eta", Unit::kNumber, 0, 1},
                               {"max-stage", Unit::kWhole},
                               {"w-ai", Unit::kSize},
                               {"rate-ai", Unit::kRate}});
    return RateControl::parameters(std::move(extra));
  }

 protected:
  struct Reference {
    double rate_bps;  // W^c / T
    int stage = 0;
  };

  HpccControl(const Config& config, const Path& path)
      : RateControl(config, path),
        config_(config),
        additive_bps_(config.additive_bps + config.additive_bytes / bdp_bytes() * line_rate_bps()) {
  }

  double next_rate(Reference& reference, double utilisation, bool moves_reference) const {
    const bool multiply = utilisation >= config_.eta || reference.stage >= config_.max_stage;
    // An idle path divides by 0, and the bound turns the infinity into line rate.
    const double scaled = reference.rate_bps * (multiply ? config_.eta / utilisation : 1);
    const double rate = bounded(scaled + additive_bps_);
    if (moves_reference) reference = {rate, multiply ? 0 : reference.stage + 1};
    return rate;
  }

 private:
  const Config& config_;
  const double additive_bps_;
};

}  // namespace hopscope::nic
