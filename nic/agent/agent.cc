#include "nic/agent/agent.h"

#include "nic/agent/engine.h"

namespace hopscope::nic {
namespace {

double checked_rate(double rate_bps) {
  if (!(rate_bps >= kMinRate && rate_bps <= kMaxRate)) {
    throw std::invalid_argument("a rate must be between 1Kbps and 10000Gbps");
  }
  return rate_bps;
}

}  // namespace

Agent::Agent(const AgentConfig& config) {
  for (const PortConfig& port : config.ports) checked_rate(port.rate_bps);
  if (config.base_rtt <= 0 || config.base_rtt > 1000 * kSecond) {
    throw std::invalid_argument("the base round trip must be above 0, and at most 1000s");
  }
  if (config.inbox_bytes == 0 || config.inbox_bytes > kMaxMessageBytes) {
    throw std::invalid_argument("an inbox holds from 1 byte to 2 GiB");
  }
  engine_ = std::make_unique<Engine>(config);
}

Agent::~Agent() = default;

void Agent::stop() { engine_->stop(); }

std::uint32_t Agent::expose(std::uint8_t* data, std::uint64_t bytes, bool readable, bool writable) {
  const auto held = engine_->lock();
  return engine_->ledger.expose({data, bytes, readable, writable});
}

void Agent::withdraw(std::uint32_t key) {
  const auto held = engine_->lock();
  engine_->ledger.withdraw(key);
}

Endpoint Agent::open(std::size_t port, std::optional<bool> ipv6) {
  const auto held = engine_->lock();
  return engine_->open(port, ipv6.value_or(engine_->config.addresses.preferred().is_ipv6()));
}

void Agent::connect(QueuePair qp, const Endpoint& peer, std::uint16_t sport,
                    std::optional<std::uint32_t> payload_bytes) {
  const auto held = engine_->lock();
  const auto opened = engine_->opened.find(qp);
  if (opened == engine_->opened.end()) throw std::out_of_range("the connection is not open");
  if (peer.address.is_ipv6() != opened->second.ipv6) {
    throw std::invalid_argument("the peer " + peer.address.text() + " is of another family");
  }
  // RoCEv2's range of source ports.
  if (sport == 0) sport = static_cast<std::uint16_t>(0xc000 | (qp + peer.qp));
  Peer far{peer.address,        peer.qp & kMask24,        sport,
           opened->second.port, engine_->config.base_rtt, opened->second.first_psn,
           peer.first_psn};
  const std::uint32_t most = engine_->config.payload_bytes;
  far.payload_bytes = payload_bytes.value_or(most);
  if (far.payload_bytes == 0 || far.payload_bytes % 4 != 0 || far.payload_bytes > most) {
    throw std::invalid_argument(
        "a connection's payload must be a multiple of 4, from 4 to the agent's " +
        std::to_string(most));
  }
  // Both ends must cut a standard READ alike. So payloads that no NIC has all use the usual MTU.
  const bool keeps = is_infiniband_mtu(far.payload_bytes) || !engine_->fits(far.port, kUsualMtu);
  far.read_payload_bytes = keeps ? far.payload_bytes : kUsualMtu;
  engine_->transport.connect(qp, far, engine_->now());
  opened->second.payload_bytes = far.payload_bytes;
  engine_->neighbours[peer.address] = peer.mac;
  opened->second.connected = true;
}

SenderStats Agent::close(QueuePair qp) {
  const auto held = engine_->lock();
  const auto opened = engine_->opened.find(qp);
  const bool connected = opened != engine_->opened.end() && opened->second.connected;
  const SenderStats last = connected ? engine_->transport.stats(qp) : SenderStats{};
  engine_->close(qp);
  return last;
}

SenderStats Agent::stats(QueuePair qp) {
  const auto held = engine_->lock();
  return engine_->transport.stats(qp);
}

std::optional<Delays> Agent::delays(QueuePair qp) {
  const auto held = engine_->lock();
  return engine_->transport.delays(qp, engine_->now());
}

void Agent::write(QueuePair qp, WriteRequest request) {
  const auto held = engine_->lock();
  if (request.immediate) engine_->check_room_for_immediate(qp, request.bytes);
  if (engine_->post(qp, request.id)) engine_->transport.write(qp, request, engine_->now());
}

void Agent::send(QueuePair qp, WriteRequest request) {
  check_send_size(request.bytes);
  const auto held = engine_->lock();
  if (engine_->post(qp, request.id)) engine_->transport.send(qp, request, engine_->now());
}

void Agent::read(QueuePair qp, ReadRequest request) {
  const auto held = engine_->lock();
  if (engine_->post(qp, request.id)) engine_->transport.read(qp, request, engine_->now());
}

std::vector<Completion> Agent::poll(std::int64_t timeout_ns) {
  Engine& e = *engine_;
  std::unique_lock held(e.mutex);
  e.completed.wait_for(held, std::chrono::nanoseconds(timeout_ns),
                       [&] { return !e.ledger.completions.empty() || !e.failure.empty(); });
  if (e.ledger.completions.empty()) e.check_running();
  return std::exchange(e.ledger.completions, {});
}

std::optional<Message> Agent::receive(std::int64_t timeout_ns, std::optional<QueuePair> qp) {
  Engine& e = *engine_;
  std::unique_lock held(e.mutex);
  std::optional<Message> message;
  const auto is_closed = [&] { return qp && e.opened.count(*qp) == 0; };
  e.completed.wait_for(held, std::chrono::nanoseconds(timeout_ns), [&] {
    message = e.ledger.inbox.take(qp);
    return message || is_closed() || !e.failure.empty();
  });
  if (!message) e.check_running();
  if (is_closed()) throw std::out_of_range("the connection is not open");
  return message;
}

void Agent::set_limit(QueuePair qp, double rate_bps) {
  const auto held = engine_->lock();
  engine_->transport.set_limit(qp, checked_rate(rate_bps), engine_->now());
}

Scheduler::Group Agent::add_group(double rate_bps, std::size_t port) {
  const auto held = engine_->lock();
  return engine_->port(port).scheduler->add_group(checked_rate(rate_bps), engine_->now());
}

void Agent::set_group_limit(Scheduler::Group group, double rate_bps, std::size_t port) {
  const auto held = engine_->lock();
  engine_->port(port).scheduler->set_group_rate(group, checked_rate(rate_bps), engine_->now());
}

void Agent::set_group(QueuePair qp, Scheduler::Group group) {
  const auto held = engine_->lock();
  engine_->transport.set_group(qp, group, engine_->now());
}

live::LiveProgram& Agent::meters() { return engine_->meters; }

std::string Agent::take_records() {
  const std::lock_guard held(engine_->mutex);
  if (engine_->recorder) engine_->recorder->flush();
  return std::exchange(engine_->record_parts, {});
}

Counters Agent::counters() {
  const std::lock_guard held(engine_->mutex);
  return engine_->transport.counters();
}

std::pair<std::uint64_t, std::uint64_t> Agent::dropped() {
  const auto held = engine_->lock();
  std::pair<std::uint64_t, std::uint64_t> counts;
  for (std::size_t number = 0; number < engine_->config.ports.size(); ++number) {
    Engine::Port& port = engine_->port(number);
    counts.first += port.wire.dropped();
    counts.second += port.stack ? port.stack->dropped() : 0;
  }
  return counts;
}

}  // namespace hopscope::nic
