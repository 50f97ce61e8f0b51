#include "controller/native/replay/feed.h"

namespace hopscope::replay {

bool Feed::next() {
  do {
    if (is_here(piece_) && is_here(++piece_)) {
      ++later_pieces_;
    } else {
      first_piece_ = piece_;
      is_pending_ = capture_.next();
    }
  } while (is_pending_ && verdict() == FrameVerdict::kCopy);
  return is_pending_;
}

FrameVerdict Feed::verdict() const {
  const u64 number = capture_.number() + later_pieces_;
  return number < source_.verdicts.size() ? source_.verdicts[number] : FrameVerdict::kCrosses;
}

// A piece's IP id counts on from its frame's, as that of a segment from a NIC does.
p4::FrameView Feed::frame() {
  p4::FrameView frame = capture_.frame();
  if (!is_here(piece_)) return frame;
  const auto ip_bytes = static_cast<u32>(source_.pieces[piece_].ip_bytes);
  u8* const ip = frame.data + kEthernetBytes;
  p4::store<2>(ip + 2, ip_bytes > 0xffff ? 0 : ip_bytes);
  p4::store<2>(ip + 4, (p4::load<2>(ip + 4) + piece_ - first_piece_) & 0xffff);
  frame.length = kEthernetBytes + ip_bytes;
  frame.held = std::min(frame.held, frame.length);
  return frame;
}

}  // namespace hopscope::replay
