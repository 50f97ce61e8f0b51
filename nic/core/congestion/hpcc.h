// HPCC (Li et al., SIGCOMM 2019), Algorithm 1.
#pragma once

#include <array>
#include <memory>

#include "nic/core/congestion/scheme.h"

namespace hopscope::nic {

struct HpccConfig {
  Picoseconds base_rtt = 0;      // T, the same for the whole fabric
  double eta = 0.95;             // the target utilisation
  double additive_bytes = 0;     // W_AI
  int max_stage = 0;             // additive rounds before a multiplicative increase
  double min_window_bytes = 16;  // keeps a flow's packets within its telemetry's horizon
  RateTable rates;
};

class Hpcc final : public CongestionScheme {
 public:
  explicit Hpcc(const HpccConfig& config);
  bool uses_int() const override { return true; }
  std::unique_ptr<CongestionControl> start(double line_rate_bps) const override;

 private:
  class Flow;

  // A rate code's units, as the factors that an ACK needs.
  struct Factors {
    double queue_share = 0;  // one queue unit, of B x T
    double tx_share = 0;     // one byte unit per time unit, of B
    double time_share = 0;   // one time unit, of T
    Picoseconds max_gap = -1;
  };

  HpccConfig config_;
  std::array<Factors, kRateCodes> factors_;
};

}  // namespace hopscope::nic
