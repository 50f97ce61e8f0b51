// NumPy arrays in and out of the extension module.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <vector>

#include "switch/runtime/entries.h"

namespace hopscope::bindings {

namespace nb = nanobind;

template <typename T, std::size_t Dimensions>
using Array = nb::ndarray<const T, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

// Hands a vector's memory to NumPy, as numbers of which each item has one or more.
template <typename T, typename Number = T>
nb::ndarray<nb::numpy, Number> to_numpy(std::vector<T>&& values,
                                        std::initializer_list<std::size_t> shape) {
  auto* kept = new std::vector<T>(std::move(values));
  kept->reserve(1);  // NumPy wants an address even for no elements
  const nb::capsule owner(kept, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  return nb::ndarray<nb::numpy, Number>(kept->data(), shape, owner);
}

p4::EntryBatch batch(const nb::object& entries);  // from hopscope.targets.v1model.entries.Entries

void bind_agent(nb::module_& module);
void bind_clock(nb::module_& module);
void bind_decoders(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_paths(nb::module_& module);
void bind_pipeline(nb::module_& module);
void bind_replay(nb::module_& module);
void bind_schemes(nb::module_& module);

}  // namespace hopscope::bindings
