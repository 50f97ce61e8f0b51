// Hears of all that decides what a connection does, and of what it does. See nic/record/.
#pragma once

#include "nic/core/congestion/scheme.h"
#include "nic/core/sender.h"

namespace hopscope::nic {

struct Peer;

class Observer {
 public:
  virtual ~Observer() = default;

  // These come before the transport acts on them. A queue pair is this end's.
  virtual void on_connect(std::uint32_t /*qp*/, const Peer&, double /*port_bps*/, Picoseconds) {}
  // A READ comes as `kReadRequest`.
  virtual void on_post(std::uint32_t /*qp*/, Verb, const WriteRequest&, Picoseconds) {}
  virtual void on_limit(std::uint32_t /*qp*/, double /*rate_bps*/, Picoseconds) {}
  virtual void on_move(std::uint32_t /*qp*/, std::size_t /*port*/, Picoseconds) {}
  virtual void on_destroy(std::uint32_t /*qp*/, Picoseconds) {}
  virtual void on_timer(std::uint32_t /*qp*/, Picoseconds) {}
  // Also for a packet that has no connection. Unless the transport `reads_time`, it would do the
  // same at any other.
  virtual void on_arrival(std::size_t /*port*/, const Packet&, bool /*reads_time*/, Picoseconds) {}

  // The application has refused something, or an ACK replaces one that waits. The transport goes by
  // what this returns.
  virtual bool is_unusual(std::uint32_t /*qp*/, bool is_so) { return is_so; }

  // An ACK has no allowance, and may leave after its connection has been destroyed.
  virtual void on_send(std::size_t /*port*/, const Packet&, const Allowance*, Picoseconds) {}
};

}  // namespace hopscope::nic
