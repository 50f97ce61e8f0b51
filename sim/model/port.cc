#include "sim/model/port.h"

#include "sim/model/device.h"

namespace hopscope::sim {

void Frame::Notify() { to->arrive(this); }

Port::Port(Device& device, std::uint16_t number, const PortConfig& config, Medium& medium)
    : device_(device),
      medium_(medium),
      byte_time_(nic::kBitPicosecondsPerByte / config.rate_bps),
      config_(config),
      number_(number),
      alarm_([this](Picoseconds now) { device_.on_port_ready(*this, now); }) {}

void Port::connect(Port& a, Port& b) {
  a.peer_ = &b;
  b.peer_ = &a;
}

void Port::send(Frame* frame, Picoseconds now) {
  const std::uint32_t charged = std::max(frame->length(), kShortestFrame) + config_.framing_bytes;
  const Picoseconds start = std::max(now, free_at_);
  free_at_ = start + static_cast<Picoseconds>(charged * byte_time_ + 0.5);
  tx_bytes_ += charged;
  sent(*frame, start);
  frame->to = peer_;
  frame->arrival = free_at_ + config_.delay;
  schedule(*frame, frame->arrival - now);
  if (++medium_.transmissions == medium_.stop_at_transmissions) ns3::Simulator::Stop();
}

void Port::send_flow_control(Frame::Kind kind, Picoseconds now) {
  Frame* frame = medium_.frames.take();
  frame->reset(0, kShortestFrame);
  frame->kind = kind;
  send(frame, now);
}

void Port::set_loss(double probability, std::int64_t random_stream) {
  loss_ = probability;
  if (!random_) {
    random_ = ns3::CreateObject<ns3::UniformRandomVariable>();
    random_->SetStream(random_stream);
  }
}

void Port::set_down(bool down, Picoseconds now) {
  if (down) {
    dead_until_ = kNever;
  } else if (dead_until_ == kNever) {
    dead_until_ = now + config_.delay;  // what is on the wire now was sent into a dead link
  }
}

void Port::arrive(Frame* frame) {
  const Picoseconds now = frame->arrival;
  if (frame->kind != Frame::Kind::kData) {
    paused_since_ = frame->kind == Frame::Kind::kPause ? now : kNever;
    medium_.frames.give_back(frame);
    device_.on_port_ready(*this, now);
  } else if (now < dead_until_) {
    device_.drop(frame, *this, DropReason::kLinkDown);
  } else if (loss_ > 0 && random_->GetValue() < loss_) {
    device_.drop(frame, *this, DropReason::kRandomLoss);
  } else {
    device_.receive(*this, frame, now);
  }
}

}  // namespace hopscope::sim
