// The sending half of a connection: cuts messages into packets, and recovers by go-back-N.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "nic/core/units.h"
#include "nic/core/wire.h"

namespace hopscope::nic {

struct WriteRequest {
  std::uint64_t id = 0;  // the caller's, given back on completion
  std::uint64_t bytes = 0;
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  const std::uint8_t* data = nullptr;  // stays valid until completion; null sends lengths alone
};

enum class Verb : std::uint8_t { kWrite, kReadRequest, kReadResponse };

inline constexpr std::uint64_t kMaxMessageBytes = 1U << 31;  // InfiniBand's limit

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

struct RetryPolicy {
  // The first timeout, in base round trips. Queues can add several before the first ACK comes.
  int first_timeout_rtts = 16;
  Picoseconds max_timeout = 500 * kMillisecond;  // each timeout doubles the next, up to this
  // A connection fails when it has made no progress for both this long and this many timeouts.
  Picoseconds give_up_after = 8 * kSecond;
  int give_up_timeouts = 7;
};

struct SenderStats {
  std::uint64_t acked_bytes = 0;
  std::uint64_t resent_packets = 0;
  std::uint64_t timeouts = 0;
};

class Sender {
 public:
  enum class Verdict { kStale, kAccepted, kRefused, kGaveUp };

  Sender(std::uint32_t first_psn, std::uint32_t payload_bytes, Picoseconds base_rtt,
         const RetryPolicy& retry);

  struct Completed {
    std::uint64_t id;
    Verb verb;
  };

  // A READ's request or response is at most one message long.
  void post(const WriteRequest& request, Verb verb = Verb::kWrite);
  bool idle() const { return acked_.seq == end_seq_; }

  // Whether there is a packet that the window lets out. The last one may overshoot it, so that a
  // window below one packet still sends, at its pace.
  bool can_send(double window_bytes) const {
    const std::uint64_t in_flight = next_.seq - acked_.seq;
    if (next_.seq == end_seq_ || in_flight >= kMaxInFlight) return false;
    // After a timeout one packet probes the path, so that a dead path is not flooded.
    if (in_flight == 0) return true;
    return timeouts_in_a_row_ == 0 && static_cast<double>(next_.byte - acked_.byte) < window_bytes;
  }

  // Fills in the transport fields of the next packet.
  void describe_next(Packet& packet) const;
  void mark_sent(Picoseconds now);

  Verdict on_acknowledge(const Packet& ack, Picoseconds now);

  // A request that has been acknowledged whole, each once and in order.
  std::optional<Completed> pop_completed();

  Picoseconds deadline() const { return deadline_; }
  // False when the connection gives up.
  bool on_timeout(Picoseconds now);

  std::uint64_t acked_seq() const { return acked_.seq; }
  std::uint64_t next_seq() const { return next_.seq; }
  SenderStats stats() const { return {acked_.byte, resent_packets_, timeouts_}; }

 private:
  // Half of the sequence space, so that a PSN is never ambiguous.
  static constexpr std::uint64_t kMaxInFlight = 1U << 23;

  struct Message {
    WriteRequest request;  // its own part, when a request is longer than one message may be
    std::uint64_t first_seq;
    std::uint64_t end_seq;
    std::uint64_t first_byte;
    bool ends_request;
    Verb verb;
  };

  // A place in the stream of packets.
  struct Cursor {
    std::uint64_t seq = 0;
    std::uint64_t byte = 0;
    std::size_t message = 0;
  };

  void move(Cursor& cursor, std::uint64_t seq) const;

  std::uint32_t first_psn_;
  std::uint32_t payload_bytes_;
  RetryPolicy retry_;
  Picoseconds first_timeout_;
  Picoseconds timeout_;
  Picoseconds deadline_ = kNever;
  Picoseconds waiting_since_ = 0;
  int timeouts_in_a_row_ = 0;

  std::vector<Message> messages_;
  std::size_t reported_ = 0;  // messages before this one are done with
  Cursor acked_;
  Cursor next_;
  std::uint64_t sent_seq_ = 0;  // one past the highest packet ever sent
  std::uint64_t end_seq_ = 0;
  std::uint64_t end_byte_ = 0;
  std::uint64_t resent_packets_ = 0;
  std::uint64_t timeouts_ = 0;
};

}  // namespace hopscope::nic
