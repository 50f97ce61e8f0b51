// What a sender with selective acknowledgements knows of each packet that it has sent.
//
// A gap in the sequence proves nothing where packets take many paths. So losses are found by time,
// as RACK does (RFC 8985): a packet is lost once a later one has arrived, and it has had that one's
// round trip and a reordering window on top.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "nic/core/congestion/scheme.h"

namespace hopscope::nic {

class Scoreboard {
 public:
  // The window is this or the longest round trip so far, whichever is longer.
  explicit Scoreboard(Picoseconds reordering) : reordering_(reordering) {}

  // A new packet follows the last new one. Those before `oldest` are done with.
  void on_send(std::uint64_t seq, std::uint64_t oldest, std::uint32_t bytes, std::uint16_t entropy,
               Picoseconds now);
  // Gives its payload, if this is news.
  std::optional<std::uint32_t> on_arrival(std::uint64_t seq);
  // For the ACK that this packet itself has drawn. Gives its round trip, or 0 if that is not known.
  Picoseconds on_answer(std::uint64_t seq, bool was_resent, Picoseconds now);
  std::optional<Loss> on_trim(std::uint64_t seq, bool was_resent, Picoseconds now);

  // `take_overdue` has a loss from then on.
  Picoseconds loss_time() const {
    const bool is_overtaken = !in_flight_.empty() && in_flight_.front().at < answered_sent_at_;
    return is_overtaken ? in_flight_.front().at + answered_rtt_ + reordering_ : kNever;
  }
  Loss take_overdue(Picoseconds now) { return lose(in_flight_.front().seq, Loss::Kind::kGap, now); }

  bool has_lost() const { return !lost_.empty(); }
  std::uint64_t first_lost() const { return lost_.front(); }
  double flight_bytes() const { return static_cast<double>(flight_bytes_); }
  std::uint16_t entropy(std::uint64_t seq) { return at(seq).entropy; }

 private:
  enum class State : std::uint8_t { kInFlight, kLost, kArrived };

  struct Entry {
    Picoseconds first_sent;
    Picoseconds sent;
    std::uint32_t bytes;
    std::uint16_t entropy;
    State state;
    std::uint8_t resends;  // 0, 1, or 2 for more than one that may still be answered
  };

  struct Sent {
    std::uint64_t seq;
    Picoseconds at;
  };

  Entry& at(std::uint64_t seq) { return ring_[seq & (ring_.size() - 1)]; }
  bool holds(std::uint64_t seq) const { return seq >= first_held_ && seq < end_; }
  Loss lose(std::uint64_t seq, Loss::Kind kind, Picoseconds now);
  void drop_settled();

  std::vector<Entry> ring_;
  std::uint64_t first_held_ = 0, end_ = 0;
  // The first of each of these is as the name says. Later ones may have been settled since.
  std::deque<Sent> in_flight_;  // in the order of sending
  std::deque<std::uint64_t> lost_;
  std::uint64_t flight_bytes_ = 0;
  Picoseconds reordering_;
  Picoseconds answered_sent_at_ = 0;  // of the latest packet that has been answered
  Picoseconds answered_rtt_ = 0;
};

}  // namespace hopscope::nic
