#include "nic/core/scoreboard.h"

#include <algorithm>

namespace hopscope::nic {

void Scoreboard::on_send(std::uint64_t seq, std::uint64_t oldest, std::uint32_t bytes,
                         std::uint16_t entropy, Picoseconds now) {
  if (seq == end_) {
    // Half of the ring is of acknowledged packets, whose own ACKs may have been overtaken.
    if (2 * (seq - oldest) >= ring_.size()) {
      std::vector<Entry> larger(ring_.empty() ? 4 : 2 * ring_.size());
      for (std::uint64_t n = first_held_; n < seq; ++n) larger[n & (larger.size() - 1)] = at(n);
      ring_.swap(larger);
    }
    if (++end_ - first_held_ > ring_.size()) ++first_held_;
    at(seq) = {now, now, bytes, entropy, State::kInFlight, 0};
    flight_bytes_ += bytes;
  } else {
    Entry& entry = at(seq);
    if (entry.state == State::kLost) {
      entry.state = State::kInFlight;
      flight_bytes_ += bytes;
    }
    entry.sent = now;
    entry.entropy = entropy;
    entry.resends += entry.resends < 2;
  }
  in_flight_.push_back({seq, now});
  drop_settled();
}

std::optional<std::uint32_t> Scoreboard::on_arrival(std::uint64_t seq) {
  if (!holds(seq) || at(seq).state == State::kArrived) return std::nullopt;
  Entry& entry = at(seq);
  if (entry.state == State::kInFlight) flight_bytes_ -= entry.bytes;
  entry.state = State::kArrived;
  drop_settled();
  return entry.bytes;
}

Picoseconds Scoreboard::on_answer(std::uint64_t seq, bool was_resent, Picoseconds now) {
  if (!holds(seq)) return 0;
  const Entry& entry = at(seq);
  const Picoseconds sent = was_resent ? entry.sent : entry.first_sent;
  const bool is_sure = !was_resent || entry.resends == 1;
  if (is_sure) reordering_ = std::max(reordering_, now - sent);
  if (sent >= answered_sent_at_) {
    answered_sent_at_ = sent;
    if (is_sure) answered_rtt_ = now - sent;
  }
  return is_sure ? now - sent : 0;
}

std::optional<Loss> Scoreboard::on_trim(std::uint64_t seq, bool was_resent, Picoseconds now) {
  if (!holds(seq)) return std::nullopt;
  Entry& entry = at(seq);
  if (entry.state != State::kInFlight || was_resent != (entry.resends > 0)) return std::nullopt;
  // Its header has overtaken the queues, so its own round trip may be too short to go by.
  answered_sent_at_ = std::max(answered_sent_at_, entry.sent);
  answered_rtt_ = std::max(answered_rtt_, now - entry.sent);
  if (entry.resends == 1) entry.resends = 0;  // That copy will draw no other answer.
  return lose(seq, Loss::Kind::kTrim, now);
}

Loss Scoreboard::lose(std::uint64_t seq, Loss::Kind kind, Picoseconds now) {
  Entry& entry = at(seq);
  entry.state = State::kLost;
  flight_bytes_ -= entry.bytes;
  lost_.push_back(seq);
  drop_settled();
  return {kind,           now,           static_cast<double>(entry.bytes),
          flight_bytes(), entry.entropy, now - entry.sent};
}

void Scoreboard::drop_settled() {
  const auto is = [this](std::uint64_t seq, State state) {
    return holds(seq) && at(seq).state == state;
  };
  while (!in_flight_.empty() && !(is(in_flight_.front().seq, State::kInFlight) &&
                                  at(in_flight_.front().seq).sent == in_flight_.front().at)) {
    in_flight_.pop_front();
  }
  while (!lost_.empty() && !is(lost_.front(), State::kLost)) lost_.pop_front();
}

}  // namespace hopscope::nic
