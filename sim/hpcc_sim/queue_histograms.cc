#include "sim/hpcc_sim/queue_histograms.h"

namespace hopscope::sim {

QueueHistograms::QueueHistograms(Fabric& fabric, Picoseconds first, Picoseconds last,
                                 Picoseconds period, std::uint32_t bin_bytes)
    : fabric_(fabric),
      first_(first),
      last_(last),
      period_(period),
      bin_bytes_(bin_bytes),
      histograms_(fabric.size()) {
  for (std::size_t id = 0; id < fabric.size(); ++id) {
    const auto callback = ns3::MakeCallback(&QueueHistograms::on_change, this);
    if (fabric.node(id).TraceConnectWithoutContext("QueueBytes", callback)) {
      histograms_[id].resize(fabric.node(id).port_count());
    }
  }
}

void QueueHistograms::count(Histogram& histogram, Picoseconds time) const {
  if (time < first_) return;
  const std::int64_t samples = (std::min(time, last_) - first_) / period_ + 1;
  if (samples <= histogram.counted) return;
  if (histogram.bin >= histogram.counts.size()) histogram.counts.resize(histogram.bin + 1);
  histogram.counts[histogram.bin] += samples - std::exchange(histogram.counted, samples);
}

// A sample comes ahead of a change at the same time.
void QueueHistograms::on_change(const Port& port) {
  const auto& node = static_cast<const FabricSwitch&>(port.device());
  const Classes& classes = fabric_.context().classes;
  if (simulator_now() >= last_) return;
  Histogram& histogram = histograms_[node.id()][port.number()];
  count(histogram, simulator_now());
  std::uint64_t bytes = 0;
  for (unsigned c = 0; c < classes.count; ++c) {
    if ((classes.express >> c & 1) == 0) bytes += node.queue_bytes(port, c);
  }
  histogram.bin = bytes / bin_bytes_;
}

Rows QueueHistograms::counts(Picoseconds time) {
  Rows rows;
  for (std::size_t id = 0; id < histograms_.size(); ++id) {
    for (std::size_t port = 0; port < histograms_[id].size(); ++port) {
      Histogram& histogram = histograms_[id][port];
      count(histogram, time);
      for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
        if (histogram.counts[bin] != 0) rows.add(id, port, bin, histogram.counts[bin]);
      }
    }
  }
  return rows;
}

}  // namespace hopscope::sim
