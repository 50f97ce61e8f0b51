// DETER's Algorithm 12. Packets share one sample for as long as one even pace puts each of them
// within a threshold of its true time.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "nic/record/coder.h"

namespace hopscope::record {

class TimeSamples {
 public:
  explicit TimeSamples(std::int64_t within_ns)
      : within_ns_(within_ns), step_ns_(std::max<std::int64_t>(within_ns / 2 - 1, 1)) {}

  // Times count from the start of their part. One that `is_fine` gets half of the threshold. That
  // is for data packets, since it is the time between those that makes a queue.
  void add(std::int64_t time_ns, bool is_fine) {
    const std::int64_t error_ns = within_ns_ / (is_fine ? 2 : 1) - 1;  // Rounding may add that 1.
    if (!samples_.empty()) {
      Sample& last = samples_.back();
      const auto since = static_cast<double>(time_ns - last.start * step_ns_);
      const double least = std::max(least_gap_, (since - error_ns) / last.packets);
      const double most = std::min(most_gap_, (since + error_ns) / last.packets);
      if (least < most) {
        least_gap_ = least;
        most_gap_ = most;
        ++last.packets;
        return;
      }
      settle(last);
    }
    samples_.push_back({std::llround(static_cast<double>(time_ns) / step_ns_), 1, 0, 0});
    least_gap_ = 0;
    most_gap_ = std::numeric_limits<double>::infinity();
  }

  void code(Coder& coder) {
    constexpr std::uint64_t kMost = 1U << 20;  // A part has fewer packets.
    if (!samples_.empty()) settle(samples_.back());
    Number pauses, packets, spans;
    Symbol<3> precisions;
    samples_.resize(std::min(packets.code(coder, samples_.size()), kMost));
    std::uint64_t end = 0, total = 0;
    for (Sample& s : samples_) {
      s.start = wrapped(end + pauses.code_signed(coder, s.start - end), 48);
      s.packets = 1 + packets.code(coder, s.packets - 1);
      if (s.packets > kMost || (total += s.packets) > kMost) throw Damaged();
      if (s.packets > 1) {
        s.precision = precisions.code(coder, s.precision);
        s.span = spans.code(coder, s.span);
      }
      end = s.start + (s.span >> 2 * s.precision);
    }
  }

  // Appends the time of each packet. They never run backwards.
  void infer(std::int64_t start_ns, std::vector<std::int64_t>& times_ns) const {
    for (const Sample& s : samples_) {
      const double gap = s.packets > 1 ? s.span * unit_gap(s) : 0;
      for (std::uint64_t n = 0; n < s.packets; ++n) {
        const double since = std::min(static_cast<double>(s.start) * step_ns_ + n * gap, 1e18);
        const std::int64_t time_ns = start_ns + std::llround(std::max(since, -1e18));
        times_ns.push_back(times_ns.empty() ? time_ns : std::max(time_ns, times_ns.back()));
      }
    }
  }

 private:
  struct Sample {
    std::int64_t start;  // in steps
    std::uint64_t packets;
    std::uint64_t span;  // from the first to the last, in steps over 4 to the power of `precision`
    unsigned precision;
  };

  double unit_gap(const Sample& s) const {
    return std::ldexp(step_ns_, -2 * static_cast<int>(s.precision)) / (s.packets - 1);
  }

  // Takes the roundest pace that fits.
  void settle(Sample& s) const {
    for (s.precision = 0; s.packets > 1; ++s.precision) {
      s.span = std::llround((least_gap_ + most_gap_) / 2 / unit_gap(s));
      const double gap = s.span * unit_gap(s);
      if ((least_gap_ <= gap && gap <= most_gap_) || s.precision == 7) return;
    }
  }

  const std::int64_t within_ns_;
  const std::int64_t step_ns_;
  std::vector<Sample> samples_;
  double least_gap_ = 0, most_gap_ = 0;  // that fit the last sample
};

}  // namespace hopscope::record
