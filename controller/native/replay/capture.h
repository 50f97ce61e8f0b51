// A capture's frames, numbered, and each as an Ethernet frame.
#pragma once

#include <vector>

#include "controller/native/replay/left_out.h"
#include "controller/native/replay/link_layers.h"
#include "switch/runtime/pipeline.h"

namespace hopscope::replay {

class Capture {
 public:
  // It ends after so many `frames`, since a file may still be growing.
  explicit Capture(const std::string& path, u64 frames = ~u64{0});

  // Moves to the next frame. False at the end, also where the file ends inside a frame.
  bool next();

  u64 number() const { return number_; }  // the first frame is 1
  std::int64_t time_ns() const { return static_cast<std::int64_t>(record_.time_ns); }
  u32 interface() const { return record_.interface; }
  const Unwrapped& content() const { return content_; }
  bool ended_inside_a_frame() const { return cut_short_; }
  u64 dropped() const { return records_->dropped(); }

  // The start of the frame, with room in front. It is valid until the next call of either.
  p4::FrameView frame();

 private:
  std::unique_ptr<Records> records_;
  LinkLayers layers_;
  Record record_;
  Unwrapped content_{};
  const u64 frames_;
  u64 number_ = 0;
  bool cut_short_ = false;
  std::vector<u8> buffer_;
};

struct Survey {
  u64 frames = 0;
  std::int64_t earliest_ns = 0;
  std::int64_t latest_ns = 0;
  bool ends_inside_a_frame = false;
  u64 first_cut_header = 0;  // the first frame whose snap length hides its flow, if any
  u32 depth = ~u32{0};       // every packet has so much of its IP payload saved, or all of it
  u64 dropped = 0;           // by the machine that captured it
  std::vector<LeftOut> left_out;
};

// Reads a capture to its end, so that a damaged one is refused before anything is written.
Survey survey(const std::string& path);

}  // namespace hopscope::replay
