#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include "controller/native/arrays.h"
#include "generated/host_program.h"
#include "generated/switch_program.h"

namespace hopscope::bindings {
namespace {

using namespace p4;
using Columns = std::map<std::string, Array<u64, 1>>;

constexpr std::size_t kHeadroom = 512;  // as on BMv2

std::vector<u64> copy(const Array<u64, 1>& array) {
  return {array.data(), array.data() + array.size()};
}

EntryBatch::Columns copy(const Columns& columns) {
  EntryBatch::Columns copied;
  for (const auto& [name, array] : columns) copied[name] = copy(array);
  return copied;
}

void apply(Pipeline& pipeline, const std::string& table, int operation, const std::string& action,
           std::size_t count, const Columns& keys, const Columns& masks,
           const Array<u64, 1>& priority, const Columns& params) {
  pipeline.apply({table, static_cast<EntryBatch::Operation>(operation), action, count, copy(keys),
                  copy(masks), copy(priority), copy(params)});
}

nb::object process(Pipeline& pipeline, const nb::bytes& bytes, u16 port, u64 arrival_ns,
                   u64 departure_ns, bool traffic_manager, u32 queue_bytes, u64 tx_bytes,
                   bool full) {
  std::vector<u8> buffer(kHeadroom + bytes.size());
  std::memcpy(buffer.data() + kHeadroom, bytes.data(), bytes.size());
  const auto size = static_cast<u32>(bytes.size());
  FrameView frame{buffer.data(), buffer.data() + kHeadroom, size, size};
  const auto out = pipeline.process(frame, {port, arrival_ns, traffic_manager},
                                    {departure_ns, queue_bytes, tx_bytes, full});
  if (!out) return nb::none();
  return nb::make_tuple(*out, nb::bytes(frame.data, frame.held));
}

nb::tuple read(Pipeline& pipeline, const std::string& name, u32 first, u32 words,
               u32 words_per_row) {
  SparseRows rows = pipeline.find_register(name).read(first, words, words_per_row);
  const std::size_t count = rows.index.size();
  return nb::make_tuple(to_numpy(std::move(rows.index), {count}),
                        to_numpy(std::move(rows.limbs), {count, rows.limbs_per_row}));
}

void clear(Pipeline& pipeline, const std::string& name, u32 first, u32 words) {
  pipeline.find_register(name).clear(first, words);
}

template <typename Program>
std::unique_ptr<Pipeline> make(const RegisterSizes& sizes) {
  return std::make_unique<Program>(sizes);
}

}  // namespace

void bind_pipeline(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Pipeline>(module, "Pipeline")
      .def("apply", apply)
      .def("process", process, "frame"_a, "port"_a, "arrival_ns"_a, "departure_ns"_a, nb::kw_only(),
           "traffic_manager"_a = true, "queue_bytes"_a = 0, "tx_bytes"_a = 0, "full"_a = false)
      .def("read", read)
      .def("clear", clear);
  module.def("switch_pipeline", make<SwitchProgram>);
  module.def("host_pipeline", make<HostProgram>);
}

}  // namespace hopscope::bindings
