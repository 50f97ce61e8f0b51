#include "nic/core/transport.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

namespace hopscope::nic {
namespace {

constexpr std::size_t kMaxConnections = 1U << 22;
// In flight with selective acknowledgements, for a scheme that has no window of its own.
constexpr double kWindowlessBdps = 2;

}  // namespace

Transport::Transport(const TransportConfig& config, const CongestionScheme& scheme,
                     Listener& listener)
    : config_(config),
      scheme_(scheme),
      listener_(listener),
      index_(8, kNoSlot),
      last_qp_(std::max(kLowestQp, config.first_qp & kMask24) - 1) {
  if (config.payload_bytes == 0 || config.payload_bytes % 4 != 0) {
    throw std::invalid_argument("the payload size must be a positive multiple of 4");
  }
  if (config.retry.max_reads == 0 || config.retry.max_reads > ReadResponses::kMost / 2) {
    throw std::invalid_argument("the READs under way on a connection must be from 1 to 128");
  }
  if (config.recovery.ack_interval == 0 || config.recovery.chunk_packets == 0) {
    throw std::invalid_argument("an ACK interval and a chunk are at least one packet");
  }
}

std::size_t Transport::add_port(double rate_bps, std::unique_ptr<Scheduler> scheduler) {
  ports_.push_back({rate_bps, std::move(scheduler), {}});
  return ports_.size() - 1;
}

std::uint32_t Transport::require(QueuePair qp, bool connected) const {
  const std::uint32_t slot = find(qp);
  if (slot == kNoSlot || (connected && !slots_[slot].connection)) {
    throw std::out_of_range("no connection has queue pair " + std::to_string(qp));
  }
  return slot;
}

QueuePair Transport::create() {
  do {
    last_qp_ = next_qp(last_qp_);
  } while (has(last_qp_));
  create(last_qp_);
  return last_qp_;
}

void Transport::enter(std::uint32_t slot) {
  slots_[slot].next = std::exchange(index_[slots_[slot].qp & (index_.size() - 1)], slot);
}

void Transport::create(QueuePair qp) {
  if (qp < kLowestQp || qp > kMask24 || has(qp)) {
    throw std::invalid_argument("queue pair " + std::to_string(qp) + " is not free");
  }
  if (free_slots_.empty()) {
    if (slots_.size() == kMaxConnections) throw std::length_error("too many connections");
    free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
    slots_.emplace_back();
  }
  if (index_.size() < 2 * slots_.size()) {
    index_.assign(2 * index_.size(), kNoSlot);
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
      if (slots_[slot].qp != 0) enter(slot);
    }
  }
  slots_[free_slots_.back()].qp = qp;
  enter(free_slots_.back());
  free_slots_.pop_back();
}

Path Transport::path_to(const Peer& peer) const {
  const double rate_bps = ports_[peer.port].rate_bps;
  const double port_bdp = rate_bps * static_cast<double>(peer.base_rtt) / kBitPicosecondsPerByte;
  return {rate_bps, peer.base_rtt, peer.bdp_bytes > 0 ? peer.bdp_bytes : port_bdp,
          static_cast<double>(peer.payload_bytes ? peer.payload_bytes : config_.payload_bytes)};
}

std::uint8_t Transport::int_flags(Signal signal) const {
  std::uint8_t flags = signal == Signal::kPint ? Telemetry::kPint
                       : !is_in_band(signal)   ? Telemetry::kEcho
                       : config_.names_links   ? Telemetry::kNamesLinks
                                               : 0;
  if (config_.balancer != nullptr) {
    if (signal == Signal::kPint) throw std::invalid_argument("PINT leaves no room for entropy");
    flags |= Telemetry::kHasEntropy | (is_in_band(signal) ? Telemetry::kNamesLinks : 0);
  }
  return sacks() ? flags | Telemetry::kTrimmable : flags;
}

void Transport::connect(QueuePair qp, const Peer& peer, Picoseconds now) {
  const std::uint32_t slot = require(qp, false);
  if (slots_[slot].connection) throw std::logic_error("the queue pair is already connected");
  if (!config_.addresses.has(peer.address.is_ipv6())) {
    throw std::invalid_argument("this host has no address of the family of " + peer.address.text());
  }
  Port& port = ports_.at(peer.port);
  const Path path = path_to(peer);
  if (observer_ != nullptr) observer_->on_connect(qp, peer, port.rate_bps, now);
  const auto or_usual = [this](std::uint32_t bytes) {
    return bytes ? bytes : config_.payload_bytes;
  };
  const CongestionScheme& scheme = peer.scheme != nullptr ? *peer.scheme : scheme_;
  slots_[slot].connection = std::make_unique<Connection>(Connection{
      qp, peer,
      Sender(peer.first_sent_psn, or_usual(peer.payload_bytes), or_usual(peer.read_payload_bytes),
             peer.base_rtt, config_.retry, config_.recovery),
      Receiver(peer.first_received_psn), scheme.start(path), has_int(scheme),
      int_flags(scheme.signal())});
  Connection& c = *slots_[slot].connection;
  c.sender.wait_from(now);
  if (config_.recovery.kind == Recovery::Kind::kIrn) c.limit_bytes = path.bdp_bytes;
  if (sacks() && std::isinf(c.control->allowance().window_bytes)) {
    c.limit_bytes = kWindowlessBdps * path.bdp_bytes;
  }
  if (config_.balancer != nullptr) {
    const std::uint64_t seed = config_.seed ^ std::uint64_t{peer.context} << 32 ^ qp << 8 ^ peer.qp;
    c.balancer = config_.balancer->start(path, seed);
  }
  port.scheduler->reset(slot, port.rate_bps, now);
}

void Transport::begin_sending(Connection& c, Picoseconds now) {
  if (config_.times_delays && !c.sender.has_unsent()) {
    if (!c.log) c.log = std::make_unique<DelayLog>();
    if (!c.log->has_sent_at(now)) c.log->begin(now, listener_.paused_time(c.peer.port, now));
  }
}

void Transport::post(Connection& c, const WriteRequest& request, Verb verb, Picoseconds now) {
  begin_sending(c, now);
  c.sender.post(request, verb);
}

void Transport::write(QueuePair qp, const WriteRequest& request, Picoseconds now) {
  const std::uint32_t slot = require(qp, true);
  if (observer_ != nullptr) observer_->on_post(qp, Verb::kWrite, request, now);
  post(*slots_[slot].connection, request, Verb::kWrite, now);
  refresh(slot, now);
}

void Transport::send(QueuePair qp, const WriteRequest& request, Picoseconds now) {
  const std::uint32_t slot = require(qp, true);
  check_send_size(request.bytes);
  if (observer_ != nullptr) observer_->on_post(qp, Verb::kSend, request, now);
  post(*slots_[slot].connection, request, Verb::kSend, now);
  refresh(slot, now);
}

void Transport::read(QueuePair qp, const ReadRequest& request, Picoseconds now) {
  const std::uint32_t slot = require(qp, true);
  Connection& c = *slots_[slot].connection;
  if (observer_ != nullptr) {
    observer_->on_post(qp, Verb::kReadRequest, {0, request.bytes, request.address, request.key},
                       now);
  }
  if (!c.has_int && !config_.recovery.is_selective()) {
    begin_sending(c, now);
    c.sender.post_standard_read(request);
    return refresh(slot, now);
  }
  if (!c.reads) c.reads = std::make_unique<Reads>();
  for_each_part(request, kMaxMessageBytes, [&](const ReadRequest& part, bool is_last) {
    c.reads->awaited.push_back({part, is_last});
    post(c, {part.id, part.bytes, part.address, part.key}, Verb::kReadRequest, now);
  });
  refresh(slot, now);
}

void Transport::set_limit(QueuePair qp, double rate_bps, Picoseconds now) {
  const std::uint32_t slot = require(qp, true);
  if (observer_ != nullptr) observer_->on_limit(qp, rate_bps, now);
  slots_[slot].connection->limit_bps = rate_bps;
  refresh(slot, now);
}

void Transport::set_group(QueuePair qp, Scheduler::Group group, Picoseconds now) {
  const std::uint32_t slot = require(qp, true);
  ports_[slots_[slot].connection->peer.port].scheduler->regroup(slot, group, now);
  refresh(slot, now);
}

void Transport::set_port(QueuePair qp, std::size_t port, Picoseconds now) {
  const std::uint32_t slot = require(qp, true);
  std::size_t& current = slots_[slot].connection->peer.port;
  if (port == current) return;
  for (Port* changed : {&ports_.at(port), &ports_[current]}) {
    changed->scheduler->reset(slot, changed->rate_bps, now);
  }
  if (observer_ != nullptr) observer_->on_move(qp, port, now);
  current = port;
  if (const auto& log = slots_[slot].connection->log)
    log->begin(now, listener_.paused_time(port, now));
  refresh(slot, now);
}

SenderState Transport::sender_state(QueuePair qp) const {
  const Connection& c = *slots_[require(qp, true)].connection;
  return {allowance(c), c.rtt, c.sender.waiting_since(), c.peer.context, c.sender.timeout()};
}

std::optional<Delays> Transport::delays(QueuePair qp, Picoseconds now) const {
  const Connection& c = *slots_[require(qp, true)].connection;
  if (!c.log) return std::nullopt;
  return c.log->until(now, listener_.paused_time(c.peer.port, now), c.sender.has_unsent(),
                      c.sender.recovering() || c.sender.timed_out());
}

SenderStats Transport::stats(QueuePair qp) const {
  const Connection& c = *slots_[require(qp, true)].connection;
  SenderStats stats = c.sender.stats();
  if (c.responder) {
    stats.acked_bytes += c.responder->served_bytes;
    stats.resent_packets += c.responder->resent_packets;
  }
  return stats;
}

void Transport::destroy(QueuePair qp, Picoseconds now) {
  const std::uint32_t slot = require(qp, false);
  if (const auto& c = slots_[slot].connection) {
    if (observer_ != nullptr) observer_->on_destroy(qp, now);
    Port& port = ports_[c->peer.port];
    port.scheduler->reset(slot, port.rate_bps, now);
  }
  timers_.erase(slot);
  std::uint32_t* link = &index_[qp & (index_.size() - 1)];
  while (*link != slot) link = &slots_[*link].next;
  *link = slots_[slot].next;
  slots_[slot] = {};
  free_slots_.push_back(slot);
}

void Transport::address(Connection& c, Packet& packet) const {
  packet.src_ip = config_.addresses.of(c.peer.address.is_ipv6());
  packet.dst_ip = c.peer.address;
  packet.ip_id = c.peer.fixed_ip_id.value_or(c.ip_id++);
  packet.sport = c.peer.sport;
  packet.qp = c.peer.qp;
  packet.tos = static_cast<std::uint8_t>(c.peer.priority << kPriorityShift);
  packet.context = c.peer.context;
  packet.own_qp = c.qp;
}

std::uint32_t Transport::head_bytes(const Connection& c, double window_bytes) const {
  const bool is_response = responds_next(c, window_bytes);
  if (c.failed || (!is_response && !c.sender.can_send(window_bytes))) return 0;
  Packet next;
  next.has_int = c.has_int && !is_response;
  is_response ? c.responder->responses.describe_next(next) : c.sender.describe_next(next);
  if (config_.paced_header_bytes != 0) return next.payload_bytes + config_.paced_header_bytes;
  return static_cast<std::uint32_t>(ip_bytes(next)) + config_.link_overhead_bytes;
}

// Once a READ's request is acknowledged, only the peer's silence shows that it has gone.
Picoseconds Transport::retry_deadline(const Connection& c) const {
  if (c.reads && c.sender.idle()) return c.reads->last_heard + config_.retry.give_up_after;
  return c.sender.deadline();
}

Picoseconds Transport::next_due(const Connection& c) const {
  const Picoseconds due = std::min(retry_deadline(c), c.control->next_timer());
  return c.responder && c.responder->control ? std::min(due, c.responder->control->next_timer())
                                             : due;
}

void Transport::arm_timer(std::uint32_t slot) {
  const Picoseconds due = next_due(*slots_[slot].connection);
  if (due < timers_.key(slot)) timers_.set(slot, due);
}

Allowance Transport::allowance(const Connection& c) {
  Allowance allowed = c.control->allowance();
  if (responds(c) && c.responder->control) {
    const double rate_bps = c.responder->control->allowance().rate_bps;
    allowed.rate_bps = c.sender.has_unsent() ? std::min(allowed.rate_bps, rate_bps) : rate_bps;
  }
  return {std::min(allowed.window_bytes, c.limit_bytes), std::min(allowed.rate_bps, c.limit_bps)};
}

void Transport::refresh(std::uint32_t slot, Picoseconds now) {
  const Connection& c = *slots_[slot].connection;
  const auto [window_bytes, rate_bps] = allowance(c);
  const std::uint32_t bytes = head_bytes(c, window_bytes);
  if (c.log) c.log->on_window(bytes != 0, c.sender.recovering(), now);
  ports_[c.peer.port].scheduler->update(slot, rate_bps, bytes, now);
}

void Transport::fail(std::uint32_t slot, Failure failure, Picoseconds now) {
  slots_[slot].connection->failed = true;
  timers_.erase(slot);
  refresh(slot, now);
  listener_.on_failure(slots_[slot].qp, failure);
}

bool Transport::transmit_ack(std::size_t port_number, Picoseconds now, Packet& packet) {
  if (!has_ack(port_number)) return false;
  Port& port = ports_[port_number];
  packet = port.acks[port.next_ack++];
  if (port.next_ack == port.acks.size()) {
    port.acks.clear();
    port.next_ack = 0;
  } else if (port.next_ack > port.acks.size() / 2) {
    port.acks.erase(port.acks.begin(),
                    port.acks.begin() + static_cast<std::ptrdiff_t>(port.next_ack));
    port.next_ack = 0;
  }
  if (observer_ != nullptr) observer_->on_send(port_number, packet, nullptr, now);
  return true;
}

bool Transport::transmit_data(std::size_t port, Picoseconds now, Packet& packet) {
  Scheduler& scheduler = *ports_[port].scheduler;
  const auto slot = scheduler.pick(now);
  if (!slot) return false;
  Connection& c = *slots_[*slot].connection;
  address(c, packet);
  packet.tos |= kEcnCapable;
  packet.echoes_mark = false;
  packet.has_sack = false;
  packet.has_int = c.has_int;
  packet.telemetry.count = 0;
  packet.telemetry.flags = c.int_flags;
  packet.telemetry.path = 0;
  const Allowance allowed = allowance(c);
  const auto [window_bytes, rate_bps] = allowed;
  if (responds_next(c, window_bytes)) {
    send_response(*slot, packet, now);
    if (observer_ != nullptr) observer_->on_send(port, packet, &allowed, now);
    return true;
  }
  if (c.log) {
    const DelayLog::Sending sending{now,
                                    listener_.paused_time(port, now),
                                    head_bytes(c, window_bytes),
                                    ports_[port].rate_bps,
                                    c.limit_bps,
                                    rate_bps,
                                    c.sender.resends_next()};
    c.sender.probes_next() ? c.log->on_probe(sending) : c.log->on_send(sending);
  }
  if (c.balancer) packet.telemetry.path = c.balancer->next_entropy(now) % kEntropies;
  const bool had_new = !c.sender.has_sent_all();
  c.sender.send_next(packet, window_bytes, now);
  if (observer_ != nullptr) observer_->on_send(port, packet, &allowed, now);
  if (c.responder) c.responder->has_turn = true;
  arm_timer(*slot);
  const std::uint32_t next_bytes = head_bytes(c, window_bytes);
  if (c.log) c.log->on_window(next_bytes != 0, c.sender.recovering(), now);
  scheduler.sent(*slot, next_bytes);
  if (c.control->on_sent(packet.payload_bytes)) refresh(*slot, now);
  if (had_new && c.sender.has_sent_all()) listener_.on_sent_all(slots_[*slot].qp);
  return true;
}

Picoseconds Transport::next_transmit(std::size_t port, Picoseconds now) {
  return has_ack(port) ? now : ports_[port].scheduler->next_due(now);
}

void Transport::list_memory(Footprint& footprint) const {
  constexpr std::size_t kMostConnections = 16, kUsualControlBytes = 128;
  footprint.add_items(ports_);
  footprint.add_items(slots_);
  footprint.add_items(index_);
  timers_.list_memory(footprint);
  for (const Port& port : ports_) {
    footprint.add_items(port.acks);
    port.scheduler->list_memory(footprint);
  }
  if (slots_.size() - free_slots_.size() > kMostConnections) return;
  for (const Slot& slot : slots_) {
    if (!slot.connection) continue;
    const Connection& c = *slot.connection;
    footprint.add_object(c);
    if (c.sender.idle()) continue;
    c.sender.list_memory(footprint);
    footprint.add(c.control.get(), kUsualControlBytes);
    if (c.log) footprint.add_object(*c.log);
  }
}

void Transport::on_timer(Picoseconds now) {
  while (timers_.top_key() <= now) {
    const std::uint32_t slot = timers_.top();
    Connection& c = *slots_[slot].connection;
    timers_.erase(slot);
    if (observer_ != nullptr && next_due(c) <= now) observer_->on_timer(c.qp, now);
    if (c.control->next_timer() <= now) c.control->on_timer(now);
    if (c.responder && c.responder->control && c.responder->control->next_timer() <= now) {
      c.responder->control->on_timer(now);
    }
    if (retry_deadline(c) > now || (!c.sender.idle() && c.sender.on_deadline(now))) {
      report_losses(c);
      arm_timer(slot);
      refresh(slot, now);
    } else {
      fail(slot, Failure::kRetriesExhausted, now);
    }
  }
}

}  // namespace hopscope::nic
