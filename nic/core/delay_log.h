// Where a connection's time went, by the NIC's own timers. The time from each packet to the next,
// beyond what the first takes on the wire, is put down to one cause after another.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "nic/core/telemetry.h"
#include "nic/core/units.h"

namespace hopscope::nic {

struct Delays {
  // Of one switch that stamps INT, in the order of the path.
  struct Hop {
    Picoseconds held = 0;      // the part of `Delays::held` in which it was the busiest
    std::uint64_t queued = 0;  // the sum of its records' queues, in the units of `rate_code`
    std::uint64_t records = 0;
    unsigned rate_code = 0;
  };

  Picoseconds paused = 0;    // the NIC's own port was
  Picoseconds limited = 0;   // by the connection's rate limit
  Picoseconds held = 0;      // by congestion control's rate or window
  Picoseconds port = 0;      // others had their turn on the wire
  Picoseconds recovery = 0;  // finding out that packets were lost, and sending them again
  std::array<Hop, kMaxHops> hops;

  // What has been added to an `earlier` reading. Time may have moved from `held` to `recovery`.
  Delays since(const Delays& earlier) const {
    const auto more = [](Picoseconds now, Picoseconds then) { return now - std::min(now, then); };
    Delays added{more(paused, earlier.paused),     more(limited, earlier.limited),
                 more(held, earlier.held),         more(port, earlier.port),
                 more(recovery, earlier.recovery), {}};
    for (int i = 0; i < kMaxHops; ++i) {
      const Hop &now = hops[i], &then = earlier.hops[i];
      added.hops[i] = {more(now.held, then.held), now.queued - then.queued,
                       now.records - then.records, now.rate_code};
    }
    return added;
  }

  // For controller/hopscope/targets/nic_delays.py: one row of times, and one for each hop.
  template <typename Times, typename Hops>
  void report(Times add_times, Hops add_hop) const {
    add_times(paused, limited, held, port, recovery);
    for (int i = 0; i < kMaxHops && hops[i].records != 0; ++i) {
      add_hop(i, hops[i].rate_code, hops[i].records, hops[i].queued, hops[i].held);
    }
  }
};

class DelayLog {
 public:
  struct Sending {
    Picoseconds now;
    Picoseconds port_paused;  // in all, so far
    std::uint32_t wire_bytes;
    double line_bps;
    double limit_bps;
    double allowed_bps;  // by the limit and by congestion control
    bool is_resend;
  };

  // There is something to send again, after a time with nothing.
  void begin(Picoseconds now, Picoseconds port_paused) {
    last_ = {now, port_paused, 0, 1, 1, 1, false};
    blocked_ = false;
  }

  bool has_sent_at(Picoseconds time) const { return last_.wire_bytes != 0 && last_.now == time; }

  // Whether the window lets a packet out. `recovering`: it was shut for a packet that is lost.
  void on_window(bool open, bool recovering, Picoseconds now) {
    if (blocked_) {
      opened_at_ = now;
      blocked_by_loss_ |= recovering;
    }
    blocked_ = !open;
  }

  void on_send(const Sending& next) {
    Picoseconds left = next.now - last_.now;
    const auto spend = [&left](Picoseconds most) {
      const Picoseconds spent = std::clamp<Picoseconds>(most, 0, left);
      left -= spent;
      return spent;
    };
    const auto time_at = [this](double bps) {
      return static_cast<Picoseconds>(last_.wire_bytes * kBitPicosecondsPerByte / bps);
    };
    const Picoseconds wire = next.is_resend ? 0 : spend(time_at(next.line_bps));
    delays_.paused += spend(next.port_paused - last_.port_paused);
    if (next.is_resend) delays_.recovery += spend(left);
    const Picoseconds limited = spend(time_at(next.limit_bps) - wire);
    delays_.limited += limited;
    const Picoseconds paced = time_at(std::min(last_.allowed_bps, next.allowed_bps));
    const Picoseconds held = spend(std::max(paced, opened_at_ - last_.now) - wire - limited);
    if (blocked_by_loss_) {
      delays_.recovery += held;
    } else {
      delays_.held += held;
      if (busiest_ >= 0) delays_.hops[busiest_].held += held;
      shut_ += std::max<Picoseconds>(held - std::max<Picoseconds>(paced - wire - limited, 0), 0);
    }
    delays_.port += left;
    last_ = next;
    blocked_ = blocked_by_loss_ = false;
  }

  // A packet has turned out to be lost, and has taken this share of the window for so long.
  void on_loss(Picoseconds age, double share) {
    Picoseconds moved = std::min(static_cast<Picoseconds>(static_cast<double>(age) * share), shut_);
    shut_ -= moved;
    delays_.held -= moved;
    delays_.recovery += moved;
    for (int i = 0; moved > 0 && i < kMaxHops; ++i) {
      Picoseconds& held = delays_.hops[(std::max(busiest_, 0) + i) % kMaxHops].held;
      const Picoseconds taken = std::min(held, moved);
      held -= taken;
      moved -= taken;
    }
  }

  // The wait for a probe is no recovery unless something turns out to be lost. Then either a resend
  // follows, or the probe itself was the repair.
  void on_probe(const Sending& probe) { probe_ = probe; }
  void on_probe_repaired() {
    if (probe_.now >= last_.now) on_send(probe_);  // Otherwise a later packet has had that time.
    blocked_ = blocked_by_loss_ = true;
  }

  // `busiest` is the place in `records` of the hop that congestion control follows, or negative.
  void on_records(const Telemetry& records, int busiest) {
    for (int i = 0; i < records.count; ++i) {
      Delays::Hop& hop = delays_.hops[records.count - 1 - i];
      hop.queued += records.queue(i);
      hop.rate_code = records.hops[i].rate_code();
      ++hop.records;
    }
    if (busiest >= 0 && busiest < records.count) busiest_ = records.count - 1 - busiest;
  }

  // For a connection that is `stuck` behind a loss, the time since its last packet counts too.
  Delays until(Picoseconds now, Picoseconds port_paused, bool has_unsent, bool stuck) const {
    Delays sum = delays_;
    const Picoseconds paused = has_unsent || stuck ? port_paused - last_.port_paused : 0;
    sum.paused += paused;
    if (stuck) sum.recovery += now - last_.now - paused;
    return sum;
  }

 private:
  Sending last_{};
  Sending probe_{};
  Picoseconds opened_at_ = 0;
  Picoseconds shut_ = 0;  // the part of `held` in which the window, and not the rate, held it
  bool blocked_ = false;
  bool blocked_by_loss_ = false;
  int busiest_ = -1;
  Delays delays_;
};

}  // namespace hopscope::nic
