// A frame in the fabric: its header bytes and its length. It is also the event of its own arrival.
#pragma once

#include <cstdint>

#include "nic/core/bytes.h"
#include "sim/engine/due_messages.h"
#include "switch/runtime/pipeline.h"

namespace hopscope::sim {

class Port;

enum class DropReason { kRandomLoss, kLinkDown, kBlackhole, kPipeline, kBufferFull, kDeadlock };

inline bool is_in_queue(DropReason reason) { return reason >= DropReason::kBufferFull; }

inline constexpr std::uint32_t kShortestFrame = 60;
inline constexpr std::uint32_t kEthernetBytes = 14;

// The planner's MAC address of a port: 02, the node's id (3 bytes) and the port's number (2).
inline void store_mac(std::uint8_t* at, std::uint32_t node, std::uint16_t port) {
  nic::store32(at, 0x02000000 | node);
  nic::store16(at + 4, port);
}

// What some record of the simulator keeps with a frame. See per_frame.h.
struct Attachment {
  const void* owner;
  Attachment* next;
};

class alignas(64) Frame final : public Event {
 public:
  // The first three are RoCE's, and the fourth is any packet of an ns-3 socket. A frame that is
  // trimmed has been reported as dropped.
  enum class Kind : std::uint8_t { kData, kAck, kTrimmed, kSocket, kSync, kPause, kResume };

  // The longest ACK with its tag takes 222 bytes. The rest is for headers that a user adds.
  static constexpr std::uint32_t kCapacity = 280;

  static constexpr std::uint32_t kNoFlow = ~0U;

  // The caller writes the `held` header bytes.
  std::uint8_t* reset(std::uint32_t held, std::uint32_t length) {
    offset_ = static_cast<std::uint16_t>(kCapacity - held);
    length_ = length;
    may_open_gate = false;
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

  Port* to = nullptr;
  // For the simulator's own records. No device reads these three.
  mutable Attachment* attachments = nullptr;
  std::uint32_t flow = 0;
  bool may_open_gate = false;  // It may finish a flow that others wait for.

  Kind kind = Kind::kData;
  std::uint16_t charged_bytes = 0;  // in place of its length, unless this is 0
  std::uint8_t traffic_class = 0;

 private:
  void fire(Picoseconds now) override;

  std::uint16_t offset_ = kCapacity;
  std::uint32_t length_ = 0;
  alignas(8) std::uint8_t bytes_[kCapacity];
};
static_assert(sizeof(Frame) == DueMessages::kFetchedBytes);

}  // namespace hopscope::sim
