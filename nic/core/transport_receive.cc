// The transport's side that takes packets in, and answers them.
#include <algorithm>
#include <utility>

#include "nic/core/transport.h"

namespace hopscope::nic {

// Bounds what a peer can make a selective receiver hold.
constexpr std::uint32_t kFurthestEarlyPacket = 1U << 18;

void Transport::receive(std::size_t port, const Packet& packet, Picoseconds now) {
  const std::uint32_t slot = find(packet.qp);
  if (slot == kNoSlot || !config_.addresses.contains(packet.dst_ip)) return;
  Connection* c = slots_[slot].connection.get();
  if (c == nullptr || c->failed || packet.src_ip != c->peer.address) return;
  if (c->reads) c->reads->last_heard = now;
  if (packet.opcode == Opcode::kAcknowledge) {
    on_acknowledge(slot, packet, now);
  } else {
    on_sequenced(port, slot, packet, now);
  }
}

// Acts on the next packet in sequence.
Syndrome Transport::take(std::uint32_t slot, const Packet& packet, Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  if (is_response(packet.opcode)) {
    if (!c.reads) return Syndrome::kNakInvalidRequest;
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
    if (!data) return Syndrome::kNakRemoteAccess;
    post(c, {packet.key, packet.message_bytes, 0, 0, *data}, Verb::kReadResponse, now);
    refresh(slot, now);
  } else if (!listener_.on_data(packet.qp, c.receiver.key(packet), c.receiver.address(packet),
                                packet.payload, packet.payload_bytes)) {
    return Syndrome::kNakRemoteAccess;
  }
  c.receiver.accept(packet);
  return Syndrome::kAck;
}

// Gives the answer that the packet needs, if any.
std::optional<Syndrome> Transport::judge(std::uint32_t slot, const Packet& packet,
                                         Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  const Receiver::Verdict verdict = c.receiver.check(packet);
  if (verdict == Receiver::Verdict::kNext) {
    const Syndrome syndrome = take(slot, packet, now);
    if (syndrome == Syndrome::kAck && !packet.ack_request) return std::nullopt;
    return syndrome;
  }
  if (verdict == Receiver::Verdict::kDuplicate) return Syndrome::kAck;
  if (verdict == Receiver::Verdict::kInvalid) return Syndrome::kNakInvalidRequest;
  if (!config_.recovery.selective) {
    if (verdict == Receiver::Verdict::kSameGap) return std::nullopt;
  } else {
    if (((packet.psn - c.receiver.expected()) & kMask24) > kFurthestEarlyPacket)
      return std::nullopt;
    c.early.keep(packet);
  }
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
  const bool replaces = config_.merge_acks && has_ack(port) &&
                        acks.back().syndrome == Syndrome::kAck && acks.back().qp == c.peer.qp &&
                        acks.back().dst_ip == c.peer.address;
  Packet& ack = replaces ? acks.back() : acks.emplace_back();
  if (!replaces) address(c, ack);
  c.receiver.answer(syndrome, ack);
  if (config_.recovery.selective && syndrome == Syndrome::kNakSequence) ack.msn = packet.psn;
  ack.echoes_mark |= std::exchange(c.marked, false);
  ack.is_probe |= packet.is_probe;
  if (packet.has_int) {
    ack.has_int = true;
    ack.telemetry = packet.telemetry;
    ack.telemetry.flags |= Telemetry::kEcho;
  }
}

void Transport::on_sequenced(std::size_t port, std::uint32_t slot, const Packet& packet,
                             Picoseconds now) {
  Connection& c = *slots_[slot].connection;
  c.marked |= (packet.tos & kEcnMarked) == kEcnMarked;
  std::optional<Syndrome> syndrome = deliver(slot, packet, now);
  while (!c.early.empty()) {
    const EarlyPackets::Taken next = c.early.take(c.receiver.expected());
    if (!next) break;
    syndrome = deliver(slot, next.mapped().packet, now).value_or(Syndrome::kAck);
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
  const Picoseconds rtt = c.sender.round_trip();
  if (rtt != 0) listener_.on_round_trip(c.rtt = rtt);
  c.control->on_feedback({now, c.sender.acked_seq(), c.sender.next_seq(),
                          ack.has_int ? &ack.telemetry : nullptr, ack.echoes_mark, rtt});
  if (c.log && c.sender.probe_repaired()) c.log->on_probe_repaired();
  if (c.log && ack.has_int) c.log->on_records(ack.telemetry, c.control->busiest_hop());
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

}  // namespace hopscope::nic
