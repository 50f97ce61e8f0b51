// The scheduler's cost per packet, and how near each flow comes to its limit, on virtual time.
// Prints a line for each shape: its name, flows, ns per packet (the least of several), worst error.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <random>
#include <tuple>

#include "nic/core/two_level_scheduler.h"

namespace {

using namespace hopscope::nic;

constexpr double kLink = 100e9;
constexpr std::uint32_t kBytes = 1000;
constexpr Picoseconds kPacket = 80 * kNanosecond;
constexpr int kRounds = 9;
constexpr int kPacketsPerRound = 3'000'000;

// Limits differ by up to four times. They add up to `load` times the link.
// Each group is allowed half of what its flows are.
class Trial {
 public:
  Trial(std::size_t groups, double load, std::size_t flows) : expected_(flows), sent_(flows) {
    std::mt19937 random(1);
    std::vector<double> sums(std::max<std::size_t>(groups, 1));
    double total = 0;
    for (double& rate : expected_) total += rate = std::uniform_real_distribution(1., 4.)(random);
    for (std::size_t id = 0; id < flows; ++id) {
      sums[id % sums.size()] += expected_[id] *= std::min(load, 1.) * kLink / total;
    }
    for (std::size_t group = 0; group < groups; ++group) scheduler_.add_group(sums[group], 0);
    for (Scheduler::Class id = 0; id < flows; ++id) {
      scheduler_.reset(id, kLink, 0);
      if (groups > 0) scheduler_.regroup(id, 1 + id % groups, 0);
      scheduler_.update(id, expected_[id] * (groups > 0 ? 2 : std::max(load, 1.)), kBytes, 0);
    }
  }

  void round() {
    const std::clock_t start = std::clock();
    for (int packets = 0; packets < kPacketsPerRound;) {
      if (const auto id = scheduler_.pick(now_ = scheduler_.next_due(now_))) {
        scheduler_.sent(*id, kBytes);
        ++sent_[*id], ++packets;
        now_ += kPacket;
      }
    }
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    best_ns = std::min(best_ns, seconds * 1e9 / kPacketsPerRound);
  }

  double worst_error() const {
    double worst = 0;
    for (std::size_t id = 0; id < sent_.size(); ++id) {
      const double rate = sent_[id] * (kBytes * kBitPicosecondsPerByte) / static_cast<double>(now_);
      worst = std::max(worst, std::abs(rate / expected_[id] - 1));
    }
    return worst;
  }

  double best_ns = 1e9;

 private:
  TwoLevelScheduler scheduler_{kLink, 4 * kMillisecond};  // as in the agent
  std::vector<double> expected_;
  std::vector<std::uint32_t> sent_;
  Picoseconds now_ = 0;
};

}  // namespace

int main() {
  const std::tuple<const char*, std::size_t, double> shapes[] = {
      {"flat", 0, 0.9}, {"oversubscribed", 0, 3}, {"ten-groups", 10, 0.9}};
  for (const auto& [name, groups, load] : shapes) {
    Trial few(groups, load, 100), many(groups, load, 20'000);
    for (int round = 0; round < kRounds; ++round) few.round(), many.round();
    std::printf("%s 100 %.1f %.5f\n", name, few.best_ns, few.worst_error());
    std::printf("%s 20000 %.1f %.5f\n", name, many.best_ns, many.worst_error());
  }
}
