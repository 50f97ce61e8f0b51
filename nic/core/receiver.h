// The receiving half of a connection: takes packets in order, and says what to answer.
#pragma once

#include <cstdint>
#include <optional>

#include "nic/core/wire.h"

namespace hopscope::nic {

class Receiver {
 public:
  enum class Verdict {
    kNext,         // place it, then `accept` it
    kDuplicate,    // acknowledge again: the ACK may have been lost
    kGap,          // NAK
    kSameGap,      // the NAK has been sent
    kInvalid,      // in sequence, but no part of a sound message
    kUnsupported,  // in sequence, but of an operation that we do not have
  };

  explicit Receiver(std::uint32_t first_psn) : expected_(first_psn & kMask24) {}

  std::uint32_t expected() const { return expected_; }
  // The messages that it has taken whole.
  std::uint32_t msn() const { return msn_; }

  // A READ's response does not say how long it is: the caller fills in `message_bytes`.
  Verdict check(const Packet& p) {
    const std::uint32_t ahead = (p.psn - expected_) & kMask24;
    if (ahead > kMask24 / 2) return Verdict::kDuplicate;
    if (ahead > 0) {
      if (not_ready_ && !p.is_probe) return Verdict::kSameGap;
      // A number that steps back means that the sender went back and lost the same packet again.
      const bool news = last_ahead_ == 0 || ahead <= last_ahead_ || not_ready_;
      last_ahead_ = ahead;
      return news ? Verdict::kGap : Verdict::kSameGap;
    }
    if (p.opcode > Opcode::kResponseOnly) return Verdict::kUnsupported;
    if (under_way_ != (starts_message(p.opcode) ? Kind::kNone : kind(p.opcode))) {
      return Verdict::kInvalid;
    }
    if (is_send(p.opcode)) return Verdict::kNext;  // which may be of any length
    const std::uint32_t left = left_before(p);
    const bool fits = ends_message(p.opcode) ? p.payload_bytes == left : p.payload_bytes < left;
    return fits ? Verdict::kNext : Verdict::kInvalid;
  }

  // These three are of the next packet of a WRITE or a response.
  std::uint64_t address(const Packet& p) const {
    return starts_message(p.opcode) ? p.address : address_;
  }
  std::uint32_t key(const Packet& p) const { return starts_message(p.opcode) ? p.key : key_; }
  std::uint32_t message_bytes(const Packet& p) const {
    return starts_message(p.opcode) ? p.message_bytes : message_bytes_;
  }

  // Where an early packet goes, if it is a full one in the middle of the WRITE under way.
  std::optional<std::uint64_t> early_address(const Packet& p) const {
    const std::uint64_t offset = std::uint64_t{(p.psn - expected_) & kMask24} * full_bytes_;
    const bool fits = under_way_ == Kind::kWrite && p.opcode == Opcode::kWriteMiddle &&
                      p.payload_bytes == full_bytes_ && offset + full_bytes_ < left_bytes_;
    return fits ? std::optional(address_ + offset) : std::nullopt;
  }
  // The next packet was such a one. False if those between have not been as the first was.
  bool accept_placed() {
    if (under_way_ != Kind::kWrite || left_bytes_ <= full_bytes_) return false;
    address_ += full_bytes_;
    left_bytes_ -= full_bytes_;
    expected_ = (expected_ + 1) & kMask24;
    return true;
  }

  // The request of a standard READ takes a sequence number for each packet of its response.
  void accept(const Packet& p, std::uint32_t numbers = 1) {
    if (starts_message(p.opcode)) full_bytes_ = p.payload_bytes;
    address_ = address(p) + p.payload_bytes;
    key_ = key(p);
    message_bytes_ = message_bytes(p);
    left_bytes_ = left_before(p) - p.payload_bytes;
    under_way_ = ends_message(p.opcode) ? Kind::kNone : kind(p.opcode);
    if (ends_message(p.opcode)) msn_ = (msn_ + 1) & kMask24;
    expected_ = (expected_ + numbers) & kMask24;
    last_ahead_ = 0;
    not_ready_ = false;
  }

  // The next packet gets an RNR NAK. A NAK for those behind it would cut the sender's wait short.
  void put_off() { not_ready_ = true; }

  void answer(Syndrome syndrome, Packet& ack) const {
    ack.opcode = Opcode::kAcknowledge;
    ack.syndrome = syndrome;
    ack.psn = (expected_ - (syndrome == Syndrome::kAck ? 1 : 0)) & kMask24;
    ack.msn = msn_;
  }

 private:
  enum class Kind : std::uint8_t { kNone, kSend, kWrite, kResponse };

  static Kind kind(Opcode op) {
    return is_write(op) ? Kind::kWrite : is_send(op) ? Kind::kSend : Kind::kResponse;
  }

  std::uint32_t left_before(const Packet& p) const {
    if (p.opcode == Opcode::kReadRequest) return 0;
    return starts_message(p.opcode) ? p.message_bytes : left_bytes_;
  }

  std::uint32_t expected_;
  std::uint32_t last_ahead_ = 0;
  std::uint32_t msn_ = 0;
  std::uint32_t message_bytes_ = 0;  // of the message under way
  std::uint32_t left_bytes_ = 0;
  std::uint32_t full_bytes_ = 0;  // of its first packet
  std::uint32_t key_ = 0;
  Kind under_way_ = Kind::kNone;
  bool not_ready_ = false;
  std::uint64_t address_ = 0;
};

}  // namespace hopscope::nic
