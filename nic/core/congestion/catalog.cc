#include "nic/core/congestion/catalog.h"

#include <stdexcept>

namespace hopscope::nic {
namespace {

std::map<std::string, SchemeEntry>& entries() {
  static std::map<std::string, SchemeEntry> entered;
  return entered;
}

}  // namespace

const std::map<std::string, SchemeEntry>& catalog() { return entries(); }

bool enter_scheme(const std::string& name, SchemeEntry entry) {
  if (entries().emplace(name, std::move(entry)).second) return true;
  throw std::logic_error("two congestion control schemes are called " + name);
}

std::unique_ptr<CongestionScheme> make_scheme(const std::string& name, Settings settings) {
  const auto found = entries().find(name);
  if (found == entries().end()) throw std::invalid_argument("unknown congestion control " + name);
  const SchemeEntry& entry = found->second;
  settings.values.insert(entry.presets.begin(), entry.presets.end());
  return entry.make(entry.signal, settings);
}

}  // namespace hopscope::nic
