#include "controller/native/replay/capture.h"

#include <cstring>
#include <limits>
#include <utility>

namespace hopscope::replay {
namespace {

constexpr u32 kHeadroom = 512;
constexpr u32 kHeaderRoom = 1 << 16;
constexpr u32 kTransportBytes = 384;  // The switch reads no further into the innermost payload.
constexpr u32 kLabelBytes = 4;
constexpr u32 kLongestFrame = 1 << 30;

constexpr int kRecentBits = 15;

// A rough count of the packets that a capture shows twice: alike, or as a TCP segment and its
// parts.
class Repeats {
 public:
  u64 among(const IpPacket& ip) {
    constexpr u64 kOdd = 0x9e3779b97f4a7c15;
    const Span payload = ip.payload();
    const u64 ends = address_number(ip.src()) * kOdd ^ address_number(ip.dst());
    const u64 header = ends * kOdd ^ (u64{ip.id()} << 32 | payload.get<4>(0));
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

Capture::Capture(std::vector<CaptureFile> files, bool opens_tunnels)
    : records_(open_records(files.at(0).path)),
      opens_tunnels_(opens_tunnels),
      layers_(opens_tunnels),
      files_(std::move(files)),
      buffer_(kHeadroom + kEthernetBytes + kLabelBytes + kHeaderRoom) {}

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
      layers_ = LinkLayers(opens_tunnels_);  // as when that file was surveyed
      earlier_frames_ = number_;
    }
    return true;
  } catch (const CaptureError& error) {
    throw CaptureError("frame " + std::to_string(number_ + 1) + ": " + error.what());
  }
}

p4::FrameView Capture::frame() {
  const Span& bytes = content_.payload.bytes;
  const IpPacket ip(content_.payload);
  const bool is_sound = ip.is_sound();
  u32 held = std::min(bytes.held, kTransportBytes), length = bytes.length;
  if (content_.ports_are_cut && !content_.inner.is_inner) {
    held = std::min(held, ip.header_bytes());
  } else if (is_sound && (ip.is_ipv6() || content_.inner.is_inner)) {
    const auto headers = IpPacket(content_.inner.payload).payload().data - bytes.data;
    held = std::min({bytes.held, static_cast<u32>(headers) + kTransportBytes, kHeaderRoom});
  }

  // One label stands for all that was taken off.
  u8* const start = buffer_.data() + kHeadroom;
  const u32 label_bytes = is_sound && content_.label != 0 ? kLabelBytes : 0;
  const u32 link_bytes = kEthernetBytes + label_bytes;
  const u32 type = label_bytes ? kMpls : content_.payload.is_ip() ? content_.payload.type : 0;
  std::memset(start, 0, kEthernetBytes);
  p4::store<2>(start + kEthernetBytes - 2, type);
  p4::store<4>(start + kEthernetBytes, content_.label << 12 | 0x100);
  u8* const end = std::copy_n(bytes.data, held, start + link_bytes);
  if (is_sound) {
    // The switch finds the protocol only behind all of the options.
    held += static_cast<u32>(std::fill_n(end, std::max(ip.header_bytes(), held) - held, 0) - end);
    // Ports count the whole frame. Only an IP length of 0 would take that for the packet's.
    if (ip.states_length()) length += content_.taken_bytes - label_bytes;
  }
  return {buffer_.data(), start, link_bytes + held, link_bytes + length};
}

void Capture::cut(p4::FrameView& frame, u32 ip_bytes, u32 place) const {
  const IpPacket outer(content_.payload), inner(content_.inner.payload);
  const u32 link_bytes = kEthernetBytes + (content_.label != 0 ? kLabelBytes : 0);
  const auto inner_at = static_cast<u32>(inner.bytes().data - outer.bytes().data);
  if (link_bytes + inner_at + inner.least_header_bytes() > frame.held) return;
  u8* const header = frame.data + link_bytes + inner_at;
  outer.store_length(frame.data + link_bytes, inner_at + ip_bytes);
  inner.store_length(header, ip_bytes);
  if (!inner.is_ipv6()) p4::store<2>(header + 4, (inner.id() + place) & 0xffff);
  frame.length = link_bytes + inner_at + ip_bytes;
  frame.held = std::min(frame.held, frame.length);
}

Survey survey(const std::string& path, bool opens_tunnels) {
  Survey found;
  LeftOutTally left_out;
  Repeats repeats;
  Capture capture({{path}}, opens_tunnels);
  for (bool first = true; capture.next(); first = false) {
    found.earliest_ns = first ? capture.time_ns() : std::min(found.earliest_ns, capture.time_ns());
    found.latest_ns = std::max(found.latest_ns, capture.time_ns());
    const Unwrapped& content = capture.content();
    const IpPacket outer(content.payload), ip(content.inner.payload);
    const bool is_whole = outer.is_sound() && !content.ports_are_cut;
    found.has_wide_keys |= outer.is_ipv6() || content.inner.may_be_tunnel || content.label != 0;
    if (is_whole) {
      found.repeats += repeats.among(ip);
      const Span payload = ip.payload();
      if (payload.held < payload.length && outer.fragment() == ip.fragment()) {
        found.depth = std::min(found.depth, payload.held);
      }
    }
    if (!is_whole || ip.is_link_control()) {
      left_out.add(content.payload, content.ports_are_cut, capture.time_ns());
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
