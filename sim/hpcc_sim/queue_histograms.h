// How often each switch port's queue was how long, as if it were sampled at even times. It works
// from the queues' changes, so the samples cost nothing.
#pragma once

#include <vector>

#include "sim/helper/fabric.h"
#include "sim/helper/rows.h"

namespace hopscope::sim {

class QueueHistograms {
 public:
  QueueHistograms(Fabric& fabric, Picoseconds first, Picoseconds last, Picoseconds period,
                  std::uint32_t bin_bytes);

  // Node, port, bin and count, of the samples up to and including `time`. That is not in the past,
  // and no queue changes before it.
  Rows counts(Picoseconds time);

 private:
  struct Histogram {
    std::size_t bin = 0;       // that the queue is in
    std::int64_t counted = 0;  // samples
    std::vector<std::int64_t> counts;
  };

  void count(Histogram& histogram, Picoseconds time) const;
  void on_change(const Port& port);

  Fabric& fabric_;
  const Picoseconds first_, last_, period_;
  const std::uint32_t bin_bytes_;
  std::vector<std::vector<Histogram>> histograms_;  // by node and port
};

}  // namespace hopscope::sim
