// A capture's frames, numbered, and each as an Ethernet frame.
#pragma once

#include <vector>

#include "controller/native/replay/left_out.h"
#include "controller/native/replay/link_layers.h"
#include "switch/runtime/pipeline.h"

namespace hopscope::replay {

struct CaptureFile {
  std::string path;
  u64 frames = ~u64{0};  // It ends after so many, since it may still be growing.
};

// Of one file, or of several in a row. Unless it `opens_tunnels`, a packet is its outer one.
class Capture {
 public:
  Capture(std::vector<CaptureFile> files, bool opens_tunnels);

  // Moves to the next frame that has a sound record. False at the end.
  bool next();
  u64 number() const { return number_; }  // the first frame is 1
  std::int64_t time_ns() const { return static_cast<std::int64_t>(record_.time_ns); }
  u32 interface() const { return record_.interface; }
  const Unwrapped& content() const { return content_; }
  bool ended_inside_a_frame() const { return cut_short_; }
  u64 damaged() const { return damaged_; }
  u64 dropped() const { return records_->dropped(); }

  // The start of the frame, with room in front. It is valid until the next call of either.
  p4::FrameView frame();
  // Makes that frame into a piece of its innermost packet. Its IP id counts on by `place`, as that
  // of a segment from a NIC does.
  void cut(p4::FrameView& frame, u32 ip_bytes, u32 place) const;

 private:
  bool next_in_file();

  std::unique_ptr<Records> records_;
  const bool opens_tunnels_;
  LinkLayers layers_;
  Record record_;
  Unwrapped content_{};
  const std::vector<CaptureFile> files_;
  std::size_t file_ = 0;
  u64 earlier_frames_ = 0;  // of the files before it
  u64 damaged_ = 0;
  u64 number_ = 0;
  bool cut_short_ = false;
  std::vector<u8> buffer_;
};

struct Survey {
  u64 frames = 0;
  std::int64_t earliest_ns = 0;
  std::int64_t latest_ns = 0;
  bool ends_inside_a_frame = false;
  u64 repeats = 0;             // the packets that look like a recent one
  u32 depth = ~u32{0};         // every packet has so much of its IP payload saved, or all of it
  bool has_wide_keys = false;  // It has IPv6, or may have a tunnel.
  u64 dropped = 0;             // by the machine that captured it
  std::vector<LeftOut> left_out;
};

// Reads a capture to its end, so that a damaged one is refused before anything is written.
Survey survey(const std::string& path, bool opens_tunnels);

}  // namespace hopscope::replay
