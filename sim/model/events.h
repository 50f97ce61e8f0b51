// ns-3 events that are scheduled again and again without allocating.
#pragma once

#include <ns3/event-impl.h>
#include <ns3/nstime.h>
#include <ns3/simulator.h>

#include <functional>

#include "nic/core/units.h"

namespace hopscope::sim {

using nic::kNever;
using nic::Picoseconds;

// The model needs ns-3's resolution set to picoseconds: see `prepare_simulator`.
inline Picoseconds simulator_now() { return ns3::Simulator::Now().GetTimeStep(); }

// Sets the resolution, the scheduler and the seed. Call it before anything else of ns-3.
void prepare_simulator(std::uint64_t seed);

// The event's owner holds a reference for as long as the simulator exists, so ns-3 never frees it.
inline void schedule(ns3::EventImpl& event, Picoseconds delay) {
  event.Ref();
  ns3::Simulator::ScheduleWithContext(0, ns3::Time(delay), &event);
}

// Rings no later than it was asked to, and perhaps earlier: its owner looks at what is due.
class Alarm final : private ns3::EventImpl {
 public:
  explicit Alarm(std::function<void(Picoseconds)> ring) : ring_(std::move(ring)) {}

  void ring_by(Picoseconds at, Picoseconds now) {
    if (at >= at_) return;
    at_ = at;
    schedule(*this, at - now);
  }

 private:
  void Notify() override {
    const Picoseconds now = simulator_now();
    if (now < at_) return;  // one that an earlier setting replaced
    at_ = kNever;
    ring_(now);
  }

  Picoseconds at_ = kNever;
  std::function<void(Picoseconds)> ring_;
};

}  // namespace hopscope::sim
