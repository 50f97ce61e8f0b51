// Admission to a switch's shared buffer, by dynamic thresholds (Choudhury and Hahne, 1998): nobody
// may hold more than a multiple of what is still free.
//
// A lossy switch limits each egress queue. A lossless one limits each ingress port, and past the
// limit pauses its peer and takes what is already on its way into that port's headroom.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace hopscope::sim {

struct BufferConfig {
  std::uint64_t bytes = 0;
  bool lossless = false;
  double queue_alpha = 1;
  double pause_alpha = 0.125;
  std::uint32_t resume_margin_bytes = 3072;
};

class SharedBuffer {
 public:
  enum class Admission { kAdmitted, kAdmittedAndPause, kRefused };

  BufferConfig config;

  void add_port(std::uint32_t headroom_bytes) {
    ports_.push_back({headroom_bytes});
    all_headroom_ += headroom_bytes;
  }

  std::uint64_t queue_bytes(std::size_t out) const { return ports_[out].queue; }

  Admission admit(std::size_t in, std::size_t out, std::uint32_t bytes) {
    PortUse& from = ports_[in];
    const bool fits = config.lossless
                          ? from.headroom == 0 && within(from.shared + bytes, config.pause_alpha)
                          : within(ports_[out].queue + bytes, config.queue_alpha);
    if (fits && bytes <= free_bytes()) {
      from.shared += bytes;
      shared_ += bytes;
      ports_[out].queue += bytes;
      return Admission::kAdmitted;
    }
    if (!config.lossless || from.headroom + bytes > from.headroom_limit) return Admission::kRefused;
    from.headroom += bytes;
    ports_[out].queue += bytes;
    return std::exchange(from.paused, true) ? Admission::kAdmitted : Admission::kAdmittedAndPause;
  }

  // True if the peer of `in` is to be resumed.
  bool release(std::size_t in, std::size_t out, std::uint32_t bytes) {
    PortUse& from = ports_[in];
    const std::uint64_t of_headroom = std::min<std::uint64_t>(from.headroom, bytes);
    from.headroom -= of_headroom;
    from.shared -= bytes - of_headroom;
    shared_ -= bytes - of_headroom;
    ports_[out].queue -= bytes;
    if (!from.paused || from.headroom > 0) return false;
    from.paused =
        from.shared > 0 && !within(from.shared + config.resume_margin_bytes, config.pause_alpha);
    return !from.paused;
  }

 private:
  struct PortUse {
    std::uint64_t headroom_limit;
    std::uint64_t headroom = 0;
    std::uint64_t shared = 0;
    std::uint64_t queue = 0;
    bool paused = false;
  };

  std::uint64_t free_bytes() const {
    const std::uint64_t taken = shared_ + (config.lossless ? all_headroom_ : 0);
    return config.bytes - std::min(config.bytes, taken);
  }
  bool within(std::uint64_t bytes, double alpha) const {
    return static_cast<double>(bytes) <= alpha * static_cast<double>(free_bytes());
  }

  std::vector<PortUse> ports_;
  std::uint64_t all_headroom_ = 0;
  std::uint64_t shared_ = 0;
};

}  // namespace hopscope::sim
