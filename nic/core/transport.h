// One host's reliable transport. It has no sockets and no clock: its owner feeds it packets and
// the time, and asks it for packets whenever a port is free.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "nic/core/congestion/scheme.h"
#include "nic/core/delay_log.h"
#include "nic/core/early_packets.h"
#include "nic/core/indexed_heap.h"
#include "nic/core/receiver.h"
#include "nic/core/scheduler.h"
#include "nic/core/sender.h"

namespace hopscope::nic {

using QueuePair = std::uint32_t;

struct TransportConfig {
  HostAddresses addresses;
  std::uint32_t payload_bytes = 1000;  // a multiple of 4
  // What a packet takes on the wire beyond its IP length, which the pacer must allow for.
  std::uint32_t link_overhead_bytes = 0;
  RetryPolicy retry;
  // An ACK replaces the one before it, if that is its connection's and is still waiting.
  bool merge_acks = false;
  QueuePair first_qp = 2;  // InfiniBand keeps 0 and 1 for management
  Recovery recovery = {};
  // If not 0, the pacer takes a packet for its payload and this many bytes, whatever its headers.
  std::uint32_t paced_header_bytes = 0;
  bool times_delays = false;
};

struct ReadRequest {
  std::uint64_t id = 0;  // the caller's, given back on completion
  std::uint64_t bytes = 0;
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  std::uint8_t* data = nullptr;  // stays valid until completion; null discards the bytes
};

// The two ends agree on this out of band, as in RDMA.
struct Peer {
  IpAddress address;  // The connection is of its family.
  QueuePair qp = 0;
  std::uint16_t sport = 0;
  std::size_t port = 0;  // the local one that sends
  Picoseconds base_rtt = 0;
  std::uint32_t first_sent_psn = 0;
  std::uint32_t first_received_psn = 0;
  double bdp_bytes = 0;  // of the path; 0 stands for the port's rate x base_rtt
  std::uint8_t priority = 0;
  std::uint32_t context = 0;  // the caller's, which the connection's packets repeat
  std::optional<std::uint16_t> fixed_ip_id = std::nullopt;  // by default it counts packets
};

// A connection's sending half, at one moment.
struct SenderState {
  Allowance allowance;
  Picoseconds rtt;            // the latest that was measured, or 0
  Picoseconds waiting_since;  // for its oldest packet to be acknowledged
  std::uint32_t context;
};

enum class Failure { kRetriesExhausted, kRefusedByPeer };

// A listener may call the transport back from `on_complete` and `on_failure`.
class Listener {
 public:
  virtual ~Listener() = default;
  // Places a WRITE's bytes, which come once and in order. False refuses the access.
  virtual bool on_data(QueuePair qp, std::uint32_t key, std::uint64_t address,
                       const std::uint8_t* data, std::uint32_t bytes) = 0;
  // Finds a READ's bytes, which stay valid until `on_read_served`. Nothing refuses the access.
  virtual std::optional<const std::uint8_t*> on_read(QueuePair /*qp*/, std::uint32_t /*key*/,
                                                     std::uint64_t /*address*/,
                                                     std::uint32_t /*bytes*/) {
    return std::nullopt;
  }
  virtual void on_read_served(QueuePair /*qp*/, std::uint32_t /*key*/) {}
  virtual void on_round_trip(Picoseconds /*rtt*/) {}
  // How long the port has been paused, in all.
  virtual Picoseconds paused_time(std::size_t /*port*/, Picoseconds /*now*/) const { return 0; }
  // WRITEs complete in order, and so do READs. A WRITE may complete before an earlier READ.
  virtual void on_complete(QueuePair qp, std::uint64_t request_id) = 0;
  // The connection sends nothing more, and stays until it is destroyed.
  virtual void on_failure(QueuePair qp, Failure failure) = 0;
};

class Transport {
 public:
  Transport(const TransportConfig& config, const CongestionScheme& scheme, Listener& listener);
  Transport(const Transport&) = delete;

  // Ports count from 0.
  std::size_t add_port(double rate_bps, std::unique_ptr<Scheduler> scheduler);

  // These throw std::out_of_range for a queue pair that does not exist, or is not connected.
  QueuePair create();
  void connect(QueuePair qp, const Peer& peer, Picoseconds now);
  void write(QueuePair qp, const WriteRequest& request, Picoseconds now);
  void read(QueuePair qp, const ReadRequest& request, Picoseconds now);
  // These hold for all that the connection sends, responses to its peer's READs included.
  void set_limit(QueuePair qp, double rate_bps, Picoseconds now);
  void set_group(QueuePair qp, Scheduler::Group group, Picoseconds now);
  // Sends by another port from now on, and leaves its group.
  void set_port(QueuePair qp, std::size_t port, Picoseconds now);
  SenderStats stats(QueuePair qp) const;
  SenderState sender_state(QueuePair qp) const;
  // Nothing without `times_delays`, or before the connection has had anything to send.
  std::optional<Delays> delays(QueuePair qp, Picoseconds now) const;
  void destroy(QueuePair qp, Picoseconds now);

  void receive(std::size_t port, const Packet& packet, Picoseconds now);

  // The next packet for a free port, ACKs first. False if none is due.
  bool transmit(std::size_t port, Picoseconds now, Packet& packet) {
    return transmit_ack(port, packet) || transmit_data(port, now, packet);
  }
  bool has_ack(std::size_t port) const { return ports_[port].next_ack < ports_[port].acks.size(); }
  bool transmit_ack(std::size_t port, Packet& packet);
  bool transmit_data(std::size_t port, Picoseconds now, Packet& packet);
  // When `transmit` next has one, if nothing else happens.
  Picoseconds next_transmit(std::size_t port, Picoseconds now);

  // `on_timer` is due then, or may find nothing to do.
  Picoseconds next_timer() const { return timers_.top_key(); }
  void on_timer(Picoseconds now);

 private:
  // A READ's response is a message of the responder's own, numbered and acknowledged as its WRITEs
  // are. So congestion control and rate limits work on it at the end that sends the bytes.
  struct Reads {
    struct Part {
      ReadRequest request;
      bool ends_request;
    };
    std::deque<Part> awaited;
    Picoseconds last_heard = 0;
  };

  struct Connection {
    Peer peer;
    Sender sender;
    Receiver receiver;
    std::unique_ptr<CongestionControl> control;
    std::unique_ptr<Reads> reads = nullptr;  // while any is awaited
    std::unique_ptr<DelayLog> log = nullptr;
    double limit_bps = std::numeric_limits<double>::infinity();
    double limit_bytes = std::numeric_limits<double>::infinity();  // in flight
    Picoseconds rtt = 0;
    EarlyPackets early = {};
    bool marked = false;  // a packet was, since the last answer
    std::uint16_t ip_id = 0;
    bool failed = false;
  };

  struct Slot {
    QueuePair qp = 0;  // 0: free
    std::unique_ptr<Connection> connection;
  };

  struct Port {
    double rate_bps;
    std::unique_ptr<Scheduler> scheduler;
    std::vector<Packet> acks;
    std::size_t next_ack = 0;
  };

  static constexpr std::uint32_t kNoSlot = ~0U;

  std::uint32_t find(QueuePair qp) const {
    const std::uint32_t slot = index_[qp & (index_.size() - 1)];
    return slot != kNoSlot && slots_[slot].qp == qp ? slot : kNoSlot;
  }
  std::uint32_t require(QueuePair qp, bool connected) const;
  void post(Connection& c, const WriteRequest& request, Verb verb, Picoseconds now);
  void address(Connection& c, Packet& packet) const;
  std::uint32_t head_bytes(const Connection& c, double window_bytes) const;
  static Allowance allowance(const Connection& c);
  void refresh(std::uint32_t slot, Picoseconds now);
  Picoseconds retry_deadline(const Connection& c) const;
  void arm_timer(std::uint32_t slot);
  void fail(std::uint32_t slot, Failure failure, Picoseconds now);
  Syndrome take(std::uint32_t slot, const Packet& packet, Picoseconds now);
  std::optional<Syndrome> judge(std::uint32_t slot, const Packet& packet, Picoseconds now);
  std::optional<Syndrome> deliver(std::uint32_t slot, const Packet& packet, Picoseconds now);
  void answer(std::size_t port, Connection& c, const Packet& packet, Syndrome syndrome);
  void on_sequenced(std::size_t port, std::uint32_t slot, const Packet& packet, Picoseconds now);
  void on_acknowledge(std::uint32_t slot, const Packet& ack, Picoseconds now);

  const TransportConfig config_;
  const CongestionScheme& scheme_;
  const bool uses_int_;  // for records, or for PINT
  Listener& listener_;
  std::vector<Port> ports_;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_slots_;
  // Slots by the low bits of their queue pair. Numbers keep rising, so that a straggler from an
  // old connection finds none.
  std::vector<std::uint32_t> index_;
  QueuePair last_qp_;
  std::vector<std::uint64_t> completed_reads_;  // by the packet at hand
  IndexedHeap timers_;  // at or before what each connection has due, so that few ACKs touch it
};

}  // namespace hopscope::nic
