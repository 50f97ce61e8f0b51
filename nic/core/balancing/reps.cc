// REPS, recycled entropy packet spraying (Bonato et al., 2024). An entropy whose packet came back
// unmarked is used once more, and any other gives way to a random one.
#include <algorithm>
#include <vector>

#include "nic/core/congestion/catalog.h"

namespace hopscope::nic {
namespace {

class Reps final : public Balancer {
 public:
  struct Config {
    explicit Config(const Settings& s)
        : entropies(s.get("entropies", kEntropies)),
          cache(s.get("cache", 8)),
          freeze(s.time("freeze", 200 * kMicrosecond)) {}

    std::uint32_t entropies;
    std::size_t cache;
    Picoseconds freeze;
  };

  static std::vector<Parameter> parameters() {
    return {{"entropies", Unit::kWhole, 1, kEntropies},
            {"cache", Unit::kWhole, 1, kEntropies},
            {"freeze", Unit::kTime},
            {"time-scale", Unit::kNumber, 0.001, 1e7}};
  }

  Reps(const Config& config, const Path&, std::uint64_t seed) : config_(config), dice_(seed) {}

  std::uint16_t next_entropy(Picoseconds now) override {
    if (unused_ > 0) return cached_[(head_ + cached_.size() - unused_--) % cached_.size()];
    // After a silent loss, a random entropy may lead into the failure, and an old one did not.
    if (now < frozen_until_ && !cached_.empty()) return cached_[dice_.roll(cached_.size())];
    return dice_.roll(config_.entropies);
  }

  void on_feedback(std::uint16_t entropy, const Feedback& ack) override {
    if (ack.marked) return;
    if (cached_.size() < config_.cache) cached_.emplace_back();
    cached_[head_] = entropy;
    head_ = (head_ + 1) % config_.cache;
    unused_ = std::min(unused_ + 1, cached_.size());
  }

  void on_loss(const Loss& loss) override {
    if (loss.kind == Loss::Kind::kGap && loss.now >= frozen_until_) {
      frozen_until_ = loss.now + config_.freeze;
    }
    // Nothing at all comes back, so the old entropies may be those that have failed.
    if (loss.kind == Loss::Kind::kTimeout) frozen_until_ = unused_ = 0;
  }

 private:
  const Config& config_;
  Dice dice_;
  std::vector<std::uint16_t> cached_;  // a ring, whose next place is `head_`
  std::size_t head_ = 0;
  std::size_t unused_ = 0;  // the newest so many have not been sent with again
  Picoseconds frozen_until_ = 0;
};

const bool kReps = enter_balancer<Reps>("reps");

}  // namespace
}  // namespace hopscope::nic
