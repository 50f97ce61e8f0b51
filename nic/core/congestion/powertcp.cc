// PowerTCP (Addanki et al., NSDI 2022), Algorithm 1. A link's power is its arrival rate times its
// queue plus its bandwidth-delay product, so it shows both how long a queue is and how it changes.
#include "nic/core/congestion/link_loads.h"
#include "nic/core/congestion/rate_control.h"

namespace hopscope::nic {
namespace {

class PowerTcp final : public RateControl {
 public:
  struct Config : RateControl::Config {
    explicit Config(const Settings& s)
        : RateControl::Config(s),
          gamma(s.get("gamma", 0.9)),
          flows(s.get("flows", 200)),
          rates(s.rates) {}

    double gamma;  // the weight of a new window
    double flows;  // N: the additive step, beta, is the full window over this
    RateTable rates;
  };

  static std::vector<Parameter> parameters() {
    return RateControl::parameters({{"gamma", Unit::kNumber, 0, 1}, {"flows", Unit::kNumber, 1}});
  }

  PowerTcp(const Config& config, const Path& path)
      : RateControl(config, path),
        config_(config),
        links_(config.rates, base_rtt(), 1),
        old_bps_(path.line_rate_bps) {}

  void on_feedback(const Feedback& ack) override {
    if (ack.telemetry == nullptr) return;
    if (before_first_round()) begin_round(ack);
    const bool measured = links_.update(*ack.telemetry, ack.now, [this](const LinkSample& link) {
      const double arriving = link.sending + (link.queue - link.queue_before) / link.elapsed;
      return arriving * (1 + link.queue / static_cast<double>(base_rtt()));
    });
    if (!measured) return;
    const double power = std::max(links_.highest(), kLeastPower);
    const double wanted_bps = old_bps_ / power + line_rate_bps() / config_.flows;
    set_rate(rate_bps() + config_.gamma * (wanted_bps - rate_bps()));
    if (ends_round(ack)) {
      old_bps_ = rate_bps();
      begin_round(ack);
    }
  }

  int busiest_hop() const override { return links_.busiest_hop(); }

 private:
  static constexpr double kLeastPower = 1e-3;

  const Config& config_;
  LinkLoads links_;
  double old_bps_;  // as this round trip began
};

const bool kPowerTcp = enter_scheme<PowerTcp>("powertcp", Signal::kInt, {{"window", 1}});

}  // namespace
}  // namespace hopscope::nic
