// One node's part in Sundial. It has no sockets and no clock: every method takes `counter`, the
// reading of the node's own oscillator, which nothing ever sets.
//
// The bound. A message carries its sender's bound, and the receiver adds its link's error to that,
// and from then on the most that two sound oscillators can drift apart. So by induction along
// whatever way a message came, each node is within its bound of the root that sent it. No timeout,
// plan or order of failures enters into that. The Sundial paper takes the depth from the plan
// instead, which is too little for a node whose ancestor has turned to its backup parent before it.
#pragma once

#include <algorithm>
#include <optional>

#include "clock/protocol/message.h"

namespace hopscope::clock {

struct Settings {
  Picoseconds interval = 90 * nic::kMicrosecond;
  Picoseconds timeout = 185 * nic::kMicrosecond;
  Picoseconds election = 180 * nic::kMicrosecond;  // the backup root's second timeout
  double drift = 2e-4 / (1 - 1e-4);                // from the root, for each tick of `counter`
  // The Sundial paper's baseline, PTP with a bound: a node sends even when it has heard nothing.
  // Its children cannot tell, so they always allow for this long an outage, and for `hop` a level.
  std::optional<Picoseconds> blind_for;
  Picoseconds hop = 5 * nic::kNanosecond;
};

// A link on which messages come.
struct Source {
  std::uint16_t port;
  Picoseconds delay;  // from the sender's timestamp to ours
  Picoseconds error;  // the most by which that and the two timestamps can be off
};

// What the controller's plan says of this node.
struct Duty {
  enum class Role : std::uint8_t { kMember, kRoot, kBackupRoot, kEvicted };

  std::uint32_t plan = 0;
  Role role = Role::kMember;
  std::optional<Source> parent, backup;
  Picoseconds patience = 0;   // beyond the timeout, for the first message to come all the way
  bool pardoned = false;      // what it took for invalid may have been the root's fault
  bool misled = false;        // the root that it last heard has been found broken
  bool is_protected = false;  // for its reports alone
};

enum class Event : std::uint8_t {
  kNone,
  kSend,     // to each child, and to each node whose backup parent this is
  kSynced,   // send too
  kElected,  // send too
  kTimedOut,
  kInvalid,
  kEvicted,
};

class Sundial {
 public:
  // It starts within `epsilon` of `timeline`, and runs free until it has a duty.
  Sundial(std::uint32_t id, const Settings& settings, Timeline timeline, Picoseconds epsilon,
          Picoseconds counter);

  Event configure(const Duty& duty, Picoseconds counter);
  // `stamp` is the hardware's reading of `counter` for this frame, with its noise.
  Event receive(std::uint16_t port, const Message& message, Picoseconds stamp, Picoseconds counter);
  // The counter at which `on_timer` has work, or kNever.
  Picoseconds next_timer() const { return std::min(deadline_, send_at_); }
  Event on_timer(Picoseconds counter);
  Message message(Picoseconds stamp, Picoseconds counter) const;

  Picoseconds time(Picoseconds counter) const { return counter + offset_; }
  // None from the first invalid message to the next valid one: the broken clock may be this one.
  std::optional<Picoseconds> epsilon(Picoseconds counter) const;
  Timeline timeline() const { return timeline_; }
  // The most that the roots were apart at each change of root, summed.
  Picoseconds jumps() const { return jumps_; }
  unsigned depth() const { return depth_; }
  bool is_root() const { return state_ == State::kRoot; }
  bool is_evicted() const { return state_ == State::kEvicted; }
  bool is_on_backup() const { return on_backup_; }
  // Of its invalid messages: were the fault the root's, all the root's children would have seen
  // it. An evicted node goes on listening, since a drift can come to that later.
  bool is_gross() const { return is_gross_; }
  const Duty& duty() const { return duty_; }

 private:
  enum class State : std::uint8_t { kListening, kSilent, kRoot, kEvicted };

  // Where the root's time less `counter` must lie, by all messages so far.
  struct Range {
    Picoseconds low, high;
  };

  Picoseconds drifted(Picoseconds ticks) const;
  Picoseconds proven(Picoseconds counter) const;
  Event take(const Message& message, Picoseconds offset, Picoseconds error, Picoseconds counter);
  Event refuse(const Message& message, bool gross, Picoseconds counter);
  void fall_silent(Picoseconds counter);
  Event take_over(std::uint32_t reign, Picoseconds counter);
  Event send_sync(Picoseconds counter);
  Event evict();

  const std::uint32_t id_;
  const Settings settings_;
  Duty duty_;
  State state_ = State::kSilent;
  bool on_backup_ = false;
  bool in_doubt_ = false;
  bool is_gross_ = false;
  Picoseconds deadline_ = nic::kNever;
  Picoseconds send_at_ = nic::kNever;

  Timeline timeline_;
  std::uint32_t reign_ = 0;
  std::uint64_t round_ = 0;
  std::uint16_t depth_ = 0;
  Picoseconds offset_ = 0;
  Picoseconds synced_at_;
  Picoseconds error_;           // at `synced_at_`
  std::optional<Range> range_;  // likewise
  Picoseconds jumps_ = 0;
};

}  // namespace hopscope::clock
