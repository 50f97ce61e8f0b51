#include "sim/helper/flow_runner.h"

#include <algorithm>
#include <utility>

namespace hopscope::sim {

FlowRunner::FlowRunner(Fabric& fabric, std::unique_ptr<Carrier> carrier)
    : engine_(fabric.engine()), carrier_(std::move(carrier)), gates_(fabric) {
  gates_.on_open = [this](std::uint32_t gate, Picoseconds now) { release(gate, now); };
  gates_.on_due = [this](Picoseconds time) { start_is_set(time); };
  gates_.on_passed = [this](Picoseconds time) { stop_if_idle(time); };
  carrier_->on_sent_all = [this](std::uint32_t id) {
    Connection& connection = connections_.at(id);
    connection.is_sending = false;
    if (connection.unstarted != nullptr) start_next(connection, simulator_now());
  };
  carrier_->on_arrival = [this](std::uint32_t flow) { arrive(flow); };
  carrier_->on_end = [this](std::uint32_t id, bool finished) {
    Connection& connection = connections_.at(id);
    finished ? end_oldest(connection, Outcome::kFinished) : abandon(connection, Outcome::kGaveUp);
  };
}

void FlowRunner::add(const FlowSpec& spec, std::vector<Awaiting> awaiting) {
  if (spec.connection == spec.id) {
    carrier_->prepare(
        connections_.emplace(spec.id, Connection{{spec}, spec.messages}).first->second.first);
  }
  Connection& connection = connections_.at(spec.connection);
  Flow flow = connection.first;
  flow.spec = spec;
  flow.tells_of_arrival = std::any_of(awaiting.begin(), awaiting.end(),
                                      [](const Awaiting& gate) { return gate.at_arrival; });
  Entry& entry =
      entries_.emplace(spec.id, Entry{flow, &connection, std::move(awaiting)}).first->second;
  const bool is_gated = spec.gate != FlowSpec::kNoGate;
  const Picoseconds start = is_gated ? gates_.shifted(spec.gate, spec.start) : spec.start;
  if (start != kNever) return make_due_at(entry, start);
  if (spec.gate >= waiting_.size()) waiting_.resize(spec.gate + 1);
  entry.next = std::exchange(waiting_[spec.gate], &entry);
}

const FlowSpec* FlowRunner::find(std::uint32_t id) const {
  const auto found = connections_.find(id);
  return found == connections_.end() ? nullptr : &found->second.first.spec;
}

std::vector<const FlowSpec*> FlowRunner::unended() const {
  std::vector<const FlowSpec*> flows;
  for (const auto& [id, connection] : connections_) {
    if (!connection.has_closed && !stopped_) flows.push_back(&connection.first.spec);
  }
  std::sort(flows.begin(), flows.end(), [](auto* a, auto* b) { return a->id < b->id; });
  return flows;
}

// At one time, a host's frames come first, by port, and then its flows, by id.
template <typename Subject>
Message FlowRunner::message(Subject& subject, Step<Subject>& step,
                            typename Step<Subject>::Action action, Picoseconds time,
                            std::uint32_t host, std::uint32_t id) {
  constexpr std::uint32_t kFirstRank = 1U << 31;
  step.runner = this;
  step.subject = &subject;
  step.action = action;
  return {time, &step, host, kFirstRank | id};
}

void FlowRunner::release(std::uint32_t gate, Picoseconds now) {
  Entry* first = nullptr;
  while (Entry* entry = gate < waiting_.size() ? waiting_[gate] : nullptr) {
    waiting_[gate] = std::exchange(entry->next, std::exchange(first, entry));
  }
  while (Entry* entry = first) {
    first = std::exchange(entry->next, nullptr);
    gates_.is_of_host(gate) ? make_due(*entry, now)
                            : make_due_at(*entry, gates_.shifted(gate, entry->flow.spec.start));
  }
}

void FlowRunner::make_due_at(Entry& entry, Picoseconds time) {
  const FlowSpec& spec = entry.flow.spec;
  ++timed_;
  engine_.post(message(entry, entry.at_sender, &FlowRunner::on_time, time, spec.src, spec.id));
  start_is_set(time);
}

void FlowRunner::on_time(Entry& entry, Picoseconds now) {
  Engine::report([this] { --timed_; });
  make_due(entry, now);
}

void FlowRunner::make_due(Entry& entry, Picoseconds now) {
  Connection& c = *entry.connection;
  if (c.has_closed) return;
  (c.oldest == nullptr ? c.oldest : c.latest->next) = &entry;
  c.latest = &entry;
  if (c.unstarted == nullptr) c.unstarted = &entry;
  if (c.is_sending) return;
  if (!std::exchange(c.is_open, true)) {
    // Its receiver is ready before any packet can be there.
    const FlowSpec& spec = c.first.spec;
    Engine::send(
        message(c, c.opening, &FlowRunner::listen, now + engine_.lookahead(), spec.dst, spec.id));
    carrier_->open(c.first, now);
  }
  start_next(c, now);
  carrier_->send(c.first, now);
}

void FlowRunner::listen(Connection& connection, Picoseconds now) {
  connection.is_heard = true;
  carrier_->listen(connection.first, now);
}

void FlowRunner::start_next(Connection& c, Picoseconds now) {
  Entry& entry = *std::exchange(c.unstarted, c.unstarted->next);
  Flow& flow = entry.flow;
  c.is_sending = true;
  flow.first_byte = std::exchange(c.started_bytes, c.started_bytes + flow.spec.bytes);
  if (const auto times = flow.first_byte != 0 ? carrier_->delays(flow, now) : std::nullopt) {
    entry.delays_before = std::make_unique<nic::Delays>(*times);
  }
  Engine::report([this, id = flow.spec.id] {
    ++running_;
    starts.add(id, simulator_now());
  });
  carrier_->write(flow, now);
  started(flow);
}

void FlowRunner::set_port(std::uint32_t id, std::uint16_t port) {
  Connection& connection = connections_.at(id);
  connection.first.spec.port = port;
  if (connection.is_open) carrier_->move(connection.first, simulator_now());
}

void FlowRunner::arrive(std::uint32_t flow) {
  const auto found = entries_.find(flow);
  if (found == entries_.end()) return;  // Its sender has given up.
  found->second.arrival = simulator_now();
  for (const auto& [gate, at_arrival] : found->second.awaiting) {
    if (at_arrival) gates_.reach(gate, simulator_now(), false);
  }
}

void FlowRunner::end_oldest(Connection& c, Outcome outcome) {
  const Picoseconds now = simulator_now();
  Entry& entry = *std::exchange(c.oldest, c.oldest->next);
  Flow& flow = entry.flow;
  const std::uint32_t id = flow.spec.id;
  const bool finished = outcome == Outcome::kFinished;
  flow.is_last = --c.unended == 0 || (!finished && c.oldest == c.unstarted);
  flow.spec.port = c.first.spec.port;
  ending(flow, outcome);
  if (auto times = carrier_->delays(flow, now)) {
    if (entry.delays_before) times = times->since(*entry.delays_before);
    times->report([&](auto... row) { delays.add(id, row...); },
                  [&](auto... row) { hop_delays.add(id, row...); });
  }
  const nic::SenderStats total = carrier_->stats(flow), before = std::exchange(c.reported, total);
  const nic::SenderStats own{flow.own_bytes(total.acked_bytes),
                             total.resent_packets - before.resent_packets,
                             total.timeouts - before.timeouts};
  for (const auto& [gate, at_arrival] : entry.awaiting) {
    if (finished && !at_arrival) gates_.reach(gate, now, true);
  }
  if (flow.is_last) close(c, now);
  Engine::report([this, &entry, id, outcome, own, now] {
    ends.add(id, outcome, now, own.acked_bytes, own.resent_packets, own.timeouts, entry.arrival);
    --running_;
    entries_.erase(id);
    if (outcome != Outcome::kStopped) stop_if_idle(now);
  });
}

// Those of its flows that have not started never do.
void FlowRunner::abandon(Connection& connection, Outcome outcome) {
  while (connection.oldest != connection.unstarted) end_oldest(connection, outcome);
  if (!connection.has_closed) close(connection, simulator_now());
}

void FlowRunner::close(Connection& c, Picoseconds now) {
  const FlowSpec& spec = c.first.spec;
  carrier_->close(c.first, now);
  c.has_closed = true;
  // The receiver hears of the end as it would of a request to disconnect.
  const Picoseconds heard = now + std::max(spec.base_rtt / 2, engine_.lookahead() + 1);
  if (!stopped_) Engine::send(message(c, c.closing, &FlowRunner::forget, heard, spec.dst, spec.id));
}

void FlowRunner::forget(Connection& connection, Picoseconds now) {
  connection.is_heard = false;
  carrier_->stop_listening(connection.first, now);
  if (connection.unended == 0)
    Engine::report([this, id = connection.first.spec.id] { connections_.erase(id); });
}

void FlowRunner::stop_if_idle(Picoseconds now) {
  if (!has_flows() && now >= stops_when_idle_from_) engine_.stop();
}

// The connections stay, since their steps may still be pending.
void FlowRunner::stop_all() {
  const std::vector<const FlowSpec*> flows = unended();
  stopped_ = true;
  gates_.stop();
  for (const FlowSpec* flow : flows) {
    if (Connection& connection = connections_.at(flow->id); connection.is_open) {
      abandon(connection, Outcome::kStopped);
    }
  }
  for (auto& [id, connection] : connections_) {
    if (std::exchange(connection.is_heard, false)) {
      carrier_->stop_listening(connection.first, simulator_now());
    }
  }
}

}  // namespace hopscope::sim
