// A capture's frames as a replay sends them: without its copies, and with some cut into pieces.
#pragma once

#include "controller/native/replay/capture.h"

namespace hopscope::replay {

// hopscope/captures/frame_verdicts.py explains them.
enum class FrameVerdict : u8 { kCrosses, kLost, kAside, kJoins, kPasses, kReturns, kCopy };

// Of a TCP segment that is cut. See hopscope/captures/pieces.py.
struct Piece {
  u64 frame;
  u64 ip_bytes;
};

struct Source {
  std::vector<CaptureFile> files;
  bool opens_tunnels;
  std::int64_t origin_ns;  // the run's time 0, on this capture's clock
  std::int64_t span_ns;    // Frames from before the run, or from later than this, are passed over.
  std::vector<Piece> pieces;
  // By frame, from 1, where each piece counts as one. Those past its end cross.
  std::vector<FrameVerdict> verdicts;
};

class Feed {
 public:
  explicit Feed(Source source)
      : source_(std::move(source)), capture_(source_.files, source_.opens_tunnels) {}

  bool next();  // false at the end
  bool is_pending() const { return is_pending_; }
  const Capture& capture() const { return capture_; }
  std::int64_t time_ns() const { return capture_.time_ns() - source_.origin_ns; }
  FrameVerdict verdict() const;
  p4::FrameView frame();

 private:
  bool is_here(std::size_t piece) const {
    return piece < source_.pieces.size() && source_.pieces[piece].frame == capture_.number();
  }

  const Source source_;
  Capture capture_;
  bool is_pending_ = false;
  std::size_t piece_ = 0;  // the present one, or the next
  std::size_t first_piece_ = 0;
  u64 later_pieces_ = 0;  // so far: those that were not the first of their frames
};

}  // namespace hopscope::replay
