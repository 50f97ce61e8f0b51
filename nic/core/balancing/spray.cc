// Oblivious spraying: a connection goes round its entropies, from a random start.
#include "nic/core/congestion/catalog.h"

namespace hopscope::nic {
namespace {

class Spray final : public Balancer {
 public:
  struct Config {
    explicit Config(const Settings& s) : entropies(s.get("entropies", kEntropies)) {}

    std::uint32_t entropies;
  };

  static std::vector<Parameter> parameters() {
    return {{"entropies", Unit::kWhole, 1, kEntropies}};
  }

  Spray(const Config& config, const Path&, std::uint64_t seed)
      : entropies_(config.entropies), next_(Dice(seed).roll(entropies_)) {}

  std::uint16_t next_entropy(Picoseconds) override {
    if (++next_ == entropies_) next_ = 0;
    return next_;
  }

 private:
  const std::uint32_t entropies_;
  std::uint16_t next_;
};

const bool kSpray = enter_balancer<Spray>("spray");

}  // namespace
}  // namespace hopscope::nic
