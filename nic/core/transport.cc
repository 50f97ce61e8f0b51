#include "nic/core/transport.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace hopscope::nic {
namespace {

constexpr std::uint8_t kDataTos = 0x02;  // ECN-capable
constexpr QueuePair kLowestQp = TransportConfig{}.first_qp;
constexpr std::size_t kMaxConnections = 1U << 22;

}  // namespace

Transport::Transport(const TransportConfig& config, const CongestionScheme& scheme,
                     Listener& listener)
    : config_(config),
      scheme_(scheme),
      uses_int_(scheme.uses_int()),
      listener_(listener),
      index_(8, kNoSlot),
      last_qp_(std::max(kLowestQp, config.first_qp & kMask24) - 1) {
  if (config.payload_bytes == 0 || config.payload_bytes % 4 != 0) {
    throw std::invalid_argument("the payload size must be a positive multiple of 4");
  }
}

std::size_t Transport::add_port(double rate_bps, std::unique_ptr<Scheduler> scheduler) {
  ports_.push_back({rate_bps, std::move(scheduler), {}});
  return ports_.size() - 1;
}

std::uint32_t Transport::find(QueuePair qp) const {
  const std::uint32_t slot = index_[qp & (index_.size() - 1)];
  return slot != kNoSlot && slots_[slot].qp == qp ? slot : kNoSlot;
}

std::uint32_t Transport::require(QueuePair qp, bool connected) const {
  const std::uint32_t slot = find(qp);
  if (slot == kNoSlot || (connected && !slots_[slot].connection)) {
    throw std::out_of_range("no connection has queue pair " + std::to_string(qp));
  }
  return slot;
}

QueuePair Transport::create() {
  if (free_slots_.empty()) {
    if (slots_.size() == kMaxConnections) throw std::length_error("too many connections");
    free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
    slots_.emplace_back();
  }
  if (index_.size() < 2 * slots_.size()) {
    index_.assign(2 * index_.size(), kNoSlot);
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
      if (slots_[slot].qp != 0) index_[slots_[slot].qp & (index_.size() - 1)] = slot;
    }
  }
  do {
    last_qp_ = last_qp_ == kMask24 ? kLowestQp : last_qp_ + 1;
  } while (index_[last_qp_ & (index_.size() - 1)] != kNoSlot);
  const std::uint32_t slot = free_slots_.back();
  free_slots_.pop_back();
  index_[last_qp_ & (index_.size() - 1)] = slot;
  return slots_[slot].qp = last_qp_;
}

void Transport::connect(QueuePair qp, const Peer& peer, Picoseconds now) {
  const std::uint32_t slot = require(qp, false);
  if (slots_[slot].connection) throw std::logic_error("the queue pair is already connected");
  Port& port = ports_.at(peer.port);
  slots_[slot].connection = std::make_unique<Connection>(Connection{
      peer, Sender(peer.first_sent_psn, config_.payload_bytes, peer.base_rtt, config_.retry),
      Receiver(peer.first_received_psn), scheme_.start(port.rate_bps)});
  port.scheduler->reset(slot, port.rate_bps, now);
}

void Transport::write(QueuePair qp, const WriteRequest& request, Picoseconds now) {
  const std::uint32_t slot = require(qp, true);
  slots_[slot].connection->sender.post(request);
  refresh(slot, now);
}

void Transport::read(QueuePair qp, const ReadRequest& request, Picoseconds now) {
  const std::uint32_t slot = require(qp, true);
  Connection& c = *slots_[slot].connection;
  if (!c.reads) c.reads = std::make_unique<Reads>();
  for_each_part(request, kMaxMessageBytes, [&](const ReadRequest& part, bool is_last) {
    c.reads->awaited.push_back({part, is_last});
    c.sender.post({part.id, part.bytes, part.address, part.key}, Verb::kReadRequest);
  });
  refresh(slot, now);
}

void Transport::set_limit(QueuePair qp, double rate_bps, Picoseconds now) {
  const std::uint32_t slot = require(qp, true);
  slots_[slot].connection->limit_bps = rate_bps;
  refresh(slot, now);
}

void Transport::set_group(QueuePair qp, Scheduler::Group group, Picoseconds now) {
  const std::uint32_t slot = require(qp, true);
  ports_[slots_[slot].connection->peer.port].scheduler->regroup(slot, group, now);
  refresh(slot, now);
}

SenderStats Transport::stats(QueuePair qp) const {
  return slots_[require(qp, true)].connection->sender.stats();
}

void Transport::destroy(QueuePair qp, Picoseconds now) {
  const std::uint32_t slot = require(qp, false);
  if (const auto& c = slots_[slot].connection) {
    Port& port = ports_[c->peer.port];
    port.scheduler->reset(slot, port.rate_bps, now);
  }
  timers_.erase(slot);
  index_[qp & (index_.size() - 1)] = kNoSlot;
  slots_[slot] = {};
  free_slots_.push_back(slot);
}

void Transport::address(Connection& c, Packet& packet) const {
  packet.src_ip = config_.address;
  packet.dst_ip = c.peer.address;
  packet.ip_id = c.ip_id++;
  packet.sport = c.peer.sport;
  packet.qp = c.peer.qp;
}

std::uint32_t Transport::head_bytes(const Connection& c, double window_bytes) const {
  if (c.failed || !c.sender.can_send(window_bytes)) return 0;
  Packet next;
  next.has_int = uses_int_;
  c.sender.describe_next(next);
  return static_cast<std::uint32_t>(ip_bytes(next)) + config_.link_overhead_bytes;
}

// Once a READ's request is acknowledged, only the peer's silence shows that it has gone.
Picoseconds Transport::deadline(const Connection& c) const {
  if (c.reads && c.sender.idle()) return c.reads->last_heard + config_.retry.give_up_after;
  return c.sender.deadline();
}

void Transport::arm_timer(std::uint32_t slot) {
  const Picoseconds due = deadline(*slots_[slot].connection);
  if (due < timers_.key(slot)) timers_.set(slot, due);
}

void Transport::refresh(std::uint32_t slot, Picoseconds now) {
  const Connection& c = *slots_[slot].connection;
  const Allowance allowance = c.control->allowance();
  ports_[c.peer.port].scheduler->update(slot, std::min(allowance.rate_bps, c.limit_bps),
                                        head_bytes(c, allowance.window_bytes), now);
}

void Transport::fail(std::uint32_t slot, Failure failure, Picoseconds now) {
  slots_[slot].connection->failed = true;
  timers_.erase(slot);
  refresh(slot, now);
  listener_.on_failure(slots_[slot].qp, failure);
}

void Transport::receive(std::size_t port, const Packet& packet, Picoseconds now) {
  const std::uint32_t slot = find(packet.qp);
  if (slot == kNoSlot || packet.dst_ip != config_.address) return;
  Connection* c = slots_[slot].connection.get();
  if (c == nullptr || c->failed || packet.src_ip != c->peer.address) return;
  if (c->reads) c->reads->last_heard = now;
  if (packet.opcode == Opcode::kAcknowledge) {
    on_acknowledge(slot, packet, now);
  } else if (is_response(packet.opcode)) {
    on_response(port, slot, packet, now);
  } else {
    on_sequenced(port, slot, packet, now);
  }
}

// Acts on the next packet in sequence.
Syndrome Transport::take(std::uint32_t slot, const Packet& packet, Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  if (is_response(packet.opcode)) {
    if (!c.reads) return Syndrome::kNakInvalidRequest;
    std::uint8_t* data = c.reads->awaited.front().request.data;
    if (data != nullptr && packet.payload != nullptr) {
      std::copy_n(packet.payload, packet.payload_bytes, data + c.receiver.address(packet));
    }
  } else if (packet.opcode == Opcode::kReadRequest) {
    const auto data =
        listener_.on_read(packet.qp, packet.key, packet.address, packet.message_bytes);
    if (!data) return Syndrome::kNakRemoteAccess;
    c.sender.post({packet.key, packet.message_bytes, 0, 0, *data}, Verb::kReadResponse);
    refresh(slot, now);
  } else if (!listener_.on_data(packet.qp, c.receiver.key(packet), c.receiver.address(packet),
                                packet.payload, packet.payload_bytes)) {
    return Syndrome::kNakRemoteAccess;
  }
  c.receiver.accept(packet);
  return Syndrome::kAck;
}

// The answer leaves by the port that the packet came in on, which is known to reach the peer.
void Transport::answer(std::size_t port, Connection& c, const Packet& packet, Syndrome syndrome) {
  std::vector<Packet>& acks = ports_[port].acks;
  const bool replaces = config_.merge_acks && ports_[port].next_ack < acks.size() &&
                        acks.back().syndrome == Syndrome::kAck && acks.back().qp == c.peer.qp &&
                        acks.back().dst_ip == c.peer.address;
  Packet& ack = replaces ? acks.back() : acks.emplace_back();
  if (!replaces) address(c, ack);
  c.receiver.answer(syndrome, ack);
  if (packet.has_int) {
    ack.has_int = true;
    ack.telemetry = packet.telemetry;
    ack.telemetry.flags |= Telemetry::kEcho;
  }
}

// True if the packet was the next, and was taken.
bool Transport::on_sequenced(std::size_t port, std::uint32_t slot, const Packet& packet,
                             Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  const Receiver::Verdict verdict = c.receiver.check(packet);
  Syndrome syndrome = Syndrome::kAck;
  switch (verdict) {
    case Receiver::Verdict::kNext:
      syndrome = take(slot, packet, now);
      break;
    case Receiver::Verdict::kDuplicate:
      break;
    case Receiver::Verdict::kGap:
      syndrome = Syndrome::kNakSequence;
      break;
    case Receiver::Verdict::kSameGap:
      return false;
    case Receiver::Verdict::kInvalid:
      syndrome = Syndrome::kNakInvalidRequest;
      break;
  }
  answer(port, c, packet, syndrome);
  return verdict == Receiver::Verdict::kNext && syndrome == Syndrome::kAck;
}

void Transport::on_response(std::size_t port, std::uint32_t slot, Packet packet, Picoseconds now) {
  std::unique_ptr<Reads>& reads = slots_[slot].connection->reads;
  packet.address = 0;
  packet.message_bytes =
      reads ? static_cast<std::uint32_t>(reads->awaited.front().request.bytes) : 0;
  if (!on_sequenced(port, slot, packet, now) || !ends_message(packet.opcode)) return;
  const Reads::Part done = reads->awaited.front();
  reads->awaited.pop_front();
  if (reads->awaited.empty()) reads.reset();
  if (done.ends_request) listener_.on_complete(packet.qp, done.request.id);
}

void Transport::on_acknowledge(std::uint32_t slot, const Packet& ack, Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  const Sender::Verdict verdict = c.sender.on_acknowledge(ack, now);
  if (verdict == Sender::Verdict::kStale) return;
  c.control->on_feedback(
      {now, c.sender.acked_seq(), c.sender.next_seq(), ack.has_int ? &ack.telemetry : nullptr});
  arm_timer(slot);
  refresh(slot, now);

  while (const auto done = c.sender.pop_completed()) {
    if (done->verb == Verb::kWrite) listener_.on_complete(ack.qp, done->id);
    if (done->verb == Verb::kReadResponse) {
      listener_.on_read_served(ack.qp, static_cast<std::uint32_t>(done->id));
    }
    if (find(ack.qp) == kNoSlot) return;  // the listener destroyed it
  }
  if (verdict == Sender::Verdict::kRefused) fail(slot, Failure::kRefusedByPeer, now);
  if (verdict == Sender::Verdict::kGaveUp) fail(slot, Failure::kRetriesExhausted, now);
}

bool Transport::transmit(std::size_t port_number, Picoseconds now, Packet& packet) {
  Port& port = ports_[port_number];
  if (port.next_ack < port.acks.size()) {
    packet = port.acks[port.next_ack++];
    if (port.next_ack > port.acks.size() / 2) {
      port.acks.erase(port.acks.begin(),
                      port.acks.begin() + static_cast<std::ptrdiff_t>(port.next_ack));
      port.next_ack = 0;
    }
    return true;
  }

  const auto slot = port.scheduler->pick(now);
  if (!slot) return false;
  Connection& c = *slots_[*slot].connection;
  address(c, packet);
  packet.tos = kDataTos;
  packet.has_int = uses_int_;
  packet.telemetry.count = packet.telemetry.flags = 0;
  packet.telemetry.path = 0;
  c.sender.describe_next(packet);
  c.sender.mark_sent(now);
  arm_timer(*slot);
  port.scheduler->sent(*slot, head_bytes(c, c.control->allowance().window_bytes));
  return true;
}

Picoseconds Transport::next_transmit(std::size_t port_number, Picoseconds now) {
  Port& port = ports_[port_number];
  return port.next_ack < port.acks.size() ? now : port.scheduler->next_due(now);
}

void Transport::on_timer(Picoseconds now) {
  while (timers_.top_key() <= now) {
    const std::uint32_t slot = timers_.top();
    Connection& c = *slots_[slot].connection;
    timers_.erase(slot);
    if (deadline(c) > now) {
      arm_timer(slot);
    } else if (!c.sender.idle() && c.sender.on_timeout(now)) {
      refresh(slot, now);
    } else {
      fail(slot, Failure::kRetriesExhausted, now);
    }
  }
}

}  // namespace hopscope::nic
