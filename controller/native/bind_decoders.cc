#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "controller/native/arrays.h"
#include "controller/native/digest_decode.h"
#include "controller/native/single_decode.h"

namespace hopscope::bindings {
namespace {

using namespace decode;
using Cells = std::pair<Array<u32, 1>, Array<u64, 2>>;

SparseCells view(const Cells& cells, std::size_t row_words) {
  const auto& [index, rows] = cells;
  if (rows.shape(0) != index.shape(0) || rows.shape(1) != row_words) {
    throw std::invalid_argument("the cells do not have the shape that their layout needs");
  }
  return {index.data(), rows.data(), index.shape(0)};
}

template <typename T>
T get(nb::handle object, const char* name) {
  return nb::cast<T>(object.attr(name));
}

// Calls `use` with the hash family of a layout from hopscope.model.snapshot.
template <typename Use>
auto with_family(nb::handle layout, Use use) {
  const nb::object hashing = layout.attr("hashing");
  const auto seed = get<u64>(hashing, "seed");
  if (get<std::string>(hashing, "family") == "mixer") return use(Mixer(seed));
  return use(Crc(seed, get<std::vector<u32>>(hashing, "polynomials"), get<int>(layout, "parts"),
                 get<int>(layout, "key_bits")));
}

Geometry table_of(nb::handle layout) {
  return {get<int>(layout, "parts"), get<u32>(layout, "part_cells")};
}

nb::tuple decode_flowset(nb::handle layout, const Cells& table, const Cells& filter) {
  const FlowsetShape shape{
      table_of(layout),
      {get<int>(layout, "filter_parts"), get<u32>(layout, "filter_part_words")},
      get<int>(layout, "count_bits"),
      get<int>(layout, "packet_bits"),
      get<int>(layout, "byte_bits")};
  DecodedFlows flows = with_family(layout, [&](const auto& family) {
    return single_decode(family, shape, view(table, FlowCell::kRowWords), view(filter, 1));
  });
  const std::size_t count = flows.rows.size() / 4;
  return nb::make_tuple(to_numpy(std::move(flows.rows), {count, 4}), flows.held, flows.peeled,
                        flows.balanced);
}

nb::tuple decode_digests(nb::handle layout, const Cells& upstream,
                         const std::vector<Cells>& downstream) {
  const DigestShape shape{table_of(layout), get<int>(layout, "count_bits"),
                          get<int>(layout, "check_bits")};
  std::vector<SparseCells> views;
  for (const Cells& digest : downstream) views.push_back(view(digest, DigestCell::kRowWords));
  DecodedDifference found = with_family(layout, [&](const auto& family) {
    return decode_difference(family, shape, view(upstream, DigestCell::kRowWords), views);
  });
  const std::size_t count = found.missing.size() / 3;
  return nb::make_tuple(to_numpy(std::move(found.missing), {count, 3}), found.extra,
                        found.difference, found.peeled, found.countable);
}

}  // namespace

void bind_decoders(nb::module_& module) {
  module.def("decode_flowset", decode_flowset);
  module.def("decode_digests", decode_digests);
}

}  // namespace hopscope::bindings
