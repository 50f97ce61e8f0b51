// The interface between the transport and congestion control.
#pragma once

#include <cstdint>
#include <memory>

#include "nic/core/telemetry.h"
#include "nic/core/units.h"

namespace hopscope::nic {

// How much a connection may send.
struct Allowance {
  double window_bytes;  // of payload in flight
  double rate_bps;      // on the wire
};

// An ACK or a NAK. Sequence numbers count packets from 0, and do not wrap.
struct Feedback {
  Picoseconds now;
  std::uint64_t acked_seq;     // the first packet that is not acknowledged
  std::uint64_t next_seq;      // the next packet to be sent
  const Telemetry* telemetry;  // null if the packet had none
};

// One connection's state.
class CongestionControl {
 public:
  virtual ~CongestionControl() = default;
  virtual void on_feedback(const Feedback& feedback) = 0;
  virtual Allowance allowance() const = 0;
};

// A scheme's configuration. It outlives the connections that it starts.
class CongestionScheme {
 public:
  virtual ~CongestionScheme() = default;
  virtual bool uses_int() const = 0;
  virtual std::unique_ptr<CongestionControl> start(double line_rate_bps) const = 0;
};

}  // namespace hopscope::nic
