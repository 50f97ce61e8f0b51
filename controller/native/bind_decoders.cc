// The decoders. They work without Python's lock, so that threads share the cores.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "controller/native/arrays.h"
#include "controller/native/counter_decode.h"
#include "controller/native/digest_decode.h"
#include "controller/native/tofino_hashing.h"

namespace hopscope::bindings {
namespace {

using namespace decode;
using Cells = std::pair<Array<u32, 1>, Array<u64, 2>>;
template <nb::ssize_t Words>
using Rows = nb::ndarray<const u64, nb::shape<-1, Words>, nb::c_contig, nb::device::cpu>;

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
template <bool IsFlowset = true, typename Use>
auto with_family(nb::handle layout, Use use) {
  const auto unlocked = [&](const auto& family) {
    const nb::gil_scoped_release released;
    return use(family);
  };
  const nb::object hashing = layout.attr("hashing");
  const auto seed = get<u64>(hashing, "seed");
  const auto name = get<std::string>(hashing, "family");
  if (name == "mixer") return unlocked(Mixer(seed));
  const auto polynomials = get<std::vector<u32>>(hashing, "polynomials");
  if constexpr (IsFlowset) {
    return unlocked(TofinoFlows(seed, polynomials, get<std::vector<u32>>(hashing, "patterns")));
  } else {
    return unlocked(TofinoPackets(polynomials));
  }
}

Geometry table_of(nb::handle layout) {
  return {get<int>(layout, "parts"), get<u32>(layout, "part_cells")};
}

FlowsetShape flowset_shape(nb::handle layout) {
  return {table_of(layout),
          {get<int>(layout, "filter_parts"), get<u32>(layout, "filter_part_words")},
          get<int>(layout, "key_bits"),
          get<int>(layout, "count_bits"),
          get<int>(layout, "packet_bits"),
          get<int>(layout, "byte_bits")};
}

auto flow_rows(std::vector<FlowCell>&& flows) {
  const std::size_t count = flows.size();
  return to_numpy<FlowCell, u64>(std::move(flows), {count, 4});
}

nb::tuple decode_flowset(nb::handle layout, const Cells& table, const Cells& filter) {
  const FlowsetShape shape = flowset_shape(layout);
  DecodedFlows found = with_family(layout, [&](const auto& family) {
    return single_decode(family, shape, view(table, FlowCell::kRowWords), view(filter, 1));
  });
  return nb::make_tuple(flow_rows(std::move(found.flows)), found.held, found.peeled,
                        found.balanced);
}

nb::tuple find_flows(nb::handle layout, const Cells& table, const Cells& filter,
                     const std::vector<Rows<4>>& offered, bool at_edge) {
  const FlowsetShape shape = flowset_shape(layout);
  std::vector<Offer> offers;
  for (const Rows<4>& rows : offered) offers.push_back({rows.data(), rows.shape(0)});
  FoundFlows found = with_family(layout, [&](const auto& family) {
    return FlowDecoder(family, shape, view(table, FlowCell::kRowWords), view(filter, 1))
        .decode(offers, at_edge);
  });
  return nb::make_tuple(flow_rows(std::move(found.flows)), found.peeled);
}

nb::tuple solve_counters(nb::handle layout, const Cells& table, const Rows<4>& rows) {
  const FlowsetShape shape = flowset_shape(layout);
  std::vector<FlowCell> flows(rows.shape(0));
  std::copy_n(rows.data(), rows.size(), reinterpret_cast<u64*>(flows.data()));
  const SolvedCounters solved = with_family(layout, [&](const auto& family) {
    return counter_decode(family, shape, view(table, FlowCell::kRowWords), flows);
  });
  return nb::make_tuple(flow_rows(std::move(flows)), solved.packets, solved.bytes);
}

nb::tuple decode_digests(nb::handle layout, const Cells& upstream,
                         const std::vector<Cells>& downstream) {
  const DigestShape shape{table_of(layout), get<int>(layout, "count_bits"),
                          get<int>(layout, "check_bits")};
  std::vector<SparseCells> views;
  for (const Cells& digest : downstream) views.push_back(view(digest, DigestCell::kRowWords));
  DecodedDifference found = with_family<false>(layout, [&](const auto& family) {
    return decode_difference(family, shape, view(upstream, DigestCell::kRowWords), views);
  });
  const std::size_t count = found.missing.size() / 3;
  return nb::make_tuple(to_numpy(std::move(found.missing), {count, 3}), found.extra,
                        found.difference, found.peeled, found.countable);
}

// For each flow: its cell in each part of the table, then its word and bits in each of the filter.
auto flow_places(nb::handle layout, const Rows<4>& rows) {
  const FlowsetShape shape = flowset_shape(layout);
  check_parts(shape.table, kMaxParts);
  check_parts(shape.filter, kMaxFilterParts);
  std::vector<u64> found = with_family(layout, [&](const auto& family) {
    std::vector<u64> places;
    for (std::size_t i = 0; i < rows.shape(0); ++i) {
      const auto hash = family.hash(FlowKey{rows(i, 0), rows(i, 1) & shape.key_mask()});
      for (int part = 0; part < shape.table.parts; ++part) {
        places.push_back(family.cell(hash, part, shape.table.part_size));
      }
      for (int part = 0; part < shape.filter.parts; ++part) {
        const FilterBits bits = family.filter(hash, part, shape.filter.part_size);
        places.insert(places.end(), {bits.word, bits.mask});
      }
    }
    return places;
  });
  const std::size_t width = shape.table.parts + 2 * shape.filter.parts;
  return to_numpy(std::move(found), {rows.shape(0), width});
}

// For each key: the first ternary entry from `first` on that matches it, or the number of entries.
auto first_matches(const Rows<2>& values, const Rows<2>& masks, const Rows<2>& keys,
                   std::size_t first) {
  if (values.size() != masks.size()) throw std::invalid_argument("each value needs a mask");
  std::vector<std::int64_t> found(keys.shape(0));
  {
    const nb::gil_scoped_release released;
    const u64 *value = values.data(), *mask = masks.data(), *key = keys.data();
    for (std::size_t i = 0; i < found.size(); ++i, key += 2) {
      std::size_t at = 2 * first;
      while (at < values.size() &&
             (((key[0] ^ value[at]) & mask[at]) | ((key[1] ^ value[at + 1]) & mask[at + 1])) != 0) {
        at += 2;
      }
      found[i] = static_cast<std::int64_t>(at / 2);
    }
  }
  return to_numpy(std::move(found), {keys.shape(0)});
}

}  // namespace

void bind_decoders(nb::module_& module) {
  module.def("decode_flowset", decode_flowset);
  module.def("find_flows", find_flows);
  module.def("solve_counters", solve_counters);
  module.def("decode_digests", decode_digests);
  module.def("flow_places", flow_places);
  module.def("first_matches", first_matches);
}

}  // namespace hopscope::bindings
