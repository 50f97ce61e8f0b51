// The transport's side that takes packets in, and answers them.
#include <algorithm>
#include <utility>

#include "nic/core/transport.h"

namespace hopscope::nic {

void Transport::receive(std::size_t port, const Packet& packet, Picoseconds now) {
  if (!config_.addresses.contains(packet.dst_ip)) return;
  const std::uint32_t slot = find(packet.qp);
  Connection* c = slot == kNoSlot ? nullptr : slots_[slot].connection.get();
  if (observer_ != nullptr) observer_->on_arrival(port, packet, c && reads_time(*c, packet), now);
  if (c == nullptr || c->failed || packet.src_ip != c->peer.address) {
    ++counters_.no_connection;
    return;
  }
  if (c->reads) c->reads->last_heard = now;
  if (packet.is_trimmed()) {
    ++counters_.trimmed_packets;
    if (sacks() && packet.opcode <= Opcode::kResponseOnly) answer(port, *c, packet, Syndrome::kAck);
  } else if (packet.opcode == Opcode::kAcknowledge) {
    on_acknowledge(slot, packet, now);
  } else if (packet.opcode == Opcode::kCnp) {
    on_cnp(slot, now);
  } else if (packet.opcode == Opcode::kAtomicAcknowledge) {
    ++counters_.bad_responses;
  } else if (!is_reliable_connection(packet.opcode)) {
    ++counters_.other_service;
  } else {
    if ((packet.tos & kEcnMarked) == kEcnMarked) on_mark(port, *c, packet, now);
    if (is_response(packet.opcode) && !packet.has_int) return on_response(slot, packet, now);
    on_sequenced(port, slot, packet, now);
  }
}

// Placing a SEND or a WRITE needs no clock, unless a READ's request may wait behind it.
bool Transport::reads_time(const Connection& c, const Packet& packet) const {
  const bool may_notify = config_.cnp_interval && (packet.tos & kEcnMarked) == kEcnMarked;
  return packet.opcode >= Opcode::kReadRequest || c.reads || may_notify || c.has_early_read;
}

// The next ACK tells of the mark. On RoCEv2's own port the sender may be a NIC, and so does a CNP.
void Transport::on_mark(std::size_t port, Connection& c, const Packet& packet, Picoseconds now) {
  ++counters_.marked_packets;
  c.marked |= packet.has_int || !is_response(packet.opcode);  // A standard response gets no ACK.
  if (packet.has_int || !config_.cnp_interval || now < c.next_cnp) return;
  c.next_cnp = now + *config_.cnp_interval;
  Packet& cnp = ports_[port].acks.emplace_back();
  address(c, cnp);
  cnp.tos = kCnpTos;
  cnp.opcode = Opcode::kCnp;
  cnp.ack_request = false;
  cnp.echoes_mark = true;
  ++counters_.cnps_sent;
}

void Transport::on_cnp(std::uint32_t slot, Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  ++counters_.cnps_received;
  c.control->on_cnp(now);
  c.notified = c.control->needs_acks() && !c.sender.idle();
  if (c.responder && c.responder->control) c.responder->control->on_cnp(now);
  arm_timer(slot);
  refresh(slot, now);
}

// Hands the next packet of a SEND or a WRITE to the listener.
Syndrome Transport::place(Connection& c, const Packet& packet) {
  const bool sends = is_send(packet.opcode);
  if ((sends ? starts_message(packet.opcode) : has_immediate(packet.opcode)) &&
      is_unusual(c, !listener_.is_ready(packet.qp))) {
    ++counters_.rnr_naks_sent;
    c.receiver.put_off();
    return Syndrome::kNakNotReady;
  }
  if (sends) {
    if (!is_unusual(c, !listener_.on_send(packet.qp, packet))) return Syndrome::kAck;
    ++counters_.invalid_requests;
    return Syndrome::kNakInvalidRequest;
  }
  const std::uint32_t key = c.receiver.key(packet);
  const std::uint64_t address = c.receiver.address(packet);
  if (is_unusual(
          c, !listener_.on_data(packet.qp, key, address, packet.payload, packet.payload_bytes))) {
    ++counters_.access_errors;
    return Syndrome::kNakRemoteAccess;
  }
  if (has_immediate(packet.opcode)) {
    const std::uint32_t bytes = c.receiver.message_bytes(packet);
    listener_.on_immediate(packet.qp, packet.immediate, key, address + packet.payload_bytes - bytes,
                           bytes);
  }
  return Syndrome::kAck;
}

// Acts on the next packet in sequence.
Syndrome Transport::take(std::uint32_t slot, const Packet& packet, Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  if (is_response(packet.opcode)) {
    if (!c.reads) {
      ++counters_.bad_responses;
      return Syndrome::kNakInvalidRequest;
    }
    const Reads::Part& part = c.reads->awaited.front();
    if (part.request.data != nullptr && packet.payload != nullptr) {
      std::copy_n(packet.payload, packet.payload_bytes,
                  part.request.data + c.receiver.address(packet));
    }
    if (ends_message(packet.opcode)) {
      if (part.ends_request) completed_reads_.push_back(part.request.id);
      c.reads->awaited.pop_front();
      if (c.reads->awaited.empty()) c.reads.reset();
    }
  } else if (packet.opcode == Opcode::kReadRequest) {
    const auto data =
        listener_.on_read(packet.qp, packet.key, packet.address, packet.message_bytes);
    if (is_unusual(c, !data)) {
      ++counters_.access_errors;
      return Syndrome::kNakRemoteAccess;
    }
    post(c, {packet.key, packet.message_bytes, 0, 0, *data}, Verb::kReadResponse, now);
    refresh(slot, now);
  } else if (const Syndrome syndrome = place(c, packet); syndrome != Syndrome::kAck) {
    return syndrome;
  }
  c.receiver.accept(packet);
  return Syndrome::kAck;
}

// Gives the answer that the packet needs, if any.
std::optional<Syndrome> Transport::judge(std::uint32_t slot, const Packet& packet,
                                         Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  const Receiver::Verdict verdict = c.receiver.check(packet);
  const bool is_standard_read = packet.opcode == Opcode::kReadRequest && !packet.has_int;
  if (verdict == Receiver::Verdict::kNext) {
    if (is_standard_read) return serve_read(slot, packet, false, now);
    const Syndrome syndrome = take(slot, packet, now);
    if (syndrome == Syndrome::kAck && !packet.ack_request) return std::nullopt;
    return syndrome;
  }
  if (verdict == Receiver::Verdict::kDuplicate) {
    ++counters_.duplicate_requests;
    return is_standard_read ? serve_read(slot, packet, true, now) : Syndrome::kAck;
  }
  if (verdict == Receiver::Verdict::kInvalid || verdict == Receiver::Verdict::kUnsupported) {
    ++(verdict == Receiver::Verdict::kUnsupported ? counters_.unsupported_requests
       : is_response(packet.opcode)               ? counters_.bad_responses
                                                  : counters_.invalid_requests);
    return Syndrome::kNakInvalidRequest;
  }
  if (config_.recovery.is_selective()) return take_early(c, packet);
  if (verdict == Receiver::Verdict::kSameGap) return std::nullopt;
  ++counters_.sequence_naks_sent;
  return Syndrome::kNakSequence;
}

// For a packet beyond a gap.
std::optional<Syndrome> Transport::take_early(Connection& c, const Packet& packet) {
  const std::uint32_t expected = c.receiver.expected();
  if (((packet.psn - expected) & kMask24) > kFurthestEarlyPacket) return std::nullopt;
  const bool is_highest = c.early.empty() || is_behind(c.highest_psn, packet.psn);
  if (is_highest) c.highest_psn = packet.psn;
  if (c.early.has(packet.psn, expected)) {
    ++counters_.duplicate_requests;
  } else if (const auto address = sacks() ? c.receiver.early_address(packet) : std::nullopt;
             address &&
             !is_unusual(c, !listener_.on_data(packet.qp, c.receiver.key(packet), *address,
                                               packet.payload, packet.payload_bytes))) {
    c.early.note(packet.psn, expected);
  } else {
    c.early.keep(packet, expected);
    c.has_early_read |= packet.opcode == Opcode::kReadRequest;
  }
  // No later ACK need have a packet in its bitmap that others have overtaken.
  if (sacks())
    return packet.ack_request || !is_highest ? std::optional(Syndrome::kAck) : std::nullopt;
  ++counters_.sequence_naks_sent;
  return Syndrome::kNakSequence;
}

// A READ's response gets the length and the place that its request had.
std::optional<Syndrome> Transport::deliver(std::uint32_t slot, const Packet& packet,
                                           Picoseconds now) {
  if (!is_response(packet.opcode)) return judge(slot, packet, now);
  const auto& reads = slots_[slot].connection->reads;
  Packet response = packet;
  response.address = 0;
  response.message_bytes =
      reads ? static_cast<std::uint32_t>(reads->awaited.front().request.bytes) : 0;
  return judge(slot, response, now);
}

// The answer leaves by the port that the packet came in on, which is known to reach the peer.
void Transport::answer(std::size_t port, Connection& c, const Packet& packet, Syndrome syndrome) {
  std::vector<Packet>& acks = ports_[port].acks;
  const bool waits = responds(c);
  if (waits && c.responder->held_answer && syndrome == Syndrome::kAck &&
      c.responder->held_answer->psn == c.receiver.expected()) {
    return;  // The NAK that waits still holds, and says more.
  }
  const auto follows_its_own = [&] {
    return has_ack(port) && acks.back().opcode == Opcode::kAcknowledge &&
           acks.back().syndrome == Syndrome::kAck && acks.back().own_qp == c.qp;
  };
  const bool replaces =
      config_.merge_acks && !sacks() && !waits && is_unusual(c, follows_its_own()) && has_ack(port);
  Packet& ack = waits      ? c.responder->held_answer.emplace()
                : replaces ? acks.back()
                           : acks.emplace_back();
  if (!replaces) address(c, ack);
  c.receiver.answer(syndrome, ack);
  // A repeated READ can be refused too, and its number is not the one that is expected.
  if (syndrome == Syndrome::kNakRemoteAccess && is_behind(packet.psn, ack.psn) &&
      packet.opcode == Opcode::kReadRequest && !packet.has_int) {
    ack.psn = packet.psn;
  }
  if (config_.recovery.is_selective() && syndrome == Syndrome::kNakSequence) ack.msn = packet.psn;
  if (sacks() && packet.has_int) {
    ack.has_sack = true;
    ack.sack = {packet.psn, c.early.before(packet.psn, c.receiver.expected()), packet.is_trimmed()};
  }
  if (!packet.is_trimmed()) ack.echoes_mark |= std::exchange(c.marked, false);
  ack.is_probe |= packet.is_probe;
  if (packet.has_int) {
    ack.has_int = true;
    ack.telemetry = packet.telemetry;
    ack.telemetry.flags |= Telemetry::kEcho;
    ack.telemetry.flags &= ~(Telemetry::kTrimmable | Telemetry::kTrimmed);
  }
}

void Transport::on_sequenced(std::size_t port, std::uint32_t slot, const Packet& packet,
                             Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  std::optional<Syndrome> syndrome = deliver(slot, packet, now);
  while (c.early.has(c.receiver.expected(), c.receiver.expected())) {
    if (const EarlyPackets::Taken next = c.early.take(c.receiver.expected())) {
      syndrome = deliver(slot, next.mapped().packet, now).value_or(Syndrome::kAck);
    } else {
      syndrome = c.receiver.accept_placed() ? Syndrome::kAck : Syndrome::kNakInvalidRequest;
    }
  }
  if (syndrome) answer(port, c, packet, *syndrome);

  if (completed_reads_.empty()) return;
  for (const std::uint64_t id : std::exchange(completed_reads_, {})) {
    if (find(packet.qp) != kNoSlot) listener_.on_complete(packet.qp, id);
  }
}

void Transport::on_acknowledge(std::uint32_t slot, const Packet& ack, Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  const Sender::Verdict verdict = c.sender.on_acknowledge(ack, now);
  if (verdict == Sender::Verdict::kStale) return;
  if (ack.syndrome != Syndrome::kAck) {
    ++(ack.syndrome == Syndrome::kNakSequence ? counters_.sequence_naks_received
       : is_not_ready(ack.syndrome)           ? counters_.rnr_naks_received
                                              : counters_.refusals_received);
  }
  if (!ack.has_sack || !ack.sack.was_trimmed) hear_of_arrival(c, ack, now);
  report_losses(c);
  settle(slot, verdict, now);
}

void Transport::hear_of_arrival(Connection& c, const Packet& ack, Picoseconds now) {
  const bool marked = std::exchange(c.notified, false) || ack.echoes_mark;
  const Picoseconds rtt = c.sender.round_trip();
  if (rtt != 0) listener_.on_round_trip(c.rtt = rtt);
  const Feedback feedback{now,
                          c.sender.acked_seq(),
                          c.sender.next_seq(),
                          ack.has_int ? &ack.telemetry : nullptr,
                          marked,
                          rtt,
                          c.sender.take_acked_bytes(),
                          c.sender.flight_bytes()};
  c.control->on_feedback(feedback);
  if (c.balancer && ack.has_int) c.balancer->on_feedback(ack.telemetry.entropy(), feedback);
  if (c.log && c.sender.probe_repaired()) c.log->on_probe_repaired();
  if (c.log && ack.has_int) c.log->on_records(ack.telemetry, c.control->busiest_hop());
}

void Transport::report_losses(Connection& c) {
  for (const Loss& loss : c.sender.losses()) {
    if (c.log)
      c.log->on_loss(loss.age, loss.bytes / std::max(allowance(c).window_bytes, loss.bytes));
    loss.kind == Loss::Kind::kGap    ? c.control->on_loss(loss)
    : loss.kind == Loss::Kind::kTrim ? c.control->on_trim(loss)
                                     : c.control->on_timeout(loss);
    if (c.balancer) c.balancer->on_loss(loss);
  }
  c.sender.losses().clear();
}

// Acts on what an answer has changed in the sender.
void Transport::settle(std::uint32_t slot, Sender::Verdict verdict, Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  const QueuePair qp = slots_[slot].qp;
  arm_timer(slot);
  refresh(slot, now);

  while (const auto done = c.sender.pop_completed()) {
    if (done->verb == Verb::kReadResponse) {
      listener_.on_read_served(qp, static_cast<std::uint32_t>(done->id));
    } else if (done->verb != Verb::kReadRequest) {
      listener_.on_complete(qp, done->id);
    }
    if (find(qp) == kNoSlot) return;  // the listener destroyed it
  }
  if (verdict == Sender::Verdict::kRefused || verdict == Sender::Verdict::kMisfit) {
    fail(slot, Failure::kRefusedByPeer, now);
  }
  if (verdict == Sender::Verdict::kGaveUp) fail(slot, Failure::kRetriesExhausted, now);
}

}  // namespace hopscope::nic
