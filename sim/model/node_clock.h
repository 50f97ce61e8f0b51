// A device's clock: the protocol's core, on an oscillator and on the device's own ports.
//
// A sync message goes ahead of every queue, and waits only for the frame that is on the wire. It
// is stamped as it starts to leave and when it has arrived, each time with noise.
#pragma once

#include <vector>

#include "clock/protocol/sundial.h"
#include "sim/model/oscillator.h"
#include "sim/model/port.h"

namespace hopscope::sim {

class NodeClock;

// Hears of a clock before and after anything but time changes it, on the thread of the clock's
// node.
class ClockWatcher {
 public:
  virtual void before(NodeClock& node, Picoseconds now) = 0;
  virtual void after(NodeClock& node, clock::Event event, Picoseconds now) = 0;
  virtual void on_carrier(NodeClock&, const Port&, Picoseconds) {}

 protected:
  ~ClockWatcher() = default;
};

struct ClockConfig {
  clock::Settings settings;
  std::uint64_t seed;
  std::int64_t tolerance_ppb;
  Picoseconds origin;   // what clocks read at time 0,
  Picoseconds offset;   // give or take this
  Picoseconds epsilon;  // and so their first bound
  Picoseconds noise;    // the most that a timestamp is off
  clock::Timeline timeline;
};

class NodeClock final : private Alarm {
 public:
  // `watchers` outlives it.
  NodeClock(Device& device, FabricContext& context, const ClockConfig& config,
            const std::vector<ClockWatcher*>& watchers);

  Device& device() const { return device_; }
  const clock::Sundial& core() const { return core_; }
  const Oscillator& oscillator() const { return oscillator_; }
  Picoseconds counter(Picoseconds now) { return oscillator_.read(now); }
  // Not inlined, to keep the path of a frame short where clocks are perfect.
  [[gnu::noinline]] Picoseconds time(Picoseconds now) { return core_.time(counter(now)); }
  Picoseconds since_start(Picoseconds now) { return time(now) - origin_; }
  std::optional<Picoseconds> epsilon(Picoseconds now) { return core_.epsilon(counter(now)); }

  // `listeners` are the ports of its children, and of those whose backup parent it is.
  void configure(const clock::Duty& duty, std::vector<std::uint16_t> listeners, Picoseconds now);
  void receive(const Port& in, const Frame& frame, Picoseconds now);
  void on_carrier(const Port& port, Picoseconds now);
  void disturb(Picoseconds step, std::int64_t excess_ppb, Picoseconds now);

 private:
  template <typename Call>
  void step(Picoseconds now, Call call);
  void ring(Picoseconds now) override;
  void send(Port& out, Picoseconds now);
  Picoseconds stamp(Picoseconds counter);

  Device& device_;
  FabricContext& context_;
  const std::vector<ClockWatcher*>& watchers_;
  const Picoseconds origin_, noise_;
  Oscillator oscillator_;
  std::minstd_rand random_;
  clock::Sundial core_;
  std::vector<std::uint16_t> listeners_;
};

}  // namespace hopscope::sim
