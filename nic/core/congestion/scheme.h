// The interface between the transport and congestion control. docs/schemes.md shows how to use it.
#pragma once

#include <cstdint>
#include <memory>

#include "nic/core/telemetry.h"
#include "nic/core/units.h"

namespace hopscope::nic {

// What a scheme asks of the switches. Every scheme gets round-trip times.
enum class Signal {
  kNone,
  kEcn,          // marks whose chance rises with the queue
  kEcnStep,      // marks on every packet above one threshold
  kEcnShallow,   // marks on every packet by the time the queue is a bandwidth-delay product
  kInt,          // a record from each hop
  kIntArrivals,  // the same, counting the bytes that enter each queue
  kPint,         // the highest utilisation on the path
};

// Whether packets have an INT header.
inline bool is_in_band(Signal signal) { return signal >= Signal::kInt; }

// What is known of a connection's way before it starts.
struct Path {
  double line_rate_bps;
  Picoseconds base_rtt;
  double bdp_bytes;             // base_rtt, at the rate of the slowest link
  double payload_bytes = 1000;  // of a full packet
};

// How much a connection may send.
struct Allowance {
  double window_bytes;  // of payload in flight
  double rate_bps;      // on the wire
};

// An ACK or a NAK. Sequence numbers count packets from 0, and do not wrap.
struct Feedback {
  Picoseconds now;
  // The first packet that is not acknowledged. With selective acknowledgements, it is the one
  // after the highest that is, so that a round trip does not wait for a gap.
  std::uint64_t acked_seq;
  std::uint64_t next_seq;      // the next packet to be sent
  const Telemetry* telemetry;  // null if the packet had none
  bool marked = false;         // by ECN
  Picoseconds rtt = 0;         // 0 if it is not known, as for a probe or a selective repair
  double acked_bytes = 0;      // of payload, that no earlier ACK has acknowledged
  double flight_bytes = 0;     // of payload that is still in flight
};

// A packet that has to be sent again.
struct Loss {
  enum class Kind : std::uint8_t { kGap, kTrim, kTimeout };

  Kind kind;
  Picoseconds now;
  double bytes;  // of its payload
  double flight_bytes;
  std::uint16_t entropy = 0;  // that it was sent with, if the acknowledgements are selective
  Picoseconds age = 0;        // the time since then
};

// One connection's state.
class CongestionControl {
 public:
  virtual ~CongestionControl() = default;
  virtual void on_feedback(const Feedback& feedback) = 0;
  // Whether it hears of congestion through ACKs alone. If so, a CNP counts as a mark on the next
  // ACK, and DCQCN paces the responses to standard READs, which have no ACKs.
  virtual bool needs_acks() const { return true; }
  // The peer has sent a congestion notification packet.
  virtual void on_cnp(Picoseconds /*now*/) {}
  // A packet with this payload has left. True if that has changed the allowance.
  virtual bool on_sent(std::uint32_t /*payload_bytes*/) { return false; }
  // Later packets have arrived, and this one has not.
  virtual void on_loss(const Loss& /*loss*/) {}
  // A full queue has cut its payload off. There is no `on_feedback` for that packet.
  virtual void on_trim(const Loss& /*loss*/) {}
  // Nothing has been acknowledged for a whole retransmission timeout.
  virtual void on_timeout(const Loss& /*loss*/) {}
  // `on_timer` is called then or later, and must move it on.
  virtual Picoseconds next_timer() const { return kNever; }
  virtual void on_timer(Picoseconds /*now*/) {}
  virtual Allowance allowance() const = 0;
  // The place among the last ACK's records of the hop that sets the rate; negative if unknown.
  virtual int busiest_hop() const { return -1; }
};

// A scheme's configuration. It outlives the connections that it starts.
class CongestionScheme {
 public:
  explicit CongestionScheme(Signal signal) : signal_(signal) {}
  virtual ~CongestionScheme() = default;
  Signal signal() const { return signal_; }
  virtual std::unique_ptr<CongestionControl> start(const Path& path) const = 0;

 private:
  Signal signal_;
};

}  // namespace hopscope::nic
