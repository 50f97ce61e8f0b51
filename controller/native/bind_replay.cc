#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "controller/native/arrays.h"
#include "controller/native/replay/replay.h"
#include "controller/native/replay/sightings.h"

namespace hopscope::bindings {
namespace {

using namespace replay;

// From hopscope.captures.files.Source. Paths are bytes, since they need not be UTF-8.
std::vector<CaptureFile> files(const nb::object& given) {
  std::vector<CaptureFile> found;
  for (const nb::handle file : given.attr("files")) {
    found.push_back({nb::cast<nb::bytes>(file[0]).c_str(), nb::cast<u64>(file[1])});
  }
  return found;
}

Source source(const nb::object& given) {
  const auto verdicts = nb::cast<Array<u8, 1>>(given.attr("verdicts"));
  const auto* first = reinterpret_cast<const FrameVerdict*>(verdicts.data());
  const auto rows = nb::cast<Array<u64, 2>>(given.attr("pieces"));
  const auto* pieces = reinterpret_cast<const Piece*>(rows.data());
  return {files(given),
          nb::cast<bool>(given.attr("opens_tunnels")),
          nb::cast<std::int64_t>(given.attr("origin_ns")),
          nb::cast<std::int64_t>(given.attr("span_ns")),
          {pieces, pieces + rows.size() / 2},
          {first, first + verdicts.size()}};
}

// `routes` is a pair of entries, or None.
void add_passage(Replay& self, const nb::object& upstream, p4::Pipeline& first,
                 p4::Pipeline& second, p4::Pipeline& far, std::vector<u64> drops,
                 const nb::object& downstream, const nb::object& routes) {
  using Routes = std::optional<Passage::Routes>;
  self.add(std::make_unique<Passage>(
      source(upstream), first, second, far, std::move(drops),
      downstream.is_none() ? std::nullopt : std::optional(source(downstream)),
      routes.is_none() ? Routes() : Routes({batch(routes[0]), batch(routes[1])})));
}

// The epochs' starts, and for each range its bounds, indexes and rows.
nb::tuple to_python(Readout readout) {
  nb::list ranges;
  const std::size_t epochs = readout.starts_ns.size();
  for (auto& [rows, bounds] : readout.ranges) {
    const std::size_t count = rows.index.size();
    ranges.append(nb::make_tuple(to_numpy(std::move(bounds), {epochs + 1}),
                                 to_numpy(std::move(rows.index), {count}),
                                 to_numpy(std::move(rows.limbs), {count, rows.limbs_per_row})));
  }
  return nb::make_tuple(to_numpy(std::move(readout.starts_ns), {epochs}), ranges);
}

}  // namespace

void bind_replay(nb::module_& module) {
  nb::exception<CaptureError>(module, "CaptureError");
  nb::enum_<Content>(module, "Content")
      .value("CONTROL", Content::kControl)
      .value("IPV6_CONTROL", Content::kIpv6Control)
      .value("OPAQUE", Content::kOpaque)
      .value("PORTLESS", Content::kPortless);
  nb::class_<LeftOut>(module, "LeftOut")
      .def_ro("kind", &LeftOut::kind)
      .def_ro("content", &LeftOut::content)
      .def_ro("first_ns", &LeftOut::first_ns)
      .def_ro("last_ns", &LeftOut::last_ns)
      .def_ro("frames", &LeftOut::frames);
  nb::class_<Survey>(module, "Survey")
      .def_ro("frames", &Survey::frames)
      .def_ro("earliest_ns", &Survey::earliest_ns)
      .def_ro("latest_ns", &Survey::latest_ns)
      .def_ro("ends_inside_a_frame", &Survey::ends_inside_a_frame)
      .def_ro("repeats", &Survey::repeats)
      .def_ro("depth", &Survey::depth)
      .def_ro("has_wide_keys", &Survey::has_wide_keys)
      .def_ro("dropped", &Survey::dropped)
      .def_ro("left_out", &Survey::left_out);
  module.def("survey", [](const nb::bytes& path, bool opens_tunnels) {
    return survey(path.c_str(), opens_tunnels);
  });
  nb::class_<Sightings>(module, "Sightings")
      .def("__init__",
           [](Sightings* self, const nb::object& given, u32 depth) {
             new (self) Sightings(files(given), nb::cast<bool>(given.attr("opens_tunnels")), depth);
           })
      .def("addresses",
           [](const Sightings& self) {
             nb::dict found;
             for (const auto& [number, bytes] : self.addresses()) {
               found[nb::int_(number)] = nb::bytes(bytes.data(), bytes.size());
             }
             return found;
           })
      .def("take", [](Sightings& self, std::size_t most) {
        auto taken = self.take(most);
        const std::size_t count = taken.size();
        return to_numpy<Sighting, u64>(std::move(taken), {count, sizeof(Sighting) / sizeof(u64)});
      });
  nb::class_<Replay>(module, "Replay")
      .def(nb::init<>())
      .def("add", add_passage, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg().none(), nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>(),
           nb::keep_alive<1, 5>())
      .def("watch", &Replay::watch)
      .def("send",
           [](Replay& self, std::int64_t epoch_ns, u64 most_frames, u64 most_rows) {
             return to_python(self.send(epoch_ns, most_frames, most_rows));
           })
      .def("end_epoch", [](Replay& self) { return to_python(self.end_epoch()); })
      .def("has_ended", &Replay::has_ended)
      .def("frames_sent", &Replay::frames_sent);
}

}  // namespace hopscope::bindings
