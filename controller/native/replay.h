// Sends a capture through two switches in a row, on the capture's own clock.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "controller/native/capture.h"

namespace hopscope::replay {

struct Survey {
  std::uint64_t frames = 0;
  std::int64_t earliest_ns = 0;
  std::int64_t latest_ns = 0;
  bool ends_inside_a_frame = false;
  std::uint64_t first_cut_header = 0;  // the first frame whose snap length hides its flow, if any
};

// Reads a capture to its end, so that a damaged one is refused before anything is written.
Survey survey(const std::string& path);

class Replay {
 public:
  static constexpr std::uint16_t kInPort = 0;

  // The frames whose numbers are in `drops` are lost between the switches. Only the first `frames`
  // are sent, since a capture may still be growing.
  Replay(const std::string& path, p4::Pipeline& first, p4::Pipeline& second, std::int64_t origin_ns,
         std::uint64_t frames, std::vector<std::uint64_t> drops);

  // The time of the frame that is next, from the origin; nothing at the end.
  std::optional<std::int64_t> next_time_ns() const;
  // Sends frames, at most `limit`, until one lies outside [start_ns, stop_ns).
  void send(std::int64_t start_ns, std::int64_t stop_ns, std::uint64_t limit);
  std::uint64_t frames_sent() const { return capture_.number() - pending_; }

 private:
  void advance() { pending_ = capture_.number() < frames_ && capture_.next(); }

  Capture capture_;
  p4::Pipeline& first_;
  p4::Pipeline& second_;
  const std::int64_t origin_ns_;
  const std::uint64_t frames_;
  std::vector<std::uint64_t> drops_;
  bool pending_ = false;
};

}  // namespace hopscope::replay
