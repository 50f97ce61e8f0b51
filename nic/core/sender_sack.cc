// The sender's part in selective acknowledgement. Its ACKs may come in any order.
#include <algorithm>
#include <utility>

#include "nic/core/sender.h"

namespace hopscope::nic {

bool Sender::can_send_selectively(double window_bytes) const {
  if (probe_ != Probe::kNone) return probe_ == Probe::kDue;
  const bool has_new = next_.seq != end_seq_ && next_.seq < acked_.seq + kFurthestEarlyPacket;
  return (has_new || board_->has_lost()) && board_->flight_bytes() < window_bytes;
}

void Sender::send_selectively(Packet& packet, double window_bytes, Picoseconds now) {
  const std::uint64_t seq = next_to_send();
  describe_next(packet);
  if (sent_seq_ == acked_.seq) waiting_since_ = now;
  if (!awaits_ack() || board_->flight_bytes() == 0) timer_start_ = now;
  board_->on_send(seq, acked_.seq, packet.payload_bytes, packet.telemetry.entropy(), now);
  packet.is_probe = seq != sent_seq_;
  if (packet.is_probe) {
    ++resent_packets_;
  } else {
    move(next_, ++sent_seq_);
  }
  if (probes_next()) note_probe(now);
  // Each packet is then in the bitmaps of two ACKs.
  const std::uint32_t interval = std::min(recovery_.ack_interval, Sack::kBits / 2);
  packet.ack_request = packet.is_probe || ends_message(packet.opcode) ||
                       (seq + 1) % interval == 0 || !can_send_selectively(window_bytes);
  if (packet.ack_request) asked_seq_ = std::max(asked_seq_, seq + 1);
}

Sender::Verdict Sender::on_sack(const Packet& ack, Picoseconds now) {
  const bool is_ack = ack.syndrome == Syndrome::kAck;
  const std::uint64_t cumulative = nearest(ack.psn + (is_ack ? 1 : 0));
  const bool is_current = cumulative - acked_.seq <= sent_seq_ - acked_.seq;
  if (!is_current && !ack.has_sack) return Verdict::kStale;

  bool progress = false;
  const auto arrive = [&](std::uint64_t seq) {
    const auto bytes = board_->on_arrival(seq);
    if (!bytes) return;
    progress = true;
    newly_acked_bytes_ += *bytes;
    highest_seq_ = std::max(highest_seq_, seq + 1);
  };
  round_trip_ = 0;
  if (ack.has_sack) {
    const std::uint64_t answered = nearest(ack.sack.psn);
    if (ack.sack.was_trimmed) {
      if (const auto loss = board_->on_trim(answered, ack.is_probe, now)) {
        losses_.push_back(*loss);
        timeout_.end_back_off();  // The path is alive.
        timeouts_in_a_row_ = 0;
        if (probe_ == Probe::kSent) probe_ = Probe::kNone;
        timer_start_ = probe_ == Probe::kPutOff ? timer_start_ : now;
      }
    } else if (is_ack) {
      round_trip_ = board_->on_answer(answered, ack.is_probe, now);
      arrive(answered);
    }
    // The cumulative number covers those before the first gap.
    const std::uint64_t covered = is_current ? cumulative : acked_.seq;
    const std::uint64_t open = answered > covered ? answered - covered : 0;
    std::uint32_t bits = ack.sack.earlier & (open < Sack::kBits ? (1U << open) - 1 : ~0U);
    for (; bits != 0; bits &= bits - 1) arrive(answered - 1 - __builtin_ctz(bits));
  }
  for (std::uint64_t seq = acked_.seq; is_current && seq < cumulative; ++seq) arrive(seq);

  probe_repaired_ = progress && ack.is_probe && timed_out();
  if (is_current && cumulative > acked_.seq) {
    advance(cumulative, now);
  } else if (progress && probe_ != Probe::kPutOff) {
    note_progress(now);
  }
  if (round_trip_ != 0) {
    timeout_.end_back_off();
    timeout_.measure(round_trip_);
  }
  find_losses(now);
  if (is_ack || !is_current || ack.syndrome == Syndrome::kNakSequence) return Verdict::kAccepted;
  return is_not_ready(ack.syndrome) ? on_not_ready(not_ready_wait(ack.syndrome), now)
                                    : Verdict::kRefused;
}

void Sender::find_losses(Picoseconds now) {
  while (board_->loss_time() <= now) losses_.push_back(board_->take_overdue(now));
}

}  // namespace hopscope::nic
