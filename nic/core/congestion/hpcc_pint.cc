// HPCC-PINT (Ben Basat et al., SIGCOMM 2020). The switches smooth the utilisation, in
// p4src/v1model/pint.p4, and a packet brings back only the highest.
#include <cmath>

#include "nic/core/congestion/hpcc_control.h"

namespace hopscope::nic {
namespace {

class HpccPint final : public HpccControl {
 public:
  struct Config : HpccControl::Config {
    explicit Config(const Settings& s)
        : HpccControl::Config(s), sampling(s.get("sampling", 1)), utilisations(kPintCodes) {
      double utilisation = 1.0 / 512;
      const double base = s.values.at("log-base");
      for (double& of_code : utilisations) {
        of_code = utilisation;
        utilisation *= base;
      }
    }

    double sampling;  // the share of ACKs that count
    std::vector<double> utilisations;
  };

  static std::vector<Parameter> parameters() {
    // Below this base, the codes would not reach a utilisation of 400.
    return HpccControl::parameters(
        {{"log-base", Unit::kNumber, 1.003, 2}, {"sampling", Unit::kNumber, 1e-6, 1}});
  }

  HpccPint(const Config& config, const Path& path)
      : HpccControl(config, path), config_(config), reference_{path.line_rate_bps} {}

  void on_feedback(const Feedback& ack) override {
    if (ack.telemetry == nullptr || !is_sampled(ack.now)) return;
    const bool new_round = ends_round(ack);
    if (!before_first_round()) {
      set_rate(next_rate(reference_, config_.utilisations[ack.telemetry->path], new_round));
    }
    if (new_round) begin_round(ack);
  }

 private:
  // At random. The times of the ACKs seed it, so that each flow has its own draws.
  bool is_sampled(Picoseconds now) {
    dice_ = (dice_ ^ dice_ >> 32 ^ static_cast<std::uint64_t>(now)) * 0x9e3779b97f4a7c15 + 1;
    return static_cast<double>(dice_ >> 32) < config_.sampling * 0x1p32;
  }

  const Config& config_;
  Reference reference_;
  std::uint64_t dice_ = 0;
};

const bool kPint =
    enter_scheme<HpccPint>("hpcc-pint", Signal::kPint, {{"window", 1}, {"log-base", 1.05}});

}  // namespace
}  // namespace hopscope::nic
