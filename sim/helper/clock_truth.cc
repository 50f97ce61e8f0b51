#include "sim/helper/clock_truth.h"

#include <stdexcept>

namespace hopscope::sim {

ClockTruth::ClockTruth(Fabric& fabric, const std::string& folder, const ClockConfig& config,
                       Picoseconds period)
    : fabric_(fabric),
      origin_(config.origin),
      period_(period),
      file_(folder + "/clocks.csv"),
      worst_(fabric.size()) {
  if (!file_) throw std::runtime_error("cannot write into " + folder);
  file_ << "time_ns,node,offset_ps,excess_ps\n";
  ring_by(period);
}

void ClockTruth::before(NodeClock& node, Picoseconds now) {
  const clock::Timeline timeline = node.core().timeline();
  // Clocks that run free have no root, and are bound to true time.
  const Picoseconds reference =
      timeline.root >= fabric_.size()
          ? origin_ + now
          : fabric_.node(timeline.root).clock->counter(now) + offsets_.at(timeline.since_reign);
  const Picoseconds offset = std::abs(node.time(now) - reference);
  Worst& worst = worst_[node.device().id()];
  worst.offset = std::max(worst.offset, offset);
  if (const auto epsilon = node.epsilon(now)) {
    worst.excess = std::max(worst.excess.value_or(-kNever), offset - *epsilon);
  }
}

void ClockTruth::after(NodeClock& node, clock::Event event, Picoseconds now) {
  if (event == clock::Event::kElected) {
    offsets_[node.core().timeline().since_reign] = node.core().time(0);
  }
  before(node, now);
}

void ClockTruth::close(Picoseconds now) {
  for (std::uint32_t id = 0; id < fabric_.size(); ++id) {
    if (fabric_.node(id).clock == nullptr) continue;
    before(*fabric_.node(id).clock, now);
    const Worst worst = std::exchange(worst_[id], {});
    file_ << now / nic::kNanosecond << ',' << id << ',' << worst.offset << ',';
    if (worst.excess) file_ << *worst.excess;
    file_ << '\n';
  }
}

void ClockTruth::ring(Picoseconds now) {
  close(now);
  ring_by(now + std::max(period_, now / 1000));
}

}  // namespace hopscope::sim
