// The catalog of congestion control schemes, for the scenario's checks and for the planner.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "controller/native/arrays.h"
#include "nic/core/congestion/catalog.h"

namespace hopscope::bindings {

void bind_schemes(nb::module_& module) {
  module.def("schemes", [] {
    nb::list entries;
    for (const auto& [name, entry] : nic::catalog()) {
      nb::list parameters;
      for (const nic::Parameter& p : entry.parameters) {
        parameters.append(nb::make_tuple(p.name, static_cast<int>(p.unit), p.least, p.most));
      }
      entries.append(
          nb::make_tuple(name, static_cast<int>(entry.signal), parameters, entry.presets));
    }
    return entries;
  });
}

}  // namespace hopscope::bindings
