#include "sim/helper/incidents.h"

namespace hopscope::sim {

Incidents::Incidents(Fabric& fabric, FlowRunner& flows, Picoseconds patience)
    : fabric_(fabric), patience_(patience) {
  fabric.connect("FlowControl", ns3::MakeCallback(&Incidents::on_flow_control, this));
  fabric.connect("Deadlock", ns3::MakeCallback(&Incidents::on_deadlock, this));
  fabric.connect("Drop", ns3::MakeCallback(&Incidents::on_drop, this));
  flows.started.ConnectWithoutContext(ns3::MakeCallback(&Incidents::on_started, this));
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
  const Place place{is_in_queue(reason) ? &port : &port.peer(), static_cast<int>(reason),
                    simulator_now()};
  Engine::report([this, id = frame.flow, place] {
    if (const auto found = last_drops_.find(id); found != last_drops_.end()) found->second = place;
  });
}

void Incidents::on_started(const Flow& flow) {
  Engine::report([this, id = flow.spec.connection] { last_drops_.try_emplace(id); });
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

void Incidents::on_ending(const Flow& flow, FlowRunner::Outcome outcome) {
  if (outcome != FlowRunner::Outcome::kFinished && flow.sender_qp != 0) {
    const nic::Transport& sender = fabric_.host(flow.spec.src).transport();
    const Picoseconds since = sender.sender_state(flow.sender_qp).waiting_since;
    if (simulator_now() - since >= patience_) {
      Engine::report([this, &flow, since] { note_stall(flow.spec, since); });
    }
  }
  if (flow.is_last) Engine::report([this, id = flow.spec.connection] { last_drops_.erase(id); });
}

void Incidents::note_stall(const FlowSpec& spec, Picoseconds since) {
  survey_queues();
  const Port& nic = fabric_.node(spec.src).port(spec.port);
  Place place{&nic, (nic.paused() >> spec.traffic_class & 1) != 0 ? kPaused : kQueued, since};
  if (const auto found = queued_.find(spec.connection); found != queued_.end())
    place = found->second;
  // A loss may come just before the last ACK, of a packet that was ahead of it.
  const std::optional<Place>& dropped = last_drops_.at(spec.connection);
  if (dropped && place.cause != kPaused && dropped->time >= since - patience_) place = *dropped;
  stalls.add(spec.id, since, place.port->device().id(), place.port->number(), place.cause);
}

}  // namespace hopscope::sim
