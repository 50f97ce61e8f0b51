// The interface between the transport and a host's load balancer, which picks each packet's
// entropy. Switches hash on it, so packets with one entropy take one path.
#pragma once

#include <cstdint>
#include <memory>

#include "nic/core/congestion/scheme.h"

namespace hopscope::nic {

inline constexpr int kEntropies = 4096;

// One connection's state.
class Balancer {
 public:
  virtual ~Balancer() = default;
  // For the data packet that leaves now. Only its remainder by `kEntropies` counts.
  virtual std::uint16_t next_entropy(Picoseconds now) = 0;
  // A packet with this entropy has been acknowledged.
  virtual void on_feedback(std::uint16_t /*entropy*/, const Feedback& /*feedback*/) {}
  // For every kind of loss.
  virtual void on_loss(const Loss& /*loss*/) {}
};

// A balancer's configuration. It outlives the connections that it starts.
class BalancingScheme {
 public:
  virtual ~BalancingScheme() = default;
  // `seed` differs by connection, and is the same in every run of one scenario.
  virtual std::unique_ptr<Balancer> start(const Path& path, std::uint64_t seed) const = 0;
};

// SplitMix64 (Steele et al., 2014). The standard's distributions differ between libraries.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  // From 0 to `sides` - 1.
  std::uint16_t roll(std::uint32_t sides) {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return static_cast<std::uint16_t>((mixed >> 32) * sides >> 32);
  }

 private:
  std::uint64_t state_;
};

}  // namespace hopscope::nic
