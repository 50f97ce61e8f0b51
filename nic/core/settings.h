// The parameters of a congestion control scheme or of a balancer.
#pragma once

#include <map>
#include <string>

#include "nic/core/telemetry.h"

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

// A scheme or a balancer, as a scenario or a fabric has chosen it.
struct Choice {
  std::string name;
  Settings settings = {};
  std::string library = {};  // the path of a user's compiled file, or none for one of ours
};

}  // namespace hopscope::nic
