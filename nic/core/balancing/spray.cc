// Spraying: a connection goes round its entropies, from a random start. Once a packet has met
// congestion, it goes round only its latest ones, and replaces each that meets congestion too.
// Otherwise one slow link would set the pace for all of its paths.
#include <algorithm>
#include <vector>

#include "nic/core/congestion/catalog.h"

namespace hopscope::nic {
namespace {

class Spray final : public Balancer {
 public:
  struct Config {
    explicit Config(const Settings& s)
        : entropies(s.get("entropies", kEntropies)), kept(s.get("keep", 128)) {}

    std::uint32_t entropies;
    std::size_t kept;  // 0: it takes no notice of congestion
  };

  static std::vector<Parameter> parameters() {
    return {{"entropies", Unit::kWhole, 1, kEntropies}, {"keep", Unit::kWhole, 0, kEntropies}};
  }

  Spray(const Config& config, const Path&, std::uint64_t seed)
      : config_(config), newest_(Dice(seed).roll(config.entropies)) {}

  std::uint16_t next_entropy(Picoseconds) override {
    if (config_.kept == 0) return fresh();
    if (latest_.size() < config_.kept) return latest_.emplace_back(fresh());
    std::uint16_t& entropy = latest_[turn_++ % latest_.size()];
    return has_met_congestion_ ? entropy : entropy = fresh();
  }

  void on_feedback(std::uint16_t entropy, const Feedback& ack) override {
    if (ack.marked) replace(entropy);
  }

  void on_loss(const Loss& loss) override {
    if (loss.kind == Loss::Kind::kTrim) replace(loss.entropy);
  }

 private:
  std::uint16_t fresh() { return newest_ = (newest_ + 1U) % config_.entropies; }

  void replace(std::uint16_t entropy) {
    has_met_congestion_ = true;
    const auto found = std::find(latest_.begin(), latest_.end(), entropy);
    if (found != latest_.end()) *found = fresh();
  }

  const Config& config_;
  std::uint16_t newest_;
  bool has_met_congestion_ = false;
  std::vector<std::uint16_t> latest_;
  std::size_t turn_ = 0;
};

const bool kSpray = enter_balancer<Spray>("spray");

}  // namespace
}  // namespace hopscope::nic
