#include "controller/native/replay.h"

#include <algorithm>

namespace hopscope::replay {
namespace {

// Whether the capture left out bytes that name the frame's flow. The switch would take such a frame
// for a runt, or for one without ports.
bool flow_is_cut(const p4::FrameView& frame) {
  const auto cut_before = [&](p4::u32 end) { return frame.held < std::min(end, frame.length); };
  p4::u32 ip = 14;
  if (cut_before(ip)) return true;
  if (frame.held == frame.length) return false;
  for (; ip <= 22; ip += 4) {
    if (frame.held < ip) return true;
    const auto type = p4::load<2>(frame.data + ip - 2);
    if (type == 0x0800) {
      if (frame.held < ip + 20) return true;
      const p4::u32 end = (frame.data[ip] & 15) * 4 + 4;
      return cut_before(ip + end);
    }
    if (type != 0x8100 && type != 0x88a8 && type != 0x9100) break;
  }
  return false;
}

}  // namespace

Survey survey(const std::string& path) {
  Survey found;
  Capture capture(path);
  while (capture.next()) {
    const bool first = found.frames++ == 0;
    found.earliest_ns = first ? capture.time_ns() : std::min(found.earliest_ns, capture.time_ns());
    found.latest_ns = std::max(found.latest_ns, capture.time_ns());
    if (found.first_cut_header == 0 && flow_is_cut(capture.frame())) {
      found.first_cut_header = capture.number();
    }
  }
  found.ends_inside_a_frame = capture.ended_inside_a_frame();
  return found;
}

Replay::Replay(const std::string& path, p4::Pipeline& first, p4::Pipeline& second,
               std::int64_t origin_ns, std::uint64_t frames, std::vector<std::uint64_t> drops)
    : capture_(path),
      first_(first),
      second_(second),
      origin_ns_(origin_ns),
      frames_(frames),
      drops_(std::move(drops)) {
  std::sort(drops_.begin(), drops_.end());
  advance();
}

std::optional<std::int64_t> Replay::next_time_ns() const {
  if (!pending_) return std::nullopt;
  return capture_.time_ns() - origin_ns_;
}

void Replay::send(std::int64_t start_ns, std::int64_t stop_ns, std::uint64_t limit) {
  for (; pending_ && limit > 0; --limit, advance()) {
    const std::int64_t time_ns = *next_time_ns();
    if (time_ns < start_ns || time_ns >= stop_ns) return;
    const auto now_ns = static_cast<std::uint64_t>(time_ns);
    p4::FrameView frame = capture_.frame();
    if (first_.process(frame, {kInPort, now_ns}, {now_ns}) &&
        !std::binary_search(drops_.begin(), drops_.end(), capture_.number())) {
      second_.process(frame, {kInPort, now_ns}, {now_ns});
    }
  }
}

}  // namespace hopscope::replay
