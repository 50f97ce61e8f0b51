#pragma once

#include "sim/model/engine.h"

namespace hopscope::sim {

// Rings no later than it was asked to, and perhaps earlier: its owner looks at what is due.
class Alarm : private Event {
 public:
  void ring_by(Picoseconds at) {
    if (at >= at_) return;
    at_ = at;
    Engine::get().schedule(*this, at);
  }

 protected:
  ~Alarm() = default;

 private:
  virtual void ring(Picoseconds now) = 0;

  void fire(Picoseconds now) final {
    if (now < at_) return;  // one that an earlier setting replaced
    at_ = kNever;
    ring(now);
  }

  Picoseconds at_ = kNever;
};

}  // namespace hopscope::sim
