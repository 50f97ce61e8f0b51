// The packets that one end sent and received, as a rerun makes them again.
#pragma once

#include <optional>
#include <unordered_map>

#include "nic/record/identity.h"

namespace hopscope::record {

// controller/hopscope/analyse/rerun/running.py has the same layout. What is not known is -1.
struct Row {
  enum Trait : std::uint16_t {
    kIsArrival = 1,
    kHasArrived = 2,  // Of an arrival it says that the peer's record has that packet.
    kMarked = 4,
    kTrimmed = 8,
    kResent = 16,
    kByTimer = 32,
    kIsTimed = 64,    // Otherwise an arrival's time is inferred.
    kIsProbe = 128,   // for a lost tail
    kIsUnsure = 256,  // It has copies, and the record does not tell which of them were lost.
  };

  std::int64_t time_ns = 0;
  std::int64_t window_bytes = -1, rate_bps = -1, timer_ns = -1;
  std::int64_t unsent_bytes = -1;   // that the application had given, after this packet
  std::int64_t offered_bytes = -1;  // TCP's receive window
  std::int64_t seq = -1, ack = -1;
  std::uint32_t ip_bytes = 0, payload_bytes = 0;
  std::uint16_t header_bytes = 0;
  std::uint16_t flags = 0;  // TCP's; or RoCE's opcode, and above it an ACK's syndrome
  std::uint16_t traits = 0;
  std::uint16_t port = 0;           // of the transport
  std::uint16_t segment_bytes = 0;  // of payload, if the NIC cuts or has joined this packet
  std::int16_t reordering = -1;     // the duplicate ACKs that TCP waits for
  std::int32_t ip_id = -1;
};
static_assert(sizeof(Row) == 88);

class Trace {
 public:
  enum class Ending : std::uint32_t { kWhole, kDiffers, kLacksPeer };

  Proofs proofs;

  // Unless it `kIsTimed`, it gets the next sampled time. `proved` is what the block's hash covers.
  // A packet beyond those that were recorded is left out.
  void add_sent(Row row, std::string_view headers, Identity identity, std::string_view proved);
  void add_arrival(Row row, std::string_view headers, Identity identity);
  // For a packet that the NIC cuts up: it is lost if any of its pieces is.
  void add_piece(Identity identity);

  // The place among the sent packets of the one that the peer has now received, if it is there yet.
  // Only if `may_repeat` can one arrive twice.
  std::optional<std::size_t> deliver(Identity identity, bool may_repeat);
  std::size_t sent() const { return sent_; }
  std::vector<Row>& rows() { return rows_; }
  const Row& row_of(std::size_t piece) const { return rows_[pieces_[piece].row]; }

  void stop(Ending why) { ending_ = ending_ == Ending::kWhole ? why : ending_; }
  bool has_stopped() const { return ending_ != Ending::kWhole; }
  bool has_sent_all() const { return block_ == proofs.blocks.size(); }

  // Marks what has arrived of the peer's packets, and infers the times of those arrivals.
  void settle_arrivals(Trace& peer, std::int64_t within_ns);
  // For two ends with one clock: moves no packet before one that had caused it. A time that was too
  // early then has the error of a time that was too late, so it stays within the threshold.
  static void keep_causes_first(Trace& first, Trace& second);
  // Writes only what its hashes have proved.
  void append_to(std::string& stream, std::uint32_t end);

 private:
  struct Piece {
    std::size_t row;
    bool is_delivered = false;
  };
  struct Heard {
    std::size_t row;
    Identity identity;
    std::optional<std::size_t> piece = {};  // of the peer
  };

  std::optional<std::size_t> choose(Identity identity) const;
  std::size_t latest_copy(std::size_t piece, Identity identity, std::int64_t sent_by_ns) const;
  void hasten_causes(Trace& peer) const;
  void mark_unsure(Trace& peer, std::int64_t least_delay_ns) const;

  std::vector<Row> rows_;
  std::string headers_;
  std::vector<Piece> pieces_;
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> pieces_of_;  // by identity
  std::vector<Heard> heard_;
  std::size_t next_piece_ = 0;  // after the one that was delivered last
  std::size_t sent_ = 0, sampled_ = 0;
  std::size_t block_ = 0, in_block_ = 0, proved_rows_ = 0;
  std::uint32_t hash_ = 0;
  Ending ending_ = Ending::kWhole;
};

}  // namespace hopscope::record
