// Sends a capture through two switches in a row, across the link between them.
#pragma once

#include <optional>

#include "controller/native/replay/feed.h"

namespace hopscope::replay {

class Passage {
 public:
  static constexpr u16 kInPort = 0, kJoinPort = 2, kPassPort = 3;

  // The frames whose numbers are in `drops` are lost between the switches. A `downstream` capture
  // has frames for the switch `far`, which may be the second. The entries route the first switch
  // to the second, and past it; without them all frames go on.
  struct Routes {
    p4::EntryBatch onward, aside;
  };
  Passage(Source upstream, p4::Pipeline& first, p4::Pipeline& second, p4::Pipeline& far,
          std::vector<u64> drops, std::optional<Source> downstream, std::optional<Routes> routes);

  std::optional<std::int64_t> next_time_ns() const;  // from the run's start; none at the end
  void send_next();
  u64 frames_sent() const { return upstream_.capture().number() - upstream_.is_pending(); }

 private:
  bool downstream_is_next() const;
  void skip_downstream();
  void send_upstream(u64 now_ns);
  void send_downstream(u64 now_ns);

  Feed upstream_;
  std::optional<Feed> downstream_;
  p4::Pipeline& first_;
  p4::Pipeline& second_;
  p4::Pipeline& far_;
  std::vector<u64> drops_;
  const std::optional<Routes> routes_;
  bool routes_aside_ = false;
};

}  // namespace hopscope::replay
