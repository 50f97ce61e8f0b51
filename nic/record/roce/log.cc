#include "nic/record/roce/log.h"

namespace hopscope::record {
namespace {

using nic::Telemetry;

void code_choice(Coder& coder, Number& number, nic::Choice& choice) {
  bool is_users = !choice.library.empty();
  std::vector<std::pair<std::string, double>> values(choice.settings.values.begin(),
                                                     choice.settings.values.end());
  std::uint8_t count = static_cast<std::uint8_t>(values.size());
  number.fields(coder, choice.name, is_users, choice.settings.nic_bps, count);
  choice.library = is_users ? "?" : "";
  values.resize(count);
  for (auto& [name, value] : values) number.fields(coder, name, value);
  choice.settings.values = {values.begin(), values.end()};
  for (nic::PortUnits& units : choice.settings.rates) {
    number.fields(coder, units.rate_bps, units.time_shift, units.tx_shift, units.queue_shift);
  }
}

void code_setup(Coder& coder, RoceSetup& setup) {
  Number number;
  setup.head.code(coder, number);
  nic::TransportConfig& t = setup.transport;
  Picoseconds cnp_interval = t.cnp_interval.value_or(0) + t.cnp_interval.has_value();
  number.fields(coder, setup.tick, t.payload_bytes, t.merge_acks, cnp_interval, t.names_links,
                t.seed);
  t.cnp_interval = cnp_interval != 0 ? std::optional(cnp_interval - 1) : std::nullopt;
  nic::RetryPolicy& r = t.retry;
  number.fields(coder, r.least_timeout_rtts, r.max_timeout, r.give_up_after, r.give_up_timeouts,
                r.queueing, r.few_packets, r.probes_oldest_too, r.max_reads);
  number.fields(coder, t.recovery.kind, t.recovery.ack_interval, t.recovery.chunk_packets,
                t.recovery.reordering);
  for (nic::Choice* choice : {&setup.scheme, &setup.response_scheme, &setup.balancer}) {
    code_choice(coder, number, *choice);
  }
  if (setup.tick <= 0) throw Damaged();
}

}  // namespace

std::string RoceSetup::written() {
  Coder coder;
  code_setup(coder, *this);
  return coder.finish();
}

RoceSetup RoceSetup::read(const std::string& written) {
  Coder coder(written);
  RoceSetup setup;
  code_setup(coder, setup);
  return setup;
}

Identity identity_of(const nic::Packet& p, bool has_own_ids) {
  if (has_own_ids && !p.dst_ip.is_ipv6()) return {p.ip_id};
  const std::uint16_t entropy = p.has_int ? p.telemetry.entropy() : 0;
  if (p.opcode != nic::Opcode::kAcknowledge) {
    return {p.psn, tag_of(p.opcode, p.ack_request, p.is_probe, entropy)};
  }
  const Telemetry& t = p.telemetry;
  const nic::Sack sack = p.has_sack ? p.sack : nic::Sack{p.psn};
  const std::uint32_t echo =
      p.has_int ? hash_of(t.path, t.hops.data(), t.count * sizeof(nic::Hop)) : 0;
  return {p.psn, tag_of(p.syndrome, p.msn, p.echoes_mark, p.is_probe, sack.psn - p.psn,
                        sack.earlier, sack.was_trimmed, echo)};
}

std::string proof_of(const nic::Packet& packet, const nic::Allowance* allowance) {
  std::string proof(nic::header_bytes(packet), 0);
  nic::write_headers(packet, reinterpret_cast<std::uint8_t*>(proof.data()));
  if (allowance != nullptr)
    proof.append(reinterpret_cast<const char*>(allowance), sizeof *allowance);
  return proof;
}

void RoceModel::code_kind(Coder& coder, Event& event) {
  const auto given = static_cast<unsigned>(event.kind);
  Symbol<2>& kinds = kinds_[last_kinds_[0]][last_kinds_[1]];
  unsigned kind = kinds.code(coder, std::min<unsigned>(given, kCommonKinds));
  last_kinds_[1] = std::exchange(last_kinds_[0], kind);
  if (kind < kCommonKinds) {
    ports_[kind].field(coder, event.port);
  } else {
    kind += rare_kinds_.code(coder, given - kCommonKinds);
  }
  if (kind > static_cast<unsigned>(Event::Kind::kDestroy)) throw Damaged();
  event.kind = static_cast<Event::Kind>(kind);
}

// It takes the best of three guesses: at once, at the pace so far, or a round trip after the data.
void RoceModel::code_time(Coder& coder, Event& event) {
  constexpr std::size_t kMostUnanswered = 4096;
  const bool is_arrival = event.kind == Event::Kind::kArrival,
             is_data = event.kind == Event::Kind::kData;
  Pace& pace = paces_[is_arrival ? 0 : is_data ? 1 : 2];
  const bool answers = is_arrival && !unanswered_.empty();
  const Picoseconds guesses[] = {now_, pace.last + pace.gap,
                                 answers ? unanswered_.front() + round_trip_ : now_};
  const Picoseconds given = event.time / tick_;
  const auto* best = std::min_element(guesses, guesses + 3, [given](Picoseconds a, Picoseconds b) {
    return std::abs(given - a) < std::abs(given - b);
  });
  const unsigned guess = std::min(pace.guesses.code(coder, best - guesses), 2U);
  const std::int64_t error = pace.errors[guess].code_signed(coder, given - guesses[guess]);
  if (__builtin_add_overflow(guesses[guess], error, &now_) || now_ < 0 ||
      now_ > nic::kNever / tick_)
    throw Damaged();
  event.time = now_ * tick_;
  pace.gap = now_ - std::exchange(pace.last, now_);
  if (answers) round_trip_ = now_ - unanswered_.front();
  if (answers || unanswered_.size() == kMostUnanswered) unanswered_.pop_front();
  if (is_data) unanswered_.push_back(now_);
}

// A port that stays as busy sends as many bytes as time passes, so those two steps go together.
void RoceModel::code_hop(Coder& coder, Telemetry& telemetry, int hop) {
  const bool names_link = telemetry.names_links();
  const int queue_bits = names_link ? 12 : 16, tx_bits = names_link ? 17 : 20;
  const int time_bits = names_link ? 17 : 24, link_shift = queue_bits + tx_bits + time_bits;
  HopModel& model = hops_[hop];
  const std::uint64_t given = telemetry.hops[hop].bits;
  std::uint64_t bits = model.last >> link_shift;
  if (!coder.bit(model.is_same_link, given >> link_shift == bits)) {
    bits = coder.raw(given >> link_shift, 64 - link_shift);
  }
  const auto step = [&](Number& number, int shift, int width, std::int64_t guess) {
    const std::uint64_t before = model.last >> shift;
    const std::int64_t error = wrapped((given >> shift) - before - guess, width);
    const std::int64_t coded =
        wrapped(guess + static_cast<std::uint64_t>(number.code_signed(coder, error)), width);
    bits = bits << width | ((before + coded) & ((std::uint64_t{1} << width) - 1));
    return coded;
  };
  const std::int64_t time_guess = hop == 0 ? model.time_step : hops_[hop - 1].time_step;
  model.time_step = step(model.time, queue_bits + tx_bits, time_bits, time_guess);
  const std::int64_t tx_guess = model.tx_per_time * model.time_step >> 16;
  const std::int64_t tx_step = step(model.tx, queue_bits, tx_bits, tx_guess);
  if (model.time_step > 0) model.tx_per_time = std::abs(tx_step) * 65536 / model.time_step;
  step(model.queue, 0, queue_bits, 0);
  telemetry.hops[hop].bits = model.last = bits;
}

void RoceModel::code_arrival(Coder& coder, Event& event) {
  identities_.code(coder, event.identity);
  event.is_marked = was_marked_ = coder.bit(is_marked_[was_marked_], event.is_marked);
  if (!(event.has_int = coder.bit(has_int_, event.has_int))) return;
  Telemetry& t = event.telemetry;
  flags_.field(coder, t.flags);
  if (!has_records(t)) return;
  if ((t.flags & Telemetry::kHasEntropy) == 0) paths_.field(coder, t.path);
  counts_.field(coder, t.count);
  if (t.count > nic::kMaxHops) throw Damaged();
  if (hops_.size() < t.count) hops_.resize(t.count);
  for (int hop = 0; hop < t.count; ++hop) code_hop(coder, t, hop);
}

void RoceModel::code_call(Coder& coder, Event& event) {
  if (event.kind == Event::Kind::kPost) {
    nic::WriteRequest& r = event.request;
    std::uint64_t immediate = std::uint64_t{r.immediate.value_or(0)} + r.immediate.has_value();
    sizes_.field(coder, r.bytes);
    seldom_.fields(coder, event.verb, r.address, r.key, immediate);
    r.immediate =
        immediate != 0 ? std::optional(static_cast<std::uint32_t>(immediate - 1)) : std::nullopt;
  } else if (event.kind == Event::Kind::kConnect) {
    nic::Peer& p = event.peer;
    std::uint32_t ip_id = p.fixed_ip_id.value_or(0) + p.fixed_ip_id.has_value();
    seldom_.fields(coder, event.rate_bps, p.port, p.base_rtt, p.bdp_bytes, p.first_sent_psn,
                   p.first_received_psn, p.priority, p.context, ip_id, p.payload_bytes,
                   p.read_payload_bytes);
    p.fixed_ip_id =
        ip_id != 0 ? std::optional(static_cast<std::uint16_t>(ip_id - 1)) : std::nullopt;
  } else if (event.kind == Event::Kind::kLimit) {
    seldom_.field(coder, event.rate_bps);
  } else if (event.kind == Event::Kind::kMove) {
    seldom_.field(coder, event.port);
  }
}

void RoceModel::code(Coder& coder, Event& event) {
  code_kind(coder, event);
  if (event.kind == Event::Kind::kUnusual) return questions_.field(coder, event.question);
  if (event.kind == Event::Kind::kArrival) {
    event.is_timed = was_timed_ = coder.bit(is_timed_[was_timed_], event.is_timed);
    code_arrival(coder, event);
  } else {
    event.is_timed = event.kind != Event::Kind::kAck && event.kind != Event::Kind::kDestroy;
    code_call(coder, event);
  }
  if (event.is_timed) code_time(coder, event);
  // The first exact time of a part is tied to the run's clock.
  if (event.is_timed && !std::exchange(has_origin_, true))
    seldom_.field(coder, event.since_start_ns);
}

}  // namespace hopscope::record
