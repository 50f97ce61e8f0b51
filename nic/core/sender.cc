#include "nic/core/sender.h"

#include <algorithm>

namespace hopscope::nic {

Sender::Sender(std::uint32_t first_psn, std::uint32_t payload_bytes, Picoseconds base_rtt,
               const RetryPolicy& retry)
    : first_psn_(first_psn),
      payload_bytes_(payload_bytes),
      retry_(retry),
      first_timeout_(base_rtt * retry.first_timeout_rtts),
      timeout_(first_timeout_) {}

void Sender::post(const WriteRequest& request, Verb verb) {
  if (verb == Verb::kReadRequest) {
    messages_.push_back({request, end_seq_, end_seq_ + 1, end_byte_, true, verb});
    ++end_seq_;
    return;
  }
  const std::uint64_t most =
      verb == Verb::kWrite ? kMaxMessageBytes - kMaxMessageBytes % payload_bytes_ : request.bytes;
  for_each_part(request, most, [&](const WriteRequest& part, bool is_last) {
    const std::uint64_t packets = part.bytes == 0 ? 1 : (part.bytes - 1) / payload_bytes_ + 1;
    messages_.push_back({part, end_seq_, end_seq_ + packets, end_byte_, is_last, verb});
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
    cursor.byte = m.first_byte + (seq - m.first_seq) * payload_bytes_;
  }
}

void Sender::describe_next(Packet& packet) const {
  const Message& m = messages_[next_.message];
  const std::uint64_t offset = next_.byte - m.first_byte;
  const bool last = next_.seq + 1 == m.end_seq;
  if (next_.seq == m.first_seq) {
    packet.opcode = last ? Opcode::kWriteOnly : Opcode::kWriteFirst;
    packet.address = m.request.address;
    packet.key = m.request.key;
    packet.message_bytes = static_cast<std::uint32_t>(m.request.bytes);
  } else {
    packet.opcode = last ? Opcode::kWriteLast : Opcode::kWriteMiddle;
  }
  packet.psn = (first_psn_ + next_.seq) & kMask24;
  packet.payload_bytes =
      last ? static_cast<std::uint32_t>(m.request.bytes - offset) : payload_bytes_;
  packet.payload = m.request.data == nullptr ? nullptr : m.request.data + offset;

  if (m.verb == Verb::kReadRequest) {
    packet.opcode = Opcode::kReadRequest;
    packet.payload_bytes = 0;
  } else if (m.verb == Verb::kReadResponse) {
    packet.opcode = offset == 0 ? (last ? Opcode::kResponseOnly : Opcode::kResponseFirst)
                                : (last ? Opcode::kResponseLast : Opcode::kResponseMiddle);
    packet.syndrome = Syndrome::kAck;
    packet.msn = 0;
  }
}

void Sender::mark_sent(Picoseconds now) {
  if (sent_seq_ == acked_.seq) waiting_since_ = now;
  if (deadline_ == kNever) deadline_ = now + timeout_;
  if (next_.seq < sent_seq_) ++resent_packets_;
  move(next_, next_.seq + 1);
  sent_seq_ = std::max(sent_seq_, next_.seq);
}

Sender::Verdict Sender::on_acknowledge(const Packet& ack, Picoseconds now) {
  // An ACK names the last packet that arrived, and a NAK the first that did not.
  const std::uint32_t expected = ack.psn + (ack.syndrome == Syndrome::kAck ? 1 : 0);
  const std::uint64_t seq = acked_.seq + ((expected - first_psn_ - acked_.seq) & kMask24);
  if (seq > sent_seq_) return Verdict::kStale;

  if (seq > acked_.seq) {
    move(acked_, seq);
    timeout_ = first_timeout_;
    timeouts_in_a_row_ = 0;
    waiting_since_ = now;
    deadline_ = now + timeout_;
  }
  if (ack.syndrome == Syndrome::kNakSequence || next_.seq < seq) next_ = acked_;
  // The timer runs only while a packet is out. One that waits for the pacer is not late.
  if (next_.seq == acked_.seq) deadline_ = kNever;
  if (ack.syndrome == Syndrome::kAck) return Verdict::kAccepted;
  if (ack.syndrome != Syndrome::kNakSequence) return Verdict::kRefused;
  // A path that loses the same packet every time answers with NAKs, and no timer ever fires.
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
  ++timeouts_;
  ++timeouts_in_a_row_;
  next_ = acked_;
  deadline_ = kNever;
  timeout_ = std::max(first_timeout_, std::min(2 * timeout_, retry_.max_timeout));
  return timeouts_in_a_row_ < retry_.give_up_timeouts ||
         now - waiting_since_ < retry_.give_up_after;
}

}  // namespace hopscope::nic
