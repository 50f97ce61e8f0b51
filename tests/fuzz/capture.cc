// A capture file: its container, its link layers, mirrors and tunnels, and its packets' hashes.
#include <sys/mman.h>
#include <unistd.h>

#include "controller/native/replay/sightings.h"
#include "tests/fuzz/targets.h"

namespace hopscope::fuzz {

void capture(Input input) {
  static const int file = memfd_create("capture", 0);
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  const Bytes bytes = input.rest();
  check(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) >= 0, "no file");
  replay::Survey survey;
  try {
    survey = replay::survey(path, true);
  } catch (const replay::CaptureError&) {
    return;
  }
  for (replay::Capture again({{path}}, true); again.next();) {
    p4::FrameView frame = again.frame();
    const replay::IpPacket inner(again.content().inner.payload);
    if (replay::IpPacket(again.content().payload).is_sound()) again.cut(frame, inner.length(), 1);
    check(frame.held <= frame.length, "more of a frame is held than there is");
    check(again.time_ns() >= survey.earliest_ns && again.time_ns() <= survey.latest_ns,
          "a time is outside the survey's");
  }
  const auto seen =
      replay::Sightings({{path, survey.frames}}, true, survey.depth).take(survey.frames + 1);
  check(seen.size() <= survey.frames, "there are more packets than frames");
}

}  // namespace hopscope::fuzz
