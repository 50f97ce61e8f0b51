#include "sim/model/node_clock.h"

#include "sim/model/device.h"

namespace hopscope::sim {
namespace {

constexpr std::uint32_t kSyncHeaderBytes = 14;
constexpr std::uint64_t kNearestBridge = 0x0180c200000e;  // no bridge forwards to this address

Oscillator make_oscillator(const ClockConfig& config, std::uint32_t node) {
  std::seed_seq seed{config.seed >> 32, config.seed & 0xffffffff, std::uint64_t{node}};
  return {seed, config.tolerance_ppb, config.origin, config.offset};
}

}  // namespace

NodeClock::NodeClock(Device& device, FabricContext& context, const ClockConfig& config,
                     const std::vector<ClockWatcher*>& watchers)
    : Alarm(device.events()),
      device_(device),
      context_(context),
      watchers_(watchers),
      origin_(config.origin),
      noise_(config.noise),
      oscillator_(make_oscillator(config, device.id())),
      core_(device.id(), config.settings, config.timeline, config.epsilon, counter(0)) {
  std::seed_seq seed{std::uint64_t{device.id()}, config.seed, config.seed >> 32, std::uint64_t{1}};
  random_.seed(seed);
  device.clock = this;
}

template <typename Call>
void NodeClock::step(Picoseconds now, Call call) {
  using clock::Event;
  for (ClockWatcher* watcher : watchers_) watcher->before(*this, now);
  const Event event = call();
  for (ClockWatcher* watcher : watchers_) watcher->after(*this, event, now);
  if (event == Event::kSend || event == Event::kSynced || event == Event::kElected) {
    for (const std::uint16_t port : listeners_) send(device_.port(port), now);
  }
  if (const Picoseconds due = core_.next_timer(); due != kNever) {
    ring_by(oscillator_.not_after(due, now));
  }
}

void NodeClock::configure(const clock::Duty& duty, std::vector<std::uint16_t> listeners,
                          Picoseconds now) {
  listeners_ = std::move(listeners);
  step(now, [&] { return core_.configure(duty, counter(now)); });
}

void NodeClock::receive(const Port& in, const Frame& frame, Picoseconds now) {
  const auto message = clock::Message::read(frame.data() + kSyncHeaderBytes);
  const Picoseconds count = counter(now);
  step(now, [&] { return core_.receive(in.number(), message, stamp(count), count); });
}

void NodeClock::ring(Picoseconds now) {
  step(now, [&] { return core_.on_timer(counter(now)); });
}

void NodeClock::on_carrier(const Port& port, Picoseconds now) {
  for (ClockWatcher* watcher : watchers_) watcher->on_carrier(*this, port, now);
}

void NodeClock::disturb(Picoseconds jump, std::int64_t excess_ppb, Picoseconds now) {
  step(now, [&] {
    oscillator_.disturb(now, jump, excess_ppb);
    return clock::Event::kNone;
  });
}

Picoseconds NodeClock::stamp(Picoseconds count) {
  return count + static_cast<Picoseconds>(random_()) % (2 * noise_ + 1) - noise_;
}

void NodeClock::send(Port& out, Picoseconds now) {
  const Picoseconds count = Oscillator(oscillator_).read(std::max(now, out.free_at()));
  Frame* frame = context_.sync_frames.take();
  std::uint8_t* bytes = frame->reset(kSyncHeaderBytes + clock::Message::kBytes, kShortestFrame);
  nic::store64(bytes, kNearestBridge << 16);
  store_mac(bytes + 6, device_.id(), out.number());
  nic::store16(bytes + 12, clock::Message::kEtherType);
  core_.message(stamp(count), count).write(bytes + kSyncHeaderBytes);
  frame->kind = Frame::Kind::kSync;
  frame->charged_bytes = 0;
  ++context_.traffic.here().sync_transmissions;
  out.send(frame, now);
}

}  // namespace hopscope::sim
