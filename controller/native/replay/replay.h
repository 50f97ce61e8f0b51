// Sends captures through switches on the first capture's own clock, and reads out the epochs.
#pragma once

#include <memory>
#include <optional>

#include "controller/native/replay/passage.h"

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
  Replay() = default;
  Replay(const Replay&) = delete;

  // Both before the first `send`.
  void add(std::unique_ptr<Passage> passage) { passages_.push_back(std::move(passage)); }
  void watch(p4::Pipeline& node, const std::string& name, u32 first, u32 words, u32 words_per_row);

  // Sends at most so many frames, and stops sooner once it has read out so many rows. Gives the
  // epochs that have ended.
  Readout send(std::int64_t epoch_ns, u64 most_frames, u64 most_rows);
  Readout end_epoch();  // gives the one that is under way, if any
  bool has_ended() const { return earliest() == nullptr; }
  u64 frames_sent() const { return passages_.at(0)->frames_sent(); }

 private:
  Passage* earliest() const;       // null once all have ended
  u64 read_out(Readout& readout);  // gives the number of rows

  std::vector<std::unique_ptr<Passage>> passages_;
  std::vector<Range> ranges_;
  std::optional<std::int64_t> epoch_start_ns_;  // of the one that is under way
};

}  // namespace hopscope::replay
