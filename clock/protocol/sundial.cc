#include "clock/protocol/sundial.h"

#include <cmath>
#include <tuple>

namespace hopscope::clock {

Sundial::Sundial(std::uint32_t id, const Settings& settings, Timeline timeline, Picoseconds epsilon,
                 Picoseconds counter)
    : id_(id),
      settings_(settings),
      timeline_(timeline),
      synced_at_(counter),
      error_(epsilon),
      range_({-epsilon, epsilon}) {}

// Rounded up, with a picosecond for the rounding of each of two counters.
Picoseconds Sundial::drifted(Picoseconds ticks) const {
  return static_cast<Picoseconds>(static_cast<double>(std::abs(ticks)) * settings_.drift) + 3;
}

Picoseconds Sundial::proven(Picoseconds counter) const {
  return is_root() ? 0 : error_ + drifted(counter - synced_at_);
}

std::optional<Picoseconds> Sundial::epsilon(Picoseconds counter) const {
  if (in_doubt_) return std::nullopt;
  if (!settings_.blind_for || depth_ <= 1) return proven(counter);
  return std::max(proven(counter),
                  depth_ * settings_.hop + drifted(counter - synced_at_ + *settings_.blind_for));
}

Message Sundial::message(Picoseconds stamp, Picoseconds counter) const {
  return {reign_, round_, depth_, timeline_, time(stamp), proven(counter)};
}

Event Sundial::configure(const Duty& duty, Picoseconds counter) {
  duty_ = duty;
  on_backup_ = false;
  if (duty.pardoned) range_.reset();
  in_doubt_ |= duty.misled;
  if (is_evicted() && !duty.pardoned) return Event::kNone;
  if (duty.role == Duty::Role::kEvicted) return evict();
  if (duty.role == Duty::Role::kRoot) {
    if (!is_root()) return take_over(2 * duty.plan, counter);
    reign_ = 2 * duty.plan;
    return Event::kNone;
  }
  if (is_root()) {
    synced_at_ = counter;
    error_ = 0;
    range_ = {offset_, offset_};
    send_at_ = nic::kNever;
  }
  state_ = duty.parent ? State::kListening : State::kSilent;
  deadline_ = duty.parent ? counter + settings_.timeout + duty.patience : nic::kNever;
  return Event::kNone;
}

Event Sundial::receive(std::uint16_t port, const Message& message, Picoseconds stamp,
                       Picoseconds counter) {
  const std::optional<Source>& source = on_backup_ ? duty_.backup : duty_.parent;
  if (is_root() || !source || source->port != port) return Event::kNone;
  if (!settings_.blind_for && std::tie(message.reign, message.round) <= std::tie(reign_, round_)) {
    return Event::kNone;
  }
  const Picoseconds offset = message.time + source->delay - stamp;
  const Picoseconds error = message.epsilon + source->error;

  // Each message must agree with all before it, and not only with the last. So a clock that is
  // just a little too fast is found too, once that has added up.
  Range range{offset - error, offset + error};
  if (range_ && message.timeline == timeline_) {
    const Picoseconds slack = drifted(counter - synced_at_);
    range = {std::max(range.low, range_->low - slack), std::min(range.high, range_->high + slack)};
    if (range.low > range.high) {
      // A sound node is within `slack` of one that agrees with the root, less that one's errors.
      return refuse(message, range.low - range.high > slack + 4 * settings_.hop, counter);
    }
  }
  if (is_evicted()) return Event::kNone;
  range_ = range;
  return take(message, offset, error, counter);
}

Event Sundial::take(const Message& message, Picoseconds offset, Picoseconds error,
                    Picoseconds counter) {
  if (message.timeline != timeline_) jumps_ += proven(counter) + std::abs(offset - offset_) + error;
  timeline_ = message.timeline;
  reign_ = message.reign;
  round_ = message.round;
  depth_ = static_cast<std::uint16_t>(message.depth + 1);
  offset_ = offset;
  error_ = error;
  synced_at_ = counter;
  state_ = State::kListening;
  in_doubt_ = false;
  deadline_ = counter + settings_.timeout;
  if (settings_.blind_for) send_at_ = counter + settings_.interval + settings_.interval / 64;
  return Event::kSynced;
}

// One of two clocks is broken. A second opinion says which: the backup parent's, or that of the
// parent's own parent, whose message it has just found valid. Nothing vouches for a root.
Event Sundial::refuse(const Message& message, bool gross, Picoseconds counter) {
  const bool is_news = !in_doubt_ || (gross && !is_gross_);
  is_gross_ = gross || (in_doubt_ && is_gross_);
  if (is_evicted()) return is_news ? Event::kInvalid : Event::kNone;
  if (duty_.backup && !on_backup_) {
    in_doubt_ = true;
    fall_silent(counter);
    return Event::kInvalid;
  }
  if (message.depth > 0) return evict();
  in_doubt_ = true;
  return is_news ? Event::kInvalid : Event::kNone;
}

void Sundial::fall_silent(Picoseconds counter) {
  state_ = State::kSilent;
  on_backup_ = duty_.backup.has_value();
  deadline_ = duty_.role == Duty::Role::kBackupRoot ? counter + settings_.election : nic::kNever;
}

Event Sundial::on_timer(Picoseconds counter) {
  if (counter >= send_at_) return send_sync(counter);
  if (counter < deadline_) return Event::kNone;
  if (state_ == State::kSilent) return take_over(2 * duty_.plan + 1, counter);
  fall_silent(counter);
  return Event::kTimedOut;
}

Event Sundial::take_over(std::uint32_t reign, Picoseconds counter) {
  jumps_ += proven(counter);
  state_ = State::kRoot;
  in_doubt_ = on_backup_ = false;
  timeline_ = {id_, reign};
  reign_ = reign;
  depth_ = 0;
  deadline_ = nic::kNever;
  send_sync(counter);
  return Event::kElected;
}

Event Sundial::send_sync(Picoseconds counter) {
  round_ += is_root();
  send_at_ = counter + settings_.interval;
  return Event::kSend;
}

Event Sundial::evict() {
  state_ = State::kEvicted;
  in_doubt_ = true;
  deadline_ = send_at_ = nic::kNever;
  return Event::kEvicted;
}

}  // namespace hopscope::clock
