#include "nic/core/sender.h"

#include <algorithm>
#include <utility>

namespace hopscope::nic {

Sender::Sender(std::uint32_t first_psn, std::uint32_t payload_bytes,
               std::uint32_t read_payload_bytes, Picoseconds base_rtt, const RetryPolicy& retry,
               const Recovery& recovery)
    : first_psn_(first_psn),
      payload_bytes_(payload_bytes),
      read_payload_bytes_(read_payload_bytes),
      retry_(retry),
      recovery_(recovery),
      timeout_(base_rtt * retry.least_timeout_rtts) {}

void Sender::post(const WriteRequest& request, Verb verb) {
  if (recovery_.kind == Recovery::Kind::kSack && !board_) {
    board_ = std::make_unique<Scoreboard>(recovery_.reordering);
  }
  if (verb == Verb::kReadRequest) {
    messages_.push_back({request, end_seq_, end_seq_ + 1, end_byte_, true, verb, reads_posted_});
    ++end_seq_;
    return;
  }
  const std::uint64_t most =
      verb == Verb::kWrite ? kMaxMessageBytes - kMaxMessageBytes % payload_bytes_ : request.bytes;
  for_each_part(request, most, [&](const WriteRequest& part, bool is_last) {
    const std::uint64_t packets = packets_for(part.bytes, payload_bytes_);
    messages_.push_back(
        {part, end_seq_, end_seq_ + packets, end_byte_, is_last, verb, reads_posted_});
    end_seq_ += packets;
    end_byte_ += part.bytes;
  });
}

void Sender::move(Cursor& cursor, std::uint64_t seq) const {
  cursor.seq = seq;
  while (cursor.message < messages_.size() && seq >= messages_[cursor.message].end_seq) {
    ++cursor.message;
  }
  if (cursor.message == messages_.size()) {
    cursor.byte = end_byte_;
  } else {
    const Message& m = messages_[cursor.message];
    cursor.byte = m.first_byte;
    if (m.verb != Verb::kStandardRead) cursor.byte += (seq - m.first_seq) * payload_bytes_;
  }
}

void Sender::describe(const Cursor& at, Packet& packet) const {
  const Message& m = messages_[at.message];
  packet.psn = (first_psn_ + at.seq) & kMask24;
  if (m.verb == Verb::kStandardRead) return describe_read(m, at.seq, packet);
  const std::uint64_t offset = at.byte - m.first_byte;
  const bool first = at.seq == m.first_seq, last = at.seq + 1 == m.end_seq;
  if (first) {
    packet.address = m.request.address;
    packet.key = m.request.key;
    packet.message_bytes = static_cast<std::uint32_t>(m.request.bytes);
  }
  packet.payload_bytes =
      last ? static_cast<std::uint32_t>(m.request.bytes - offset) : payload_bytes_;
  packet.payload = m.request.data == nullptr ? nullptr : m.request.data + offset;

  if (m.verb == Verb::kReadRequest) {
    packet.opcode = Opcode::kReadRequest;
    packet.payload_bytes = 0;
    packet.has_int = true;
  } else if (m.verb == Verb::kReadResponse) {
    packet.opcode = response_opcode(first, last);
    packet.syndrome = Syndrome::kAck;
    packet.msn = 0;
    packet.has_int = true;
  } else {
    const bool immediate = last && m.ends_request && m.request.immediate;
    if (immediate) packet.immediate = *m.request.immediate;
    packet.opcode = request_opcode(m.verb == Verb::kSend ? Opcode::kSendFirst : Opcode::kWriteFirst,
                                   first, last, immediate);
  }
}

Sender::Cursor Sender::at(std::uint64_t seq) const {
  Cursor cursor = acked_;
  move(cursor, seq);
  return cursor;
}

void Sender::repair_from(std::uint64_t seq) {
  repair_seq_ = std::max(seq, acked_.seq);
  while (repairing() && flight_[repair_seq_] == Flight::kArrived) ++repair_seq_;
}

void Sender::go_back(std::uint32_t chunk_packets) {
  next_ = acked_;
  asked_seq_ = acked_.seq;
  if (!idle() && messages_[next_.message].verb != Verb::kStandardRead)
    move(next_, next_.seq - (next_.seq - messages_[next_.message].first_seq) % chunk_packets);
}

void Sender::send_next(Packet& packet, double window_bytes, Picoseconds now) {
  if (board_) return send_selectively(packet, window_bytes, now);
  const std::uint64_t seq = next_to_send();
  describe_next(packet);
  packet.is_probe = probes_next();
  if (sent_seq_ == acked_.seq) waiting_since_ = now;
  const bool is_new = seq == sent_seq_;
  std::uint64_t end_seq = seq + 1;
  if (packet.opcode == Opcode::kReadRequest && !packet.has_int) {
    end_seq = seq + packets_for(packet.message_bytes, read_payload_bytes_);
  }
  if (is_new) {
    while (sent_seq_ < end_seq) flight_.add(acked_.seq, sent_seq_++, now);
  } else {
    ++resent_packets_;
    // Go-back-N's receiver has discarded any earlier copy, so the ACK will be for this one.
    const bool is_ambiguous = recovery_.is_selective() || probes_next() || end_seq > seq + 1;
    if (seq >= acked_.seq) flight_[seq] = is_ambiguous ? Flight::kResent : now;
  }
  if (repairing() && seq == repair_seq_) {
    repair_from(seq + 1);
  } else if (seq == next_.seq) {
    move(next_, end_seq);
  }
  if (probes_next()) note_probe(now);

  packet.ack_request = recovery_.ack_interval == 1 || !is_new || ends_message(packet.opcode) ||
                       (seq + 1) % recovery_.ack_interval == 0 ||
                       bytes_before(next_) >= window_bytes;
  if (!packet.ack_request) return;
  if (!awaits_ack()) timer_start_ = now;
  asked_seq_ = std::max(asked_seq_, end_seq);
}

void Sender::note_probe(Picoseconds now) {
  probe_ = Probe::kSent;
  timer_start_ = now;
  timeouts_ += timed_out();
}

void Sender::note_loss(Loss::Kind kind, Picoseconds now) {
  losses_.push_back({kind, now, static_cast<double>(payload_bytes_), flight_bytes(),
                     board_ ? board_->entropy(acked_.seq) : std::uint16_t{0}});
}

Sender::Verdict Sender::on_acknowledge(const Packet& ack, Picoseconds now) {
  if (board_) return on_sack(ack, now);
  // An ACK names the last packet that arrived, and a NAK the first that did not.
  const std::uint64_t seq = unwrapped(ack.psn + (ack.syndrome == Syndrome::kAck ? 1 : 0));
  if (seq > sent_seq_) return Verdict::kStale;
  if (const std::uint64_t awaited = has_read_ ? first_awaited(seq) : seq; awaited < seq) {
    round_trip_ = 0;
    probe_repaired_ = false;
    return on_lost_response(awaited, seq, now);
  }

  const bool progress = seq > acked_.seq;
  const bool is_ack = ack.syndrome == Syndrome::kAck;
  round_trip_ = progress && is_ack ? flight_.round_trip(seq - 1, now) : 0;
  probe_repaired_ = progress && ack.is_probe && timed_out();
  if (progress) {
    // Karn's rule: a timeout stays doubled while it may merely be shorter than the round trip.
    if (round_trip_ != 0 || !is_ack || ack.is_probe || recovering()) timeout_.end_back_off();
    advance(seq, now);
  }
  Verdict verdict = is_ack ? Verdict::kAccepted : Verdict::kRefused;
  if (ack.syndrome == Syndrome::kNakSequence) verdict = on_gap(unwrapped(ack.msn), now);
  if (is_not_ready(ack.syndrome)) verdict = on_not_ready(not_ready_wait(ack.syndrome), now);
  if (round_trip_ != 0) timeout_.measure(round_trip_);
  return verdict;
}

void Sender::advance(std::uint64_t seq, Picoseconds now) {
  const std::uint64_t before = acked_.byte;
  move(acked_, seq);
  if (!board_) {
    newly_acked_bytes_ += acked_.byte - before;
    if (next_.seq < seq) next_ = acked_;
    repair_from(repair_seq_);
  }
  note_progress(now);
}

void Sender::note_progress(Picoseconds now) {
  timeouts_in_a_row_ = 0;
  probe_ = Probe::kNone;
  first_nak_ = kNever;
  ignores_naks_ = false;
  seen_beyond_loss_ = 0;
  waiting_since_ = timer_start_ = now;
}

// With selective recovery, `early_seq` is the packet that arrived beyond the gap.
Sender::Verdict Sender::on_gap(std::uint64_t early_seq, Picoseconds now) {
  if (acked_.seq == sent_seq_) return Verdict::kAccepted;
  if (first_nak_ == kNever) {
    first_nak_ = now;
    note_loss(Loss::Kind::kGap, now);
  }
  if (recovery_.is_selective()) {
    if (acked_.seq < early_seq && early_seq < sent_seq_) {
      round_trip_ = flight_.round_trip(early_seq, now);
      flight_[early_seq] = Flight::kArrived;
      lost_seq_ = std::max(lost_seq_, early_seq);
      repair_from(repair_seq_);
      if (probe_ != Probe::kPutOff) probe_ = Probe::kNone;
    }
  } else if (!ignores_naks_ && probe_ != Probe::kPutOff) {
    // A stream that keeps a queue full can lose the same packet in every round. Its NAKs restart
    // the timer, so they must bring the timeout themselves. The lost packet then goes alone.
    ignores_naks_ = now - first_nak_ >= timeout();
    go_back(ignores_naks_ || timed_out() ? 1 : recovery_.chunk_packets);
    probe_ = Probe::kNone;
    if (ignores_naks_) return on_timeout(now) ? Verdict::kAccepted : Verdict::kGaveUp;
  }
  return now - waiting_since_ < retry_.give_up_after ? Verdict::kAccepted : Verdict::kGaveUp;
}

Sender::Verdict Sender::on_not_ready(Picoseconds wait, Picoseconds now) {
  if (acked_.seq == sent_seq_) return Verdict::kAccepted;
  if (!recovery_.is_selective()) go_back(1);
  probe_ = Probe::kPutOff;
  timer_start_ = now + wait;
  timeouts_in_a_row_ = 0;
  return now - waiting_since_ < retry_.give_up_after ? Verdict::kAccepted : Verdict::kGaveUp;
}

std::optional<Sender::Completed> Sender::pop_completed() {
  while (reported_ < acked_.message) {
    const Message& m = messages_[reported_++];
    if (m.ends_request) return Completed{m.request.id, m.verb};
  }
  if (reported_ > messages_.size() / 2) {
    messages_.erase(messages_.begin(), messages_.begin() + static_cast<std::ptrdiff_t>(reported_));
    acked_.message -= reported_;
    next_.message -= reported_;
    reported_ = 0;
  }
  return std::nullopt;
}

bool Sender::on_timeout(Picoseconds now) {
  if (std::exchange(probe_, Probe::kDue) == Probe::kPutOff) {
    probe_seq_ = acked_.seq;
    return true;
  }
  ++timeouts_in_a_row_;
  note_loss(Loss::Kind::kTimeout, now);
  // No NAK tells of a lost response, so a standard READ has to be asked for again.
  if (has_read_ && first_awaited(sent_seq_) < sent_seq_) go_back(1);
  probe_seq_ = std::max(next_.seq, acked_.seq + 1) - 1;
  if (retry_.probes_oldest_too && timeouts_in_a_row_ % 2 == 0) probe_seq_ = acked_.seq;
  if (board_) {
    probe_seq_ = acked_.seq;  // Its answer shows which of the others are overdue.
  } else if (recovery_.is_selective()) {
    repair_from(acked_.seq);  // the repairs may have been lost too
    if (flight_[probe_seq_] == Flight::kArrived) probe_seq_ = acked_.seq;
  }
  timeout_.back_off(retry_);
  return timeouts_in_a_row_ < retry_.give_up_timeouts ||
         now - waiting_since_ < retry_.give_up_after;
}

}  // namespace hopscope::nic
