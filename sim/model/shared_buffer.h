// Admission to a switch's shared buffer, by dynamic thresholds (Choudhury and Hahne, 1998): nobody
// may hold more than a multiple of what is still free. Each port has an ingress and an egress class
// for each priority.
//
// A lossy switch limits each egress class. A lossless one limits each ingress class, and past the
// limit pauses its peer and takes what is already on its way into that class's headroom.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "nic/core/footprint.h"

namespace hopscope::sim {

struct BufferConfig {
  std::uint64_t bytes = 0;
  bool lossless = false;
  double queue_alpha = 1;
  std::uint32_t reserve_bytes = 0;  // that an ingress class has to itself, if lossless
  std::uint32_t resume_margin_bytes = 3072;
};

class SharedBuffer {
 public:
  enum class Admission { kAdmitted, kAdmittedAndPause, kRefused };

  BufferConfig config;

  // Classes count from 0. One without headroom sets nothing aside.
  void add_class(std::uint64_t headroom_bytes, double pause_alpha) {
    port_classes_.push_back({headroom_bytes, pause_alpha});
    all_headroom_ += headroom_bytes;
    reserves_ += headroom_bytes != 0;
  }

  // `queue_bytes` wait in the egress class. What is `unpausable` may take whatever is free, and
  // what is `forced` is never refused.
  Admission admit(std::size_t in, std::uint64_t queue_bytes, std::uint32_t bytes,
                  bool unpausable = false, bool forced = false) {
    if (!config.lossless) {
      if (!forced && (bytes > free_bytes() || !within(queue_bytes + bytes, config.queue_alpha))) {
        return Admission::kRefused;
      }
      shared_ += bytes;
      return Admission::kAdmitted;
    }
    PortClass& from = port_classes_[in];
    const std::uint64_t share = shared_part(from.held + bytes);
    const std::uint64_t more = share - shared_part(from.held);
    const bool has_room = more <= free_bytes();
    if (!(has_room && from.headroom == 0 && within(share, from.alpha))) {
      if (from.headroom + bytes <= from.headroom_limit) {
        from.headroom += bytes;
        return std::exchange(from.paused, true) ? Admission::kAdmitted
                                                : Admission::kAdmittedAndPause;
      }
      if (!(has_room && unpausable) && !forced) return Admission::kRefused;
    }
    from.held += bytes;
    shared_ += more;
    return Admission::kAdmitted;
  }

  // True if the peer of `in` is to be resumed.
  bool release(std::size_t in, std::uint32_t bytes) {
    if (!config.lossless) {
      shared_ -= bytes;
      return false;
    }
    PortClass& from = port_classes_[in];
    const std::uint64_t of_headroom = std::min<std::uint64_t>(from.headroom, bytes);
    from.headroom -= of_headroom;
    shared_ -= shared_part(from.held);
    from.held -= bytes - of_headroom;
    const std::uint64_t share = shared_part(from.held);
    shared_ += share;
    if (!from.paused || from.headroom > 0) return false;
    from.paused = share > 0 && !within(share + config.resume_margin_bytes, from.alpha);
    return !from.paused;
  }

  double queue_limit_bytes() const {
    return config.lossless ? std::numeric_limits<double>::infinity()
                           : config.queue_alpha * static_cast<double>(free_bytes());
  }

  void list_memory(nic::Footprint& footprint) const { footprint.add_items(port_classes_); }

 private:
  struct PortClass {
    std::uint64_t headroom_limit;
    double alpha;
    std::uint64_t headroom = 0;
    std::uint64_t held = 0;  // in its reserve and in the shared part
    bool paused = false;
  };

  std::uint64_t shared_part(std::uint64_t held) const {
    return held - std::min<std::uint64_t>(held, config.reserve_bytes);
  }
  std::uint64_t free_bytes() const {
    const std::uint64_t set_aside = all_headroom_ + reserves_ * config.reserve_bytes;
    return config.bytes - std::min(config.bytes, shared_ + set_aside);
  }
  bool within(std::uint64_t bytes, double alpha) const {
    return static_cast<double>(static_cast<std::int64_t>(bytes)) <=
           alpha * static_cast<double>(static_cast<std::int64_t>(free_bytes()));
  }

  std::vector<PortClass> port_classes_;
  std::uint64_t all_headroom_ = 0, reserves_ = 0;
  std::uint64_t shared_ = 0;
};

}  // namespace hopscope::sim
