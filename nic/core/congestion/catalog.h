// The schemes that can be named, and their parameters. Each file beside this one enters its own.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nic/core/congestion/scheme.h"

namespace hopscope::nic {

// Times are in picoseconds, rates in bit/s and sizes in bytes. A flag is 0 or 1.
enum class Unit { kNumber, kWhole, kFlag, kTime, kRate, kSize };

struct Parameter {
  std::string name;
  Unit unit;
  double least = 0;
  double most = 1e15;
};

using Values = std::map<std::string, double>;

struct Settings {
  Values values;         // the parameters that were given
  double nic_bps = 0;    // the slowest host's rate, for defaults that scale with it
  RateTable rates = {};  // what INT's rate codes stand for

  double get(const std::string& name, double otherwise) const {
    const auto found = values.find(name);
    return found == values.end() ? otherwise : found->second;
  }
  // A default is for a datacenter's round trips, and is stretched for a fabric with longer ones.
  Picoseconds time(const std::string& name, Picoseconds otherwise) const {
    const double usual = static_cast<double>(otherwise) * get("time-scale", 1);
    return static_cast<Picoseconds>(get(name, usual));
  }
};

struct SchemeEntry {
  using Factory = std::unique_ptr<CongestionScheme> (*)(Signal, const Settings&);

  Signal signal;
  std::vector<Parameter> parameters;
  Values presets;  // what this name stands for, unless the settings say otherwise
  Factory make;
};

// By name.
const std::map<std::string, SchemeEntry>& catalog();

// Throws std::invalid_argument for a name that is not in the catalog.
std::unique_ptr<CongestionScheme> make_scheme(const std::string& name, Settings settings = {});

bool enter_scheme(const std::string& name, SchemeEntry entry);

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

}  // namespace hopscope::nic
