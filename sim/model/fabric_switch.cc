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
          .AddAttribute(
              "BufferBytes", "The shared buffer, with the ports' headroom.",
              UintegerValue(4'000'000),
              MakeUintegerAccessor(&FabricSwitch::set_buffer_bytes, &FabricSwitch::buffer_bytes),
              MakeUintegerChecker<std::uint32_t>())
          .AddAttribute("Lossless", "Whether it has PFC, as the scenario says.", TypeId::ATTR_GET,
                        BooleanValue(true), MakeBooleanAccessor(&FabricSwitch::is_lossless),
                        MakeBooleanChecker())
          .AddAttribute(
              "QueueAlpha", "Lossy: a queue's limit, over the free buffer.", DoubleValue(1),
              MakeDoubleAccessor(&FabricSwitch::set_queue_alpha, &FabricSwitch::queue_alpha),
              MakeDoubleChecker<double>(0))
          .AddAttribute(
              "ReserveBytes", "Lossless: what each class of each port has to itself.",
              UintegerValue(0),
              MakeUintegerAccessor(&FabricSwitch::set_reserve_bytes, &FabricSwitch::reserve_bytes),
              MakeUintegerChecker<std::uint32_t>())
          .AddAttribute("ReportsWholePort", "The pipeline sees all of a port's queues as one.",
                        BooleanValue(false),
                        MakeBooleanAccessor(&FabricSwitch::reports_whole_port_),
                        MakeBooleanChecker())
          .AddAttribute("DeadlockTimeout", "A queue that is deadlocked for this long is emptied.",
                        TimeValue(MilliSeconds(100)),
                        MakeTimeAccessor(&FabricSwitch::deadlock_timeout_),
                        MakeTimeChecker(NanoSeconds(1)))
          .AddTraceSource("Enqueue", "A frame is about to join a queue of so many bytes, or none.",
                          MakeTraceSourceAccessor(&FabricSwitch::enqueued_),
                          "void (const Frame&, const Port&, uint64_t)")
          .AddTraceSource("QueueBytes", "The bytes that wait for a port have changed.",
                          MakeTraceSourceAccessor(&FabricSwitch::queue_changed_),
                          "void (const Port&)")
          .AddTraceSource("Deadlock", "The watchdog is about to empty a queue.",
                          MakeTraceSourceAccessor(&FabricSwitch::deadlocked_),
                          "void (const Deadlock&)");
  return id;
}

FabricSwitch::FabricSwitch(FabricContext& context, Pool<QueuedFrame>& queued,
                           std::unique_ptr<p4::Pipeline> program)
    : Device(context), queued_(queued), program_(std::move(program)) {}

Port& FabricSwitch::add_port(const PortConfig& config) {
  for (unsigned c = 0; c < context_.classes.count; ++c) {
    queues_.emplace_back();
    buffer_.add_class(is_express(c) ? 0 : config.headroom_bytes, config.pause_alpha);
  }
  return Device::add_port(config);
}

void FabricSwitch::set_trimming(const std::vector<std::uint64_t>& depths_bytes) {
  for (const std::uint64_t bytes : depths_bytes) trimming_.push_back({bytes, bytes});
}

bool FabricSwitch::admit_trimmed(const Port& out, std::uint32_t bytes, Picoseconds now) {
  Trimming& port = trimming_[out.number()];
  if (out.backlog == 0 && now >= out.free_at()) port.credit_bytes = port.depth_bytes;
  if (port.credit_bytes < bytes) return false;
  port.credit_bytes -= bytes;
  return true;
}

std::uint64_t FabricSwitch::queue_bytes(const Port& out) const {
  std::uint64_t bytes = 0;
  for (unsigned c = 0; c < context_.classes.count; ++c) bytes += queue_bytes(out, c);
  return bytes;
}

void FabricSwitch::list_memory(nic::Footprint& footprint) const {
  footprint.add_object(*this);
  list_ports(footprint);
  footprint.add_items(queues_);
  buffer_.list_memory(footprint);
  program_->list_memory(footprint);
}

bool FabricSwitch::in_blackhole(const Frame& frame) const {
  const nic::IpAddress dst = nic::IpHeader(frame.data() + 14).dst();  // No host sends VLAN tags.
  return std::find(blackholes_.begin(), blackholes_.end(), dst) != blackholes_.end();
}

double FabricSwitch::room_bytes(const Port& out, unsigned traffic_class) const {
  double limit = buffer_.queue_limit_bytes();
  if (!trimming_.empty()) limit = std::min<double>(limit, trimming_[out.number()].depth_bytes);
  return limit - static_cast<double>(queue_bytes(out, traffic_class));
}

void FabricSwitch::receive(Port& in, Frame* frame, Picoseconds now) {
  if (fates != nullptr && fates->is_lost_on_wire(*frame, in))
    return drop(frame, in, DropReason::kRandomLoss);
  if (!blackholes_.empty() && in_blackhole(*frame)) return drop(frame, in, DropReason::kBlackhole);
  arrived_(*frame, in);

  QueuedFrame* queued = queued_.take();
  p4::FrameView view = frame->view();
  if (!program_->ingress(view, {in.number(), local_nanoseconds(now)}, queued->state) ||
      queued->state.egress_port >= ports_.size()) {
    queued_.give_back(queued);
    return drop(frame, in, DropReason::kPipeline);
  }
  frame->adopt(view);
  queued->frame = frame;

  Port& out = *ports_[queued->state.egress_port];
  if (frame->kind == Frame::Kind::kTrimmed && !trimming_.empty()) {
    return admit_trimmed(out, queued->state.packet_length, now)
               ? depart(queued, out, now)
               : discard(queued, out, now, DropReason::kBufferFull);
  }
  if (fates != nullptr && fates->is_refused(*frame, out, room_bytes(out, frame->traffic_class))) {
    return discard(queued, out, now, DropReason::kBufferFull);
  }
  if ((out.backlog | out.paused()) != 0 || now < out.free_at())
    return enqueue(queued, in, out, now);
  enqueued_(*frame, out, 0);
  depart(queued, out, now);
}

void FabricSwitch::enqueue(QueuedFrame* queued, Port& in, Port& out, Picoseconds now) {
  const Frame& frame = *queued->frame;
  const unsigned c = frame.traffic_class;
  Queue& queue = queues_[class_index(out, c)];
  queued->bytes = frame.charged_bytes != 0 ? frame.charged_bytes : queued->state.packet_length;
  if (!trimming_.empty() && frame.kind == Frame::Kind::kData && fates == nullptr &&
      queue.bytes >= trimming_[out.number()].depth_bytes) {
    return discard(queued, out, now, DropReason::kBufferFull);
  }
  if (!is_express(c)) {
    const auto admission = buffer_.admit(class_index(in, c), queue.bytes, queued->bytes,
                                         frame.kind == Frame::Kind::kAck, fates != nullptr);
    if (admission == SharedBuffer::Admission::kRefused) {
      return discard(queued, out, now, DropReason::kBufferFull);
    }
    if (admission == SharedBuffer::Admission::kAdmittedAndPause) {
      in.send_flow_control(Frame::Kind::kPause, c, now);
    }
  }
  enqueued_(frame, out, queue.bytes);
  queued->in = &in;
  queued->next = nullptr;
  (queue.head == nullptr ? queue.head : queue.tail->next) = queued;
  queue.tail = queued;
  queue.bytes += queued->bytes;
  out.backlog |= 1U << c;
  queue_changed_(out);
  if (queue.head == queued) await(out, now);
}

void FabricSwitch::await(Port& out, Picoseconds now) {
  if ((out.backlog & ~out.paused()) != 0) out.wake_device_by(std::max(out.free_at(), now));
  if ((out.backlog & out.paused()) != 0) watch_paused(out, now);
}

void FabricSwitch::on_port_ready(Port& out, Picoseconds now) {
  if (const unsigned ready = out.backlog & ~out.paused(); ready != 0 && now >= out.free_at()) {
    depart(dequeue(out, context_.classes.pick(ready, out.last_class), now), out, now);
  }
  await(out, now);
}

// As a real switch's PFC watchdog does. Otherwise these frames would neither arrive nor be lost.
// The search crosses nodes, so it is announced a lookahead before its time.
void FabricSwitch::watch_paused(Port& out, Picoseconds now) {
  const Picoseconds timeout = deadlock_timeout_.GetTimeStep();
  const Picoseconds notice = std::min(context_.engine.lookahead(), timeout - 1);
  for (unsigned c = 0; c < context_.classes.count; ++c) {
    if (((out.backlog & out.paused()) >> c & 1) == 0) continue;
    Queue& queue = queues_[class_index(out, c)];
    const auto announced_at = [&] {
      return std::max(out.paused_since(c), queue.watched_at) + timeout - notice;
    };
    if (now >= announced_at()) {
      queue.watched_at = now + notice;
      context_.engine.meet(queue.watched_at,
                           [this, &out, c] { break_deadlock(out, c, simulator_now()); });
    }
    out.wake_device_by(announced_at());
  }
}

void FabricSwitch::break_deadlock(Port& out, unsigned c, Picoseconds now) {
  const bool waits = ((out.backlog & out.paused()) >> c & 1) != 0;
  if (!waits || now < out.paused_since(c) + deadlock_timeout_.GetTimeStep()) return;
  const Deadlock found = find_deadlock(out, c);
  if (found.cycle.empty()) return;
  deadlocked_(found);
  Queue& queue = queues_[class_index(out, c)];
  for (queue.watched_at = 0; queue.head != nullptr; ++out.watchdog_drops) {
    discard(dequeue(out, c, now), out, now, DropReason::kDeadlock);
  }
}

QueuedFrame* FabricSwitch::dequeue(Port& out, unsigned c, Picoseconds now) {
  Queue& queue = queues_[class_index(out, c)];
  QueuedFrame* queued = queue.head;
  queue.bytes -= queued->bytes;
  if (!trimming_.empty()) {
    Trimming& port = trimming_[out.number()];
    port.credit_bytes = std::min(port.credit_bytes + queued->bytes, port.depth_bytes);
  }
  if ((queue.head = queued->next) == nullptr) {
    out.backlog &= ~(1U << c);
  } else {
    // In a long queue these have left the cache.
    DueMessages::fetch(queue.head->frame);
    for (std::size_t at = 0; at < sizeof(QueuedFrame); at += 64) {
      __builtin_prefetch(
          reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(queue.head->next) + at));
    }
  }
  if (!is_express(c) && buffer_.release(class_index(*queued->in, c), queued->bytes)) {
    queued->in->send_flow_control(Frame::Kind::kResume, c, now);
  }
  queue_changed_(out);
  return queued;
}

p4::Departure FabricSwitch::departure(const Port& out, unsigned c, Picoseconds now) const {
  std::uint64_t bytes = 0;
  if (out.backlog != 0) {
    bytes = reports_whole_port_ ? queue_bytes(out) : is_express(c) ? 0 : queue_bytes(out, c);
  }
  return {local_nanoseconds(now),
          static_cast<std::uint32_t>(std::min<std::uint64_t>(bytes, UINT32_MAX)), out.tx_bytes()};
}

void FabricSwitch::depart(QueuedFrame* queued, Port& out, Picoseconds now) {
  Frame* frame = queued->frame;
  p4::FrameView view = frame->view();
  const bool kept =
      program_->egress(view, departure(out, frame->traffic_class, now), queued->state);
  queued_.give_back(queued);
  if (!kept) return drop(frame, out, DropReason::kPipeline);
  frame->adopt(view);
  out.send(frame, now);
}

// The frame still goes through egress, marked, so that the P4 program counts the drop. If the
// program keeps it, it has trimmed it.
void FabricSwitch::discard(QueuedFrame* queued, Port& out, Picoseconds now, DropReason reason) {
  p4::FrameView view = queued->frame->view();
  p4::Departure refused = departure(out, queued->frame->traffic_class, now);
  refused.full = true;
  const bool is_trimmed = program_->egress(view, refused, queued->state);
  Frame* frame = queued->frame;
  queued_.give_back(queued);
  if (!is_trimmed || !admit_trimmed(out, view.length, now)) return drop(frame, out, reason);
  frame->adopt(view);
  dropped_(*frame, out, reason);
  frame->kind = Frame::Kind::kTrimmed;
  out.send(frame, now);
}

}  // namespace hopscope::sim
