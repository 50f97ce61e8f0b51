#include "switch/live/embedded_switch.h"

#include "generated/switch_program.h"

namespace hopscope::live {
namespace {

constexpr int kSampleMs = 5;  // between looks at the kernel's queues, while frames move

}  // namespace

EmbeddedSwitch::EmbeddedSwitch(const std::map<p4::u16, std::string>& interfaces)
    : program_(LiveProgram::of<p4::SwitchProgram>()) {
  for (const auto& [number, interface] : interfaces) {
    ports_.at(number) = std::make_unique<PacketPort>(interface, true);
    numbers_.push_back(number);
    monitor_.watch(number, *ports_[number]);
  }
  thread_ = std::thread([this] { run(); });
}

EmbeddedSwitch::~EmbeddedSwitch() {
  stopping_ = true;
  stop_.ring();
  thread_.join();
}

PacketPort* EmbeddedSwitch::find(p4::u16 port) const {
  return port < ports_.size() ? ports_[port].get() : nullptr;
}

void EmbeddedSwitch::packet_out(const Bytes& frame) {
  const auto output = program_.packet_out(frame);
  if (const PacketPort* port = output ? find(output->port) : nullptr) {
    port->send_now(output->frame.data(), static_cast<std::uint32_t>(output->frame.size()));
  }
}

// False if no port had a frame.
bool EmbeddedSwitch::forward_batch() {
  bool busy = false;
  for (const p4::u16 number : numbers_) {
    PacketPort& in = *ports_[number];
    if (!in.has_frame()) continue;
    busy = true;
    const LiveProgram::Held program = program_.hold();
    const std::int64_t now_ns = monotonic_ns();
    p4::FrameView frame;
    for (std::size_t count = 0; count < kBatch && in.receive(frame); ++count) {
      const auto egress = program.process(frame, number, now_ns);
      if (PacketPort* out = egress ? find(*egress) : nullptr) out->send(frame.data, frame.held);
    }
  }
  if (!busy) return false;
  for (const p4::u16 number : numbers_) ports_[number]->flush();
  for (const p4::u16 number : numbers_) ports_[number]->release();
  return true;
}

void EmbeddedSwitch::run() {
  std::vector<pollfd> watched;
  for (const p4::u16 number : numbers_) watched.push_back({ports_[number]->fd(), POLLIN, 0});
  watched.push_back({stop_.fd(), POLLIN, 0});
  std::int64_t next_sample_ns = 0;
  bool needs_sample = false;
  while (!stopping_) {
    const bool busy = forward_batch();
    needs_sample |= busy;
    if (const std::int64_t now_ns = monotonic_ns(); needs_sample && now_ns >= next_sample_ns) {
      needs_sample = monitor_.sample(program_);
      next_sample_ns = now_ns + kSampleMs * 1'000'000;
    }
    if (busy) continue;
    poll(watched.data(), watched.size(), needs_sample ? kSampleMs : -1);
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      if ((watched[i].revents & POLLERR) != 0) ports_[numbers_[i]]->clear_error();
    }
  }
}

}  // namespace hopscope::live
