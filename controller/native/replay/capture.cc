#include "controller/native/replay/capture.h"

#include <cstring>
#include <limits>

namespace hopscope::replay {
namespace {

constexpr u32 kHeadroom = 512;
constexpr u32 kHeaderRoom = 512;  // no parser reads further, so the payload is not copied
constexpr u32 kLongestFrame = 1 << 30;

}  // namespace

Capture::Capture(const std::string& path, u64 frames)
    : records_(open_records(path)),
      frames_(frames),
      buffer_(kHeadroom + kEthernetBytes + kHeaderRoom) {}

bool Capture::next() {
  try {
    while (number_ < frames_) {
      const Records::Step step = records_->next(record_);
      cut_short_ = step == Records::Step::kEndInsideFrame;
      if (step != Records::Step::kFrame) break;
      if (record_.time_ns < 0 || record_.time_ns > std::numeric_limits<std::int64_t>::max()) {
        throw CaptureError("its time is out of range");
      }
      if (record_.length > kLongestFrame) throw CaptureError("its length is out of range");
      content_ = layers_.unwrap(record_);
      ++number_;
      if (!content_.is_rest) return true;
    }
    return false;
  } catch (const CaptureError& error) {
    throw CaptureError("frame " + std::to_string(number_ + 1) + ": " + error.what());
  }
}

p4::FrameView Capture::frame() {
  u8* out = buffer_.data() + kHeadroom;
  const Span& bytes = content_.payload.bytes;
  const u32 copied = std::min(bytes.held, kHeaderRoom);
  std::memset(out, 0, kEthernetBytes);
  p4::store<2>(out + kEthernetBytes - 2, content_.payload.type);
  std::copy_n(bytes.data, copied, out + kEthernetBytes);
  return {buffer_.data(), out, kEthernetBytes + copied, kEthernetBytes + bytes.length};
}

Survey survey(const std::string& path) {
  Survey found;
  LeftOutTally left_out;
  Capture capture(path);
  for (bool first = true; capture.next(); first = false) {
    found.earliest_ns = first ? capture.time_ns() : std::min(found.earliest_ns, capture.time_ns());
    found.latest_ns = std::max(found.latest_ns, capture.time_ns());
    if (found.first_cut_header == 0 && capture.content().is_cut) {
      found.first_cut_header = capture.number();
    }
    if (const IpPacket ip(capture.content().payload); ip.is_sound()) {
      const Span payload = ip.payload();
      if (payload.held < payload.length) found.depth = std::min(found.depth, payload.held);
    } else {
      left_out.add(capture.content().payload, capture.time_ns());
    }
  }
  found.frames = capture.number();
  found.ends_inside_a_frame = capture.ended_inside_a_frame();
  found.dropped = capture.dropped();
  found.left_out = left_out.stretches();
  return found;
}

}  // namespace hopscope::replay
