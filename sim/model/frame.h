// A frame in the fabric: its header bytes and its length. It is also the event of its own arrival.
#pragma once

#include <cstdint>
#include <cstring>

#include "nic/core/bytes.h"
#include "sim/model/timing_wheel.h"
#include "switch/runtime/pipeline.h"

namespace hopscope::sim {

class Port;

enum class DropReason { kRandomLoss, kLinkDown, kBlackhole, kPipeline, kBufferFull, kDeadlock };

inline bool is_in_queue(DropReason reason) { return reason >= DropReason::kBufferFull; }

inline constexpr std::uint32_t kShortestFrame = 60;

// The planner's MAC address of a port: 02, the node's id (3 bytes) and the port's number (2).
inline void store_mac(std::uint8_t* at, std::uint32_t node, std::uint16_t port) {
  nic::store32(at, 0x02000000 | node);
  nic::store16(at + 4, port);
}

class alignas(64) Frame final : public Event {
 public:
  enum class Kind : std::uint8_t { kData, kAck, kSync, kPause, kResume };

  // The longest ACK with its tag takes 214 bytes. The rest is for headers that a user adds.
  static constexpr std::uint32_t kCapacity = 280;

  static constexpr std::uint32_t kNoFlow = ~0U;

  // Fetches the fields and the usual headers, which lie at the end. Any address is harmless.
  static void prefetch(const Event* event) {
    const auto start = reinterpret_cast<std::uintptr_t>(event);
    for (const std::size_t offset : {std::size_t{0}, sizeof(Frame) - 128, sizeof(Frame) - 64}) {
      __builtin_prefetch(reinterpret_cast<const void*>(start + offset));
    }
  }

  // The same for the port that it arrives at. Any event of two words or more is harmless.
  static void prefetch_port(const Event* event) {
    const void* port;
    std::memcpy(&port, reinterpret_cast<const char*>(event) + sizeof(Event), sizeof port);
    __builtin_prefetch(port);
  }

  // The caller writes the `held` header bytes.
  std::uint8_t* reset(std::uint32_t held, std::uint32_t length) {
    offset_ = static_cast<std::uint16_t>(kCapacity - held);
    length_ = length;
    return bytes_ + offset_;
  }

  bool is_packet() const { return kind < Kind::kSync; }
  bool is_flow_control() const { return kind >= Kind::kPause; }
  const std::uint8_t* data() const { return bytes_ + offset_; }
  std::uint32_t held() const { return kCapacity - offset_; }
  std::uint32_t length() const { return length_; }

  // A pipeline works on a view, which is then taken back.
  p4::FrameView view() { return {bytes_, bytes_ + offset_, held(), length_}; }
  void adopt(const p4::FrameView& view) {
    offset_ = static_cast<std::uint16_t>(view.data - bytes_);
    length_ = view.length;
  }

  Port* to = nullptr;               // first, for `prefetch_port`
  std::uint32_t charged_bytes = 0;  // in place of its length, unless this is 0
  // For the simulator's own records. No device reads these two.
  std::uint32_t flow = 0;
  mutable std::uint32_t note = 0;
  Kind kind = Kind::kData;
  std::uint8_t traffic_class = 0;

 private:
  void fire(Picoseconds now) override;

  std::uint16_t offset_ = kCapacity;
  std::uint32_t length_ = 0;
  alignas(8) std::uint8_t bytes_[kCapacity];
};

}  // namespace hopscope::sim
