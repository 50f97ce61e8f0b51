#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "controller/native/arrays.h"
#include "generated/host_program.h"
#include "generated/switch_program.h"
#include "switch/live/embedded_switch.h"

namespace hopscope::bindings {
namespace {

using namespace p4;
using Column = nb::ndarray<const u64, nb::c_contig, nb::device::cpu>;  // one or two limbs a row
using Columns = std::map<std::string, Column>;

constexpr std::size_t kHeadroom = 512;  // as on BMv2

std::vector<u64> copy(const Column& array) { return {array.data(), array.data() + array.size()}; }

EntryBatch::Columns copy(const Columns& columns) {
  EntryBatch::Columns copied;
  for (const auto& [name, array] : columns) copied[name] = copy(array);
  return copied;
}

void apply(Pipeline& pipeline, const nb::object& entries) { pipeline.apply(batch(entries)); }

std::vector<u32> handles(Pipeline& pipeline, const nb::object& entries) {
  const EntryBatch wanted = batch(entries);
  return pipeline.find_table(wanted.table).handles(wanted);
}

void set_counter(Pipeline& pipeline, const std::string& name, u32 index, u64 packets, u64 bytes) {
  pipeline.find_register(name).set<u128>(index, wide(packets, bytes));
}

// Makes a function of a pipeline into a method of a program that is running.
template <typename Result, typename... Arguments>
auto held(Result (*function)(Pipeline&, Arguments...)) {
  return [function](live::LiveProgram& program, Arguments... arguments) {
    return function(program.hold().pipeline(), arguments...);
  };
}

live::Bytes to_bytes(const nb::bytes& frame) {
  const auto* data = static_cast<const u8*>(frame.data());
  return {data, data + frame.size()};
}

nb::list take_packets_in(live::LiveProgram& program) {
  nb::list frames;
  for (const auto& frame : program.take_packets_in()) {
    frames.append(nb::bytes(frame.data(), frame.size()));
  }
  return frames;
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

// Each row of `headers` starts a frame of that many `lengths`. Gives the ports by which they left,
// and what `kept_bytes` of each had become.
nb::tuple process_many(Pipeline& pipeline, const Array<u8, 2>& headers,
                       const Array<u32, 1>& lengths, u16 port, u64 now_ns, std::size_t kept_bytes) {
  const std::size_t count = headers.shape(0);
  const auto held = static_cast<u32>(headers.shape(1));
  if (lengths.size() != count) throw std::invalid_argument("each frame needs a length");
  std::vector<u8> buffer(kHeadroom + held), kept(count * kept_bytes);
  std::vector<u16> ports(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::copy_n(headers.data() + i * held, held, buffer.data() + kHeadroom);
    const u32 length = lengths.data()[i];
    FrameView frame{buffer.data(), buffer.data() + kHeadroom, std::min(held, length), length};
    ports[i] = pipeline.process(frame, {port, now_ns + i}, {now_ns + i}).value_or(kDropPort);
    std::copy_n(frame.data, std::min<std::size_t>(frame.held, kept_bytes),
                kept.data() + i * kept_bytes);
  }
  return nb::make_tuple(to_numpy(std::move(ports), {count}),
                        to_numpy(std::move(kept), {count, kept_bytes}));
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

EntryBatch batch(const nb::object& entries) {
  const auto columns = [&](const char* name) {
    return copy(nb::cast<Columns>(entries.attr(name)));
  };
  return {nb::cast<std::string>(entries.attr("table")),
          static_cast<EntryBatch::Operation>(nb::cast<int>(entries.attr("operation"))),
          nb::cast<std::string>(entries.attr("action")),
          nb::cast<std::size_t>(entries.attr("count")),
          columns("keys"),
          columns("masks"),
          copy(nb::cast<Column>(entries.attr("priority"))),
          columns("params")};
}

void bind_pipeline(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Pipeline>(module, "Pipeline")
      .def("apply", apply)
      .def("process", process, "frame"_a, "port"_a, "arrival_ns"_a, "departure_ns"_a, nb::kw_only(),
           "traffic_manager"_a = true, "queue_bytes"_a = 0, "tx_bytes"_a = 0, "full"_a = false)
      .def("process_many", process_many)
      .def("read", read)
      .def("clear", clear);
  nb::class_<live::LiveProgram>(module, "LiveProgram")
      .def("apply", held(apply))
      .def("handles", held(handles))
      .def("read", held(read))
      .def("clear", held(clear))
      .def("set_counter", held(set_counter))
      .def("reset", &live::LiveProgram::reset)
      .def("packet_out",
           [](live::LiveProgram& p, const nb::bytes& b) { p.packet_out(to_bytes(b)); })
      .def("take_packets_in", take_packets_in)
      .def("packets_in_fd", &live::LiveProgram::packets_in_fd);
  nb::class_<live::EmbeddedSwitch>(module, "EmbeddedSwitch")
      .def(nb::init<const std::map<u16, std::string>&>())
      .def("program", &live::EmbeddedSwitch::program, nb::rv_policy::reference_internal)
      .def("packet_out",
           [](live::EmbeddedSwitch& s, const nb::bytes& b) { s.packet_out(to_bytes(b)); });
  module.def("switch_pipeline", make<SwitchProgram>);
  module.def("host_pipeline", make<HostProgram>);
}

}  // namespace hopscope::bindings
