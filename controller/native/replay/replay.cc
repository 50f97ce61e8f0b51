#include "controller/native/replay/replay.h"

#include <algorithm>
#include <utility>

namespace hopscope::replay {

Replay::Replay(Source source, p4::Pipeline& first, p4::Pipeline& second, std::vector<u64> drops)
    : upstream_(std::move(source)), first_(first), second_(second), drops_(std::move(drops)) {
  std::sort(drops_.begin(), drops_.end());
  upstream_.next();
}

void Replay::compare(Source downstream, p4::EntryBatch onward, p4::EntryBatch aside) {
  downstream_.emplace(std::move(downstream));
  onward_ = std::move(onward);
  aside_ = std::move(aside);
  skip_downstream();
}

// What crosses has come to the second switch already, from the first.
void Replay::skip_downstream() {
  while (downstream_->next() && downstream_->verdict() == FrameVerdict::kCrosses) {
  }
}

bool Replay::downstream_is_next() const {
  return downstream_ && downstream_->is_pending() &&
         (!upstream_.is_pending() || downstream_->time_ns() < upstream_.time_ns());
}

std::optional<std::int64_t> Replay::next_time_ns() const {
  if (downstream_is_next()) return downstream_->time_ns();
  if (upstream_.is_pending()) return upstream_.time_ns();
  return std::nullopt;
}

void Replay::send_upstream(u64 now_ns) {
  const bool is_uncompared = downstream_ && upstream_.capture().content().ports_are_cut;
  const FrameVerdict verdict = is_uncompared ? FrameVerdict::kAside : upstream_.verdict();
  if (routes_aside_ != (verdict == FrameVerdict::kAside || verdict == FrameVerdict::kReturns)) {
    routes_aside_ = !routes_aside_;
    first_.apply(routes_aside_ ? aside_ : onward_);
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

void Replay::send_downstream(u64 now_ns) {
  // Each of the two has a port without a meter, so that no tag in the capture is believed.
  const u16 port = downstream_->verdict() == FrameVerdict::kPasses ? kPassPort : kJoinPort;
  p4::FrameView frame = downstream_->frame();
  second_.process(frame, {port, now_ns}, {now_ns});
  skip_downstream();
}

void Replay::watch(int node, const std::string& name, u32 first, u32 words, u32 words_per_row) {
  ranges_.push_back(
      {&(node == 0 ? first_ : second_).find_register(name), first, words, words_per_row});
}

u64 Replay::read_out(Readout& readout) {
  if (!epoch_start_ns_) return 0;
  readout.starts_ns.push_back(*std::exchange(epoch_start_ns_, std::nullopt));
  u64 count = 0;
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    const Range& range = ranges_[i];
    const p4::SparseRows taken = range.array->read(range.first, range.words, range.words_per_row);
    if (!taken.index.empty()) range.array->clear(range.first, range.words);
    auto& [rows, bounds] = readout.ranges[i];
    rows.limbs_per_row = taken.limbs_per_row;
    rows.index.insert(rows.index.end(), taken.index.begin(), taken.index.end());
    rows.limbs.insert(rows.limbs.end(), taken.limbs.begin(), taken.limbs.end());
    bounds.push_back(rows.index.size());
    count += taken.index.size();
  }
  return count;
}

Readout Replay::send(std::int64_t epoch_ns, u64 most_frames, u64 most_rows) {
  Readout readout{{}, std::vector<ReadoutRange>(ranges_.size())};
  for (u64 frames = 0, rows = 0; frames < most_frames; ++frames) {
    const auto time_ns = next_time_ns();
    if (!time_ns) break;
    if (!epoch_start_ns_ || *time_ns < *epoch_start_ns_ ||
        *time_ns - *epoch_start_ns_ >= epoch_ns) {
      if ((rows += read_out(readout)) >= most_rows) break;
      epoch_start_ns_ = *time_ns - *time_ns % epoch_ns;
    }
    const auto now_ns = static_cast<u64>(*time_ns);
    downstream_is_next() ? send_downstream(now_ns) : send_upstream(now_ns);
  }
  return readout;
}

Readout Replay::end_epoch() {
  Readout readout{{}, std::vector<ReadoutRange>(ranges_.size())};
  read_out(readout);
  return readout;
}

}  // namespace hopscope::replay
