#include "sim/model/fabric_switch.h"

#include <ns3/boolean.h>
#include <ns3/double.h>
#include <ns3/trace-source-accessor.h>
#include <ns3/uinteger.h>

#include <algorithm>

#include "nic/core/bytes.h"

namespace hopscope::sim {

ns3::TypeId FabricSwitch::GetTypeId() {
  using namespace ns3;
  static const TypeId id =
      TypeId("hopscope::FabricSwitch")
          .SetParent<Device>()
          .SetGroupName("hopscope")
          .AddAttribute("BufferBytes", "The shared buffer, with the ports' headroom.",
                        UintegerValue(4'000'000),
                        MakeUintegerAccessor(&FabricSwitch::set_buffer_bytes),
                        MakeUintegerChecker<std::uint32_t>())
          .AddAttribute("Lossless", "Pause a port's peer instead of dropping (PFC).",
                        BooleanValue(true), MakeBooleanAccessor(&FabricSwitch::set_lossless),
                        MakeBooleanChecker())
          .AddAttribute("QueueAlpha", "Lossy: a queue's limit, over the free buffer.",
                        DoubleValue(1), MakeDoubleAccessor(&FabricSwitch::set_queue_alpha),
                        MakeDoubleChecker<double>(0))
          .AddAttribute("PauseAlpha", "Lossless: an ingress port's limit, over the free buffer.",
                        DoubleValue(0.125), MakeDoubleAccessor(&FabricSwitch::set_pause_alpha),
                        MakeDoubleChecker<double>(0))
          .AddAttribute("DeadlockTimeout", "A queue that is paused for this long is emptied.",
                        TimeValue(MilliSeconds(100)),
                        MakeTimeAccessor(&FabricSwitch::deadlock_timeout_), MakeTimeChecker())
          .AddTraceSource("Arrival", "A frame is about to enter the pipeline.",
                          MakeTraceSourceAccessor(&FabricSwitch::arrived_),
                          "void (const Frame&, const Port&)")
          .AddTraceSource("QueueBytes", "The bytes that wait for a port have changed.",
                          MakeTraceSourceAccessor(&FabricSwitch::queue_changed_),
                          "void (const Port&, uint64_t)");
  return id;
}

FabricSwitch::FabricSwitch(std::uint32_t id, Medium& medium, Pool<QueuedFrame>& queued,
                           const p4::RegisterSizes& sizes)
    : Device(id, medium), queued_(queued), program_(sizes) {}

Port& FabricSwitch::add_port(const PortConfig& config) {
  queues_.emplace_back();
  buffer_.add_port(config.headroom_bytes);
  return Device::add_port(config);
}

bool FabricSwitch::in_blackhole(const Frame& frame) const {
  constexpr std::size_t kDestinationOffset = 14 + 16;  // simulated hosts send no VLAN tags
  const std::uint32_t dst = nic::load32(frame.data() + kDestinationOffset);
  return std::find(blackholes_.begin(), blackholes_.end(), dst) != blackholes_.end();
}

void FabricSwitch::receive(Port& in, Frame* frame, Picoseconds now) {
  if (!blackholes_.empty() && in_blackhole(*frame)) return drop(frame, in, DropReason::kBlackhole);
  arrived_(*frame, in);

  QueuedFrame* queued = queued_.take();
  p4::FrameView view = frame->view();
  if (!program_.ingress(view, {in.number(), nanoseconds(now)}, queued->state) ||
      queued->state.egress_port >= ports_.size()) {
    queued_.give_back(queued);
    return drop(frame, in, DropReason::kPipeline);
  }
  frame->adopt(view);
  queued->frame = frame;

  const std::size_t index = queued->state.egress_port;
  Port& out = *ports_[index];
  Queue& queue = queues_[index];
  if (queue.head == nullptr && out.ready(now)) return depart(queued, out, now);

  const auto admission = buffer_.admit(in.number(), index, queued->state.packet_length);
  if (admission == SharedBuffer::Admission::kRefused) {
    return discard(queued, out, now, DropReason::kBufferFull);
  }
  if (admission == SharedBuffer::Admission::kAdmittedAndPause) {
    in.send_flow_control(Frame::Kind::kPause, now);
  }
  queued->in = &in;
  queued->next = nullptr;
  (queue.head == nullptr ? queue.head : queue.tail->next) = queued;
  queue.tail = queued;
  queue_changed_(out, buffer_.queue_bytes(index));
  if (queue.head == queued) await(out, now);
}

void FabricSwitch::await(Port& out, Picoseconds now) {
  const Picoseconds at =
      out.paused() ? out.paused_since() + deadlock_timeout_.GetTimeStep() : out.free_at();
  out.wake_device_by(std::max(at, now), now);
}

void FabricSwitch::on_port_ready(Port& out, Picoseconds now) {
  const Queue& queue = queues_[out.number()];
  if (queue.head == nullptr) return;
  if (out.ready(now)) {
    depart(dequeue(out, now), out, now);
  } else if (out.paused() && now - out.paused_since() >= deadlock_timeout_.GetTimeStep()) {
    // As a real switch's PFC watchdog does. Otherwise these frames would neither arrive nor be
    // lost.
    ++deadlocks_broken_;
    while (queue.head != nullptr) discard(dequeue(out, now), out, now, DropReason::kDeadlock);
  }
  if (queue.head != nullptr) await(out, now);
}

QueuedFrame* FabricSwitch::dequeue(Port& out, Picoseconds now) {
  const std::size_t index = out.number();
  QueuedFrame* queued = queues_[index].head;
  queues_[index].head = queued->next;
  if (buffer_.release(queued->in->number(), index, queued->state.packet_length)) {
    queued->in->send_flow_control(Frame::Kind::kResume, now);
  }
  queue_changed_(out, buffer_.queue_bytes(index));
  return queued;
}

p4::Departure FabricSwitch::departure(const Port& out, Picoseconds now, bool full) const {
  const auto queue_bytes = static_cast<std::uint32_t>(buffer_.queue_bytes(out.number()));
  return {nanoseconds(now), queue_bytes, out.tx_bytes(), full};
}

void FabricSwitch::depart(QueuedFrame* queued, Port& out, Picoseconds now) {
  Frame* frame = queued->frame;
  p4::FrameView view = frame->view();
  const bool kept = program_.egress(view, departure(out, now, /*full=*/false), queued->state);
  queued_.give_back(queued);
  if (!kept) return drop(frame, out, DropReason::kPipeline);
  frame->adopt(view);
  out.send(frame, now);
}

// The frame still goes through egress, marked, so that the P4 program counts the drop.
void FabricSwitch::discard(QueuedFrame* queued, Port& out, Picoseconds now, DropReason reason) {
  p4::FrameView view = queued->frame->view();
  program_.egress(view, departure(out, now, /*full=*/true), queued->state);
  drop(queued->frame, out, reason);
  queued_.give_back(queued);
}

}  // namespace hopscope::sim
