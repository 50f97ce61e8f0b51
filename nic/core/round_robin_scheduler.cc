#include "nic/core/round_robin_scheduler.h"

#include <utility>

namespace hopscope::nic {

void RoundRobinScheduler::place(Class id) {
  const State& c = classes_[id];
  if (c.head_bytes == 0) {
    waiting_.erase(id);
    ready_.erase(id);
    return;
  }
  const auto gap = static_cast<Picoseconds>(c.last_bytes * kBitPicosecondsPerByte / c.gap_bps);
  const Picoseconds due = c.last_sent + (options_.whole_ns ? whole_nanoseconds(gap) : gap);
  if (due > now_) {
    ready_.erase(id);
    waiting_.set(id, due);
  } else if (!ready_.contains(id)) {
    waiting_.erase(id);
    const std::int64_t this_round = turn_ >> kClassBits << kClassBits | id;
    ready_.set(id, this_round > turn_ ? this_round : this_round + (1 << kClassBits));
  }
}

void RoundRobinScheduler::reset(Class id, double rate_bps, Picoseconds) {
  if (id >= classes_.size()) classes_.resize(id + 1);
  classes_[id] = {rate_bps, rate_bps};
  place(id);
}

void RoundRobinScheduler::update(Class id, double rate_bps, std::uint32_t head_bytes,
                                 Picoseconds now) {
  State& c = classes_[id];
  const bool retimed = options_.retimes && std::exchange(c.gap_bps, rate_bps) != rate_bps;
  const bool moves = retimed || (head_bytes == 0) != (c.head_bytes == 0);
  now_ = now;
  c.rate_bps = rate_bps;
  c.head_bytes = head_bytes;
  if (moves) place(id);
}

std::optional<Scheduler::Class> RoundRobinScheduler::pick(Picoseconds now) {
  now_ = now;
  while (waiting_.top_key() <= now) place(waiting_.top());
  if (ready_.empty()) return std::nullopt;
  return ready_.top();
}

void RoundRobinScheduler::sent(Class id, std::uint32_t next_head_bytes) {
  State& c = classes_[id];
  turn_ = ready_.key(id);
  ready_.erase(id);
  c = {c.rate_bps, c.rate_bps, now_, c.head_bytes, next_head_bytes};
  place(id);
}

Picoseconds RoundRobinScheduler::next_due(Picoseconds now) {
  return ready_.empty() ? std::max(now, waiting_.top_key()) : now;
}

}  // namespace hopscope::nic
