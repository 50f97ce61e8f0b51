#include "nic/core/senic_scheduler.h"

#include <algorithm>

namespace hopscope::nic {

constexpr std::size_t kClassesInCache = 1024;

void SenicScheduler::advance(Picoseconds now) {
  Picoseconds elapsed = now - real_now_;
  if (elapsed == 0) return;
  if (backlogged_bps_ > link_bps_) {
    elapsed = static_cast<Picoseconds>(static_cast<double>(elapsed) / oversubscription() + 0.5);
  }
  virtual_now_ += elapsed;
  real_now_ = now;
}

void SenicScheduler::place(Class id) {
  const State& c = classes_[id];
  if (c.head_bytes == 0) {
    waiting_.erase(id);
    eligible_.erase(id);
  } else if (c.start > virtual_now_) {
    eligible_.erase(id);
    waiting_.set(id, c.start);
  } else {
    waiting_.erase(id);
    eligible_.set(id, c.start + c.time_for(c.head_bytes));
  }
}

void SenicScheduler::reset(Class id, double rate_bps, Picoseconds now) {
  if (id >= classes_.size()) classes_.resize(id + 1);
  update(id, rate_bps, 0, now);
  classes_[id].last_start = 0;
  classes_[id].last_bytes = 0;
}

void SenicScheduler::update(Class id, double rate_bps, std::uint32_t head_bytes, Picoseconds now) {
  update(id, rate_bps, static_cast<std::int64_t>(rate_bps), head_bytes, 0, now);
}

void SenicScheduler::update(Class id, double rate_bps, std::int64_t demand_bps,
                            std::uint32_t head_bytes, Picoseconds ready, Picoseconds now) {
  advance(now);
  State& c = classes_[id];
  const bool was_backlogged = c.head_bytes != 0;
  if (was_backlogged) backlogged_bps_ -= c.demand_bps;
  c.demand_bps = demand_bps;
  c.byte_time = kBitPicosecondsPerByte / rate_bps;
  c.head_bytes = head_bytes;
  if (head_bytes != 0) backlogged_bps_ += c.demand_bps;
  // Neither idle time nor a higher rate earns credit for the past.
  c.start =
      std::max(c.last_finish(), was_backlogged ? std::min(c.start, virtual_now_) : virtual_now_);
  if (ready > virtual_now_) c.start = std::max(c.start, ready);
  place(id);
}

void SenicScheduler::set_link(double link_bps, Picoseconds catch_up, Picoseconds now) {
  advance(now);
  catch_up_ = catch_up;
  link_bps_ = static_cast<std::int64_t>(link_bps);
}

Picoseconds SenicScheduler::virtual_time(Picoseconds now) {
  advance(now);
  return virtual_now_;
}

std::uint32_t SenicScheduler::next_head_bytes() const {
  if (!eligible_.empty()) return head_bytes(eligible_.top());
  return waiting_.empty() ? 0 : head_bytes(waiting_.top());
}

std::optional<Scheduler::Class> SenicScheduler::pick(Picoseconds now) {
  advance(now);
  while (waiting_.top_key() <= virtual_now_) place(waiting_.top());
  if (eligible_.empty()) return std::nullopt;
  // With many classes, the time goes to fetching the next one's state.
  if (classes_.size() > kClassesInCache) {
    const auto fetch = [this](Class id) { __builtin_prefetch(&classes_[id]); };
    waiting_.for_runners_up(fetch);
    eligible_.for_runners_up(fetch);
  }
  return eligible_.top();
}

void SenicScheduler::sent(Class id, std::uint32_t next_head_bytes) {
  State& c = classes_[id];
  c.last_bytes = c.head_bytes;
  c.last_start = std::max(c.start, virtual_now_ - catch_up_ - c.time_for(c.last_bytes));
  c.start = c.last_finish();
  c.head_bytes = next_head_bytes;
  if (next_head_bytes == 0) backlogged_bps_ -= c.demand_bps;
  place(id);
}

Picoseconds SenicScheduler::next_due(Picoseconds now) {
  if (!eligible_.empty()) return now;
  if (waiting_.empty()) return kNever;
  advance(now);
  const Picoseconds wait = waiting_.top_key() - virtual_now_;
  if (wait <= 0) return now;
  if (backlogged_bps_ <= link_bps_) return now + wait;
  return now + static_cast<Picoseconds>(static_cast<double>(wait) * oversubscription()) + 1;
}

}  // namespace hopscope::nic
