#include "controller/native/replay/capture.h"

#include <cstring>
#include <limits>
#include <utility>

namespace hopscope::replay {
namespace {

constexpr u32 kHeadroom = 512;
constexpr u32 kHeaderRoom = sizeof(PacketStart);
constexpr u32 kLongestFrame = 1 << 30;

constexpr int kRecentBits = 15;

// A rough count of the packets that a capture shows twice: alike, or as a TCP segment and its
// parts.
class Repeats {
 public:
  u64 among(const IpPacket& ip) {
    constexpr u64 kOdd = 0x9e3779b97f4a7c15;
    const Span payload = ip.payload();
    const u64 header = ip.addresses() * kOdd ^ (u64{ip.id()} << 32 | payload.get<4>(0));
    const u32 second = ip.proto() == kTcp ? payload.get<4>(4) : ip.length();
    const u64 hash = (header * kOdd ^ (u64{second} << 32 | payload.get<4>(8))) * kOdd;
    const Recent now{static_cast<u32>(hash >> 16), ip.length()};
    const Recent before = std::exchange(recent_[hash >> (64 - kRecentBits)], now);
    if (before.check != now.check || before.length == 0) return 0;
    return std::max(before.length, now.length) / std::min(before.length, now.length);
  }

 private:
  struct Recent {
    u32 check, length;
  };
  std::vector<Recent> recent_ = std::vector<Recent>(1 << kRecentBits);
};

}  // namespace

Capture::Capture(std::vector<CaptureFile> files)
    : records_(open_records(files.at(0).path)),
      files_(std::move(files)),
      buffer_(kHeadroom + kEthernetBytes + kHeaderRoom) {}

bool Capture::next_in_file() {
  using Step = Records::Step;
  while (number_ - earlier_frames_ < files_[file_].frames) {
    const Step step = records_->next(record_);
    cut_short_ = step == Step::kEndInsideFrame;
    if (step == Step::kEnd || cut_short_) break;
    ++number_;
    if (step == Step::kDamagedFrame || record_.length > kLongestFrame || record_.time_ns < 0 ||
        record_.time_ns > std::numeric_limits<std::int64_t>::max()) {
      ++damaged_;
    } else if (content_ = layers_.unwrap(record_); !content_.is_rest) {
      return true;
    }
  }
  return false;
}

bool Capture::next() {
  try {
    while (!next_in_file()) {
      if (file_ + 1 == files_.size()) return false;
      records_ = open_records(files_[++file_].path);
      layers_ = {};  // as when that file was surveyed
      earlier_frames_ = number_;
    }
    return true;
  } catch (const CaptureError& error) {
    throw CaptureError("frame " + std::to_string(number_ + 1) + ": " + error.what());
  }
}

p4::FrameView Capture::frame() {
  u8* out = buffer_.data() + kHeadroom;
  const Span& bytes = content_.payload.bytes;
  const IpPacket ip(content_.payload);
  u32 held = std::min(bytes.held, kHeaderRoom), length = bytes.length;
  if (content_.ports_are_cut) held = std::min(held, ip.header_bytes());
  std::memset(out, 0, kEthernetBytes);
  p4::store<2>(out + kEthernetBytes - 2, content_.payload.type == kIpv4 ? kIpv4 : 0);
  u8* const end = std::copy_n(bytes.data, held, out + kEthernetBytes);
  if (ip.is_sound()) {
    // The switch finds the protocol only behind all of the options.
    held += static_cast<u32>(std::fill_n(end, std::max(ip.header_bytes(), held) - held, 0) - end);
    // Ports count the whole frame. Only an IP length of 0 would take that for the packet's.
    if (bytes.get<2>(2) != 0) length += content_.taken_bytes;
  }
  return {buffer_.data(), out, kEthernetBytes + held, kEthernetBytes + length};
}

Survey survey(const std::string& path) {
  Survey found;
  LeftOutTally left_out;
  Repeats repeats;
  Capture capture({{path}});
  for (bool first = true; capture.next(); first = false) {
    found.earliest_ns = first ? capture.time_ns() : std::min(found.earliest_ns, capture.time_ns());
    found.latest_ns = std::max(found.latest_ns, capture.time_ns());
    const Unwrapped& content = capture.content();
    if (const IpPacket ip(content.payload); ip.is_sound() && !content.ports_are_cut) {
      found.repeats += repeats.among(ip);
      const Span payload = ip.payload();
      if (payload.held < payload.length) found.depth = std::min(found.depth, payload.held);
    } else {
      left_out.add(content.payload, capture.time_ns());
    }
  }
  found.frames = capture.number();
  found.ends_inside_a_frame = capture.ended_inside_a_frame();
  found.dropped = capture.dropped();
  found.left_out = left_out.stretches();
  if (const u64 damaged = capture.damaged()) {
    found.left_out.push_back(
        {"damaged record", Content::kOpaque, found.earliest_ns, found.latest_ns, damaged});
  }
  return found;
}

}  // namespace hopscope::replay
