// A flow, and the transport that carries it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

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
  std::uint32_t gate = kNoGate;          // that it waits for
  std::vector<std::uint32_t> counts_at;  // the gates that wait for it
  // In place of a counter. Its ACKs then have this and the source port the other way round.
  std::optional<std::uint16_t> fixed_ip_id;
  std::uint64_t limit_bps = 0;  // 0: none
  bool ipv6 = false;
  bool watched = false;      // by a series
  std::uint32_t scheme = 0;  // its place among the fabric's
};

struct Flow {
  FlowSpec spec;
  bool running = false;
  nic::QueuePair sender_qp = 0;  // these two stay 0 under TCP
  nic::QueuePair receiver_qp = 0;
};

// Each end of a flow is touched only on its own host's thread, or between windows.
class Carrier {
 public:
  virtual ~Carrier() = default;

  // Between windows, in the order of the flows' ids.
  virtual void prepare(Flow& /*flow*/) {}

  // These two are the receiver's, and the rest is the sender's.
  virtual void listen(const Flow& /*flow*/, Picoseconds /*now*/) {}
  virtual void stop_listening(const Flow& /*flow*/, Picoseconds /*now*/) {}

  // Nothing leaves before `send`.
  virtual void open(const Flow& flow, Picoseconds now) = 0;
  virtual void send(const Flow& flow, Picoseconds now) = 0;
  virtual nic::SenderStats close(const Flow& flow, Picoseconds now) = 0;
  // To the port in its spec.
  virtual void move(const Flow& /*flow*/, Picoseconds /*now*/) {}
  virtual std::optional<nic::Delays> delays(const Flow& /*flow*/, Picoseconds /*now*/) {
    return std::nullopt;
  }

  // Hears of each flow that has finished (true), or given up.
  std::function<void(std::uint32_t id, bool finished)> on_end;
};

}  // namespace hopscope::sim
