#include "sim/helper/incidents.h"

namespace hopscope::sim {

Incidents::Incidents(Fabric& fabric, FlowRunner& flows, Picoseconds patience)
    : fabric_(fabric), flows_(flows), patience_(patience) {
  fabric.connect("FlowControl", ns3::MakeCallback(&Incidents::on_flow_control, this));
  fabric.connect("Deadlock", ns3::MakeCallback(&Incidents::on_deadlock, this));
  fabric.connect("Drop", ns3::MakeCallback(&Incidents::on_drop, this));
  flows.ending.ConnectWithoutContext(ns3::MakeCallback(&Incidents::on_ending, this));
}

void Incidents::on_flow_control(const Frame& frame, const Port& port) {
  pauses.add(simulator_now(), port.device().id(), port.number(), frame.traffic_class,
             frame.kind == Frame::Kind::kPause);
}

void Incidents::on_deadlock(const Deadlock& deadlock) {
  for (const Port* port : deadlock.cycle) {
    deadlocks.add(deadlock_count_, port->device().id(), port->number(), deadlock.traffic_class,
                  port->paused_since(deadlock.traffic_class));
  }
  ++deadlock_count_;
}

void Incidents::on_drop(const Frame& frame, const Port& port, DropReason reason) {
  if (flows_.flows().count(frame.flow) == 0) return;
  const Port& from = is_in_queue(reason) ? port : port.peer();
  last_drops_[frame.flow] = {&from, static_cast<int>(reason), simulator_now()};
}

void Incidents::survey_queues() {
  if (std::exchange(surveyed_at_, simulator_now()) == simulator_now()) return;
  queued_.clear();
  for (std::size_t id = 0; id < fabric_.size(); ++id) {
    const auto* node = dynamic_cast<const FabricSwitch*>(&fabric_.node(id));
    for (std::size_t number = 0; node != nullptr && number < node->port_count(); ++number) {
      const Port& port = node->port(number);
      for (unsigned c = 0; c < fabric_.context().classes.count; ++c) {
        const Place place{&port, (port.paused() >> c & 1) != 0 ? kPaused : kQueued, surveyed_at_};
        for (const QueuedFrame* q = node->first_queued(port, c); q != nullptr; q = q->next) {
          queued_.emplace(q->frame->flow, place);
        }
      }
    }
  }
}

void Incidents::on_ending(const FlowRunner::Flow& flow, FlowRunner::Outcome outcome) {
  const FlowSpec& spec = flow.spec;
  const auto dropped = last_drops_.extract(spec.id);
  if (outcome == FlowRunner::Outcome::kFinished || flow.sender_qp == 0) return;
  RdmaHost& sender = fabric_.host(spec.src);
  const Picoseconds since = sender.transport().sender_state(flow.sender_qp).waiting_since;
  if (simulator_now() - since < patience_) return;

  survey_queues();
  const Port& nic = sender.port(spec.port);
  Place place{&nic, (nic.paused() >> spec.traffic_class & 1) != 0 ? kPaused : kQueued, since};
  if (const auto found = queued_.find(spec.id); found != queued_.end()) place = found->second;
  // A loss may come just before the last ACK, of a packet that was ahead of it.
  if (dropped && place.cause != kPaused && dropped.mapped().time >= since - patience_) {
    place = dropped.mapped();
  }
  stalls.add(spec.id, since, place.port->device().id(), place.port->number(), place.cause);
}

}  // namespace hopscope::sim
