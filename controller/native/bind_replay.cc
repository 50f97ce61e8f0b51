#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "controller/native/arrays.h"
#include "controller/native/replay.h"

namespace hopscope::bindings {

void bind_replay(nb::module_& module) {
  using namespace replay;
  nb::exception<CaptureError>(module, "CaptureError");
  nb::class_<Survey>(module, "Survey")
      .def_ro("frames", &Survey::frames)
      .def_ro("earliest_ns", &Survey::earliest_ns)
      .def_ro("latest_ns", &Survey::latest_ns)
      .def_ro("ends_inside_a_frame", &Survey::ends_inside_a_frame)
      .def_ro("first_cut_header", &Survey::first_cut_header);
  // Paths are bytes, since a file's name need not be UTF-8.
  module.def("survey", [](const nb::bytes& path) { return survey(path.c_str()); });
  nb::class_<Replay>(module, "Replay")
      .def(
          "__init__",
          [](Replay* self, const nb::bytes& path, p4::Pipeline& first, p4::Pipeline& second,
             std::int64_t origin_ns, std::uint64_t frames, std::vector<std::uint64_t> drops) {
            new (self) Replay(path.c_str(), first, second, origin_ns, frames, std::move(drops));
          },
          nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>())
      .def("next_time_ns", &Replay::next_time_ns)
      .def("send", &Replay::send)
      .def("frames_sent", &Replay::frames_sent);
}

}  // namespace hopscope::bindings
