// The catalog of schemes and balancers, for the scenario's checks and for the planner.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "controller/native/arrays.h"
#include "nic/core/congestion/catalog.h"

namespace hopscope::bindings {

void bind_schemes(nb::module_& module) {
  module.def("catalog", [](const std::string& library) {
    nb::list entries;
    const auto rows = [](const std::vector<nic::Parameter>& parameters) {
      nb::list listed;
      for (const nic::Parameter& p : parameters) {
        listed.append(nb::make_tuple(p.name, static_cast<int>(p.unit), p.least, p.most));
      }
      return listed;
    };
    for (const auto& [name, entry] : nic::catalog(library).schemes) {
      entries.append(nb::make_tuple("scheme", name, static_cast<int>(entry.signal),
                                    rows(entry.parameters), entry.presets));
    }
    for (const auto& [name, entry] : nic::catalog(library).balancers) {
      entries.append(nb::make_tuple("balancer", name, 0, rows(entry.parameters), nic::Values()));
    }
    return entries;
  });
}

}  // namespace hopscope::bindings
