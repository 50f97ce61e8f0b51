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
  } while (is_pending_ &&
           (verdict() == FrameVerdict::kCopy || time_ns() < 0 || time_ns() > source_.span_ns));
  return is_pending_;
}

FrameVerdict Feed::verdict() const {
  const u64 number = capture_.number() + later_pieces_;
  return number < source_.verdicts.size() ? source_.verdicts[number] : FrameVerdict::kCrosses;
}

p4::FrameView Feed::frame() {
  p4::FrameView frame = capture_.frame();
  if (is_here(piece_)) {
    capture_.cut(frame, static_cast<u32>(source_.pieces[piece_].ip_bytes),
                 static_cast<u32>(piece_ - first_piece_));
  }
  return frame;
}

}  // namespace hopscope::replay
