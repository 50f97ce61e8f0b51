// Reads pcap and pcapng files, plain or gzipped, and gives every frame an Ethernet header.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "switch/runtime/pipeline.h"

struct pcap;

namespace hopscope::replay {

class CaptureError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Capture {
 public:
  explicit Capture(const std::string& path);

  // Moves to the next frame. False at the end, also where the file ends inside a frame.
  bool next();

  std::uint64_t number() const { return number_; }  // the first frame is 1
  std::int64_t time_ns() const { return time_ns_; }
  bool ended_inside_a_frame() const { return cut_short_; }

  // The start of the frame, with room in front. It is valid until the next call of either.
  p4::FrameView frame();

 private:
  struct Close {
    void operator()(pcap* handle) const;
  };

  std::unique_ptr<pcap, Close> handle_;
  int link_type_;
  std::uint64_t number_ = 0;
  std::int64_t time_ns_ = 0;
  const std::uint8_t* bytes_ = nullptr;
  std::uint32_t held_ = 0;
  std::uint32_t length_ = 0;
  bool cut_short_ = false;
  std::vector<std::uint8_t> buffer_;
};

}  // namespace hopscope::replay
