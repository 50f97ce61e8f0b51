// It is also compiled into each library that is made of a user's file.
#include "nic/core/congestion/catalog.h"

#include <dlfcn.h>

#include <stdexcept>

namespace hopscope::nic {
namespace {

Catalog& own_catalog() {
  static Catalog entered;
  return entered;
}

const Catalog& load_catalog(const std::string& library) {
  void* const loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const found = loaded == nullptr ? nullptr : dlsym(loaded, "hopscope_catalog");
  if (found == nullptr) throw std::invalid_argument(dlerror());
  return *reinterpret_cast<const Catalog* (*)()>(found)();
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Catalog* hopscope_catalog() {
  return &own_catalog();
}

const Catalog& catalog(const std::string& library) {
  const Catalog& found = library.empty() ? own_catalog() : load_catalog(library);
  if (found.entered_twice.empty()) return found;
  throw std::invalid_argument("the name " + found.entered_twice + " is entered twice");
}

bool enter_scheme(const std::string& name, SchemeEntry entry) {
  const bool is_new = own_catalog().schemes.emplace(name, std::move(entry)).second;
  if (!is_new) own_catalog().entered_twice = name;
  return is_new;
}

bool enter_balancer(const std::string& name, BalancerEntry entry) {
  const bool is_new = own_catalog().balancers.emplace(name, std::move(entry)).second;
  if (!is_new) own_catalog().entered_twice = name;
  return is_new;
}

std::unique_ptr<CongestionScheme> make_scheme(const std::string& name, Settings settings,
                                              const std::string& library) {
  const auto& schemes = catalog(library).schemes;
  const auto found = schemes.find(name);
  if (found == schemes.end()) throw std::invalid_argument("unknown congestion control " + name);
  const SchemeEntry& entry = found->second;
  settings.values.insert(entry.presets.begin(), entry.presets.end());
  return entry.make(entry.signal, settings);
}

std::unique_ptr<BalancingScheme> make_balancer(const Choice& choice) {
  const auto& balancers = catalog(choice.library).balancers;
  const auto found = balancers.find(choice.name);
  if (found == balancers.end()) throw std::invalid_argument("unknown balancer " + choice.name);
  return found->second.make(choice.settings);
}

}  // namespace hopscope::nic
