// The receiving half of a connection: takes packets in order, and says what to answer.
#pragma once

#include <cstdint>

#include "nic/core/wire.h"

namespace hopscope::nic {

class Receiver {
 public:
  enum class Verdict {
    kNext,       // place it, then `accept` it
    kDuplicate,  // acknowledge again: the ACK may have been lost
    kGap,        // NAK
    kSameGap,    // the NAK has been sent
    kInvalid,    // in sequence, but no part of a sound message
  };

  explicit Receiver(std::uint32_t first_psn) : expected_(first_psn & kMask24) {}

  std::uint32_t expected() const { return expected_; }

  // A READ's response does not say how long it is: the caller fills in `message_bytes`.
  Verdict check(const Packet& p) {
    const std::uint32_t ahead = (p.psn - expected_) & kMask24;
    if (ahead > kMask24 / 2) return Verdict::kDuplicate;
    if (ahead > 0) {
      // A number that steps back means that the sender went back and lost the same packet again.
      const bool news = last_ahead_ == 0 || ahead <= last_ahead_;
      last_ahead_ = ahead;
      return news ? Verdict::kGap : Verdict::kSameGap;
    }
    const bool starts = starts_message(p.opcode);
    if (!starts && is_response(p.opcode) != in_response_) return Verdict::kInvalid;
    const std::uint32_t left = left_before(p);
    const bool fits = ends_message(p.opcode) ? p.payload_bytes == left : p.payload_bytes < left;
    return fits && starts == (left_bytes_ == 0) ? Verdict::kNext : Verdict::kInvalid;
  }

  std::uint64_t address(const Packet& p) const {
    return starts_message(p.opcode) ? p.address : address_;
  }
  std::uint32_t key(const Packet& p) const { return starts_message(p.opcode) ? p.key : key_; }

  void accept(const Packet& p) {
    address_ = address(p) + p.payload_bytes;
    key_ = key(p);
    left_bytes_ = left_before(p) - p.payload_bytes;
    in_response_ = is_response(p.opcode);
    if (ends_message(p.opcode)) msn_ = (msn_ + 1) & kMask24;
    expected_ = (expected_ + 1) & kMask24;
    last_ahead_ = 0;
  }

  void answer(Syndrome syndrome, Packet& ack) const {
    ack.opcode = Opcode::kAcknowledge;
    ack.syndrome = syndrome;
    ack.psn = (expected_ - (syndrome == Syndrome::kAck ? 1 : 0)) & kMask24;
    ack.msn = msn_;
  }

 private:
  std::uint32_t left_before(const Packet& p) const {
    if (p.opcode == Opcode::kReadRequest) return 0;
    return starts_message(p.opcode) ? p.message_bytes : left_bytes_;
  }

  std::uint32_t expected_;
  std::uint32_t last_ahead_ = 0;
  std::uint32_t msn_ = 0;
  std::uint32_t left_bytes_ = 0;  // of the message under way
  std::uint32_t key_ = 0;
  bool in_response_ = false;
  std::uint64_t address_ = 0;
};

}  // namespace hopscope::nic
