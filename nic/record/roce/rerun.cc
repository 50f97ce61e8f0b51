#include "nic/record/roce/rerun.h"

#include "nic/core/observer.h"
#include "nic/record/roce/log.h"

namespace hopscope::record {
namespace {

// The record says when a packet leaves, so this one never makes it wait.
class AtOnce final : public nic::Scheduler {
 public:
  void reset(Class, double, Picoseconds) override { has_packet_ = false; }
  void update(Class, double, std::uint32_t head_bytes, Picoseconds) override {
    has_packet_ = head_bytes != 0;
  }
  std::optional<Class> pick(Picoseconds) override {
    return has_packet_ ? std::optional<Class>(0) : std::nullopt;
  }
  void sent(Class, std::uint32_t next_head_bytes) override { has_packet_ = next_head_bytes != 0; }
  Picoseconds next_due(Picoseconds now) override { return has_packet_ ? now : nic::kNever; }

 private:
  bool has_packet_ = false;
};

// It takes all that it is given. The record has what the real one refused.
class Application final : public nic::Listener {
  bool on_data(nic::QueuePair, std::uint32_t, std::uint64_t, const std::uint8_t*,
               std::uint32_t) override {
    return true;
  }
  bool on_send(nic::QueuePair, const nic::Packet&) override { return true; }
  std::optional<const std::uint8_t*> on_read(nic::QueuePair, std::uint32_t, std::uint64_t,
                                             std::uint32_t) override {
    return nullptr;
  }
  void on_complete(nic::QueuePair, std::uint64_t) override {}
  void on_failure(nic::QueuePair, nic::Failure) override {}
};

nic::Choice with_library(nic::Choice choice, const std::vector<std::string>& libraries) {
  if (choice.library.empty()) return choice;
  for (const std::string& library : libraries) {
    const nic::Catalog& known = nic::catalog(choice.library = library);
    if (known.schemes.count(choice.name) + known.balancers.count(choice.name) != 0) return choice;
  }
  throw std::invalid_argument("it ran `" + choice.name +
                              "` from a user's file: give that file with --source");
}

std::int64_t whole(double value) { return std::isfinite(value) ? std::llround(value) : -1; }

Row row_of(const nic::Packet& packet, std::size_t port) {
  Row row;
  const bool is_ack = packet.opcode == nic::Opcode::kAcknowledge;
  if (packet.opcode != nic::Opcode::kCnp) (is_ack ? row.ack : row.seq) = packet.psn;
  row.ip_bytes = static_cast<std::uint32_t>(nic::ip_bytes(packet));
  row.payload_bytes = packet.payload_bytes;
  row.flags = static_cast<std::uint16_t>(static_cast<unsigned>(packet.opcode) |
                                         is_ack * static_cast<unsigned>(packet.syndrome) << 8);
  row.port = static_cast<std::uint16_t>(port);
  if (!packet.dst_ip.is_ipv6()) row.ip_id = packet.ip_id;
  return row;
}

class RoceEnd final : private nic::Observer {
 public:
  RoceEnd(const std::vector<Part>& parts, Trace& trace, const std::vector<std::string>& libraries)
      : parts_(parts),
        head_(parts.at(0).head),
        setup_(RoceSetup::read(parts[0].setup)),
        trace_(trace) {
    for (const Part& part : parts) read(part, trace.proofs);
    scheme_ = nic::make_chosen_scheme(with_library(setup_.scheme, libraries));
    if (!setup_.response_scheme.name.empty())
      response_scheme_ = nic::make_chosen_scheme(setup_.response_scheme);
    if (!setup_.balancer.name.empty())
      balancer_ = nic::make_balancer(with_library(setup_.balancer, libraries));
    nic::TransportConfig config = setup_.transport;
    config.addresses = nic::IpAddress::load(head_.src, head_.is_ipv6);
    config.response_scheme = response_scheme_.get();
    config.balancer = balancer_.get();
    transport_.emplace(config, *scheme_, application_);
    transport_->observe(this);
  }

  bool is_done() {
    while (next_ == events_.size() && part_ < parts_.size()) begin_part();
    return next_ == events_.size();
  }

  // Set a debugger's breakpoint here to stop at each event.
  bool step(RoceEnd* peer, bool may_repeat) {
    if (is_done()) return false;
    const RoceEvent& event = events_[next_];
    std::optional<std::size_t> arrived;
    if (event.kind == RoceEvent::Kind::kArrival &&
        !(peer && (arrived = peer->trace_.deliver(event.identity, may_repeat))))
      return false;
    unusual_.clear();
    while (++next_ < events_.size() && events_[next_].kind == RoceEvent::Kind::kUnusual) {
      unusual_.push_back(events_[next_].question);
    }
    questions_ = 0;
    if (event.is_timed) now_ = event.time;
    try {
      arrived ? receive(event, peer->sent_.at(*arrived)) : act(event);
    } catch (const std::logic_error&) {  // The recorded call no longer fits the connection.
      trace_.stop(Trace::Ending::kDiffers);
    }
    return true;
  }

 private:
  std::vector<RoceEvent> read(const Part& part, Proofs& proofs) const {
    return read_log(part, setup_.head.within_ns, proofs, RoceModel(setup_.tick));
  }

  void begin_part() {
    Proofs known;
    const Part& part = parts_[part_++];
    events_ = read(part, known);
    next_ = 0;
    const auto first =
        std::find_if(events_.begin(), events_.end(), [](auto& e) { return e.is_timed; });
    if (first == events_.end()) return;
    origin_ns_ =
        part.head.start_ns + wrapped(first->since_start_ns, 60) - first->time / nic::kNanosecond;
  }

  std::size_t port(std::size_t number) {
    constexpr std::size_t kMostPorts = 254 * 8;
    if (number >= kMostPorts) throw Damaged();
    while (ports_ <= number)
      ports_ = 1 + transport_->add_port(port_bps_, std::make_unique<AtOnce>());
    return number;
  }

  void receive(const RoceEvent& event, const std::string& headers) {
    nic::Packet packet;
    nic::read_packet(reinterpret_cast<const std::uint8_t*>(headers.data()), headers.size(), packet);
    if (event.is_marked) packet.tos |= nic::kEcnMarked;
    if (event.has_int) {
      const nic::Telemetry sent = packet.telemetry;
      if (has_records(event.telemetry)) packet.telemetry = event.telemetry;
      packet.telemetry.flags = event.telemetry.flags;
      if ((sent.flags & nic::Telemetry::kHasEntropy) != 0) packet.telemetry.path = sent.path;
    }
    if (packet.is_trimmed()) packet.payload_bytes = 0;
    Row row = row_of(packet, event.port);
    row.time_ns = origin_ns_ + now_ / nic::kNanosecond;
    row.traits = Row::kIsTimed * event.is_timed | Row::kMarked * event.is_marked |
                 Row::kTrimmed * packet.is_trimmed();
    trace_.add_arrival(row, proof_of(packet, nullptr), event.identity);
    transport_->receive(port(event.port), packet, now_);
  }

  void connect(const RoceEvent& event) {
    nic::Peer peer = event.peer;
    peer.address = nic::IpAddress::load(head_.dst, head_.is_ipv6);
    peer.qp = head_.peer_qp;
    peer.sport = head_.sport;
    has_own_ids_ = !peer.fixed_ip_id;
    port_bps_ = event.rate_bps;
    port(peer.port);
    transport_->create(head_.qp);
    transport_->connect(head_.qp, peer, now_);
  }

  void post(const RoceEvent& event) {
    const nic::WriteRequest& r = event.request;
    if (event.verb == nic::Verb::kReadRequest)
      return transport_->read(head_.qp, {0, r.bytes, r.address, r.key}, now_);
    event.verb == nic::Verb::kSend ? transport_->send(head_.qp, r, now_)
                                   : transport_->write(head_.qp, r, now_);
  }

  void send(const RoceEvent& event) {
    nic::Packet packet;
    const bool is_data = event.kind == RoceEvent::Kind::kData;
    const std::uint64_t resent = is_data ? transport_->stats(head_.qp).resent_packets : 0;
    if (!(is_data ? transport_->transmit_data(port(event.port), now_, packet)
                  : transport_->transmit_ack(port(event.port), now_, packet))) {
      return trace_.stop(Trace::Ending::kDiffers);
    }
    Row row = row_of(packet, event.port);
    if (is_data) {
      row.time_ns = origin_ns_ + now_ / nic::kNanosecond;
      row.window_bytes = whole(allowance_.window_bytes);
      row.rate_bps = whole(allowance_.rate_bps);
      row.timer_ns = transport_->sender_state(head_.qp).timeout / nic::kNanosecond;
      row.traits =
          Row::kIsTimed | Row::kResent * (transport_->stats(head_.qp).resent_packets > resent);
    }
    const std::string proof = proof_of(packet, is_data ? &allowance_ : nullptr);
    const std::string& headers = sent_.emplace_back(proof, 0, nic::header_bytes(packet));
    trace_.add_sent(row, headers, identity_of(packet, has_own_ids_), proof);
  }

  void act(const RoceEvent& event) {
    using Kind = RoceEvent::Kind;
    // clang-format off
    switch (event.kind) {
      case Kind::kData: case Kind::kAck: return send(event);
      case Kind::kTimer: return transport_->on_timer(now_);
      case Kind::kPost: return post(event);
      case Kind::kConnect: return connect(event);
      case Kind::kLimit: return transport_->set_limit(head_.qp, event.rate_bps, now_);
      case Kind::kMove: return transport_->set_port(head_.qp, port(event.port), now_);
      case Kind::kDestroy: return transport_->destroy(head_.qp, now_);
      case Kind::kArrival: case Kind::kUnusual: throw Damaged();
    }
    // clang-format on
  }

  bool is_unusual(std::uint32_t, bool) override {
    return std::count(unusual_.begin(), unusual_.end(), questions_++) != 0;
  }

  void on_send(std::size_t, const nic::Packet&, const nic::Allowance* allowance,
               Picoseconds) override {
    if (allowance != nullptr) allowance_ = *allowance;
  }

  const std::vector<Part>& parts_;
  const PartHead& head_;
  const RoceSetup setup_;
  Trace& trace_;
  Application application_;
  std::unique_ptr<nic::CongestionScheme> scheme_, response_scheme_;
  std::unique_ptr<nic::BalancingScheme> balancer_;
  std::optional<nic::Transport> transport_;

  std::vector<RoceEvent> events_;  // of one part
  std::size_t part_ = 0, next_ = 0;
  std::vector<std::uint32_t> unusual_;
  std::uint32_t questions_ = 0;
  Picoseconds now_ = 0;
  std::int64_t origin_ns_ = 0;  // the run's time at the transport's 0

  std::vector<std::string> sent_;  // headers
  nic::Allowance allowance_{};
  std::size_t ports_ = 0;
  double port_bps_ = 1;
  bool has_own_ids_ = true;
};

}  // namespace

void rerun_roce(const Ends& ends, Traces& traces, const std::vector<std::string>& libraries) {
  std::unique_ptr<RoceEnd> both[2];
  for (const int end : {0, 1}) {
    if (!ends[end].empty())
      both[end] = std::make_unique<RoceEnd>(ends[end], traces[end], libraries);
  }
  take_turns(traces, both);
}

}  // namespace hopscope::record
