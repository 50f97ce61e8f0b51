// The sending half of a connection: cuts messages into packets, and sends lost ones again.
//
// A timeout does not prove a loss, since a queue or a pause may hold the packets. So the sender
// only repeats its latest packet, as a probe. If earlier ones are missing, the receiver answers
// with a NAK, and recovery starts from that. A needless timeout thus costs one packet.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "nic/core/flight.h"
#include "nic/core/footprint.h"
#include "nic/core/retry.h"
#include "nic/core/scoreboard.h"
#include "nic/core/units.h"
#include "nic/core/wire.h"

namespace hopscope::nic {

// Also of a SEND, which has no address and no key.
struct WriteRequest {
  std::uint64_t id = 0;  // the caller's, given back on completion
  std::uint64_t bytes = 0;
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  const std::uint8_t* data = nullptr;  // stays valid until completion; null sends lengths alone
  std::optional<std::uint32_t> immediate = std::nullopt;  // for the peer's application
};

struct ReadRequest {
  std::uint64_t id = 0;  // the caller's, given back on completion
  std::uint64_t bytes = 0;
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  std::uint8_t* data = nullptr;  // stays valid until completion; null discards the bytes
};

// kReadRequest and kReadResponse are the halves of our own READ, whose response is acknowledged.
enum class Verb : std::uint8_t { kWrite, kSend, kStandardRead, kReadRequest, kReadResponse };

inline constexpr std::uint64_t kMaxMessageBytes = 1U << 31;  // InfiniBand's limit

inline void check_send_size(std::uint64_t bytes) {
  if (bytes > kMaxMessageBytes) throw std::invalid_argument("a SEND has at most 2 GiB");
}

// Calls `take(part, is_last)` for each part of at most `most` bytes. An empty request has one.
template <typename Request, typename Take>
void for_each_part(const Request& request, std::uint64_t most, Take take) {
  std::uint64_t done = 0;
  do {
    Request part = request;
    part.bytes = std::min(most, request.bytes - done);
    part.address += done;
    if (part.data != nullptr) part.data += done;
    done += part.bytes;
    take(part, done == request.bytes);
  } while (done < request.bytes);
}

// Bounds what a peer can make a selective receiver hold.
inline constexpr std::uint32_t kFurthestEarlyPacket = 1U << 18;

// Both ends of a connection have the same.
struct Recovery {
  enum class Kind : std::uint8_t {
    kGoBackN,
    // Mittal et al., SIGCOMM 2018: only what is missing behind a later packet is sent again, and at
    // most one bandwidth-delay product is in flight.
    kIrn,
    kSack,  // Selective acknowledgements, for packets that come in any order. See scoreboard.h.
  };

  Kind kind = Kind::kGoBackN;
  // In packets. One that ends a message or fills the window is acknowledged too.
  std::uint32_t ack_interval = 1;
  // After a NAK, go-back-N starts again at a multiple of this many packets into the message.
  std::uint32_t chunk_packets = 1;
  // With selective acknowledgements: the least time by which a packet may be overtaken.
  Picoseconds reordering = 0;

  bool is_selective() const { return kind != Kind::kGoBackN; }
};

struct SenderStats {
  std::uint64_t acked_bytes = 0;
  std::uint64_t resent_packets = 0;
  std::uint64_t timeouts = 0;
};

class Sender {
 public:
  enum class Verdict {
    kStale,
    kAccepted,
    kRefused,
    kGaveUp,
    kUnasked,  // a response to no READ
    kMisfit,   // a response of the wrong size, as from a peer with another MTU
  };

  // The policies outlive the sender.
  Sender(std::uint32_t first_psn, std::uint32_t payload_bytes, std::uint32_t read_payload_bytes,
         Picoseconds base_rtt, const RetryPolicy& retry, const Recovery& recovery);

  struct Completed {
    std::uint64_t id;
    Verb verb;
  };

  // All but a WRITE are at most one message long.
  void post(const WriteRequest& request, Verb verb = Verb::kWrite);
  void post_standard_read(const ReadRequest& request);
  // Of each packet of a standard READ's response. Both ends must have the same.
  std::uint32_t read_payload_bytes() const { return read_payload_bytes_; }
  bool idle() const { return acked_.seq == end_seq_; }

  // Whether there is a packet that the window lets out. The last one may overshoot it, so that a
  // window below one packet still sends, at its pace.
  bool can_send(double window_bytes) const {
    if (board_) return can_send_selectively(window_bytes);
    // The probe goes alone, so that neither a dead path nor a deep queue is flooded.
    if (probe_ != Probe::kNone) return probe_ == Probe::kDue;
    if (!repairing() && (next_.seq == end_seq_ || next_.seq >= acked_.seq + kMaxInFlight)) {
      return false;
    }
    if (has_read_ && next_read_must_wait()) return false;
    return !awaits_ack() || repairing() || bytes_before(next_) < window_bytes;
  }

  // Fills in the transport fields of the next packet. Our own READ also gets `has_int`, since it
  // would be taken for the standard's on RoCEv2's port.
  void describe_next(Packet& packet) const {
    const std::uint64_t seq = next_to_send();
    describe(seq == next_.seq ? next_ : at(seq), packet);
  }
  // The same, for a packet that leaves now.
  void send_next(Packet& packet, double window_bytes, Picoseconds now);

  Verdict on_acknowledge(const Packet& ack, Picoseconds now);
  // For a packet of a standard READ's response, whose bytes it places.
  Verdict on_response(const Packet& response, Picoseconds now);
  // By the last ACK that was not stale; 0 if that gave none.
  Picoseconds round_trip() const { return round_trip_; }
  // Gives the payload that has been acknowledged since the last call.
  double take_acked_bytes() { return static_cast<double>(std::exchange(newly_acked_bytes_, 0)); }
  double flight_bytes() const {
    return board_ ? board_->flight_bytes() : std::max(bytes_before(next_), 0.0);
  }
  // What ACKs and timers have shown. The caller clears it.
  std::vector<Loss>& losses() { return losses_; }
  // Whether the last ACK answered a probe and made progress, so that the probe was needed.
  bool probe_repaired() const { return probe_repaired_; }
  // Its last progress, or when it last began to send.
  void wait_from(Picoseconds now) { waiting_since_ = now; }
  Picoseconds waiting_since() const { return waiting_since_; }

  // A request that has been acknowledged whole, each once and in order.
  std::optional<Completed> pop_completed();

  Picoseconds timeout() const {
    return timeout_.get(retry_) +
           (sent_seq_ - acked_.seq > retry_.few_packets ? retry_.queueing : 0);
  }
  // The timer runs only while an ACK is due. A packet that waits for the pacer is not late.
  Picoseconds deadline() const {
    return board_ ? std::min(timeout_at(), board_->loss_time()) : timeout_at();
  }
  // At the deadline. False when the connection gives up.
  bool on_deadline(Picoseconds now) {
    if (board_) find_losses(now);
    return timeout_at() > now || on_timeout(now);
  }

  // Each packet has left at least once.
  bool has_sent_all() const { return sent_seq_ == end_seq_; }
  bool has_unsent() const { return repairing() || next_.seq != end_seq_; }
  bool resends_next() const { return probes_next() || repairing() || next_.seq < sent_seq_; }
  bool probes_next() const { return probe_ == Probe::kDue; }
  // A packet that is known to be lost has yet to be acknowledged.
  bool recovering() const { return first_nak_ != kNever || acked_.seq < lost_seq_ || repairing(); }
  // There has been no progress since a timeout.
  bool timed_out() const { return timeouts_in_a_row_ > 0; }

  std::uint64_t acked_seq() const { return std::max(acked_.seq, highest_seq_); }
  std::uint64_t next_seq() const { return next_.seq; }
  SenderStats stats() const { return {acked_.byte, resent_packets_, timeouts_}; }

  void list_memory(Footprint& footprint) const {
    footprint.add_items(messages_);
    footprint.add_items(flight_.ring());
  }

 private:
  // Half of the sequence space, so that a PSN is never ambiguous.
  static constexpr std::uint64_t kMaxInFlight = 1U << 23;

  // A longer standard READ is several, so that `flight_` stays small.
  static constexpr std::uint64_t kMaxReadPackets = 1U << 16;

  // An RNR NAK puts sending off until `timer_start_`, and a probe then tries again.
  enum class Probe : std::uint8_t { kNone, kDue, kSent, kPutOff };

  struct Message {
    WriteRequest request;  // its own part, when a request is longer than one message may be
    std::uint64_t first_seq;
    std::uint64_t end_seq;
    std::uint64_t first_byte;
    bool ends_request;
    Verb verb;
    std::uint32_t reads_before;  // standard ones; it wraps
  };

  // A place in the stream of packets.
  struct Cursor {
    std::uint64_t seq = 0;
    std::uint64_t byte = 0;
    std::size_t message = 0;
  };

  void move(Cursor& cursor, std::uint64_t seq) const;
  Cursor at(std::uint64_t seq) const;
  void describe(const Cursor& at, Packet& packet) const;
  double bytes_before(const Cursor& at) const {
    return static_cast<double>(static_cast<std::int64_t>(at.byte - acked_.byte));
  }
  bool awaits_ack() const { return asked_seq_ > acked_.seq; }
  Picoseconds timeout_at() const {
    if (probe_ == Probe::kPutOff) return timer_start_;
    // A packet that is known to be lost waits only for its turn.
    const bool waits_to_resend = board_ && board_->has_lost() && board_->flight_bytes() == 0;
    const bool is_due =
        awaits_ack() && !probes_next() && (probe_ == Probe::kSent || !waits_to_resend);
    return is_due ? timer_start_ + timeout() : kNever;
  }
  bool on_timeout(Picoseconds now);
  std::uint64_t next_to_send() const {
    if (probes_next()) return probe_seq_;
    return !repairing() ? next_.seq : board_ ? board_->first_lost() : repair_seq_;
  }
  void note_probe(Picoseconds now);
  void note_progress(Picoseconds now);
  void note_loss(Loss::Kind kind, Picoseconds now);
  void advance(std::uint64_t seq, Picoseconds now);
  Verdict on_gap(std::uint64_t early_seq, Picoseconds now);
  Verdict on_not_ready(Picoseconds wait, Picoseconds now);
  void go_back(std::uint32_t chunk_packets);
  std::uint64_t unwrapped(std::uint32_t psn) const {
    return acked_.seq + ((psn - first_psn_ - acked_.seq) & kMask24);
  }

  // The same, for a number that may be behind. One from before the first packet is huge.
  std::uint64_t nearest(std::uint32_t psn) const {
    const std::uint64_t seq = unwrapped(psn);
    return seq - acked_.seq > kMask24 / 2 ? seq - (kMask24 + 1) : seq;
  }

  // These are in sender_sack.cc.
  bool can_send_selectively(double window_bytes) const;
  void send_selectively(Packet& packet, double window_bytes, Picoseconds now);
  Verdict on_sack(const Packet& ack, Picoseconds now);
  void find_losses(Picoseconds now);

  // These are in sender_reads.cc.
  bool next_read_must_wait() const;
  void describe_read(const Message& m, std::uint64_t seq, Packet& packet) const;
  std::uint64_t first_awaited(std::uint64_t limit) const;
  Verdict on_lost_response(std::uint64_t lost_seq, std::uint64_t seen_seq, Picoseconds now);

  bool repairing() const { return board_ ? board_->has_lost() : repair_seq_ < lost_seq_; }
  void repair_from(std::uint64_t seq);

  std::uint32_t first_psn_;
  std::uint32_t payload_bytes_;
  std::uint32_t read_payload_bytes_;
  std::uint32_t reads_posted_ = 0;
  const RetryPolicy& retry_;
  const Recovery& recovery_;
  RetransmissionTimeout timeout_;
  Picoseconds timer_start_ = 0;
  Picoseconds round_trip_ = 0;
  Picoseconds waiting_since_ = 0;
  Picoseconds first_nak_ = kNever;  // since the last progress
  std::uint64_t probe_seq_ = 0;
  int timeouts_in_a_row_ = 0;
  Probe probe_ = Probe::kNone;
  bool probe_repaired_ = false;
  bool ignores_naks_ = false;  // until the next progress
  bool has_read_ = false;  // A standard READ has been posted, which excludes selective recovery.

  std::vector<Message> messages_;
  std::size_t reported_ = 0;  // messages before this one are done with
  Cursor acked_;
  Cursor next_;
  std::uint64_t sent_seq_ = 0;   // one past the highest packet ever sent
  std::uint64_t asked_seq_ = 0;  // one past the last packet that asked for an ACK
  // Of IRN: what has not arrived from the first up to the second is to be resent.
  std::uint64_t repair_seq_ = 0;
  std::uint64_t lost_seq_ = 0;
  std::uint64_t seen_beyond_loss_ = 0;  // the latest answer behind a lost response, or 0
  Flight flight_;
  std::unique_ptr<Scoreboard> board_;  // in its place, once there is something to send by SACK
  std::uint64_t highest_seq_ = 0;      // one past the highest packet that a SACK has named
  std::uint64_t newly_acked_bytes_ = 0;
  std::vector<Loss> losses_;
  std::uint64_t end_seq_ = 0;
  std::uint64_t end_byte_ = 0;
  std::uint64_t resent_packets_ = 0;
  std::uint64_t timeouts_ = 0;
};

}  // namespace hopscope::nic
