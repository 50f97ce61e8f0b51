// Sends a capture through two switches in a row, on the capture's own clock.
#pragma once

#include <optional>

#include "controller/native/replay/feed.h"

namespace hopscope::replay {

// A part of a register that is read and cleared after each epoch.
struct Range {
  p4::Register* array;
  u32 first;
  u32 words;
  u32 words_per_row;
};

// What a range held in consecutive epochs.
struct ReadoutRange {
  p4::SparseRows rows;
  std::vector<u64> bounds{0};  // the rows of epoch n are from bounds[n] to bounds[n + 1]
};

struct Readout {
  std::vector<std::int64_t> starts_ns;  // of each epoch
  std::vector<ReadoutRange> ranges;
};

// Nothing is in flight between two frames, so an epoch is read out as it ends, and one bank serves
// all. An epoch without a frame does not exist. Where time runs backwards across a boundary, the
// earlier time gets another epoch.
class Replay {
 public:
  static constexpr u16 kInPort = 0, kJoinPort = 2, kPassPort = 3;

  // The frames whose numbers are in `drops` are lost between the switches.
  Replay(Source source, p4::Pipeline& first, p4::Pipeline& second, std::vector<u64> drops);

  // Before the first `send`. The entries route the first switch to the second, and past it.
  void compare(Source downstream, p4::EntryBatch onward, p4::EntryBatch aside);

  // Before the first `send`. `node` is 0 for the first switch, and 1 for the second.
  void watch(int node, const std::string& name, u32 first, u32 words, u32 words_per_row);

  // Sends at most so many frames, and stops sooner once it has read out so many rows. Gives the
  // epochs that have ended.
  Readout send(std::int64_t epoch_ns, u64 most_frames, u64 most_rows);
  Readout end_epoch();  // gives the one that is under way, if any
  bool has_ended() const { return !next_time_ns(); }
  u64 frames_sent() const { return upstream_.capture().number() - upstream_.is_pending(); }

 private:
  std::optional<std::int64_t> next_time_ns() const;  // from the origin
  bool downstream_is_next() const;
  u64 read_out(Readout& readout);  // gives the number of rows
  void skip_downstream();
  void send_upstream(u64 now_ns);
  void send_downstream(u64 now_ns);

  Feed upstream_;
  std::optional<Feed> downstream_;
  p4::Pipeline& first_;
  p4::Pipeline& second_;
  std::vector<u64> drops_;
  p4::EntryBatch onward_, aside_;
  bool routes_aside_ = false;
  std::vector<Range> ranges_;
  std::optional<std::int64_t> epoch_start_ns_;  // of the one that is under way
};

}  // namespace hopscope::replay
