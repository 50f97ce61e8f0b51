// The transport's part in a standard READ: as the responder, and as the end that takes responses.
#include <utility>

#include "nic/core/transport.h"

namespace hopscope::nic {

// For a request that is next in sequence, or one that `is_repeat`. Only a refusal is answered,
// since the response acknowledges the request.
std::optional<Syndrome> Transport::serve_read(std::uint32_t slot, const Packet& request,
                                              bool is_repeat, Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  const std::uint32_t payload_bytes = c.sender.read_payload_bytes();
  const std::uint64_t packets = packets_for(request.message_bytes, payload_bytes);
  const std::uint32_t room =
      is_repeat ? (c.receiver.expected() - request.psn) & kMask24 : kMask24 / 2 + 1;
  if (packets > room || request.message_bytes > kMaxMessageBytes ||
      (responds(c) && c.responder->responses.full())) {
    ++counters_.invalid_requests;
    // A repeat may be a stray copy, which must not end the connection.
    return is_repeat ? std::nullopt : std::optional(Syndrome::kNakInvalidRequest);
  }
  const auto data =
      listener_.on_read(request.qp, request.key, request.address, request.message_bytes);
  if (is_unusual(c, !data)) {
    ++counters_.access_errors;
    return Syndrome::kNakRemoteAccess;
  }

  if (!c.responder) {
    c.responder = std::make_unique<Responder>(Responder{ReadResponses(payload_bytes), request.psn});
    if (config_.response_scheme != nullptr && c.control->needs_acks()) {
      c.responder->control = config_.response_scheme->start(path_to(c.peer));
    }
  }
  Responder& responder = *c.responder;
  if (!is_repeat) {
    c.receiver.accept(request, static_cast<std::uint32_t>(packets));
    responder.held_answer.reset();  // This response says as much.
  }
  const auto replaced = responder.responses.add(
      {request.psn, c.receiver.msn(), request.key, request.message_bytes, *data, is_repeat});
  if (replaced) listener_.on_read_served(request.qp, *replaced);
  refresh(slot, now);
  return std::nullopt;
}

void Transport::send_response(std::uint32_t slot, Packet& packet, Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  Responder& responder = *c.responder;
  const ReadResponses::Response sent = responder.responses.next();
  packet.has_int = false;
  responder.responses.describe_next(packet);
  responder.responses.advance();
  responder.has_turn = false;
  if (!sent.is_repeat || !is_behind(packet.psn, responder.next_new_psn)) {
    responder.next_new_psn = (packet.psn + 1) & kMask24;
    responder.served_bytes += packet.payload_bytes;
  } else {
    ++responder.resent_packets;
  }
  if (responder.responses.empty() && responder.held_answer) {
    ports_[c.peer.port].acks.push_back(*std::exchange(responder.held_answer, std::nullopt));
  }
  (responder.control ? responder.control : c.control)->on_sent(packet.payload_bytes);
  ports_[c.peer.port].scheduler->sent(slot, head_bytes(c, allowance(c).window_bytes));
  refresh(slot, now);
  if (ends_message(packet.opcode)) listener_.on_read_served(slots_[slot].qp, sent.key);
}

// Congestion control hears nothing of it, since the response has come the other way.
void Transport::on_response(std::uint32_t slot, const Packet& response, Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  const Sender::Verdict verdict = c.sender.on_response(response, now);
  if (verdict == Sender::Verdict::kUnasked || verdict == Sender::Verdict::kMisfit) {
    ++counters_.bad_responses;
  }
  if (verdict == Sender::Verdict::kUnasked || verdict == Sender::Verdict::kStale) return;
  c.sender.losses().clear();
  settle(slot, verdict, now);
}

}  // namespace hopscope::nic
