// No congestion control: the baseline that shows what a scheme is worth.
#pragma once

#include <limits>
#include <memory>

#include "nic/core/congestion/scheme.h"

namespace hopscope::nic {

class LineRate final : public CongestionScheme {
 public:
  bool uses_int() const override { return false; }
  std::unique_ptr<CongestionControl> start(double line_rate_bps) const override {
    return std::make_unique<Fixed>(line_rate_bps);
  }

 private:
  class Fixed final : public CongestionControl {
   public:
    explicit Fixed(double rate_bps) : rate_bps_(rate_bps) {}
    void on_feedback(const Feedback&) override {}
    Allowance allowance() const override {
      return {std::numeric_limits<double>::infinity(), rate_bps_};
    }

   private:
    double rate_bps_;
  };
};

}  // namespace hopscope::nic
