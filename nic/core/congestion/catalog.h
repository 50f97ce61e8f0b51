// The schemes and balancers that can be named. Each one's file enters it here.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nic/core/balancing/balancer.h"
#include "nic/core/congestion/scheme.h"
#include "nic/core/settings.h"

namespace hopscope::nic {

struct SchemeEntry {
  using Factory = std::unique_ptr<CongestionScheme> (*)(Signal, const Settings&);

  Signal signal;
  std::vector<Parameter> parameters;
  Values presets;  // what this name stands for, unless the settings say otherwise
  Factory make;
};

struct BalancerEntry {
  std::vector<Parameter> parameters;
  std::unique_ptr<BalancingScheme> (*make)(const Settings&);
};

// By name. A user's compiled file has one of its own.
struct Catalog {
  std::string entered_twice;
  std::map<std::string, SchemeEntry> schemes;
  std::map<std::string, BalancerEntry> balancers;
};

// Ours, or that of a library, which then stays loaded. It throws std::invalid_argument for a
// library that cannot be loaded.
const Catalog& catalog(const std::string& library = {});

// These throw std::invalid_argument for a name that is not in the catalog.
std::unique_ptr<CongestionScheme> make_scheme(const std::string& name, Settings settings = {},
                                              const std::string& library = {});
inline std::unique_ptr<CongestionScheme> make_chosen_scheme(const Choice& choice) {
  return make_scheme(choice.name, choice.settings, choice.library);
}
std::unique_ptr<BalancingScheme> make_balancer(const Choice& choice);

// Of two with one name, the second makes `catalog` throw.
bool enter_scheme(const std::string& name, SchemeEntry entry);
bool enter_balancer(const std::string& name, BalancerEntry entry);

// `Control` has a static `parameters()` and a `Config` that is made from Settings. It is itself
// made from that and a Path.
template <typename Control>
bool enter_scheme(const std::string& name, Signal signal, Values presets = {}) {
  class Scheme final : public CongestionScheme {
   public:
    Scheme(Signal signal, const Settings& settings) : CongestionScheme(signal), config_(settings) {}
    std::unique_ptr<CongestionControl> start(const Path& path) const override {
      return std::make_unique<Control>(config_, path);
    }

   private:
    const typename Control::Config config_;
  };
  const auto make = [](Signal asked, const Settings& given) -> std::unique_ptr<CongestionScheme> {
    return std::make_unique<Scheme>(asked, given);
  };
  return enter_scheme(name, {signal, Control::parameters(), std::move(presets), make});
}

// `Kind` has the same two. It is itself made from its `Config`, a Path and a seed.
template <typename Kind>
bool enter_balancer(const std::string& name) {
  class Scheme final : public BalancingScheme {
   public:
    explicit Scheme(const Settings& settings) : config_(settings) {}
    std::unique_ptr<Balancer> start(const Path& path, std::uint64_t seed) const override {
      return std::make_unique<Kind>(config_, path, seed);
    }

   private:
    const typename Kind::Config config_;
  };
  const auto make = [](const Settings& given) -> std::unique_ptr<BalancingScheme> {
    return std::make_unique<Scheme>(given);
  };
  return enter_balancer(name, {Kind::parameters(), make});
}

}  // namespace hopscope::nic
