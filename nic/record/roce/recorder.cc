#include "nic/record/roce/recorder.h"

namespace hopscope::record {
namespace {

RoceEvent event_of(RoceEvent::Kind kind, std::size_t port = 0) {
  RoceEvent event;
  event.kind = kind;
  event.port = static_cast<std::uint32_t>(port);
  return event;
}

}  // namespace

void RoceRecorder::cut(End& end) {
  if (!end.journal) return;
  Part part = std::exchange(end.journal, nullptr)->finish(end.head, *end.setup);
  end.head.number += end.head.number != PartHead::kLater;
  if (config_.keep(part) || !std::exchange(end.head.is_whole, false)) return;
  // Its head alone says that the rest is missing.
  part = {part.head, {}, {}};
  part.head.is_whole = false;
  config_.keep(part);
}

void RoceRecorder::flush() {
  for (auto& [qp, end] : ends_) cut(end);
}

void RoceRecorder::linger(std::uint32_t qp) {
  constexpr std::size_t kMostClosed = 4;
  closed_.push_back(qp);
  if (closed_.size() <= kMostClosed) return;
  if (auto oldest = ends_.extract(closed_.front())) cut(oldest.mapped());
  closed_.pop_front();
}

RoceRecorder::End& RoceRecorder::open(std::uint32_t qp, const nic::IpAddress& peer,
                                      const nic::CongestionScheme* scheme) {
  End& end = ends_.emplace(qp, End{{}, &config_.setups->at(scheme)}).first->second;
  config_.addresses.of(peer.is_ipv6()).store(end.head.src);
  peer.store(end.head.dst);
  end.head.is_ipv6 = peer.is_ipv6();
  end.head.qp = qp;
  return end;
}

// One that has no connection is for stragglers.
RoceRecorder::End& RoceRecorder::end_of(std::uint32_t qp, const nic::IpAddress& peer) {
  if (const auto found = ends_.find(qp); found != ends_.end()) return found->second;
  linger(qp);
  return open(qp, peer, nullptr);
}

void RoceRecorder::add(End& end, RoceEvent& event, Picoseconds now) {
  const std::int64_t time_ns = config_.run_time_ns(now);
  if (end.journal && end.journal->is_full()) cut(end);
  if (!end.journal) {
    end.journal =
        std::make_unique<Journal<RoceModel>>(time_ns, config_.within_ns, RoceModel(config_.tick));
  }
  event.time = now;
  event.since_start_ns = std::max<std::int64_t>(time_ns - end.journal->start_ns(), 0);
  end.journal->add(event, time_ns);
  end.questions = 0;
}

void RoceRecorder::add(std::uint32_t qp, RoceEvent event, Picoseconds now) {
  if (const auto found = ends_.find(qp); found != ends_.end()) add(found->second, event, now);
}

void RoceRecorder::on_connect(std::uint32_t qp, const nic::Peer& peer, double port_bps,
                              Picoseconds now) {
  if (auto earlier = ends_.extract(qp)) cut(earlier.mapped());
  closed_.erase(std::remove(closed_.begin(), closed_.end(), qp), closed_.end());
  End& end = open(qp, peer.address, peer.scheme);
  end.head.peer_qp = peer.qp;
  end.head.sport = peer.sport;
  end.head.number = 0;
  RoceEvent event = event_of(RoceEvent::Kind::kConnect);
  event.peer = peer;
  event.rate_bps = port_bps;
  add(end, event, now);
}

void RoceRecorder::on_post(std::uint32_t qp, nic::Verb verb, const nic::WriteRequest& request,
                           Picoseconds now) {
  RoceEvent event = event_of(RoceEvent::Kind::kPost);
  event.verb = verb;
  event.request = request;
  add(qp, event, now);
}

void RoceRecorder::on_limit(std::uint32_t qp, double rate_bps, Picoseconds now) {
  RoceEvent event = event_of(RoceEvent::Kind::kLimit);
  event.rate_bps = rate_bps;
  add(qp, event, now);
}

void RoceRecorder::on_move(std::uint32_t qp, std::size_t port, Picoseconds now) {
  add(qp, event_of(RoceEvent::Kind::kMove, port), now);
}

void RoceRecorder::on_destroy(std::uint32_t qp, Picoseconds now) {
  add(qp, event_of(RoceEvent::Kind::kDestroy), now);
  linger(qp);
}

void RoceRecorder::on_timer(std::uint32_t qp, Picoseconds now) {
  add(qp, event_of(RoceEvent::Kind::kTimer), now);
}

void RoceRecorder::on_arrival(std::size_t port, const nic::Packet& packet, bool reads_time,
                              Picoseconds now) {
  End& end = end_of(packet.qp, packet.src_ip);
  std::uint8_t from[sizeof end.head.dst] = {};
  packet.src_ip.store(from);
  if (std::memcmp(from, end.head.dst, sizeof from) != 0) return;
  RoceEvent event = event_of(RoceEvent::Kind::kArrival, port);
  event.is_timed = reads_time;
  event.identity = identity_of(packet, config_.has_own_ids);
  event.is_marked = (packet.tos & nic::kEcnMarked) == nic::kEcnMarked;
  if ((event.has_int = packet.has_int)) event.telemetry = packet.telemetry;
  add(end, event, now);
}

bool RoceRecorder::is_unusual(std::uint32_t qp, bool is_so) {
  End& end = ends_.at(qp);
  if (is_so) {
    RoceEvent event = event_of(RoceEvent::Kind::kUnusual);
    event.question = end.questions;
    end.journal->add(event, end.journal->start_ns());
  }
  ++end.questions;
  return is_so;
}

void RoceRecorder::on_send(std::size_t port, const nic::Packet& packet,
                           const nic::Allowance* allowance, Picoseconds now) {
  End& end = end_of(packet.own_qp, packet.dst_ip);
  RoceEvent event = event_of(allowance ? RoceEvent::Kind::kData : RoceEvent::Kind::kAck, port);
  add(end, event, now);
  if (allowance == nullptr) end.journal->sample_sent(config_.run_time_ns(now), false);
  const std::string proof = proof_of(packet, allowance);
  end.journal->count_packet();
  end.journal->hash(proof.data(), proof.size());
}

}  // namespace hopscope::record
