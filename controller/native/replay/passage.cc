#include "controller/native/replay/passage.h"

#include <algorithm>
#include <utility>

namespace hopscope::replay {

Passage::Passage(Source upstream, p4::Pipeline& first, p4::Pipeline& second, p4::Pipeline& far,
                 std::vector<u64> drops, std::optional<Source> downstream,
                 std::optional<Routes> routes)
    : upstream_(std::move(upstream)),
      first_(first),
      second_(second),
      far_(far),
      drops_(std::move(drops)),
      routes_(std::move(routes)) {
  std::sort(drops_.begin(), drops_.end());
  upstream_.next();
  if (downstream) {
    downstream_.emplace(std::move(*downstream));
    skip_downstream();
  }
}

// What crosses has come to the second switch already, from the first.
void Passage::skip_downstream() {
  while (downstream_->next() && downstream_->verdict() == FrameVerdict::kCrosses) {
  }
}

bool Passage::downstream_is_next() const {
  return downstream_ && downstream_->is_pending() &&
         (!upstream_.is_pending() || downstream_->time_ns() < upstream_.time_ns());
}

std::optional<std::int64_t> Passage::next_time_ns() const {
  if (downstream_is_next()) return downstream_->time_ns();
  if (upstream_.is_pending()) return upstream_.time_ns();
  return std::nullopt;
}

void Passage::send_upstream(u64 now_ns) {
  const Unwrapped& content = upstream_.capture().content();
  const bool is_uncompared =
      routes_ && (content.ports_are_cut || IpPacket(content.inner.payload).is_link_control());
  const FrameVerdict verdict = is_uncompared ? FrameVerdict::kAside : upstream_.verdict();
  if (routes_ &&
      routes_aside_ != (verdict == FrameVerdict::kAside || verdict == FrameVerdict::kReturns)) {
    routes_aside_ = !routes_aside_;
    first_.apply(routes_aside_ ? routes_->aside : routes_->onward);
  }
  p4::FrameView frame = upstream_.frame();
  if (first_.process(frame, {kInPort, now_ns}, {now_ns}) && verdict == FrameVerdict::kCrosses &&
      !std::binary_search(drops_.begin(), drops_.end(), upstream_.capture().number())) {
    second_.process(frame, {kInPort, now_ns}, {now_ns});
  } else if (verdict == FrameVerdict::kReturns) {
    second_.process(frame, {kPassPort, now_ns}, {now_ns});
  }
  upstream_.next();
}

void Passage::send_downstream(u64 now_ns) {
  // Each of the two has a port without a meter, so that no tag in the capture is believed.
  const u16 port = downstream_->verdict() == FrameVerdict::kPasses ? kPassPort : kJoinPort;
  p4::FrameView frame = downstream_->frame();
  far_.process(frame, {port, now_ns}, {now_ns});
  skip_downstream();
}

void Passage::send_next() {
  const auto now_ns = static_cast<u64>(*next_time_ns());
  downstream_is_next() ? send_downstream(now_ns) : send_upstream(now_ns);
}

}  // namespace hopscope::replay
