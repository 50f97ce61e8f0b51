// A flow, and the transport that carries it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>

#include "nic/core/transport.h"

namespace hopscope::sim {

using nic::Picoseconds;

struct FlowSpec {
  static constexpr std::uint32_t kNoGate = ~0U;

  std::uint32_t id;
  Picoseconds start;  // the earliest
  std::uint32_t src;
  std::uint32_t dst;
  std::uint64_t bytes;
  std::uint16_t sport;
  std::uint16_t port;  // the sender's
  std::uint8_t traffic_class;
  Picoseconds base_rtt;
  double bdp_bytes;
  std::uint32_t gate = kNoGate;  // that it waits for
  // In place of a counter. Its ACKs then have this and the source port the other way round.
  std::optional<std::uint16_t> fixed_ip_id;
  std::uint64_t limit_bps = 0;  // 0: none
  bool ipv6 = false;
  bool watched = false;      // by a series
  std::uint32_t scheme = 0;  // its place among the fabric's
  // Flows may follow each other on one connection, which goes by the id of the first.
  std::uint32_t connection = 0;
  std::uint32_t messages = 1;  // the flows of that connection
  // Once so many of those have been acknowledged, a gate of the fabric may open. 0: none can.
  std::uint32_t awaited_from = 0;
};

struct Flow {
  FlowSpec spec;
  bool tells_of_arrival = false;
  bool is_last = false;          // Its connection closes as it ends.
  std::uint64_t first_byte = 0;  // among those of its connection
  nic::QueuePair sender_qp = 0;  // these two stay 0 under TCP
  nic::QueuePair receiver_qp = 0;

  std::uint64_t own_bytes(std::uint64_t of_connection) const {
    return std::min(of_connection - std::min(of_connection, first_byte), spec.bytes);
  }
};

// Each end of a connection is touched only on its own host's thread, or between windows. All
// methods but `write` are about the connection, and take any of its flows.
class Carrier {
 public:
  virtual ~Carrier() = default;

  // Between windows, in the order of the connections' ids.
  virtual void prepare(Flow& /*flow*/) {}

  // These two are the receiver's, and the rest is the sender's.
  virtual void listen(const Flow& /*flow*/, Picoseconds /*now*/) {}
  virtual void stop_listening(const Flow& /*flow*/, Picoseconds /*now*/) {}

  virtual void open(const Flow& flow, Picoseconds now) = 0;
  // What it is given leaves after `send`, or at once if it is given in `on_sent_all`.
  virtual void write(const Flow& flow, Picoseconds now) = 0;
  virtual void send(const Flow& flow, Picoseconds now) = 0;
  virtual nic::SenderStats stats(const Flow& flow) const = 0;
  virtual std::optional<nic::Delays> delays(const Flow& /*flow*/, Picoseconds /*now*/) {
    return std::nullopt;
  }
  // To the port in its spec.
  virtual void move(const Flow& /*flow*/, Picoseconds /*now*/) {}
  virtual void close(const Flow& flow, Picoseconds now) = 0;

  std::function<void(std::uint32_t connection)> on_sent_all;
  // The receiver has all of a flow that `tells_of_arrival`.
  std::function<void(std::uint32_t flow)> on_arrival;
  // The connection's oldest flow has finished (true), or the connection has given up.
  std::function<void(std::uint32_t connection, bool finished)> on_end;
};

}  // namespace hopscope::sim
