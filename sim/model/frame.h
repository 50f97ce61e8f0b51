// A frame in the fabric: its header bytes and its length. It is also the event of its own arrival.
#pragma once

#include <cstdint>

#include "sim/model/events.h"
#include "sim/model/pool.h"
#include "switch/runtime/pipeline.h"

namespace hopscope::sim {

class Port;

enum class DropReason { kRandomLoss, kLinkDown, kBlackhole, kPipeline, kBufferFull, kDeadlock };

class alignas(64) Frame final : public ns3::EventImpl {
 public:
  enum class Kind : std::uint8_t { kData, kPause, kResume };

  // The longest ACK with its tag takes 194 bytes. The rest is for headers that a user adds.
  static constexpr std::uint32_t kCapacity = 280;

  // Fetches the fields and the usual headers, which lie at the end. Any address is harmless.
  static void prefetch(const ns3::EventImpl* event) {
    const auto start = reinterpret_cast<std::uintptr_t>(event);
    for (const std::size_t offset : {std::size_t{0}, sizeof(Frame) - 128, sizeof(Frame) - 64}) {
      __builtin_prefetch(reinterpret_cast<const void*>(start + offset));
    }
  }

  // Makes this a data frame, whose `held` header bytes the caller writes.
  std::uint8_t* reset(std::uint32_t held, std::uint32_t length) {
    kind = Kind::kData;
    offset_ = static_cast<std::uint16_t>(kCapacity - held);
    length_ = length;
    return bytes_ + offset_;
  }

  const std::uint8_t* data() const { return bytes_ + offset_; }
  std::uint32_t held() const { return kCapacity - offset_; }
  std::uint32_t length() const { return length_; }

  // A pipeline works on a view, which is then taken back.
  p4::FrameView view() { return {bytes_, bytes_ + offset_, held(), length_}; }
  void adopt(const p4::FrameView& view) {
    offset_ = static_cast<std::uint16_t>(view.data - bytes_);
    length_ = view.length;
  }

  Port* to = nullptr;
  Picoseconds arrival = 0;
  Kind kind = Kind::kData;

 private:
  void Notify() override;

  std::uint16_t offset_ = kCapacity;
  std::uint32_t length_ = 0;
  std::uint8_t bytes_[kCapacity];
};

// What the devices of one fabric share.
struct Medium {
  Pool<Frame> frames;
  std::uint64_t transmissions = 0;  // a frame counts once on each link
  // The simulator stops at this count, so that its driver can report progress.
  std::uint64_t stop_at_transmissions = 0;
};

}  // namespace hopscope::sim
