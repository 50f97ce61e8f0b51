// One host's reliable transport. It has no sockets and no clock: its owner feeds it packets and
// the time, and asks it for packets whenever a port is free.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "nic/core/balancing/balancer.h"
#include "nic/core/congestion/scheme.h"
#include "nic/core/counters.h"
#include "nic/core/delay_log.h"
#include "nic/core/early_packets.h"
#include "nic/core/indexed_heap.h"
#include "nic/core/observer.h"
#include "nic/core/read_responses.h"
#include "nic/core/receiver.h"
#include "nic/core/scheduler.h"
#include "nic/core/sender.h"

namespace hopscope::nic {

using QueuePair = std::uint32_t;

inline constexpr QueuePair kLowestQp = 2;  // InfiniBand keeps 0 and 1 for management

inline QueuePair next_qp(QueuePair qp) {
  return qp < kLowestQp || qp == kMask24 ? kLowestQp : qp + 1;
}

struct TransportConfig {
  HostAddresses addresses;
  std::uint32_t payload_bytes = 1000;  // a multiple of 4
  // What a packet takes on the wire beyond its IP length, which the pacer must allow for.
  std::uint32_t link_overhead_bytes = 0;
  RetryPolicy retry;
  // An ACK replaces the one before it, if that is its connection's and is still waiting.
  bool merge_acks = false;
  QueuePair first_qp = kLowestQp;
  Recovery recovery = {};
  // If not 0, the pacer takes a packet for its payload and this many bytes, whatever its headers.
  std::uint32_t paced_header_bytes = 0;
  bool times_delays = false;
  // The least time between a connection's CNPs. Without it, only ACKs tell of marks.
  std::optional<Picoseconds> cnp_interval = std::nullopt;
  // It paces the responses to standard READs, where a connection's own scheme `needs_acks`.
  const CongestionScheme* response_scheme = nullptr;
  const BalancingScheme* balancer = nullptr;  // Without one, a connection has one source port.
  bool names_links = false;                   // INT's records, since each packet has its own path
  std::uint64_t seed = 0;                     // of the balancer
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
  // These two stand in for the transport's `payload_bytes`, unless they are 0.
  std::uint32_t payload_bytes = 0;
  std::uint32_t read_payload_bytes = 0;      // in the responses to standard READs
  const CongestionScheme* scheme = nullptr;  // in place of the transport's
};

// A connection's sending half, at one moment.
struct SenderState {
  Allowance allowance;
  Picoseconds rtt;            // the latest that was measured, or 0
  Picoseconds waiting_since;  // for its oldest packet to be acknowledged
  std::uint32_t context;
  Picoseconds timeout;  // of retransmission
};

enum class Failure { kRetriesExhausted, kRefusedByPeer };

// A listener may call the transport back from `on_sent_all`, `on_complete` and `on_failure`.
class Listener {
 public:
  virtual ~Listener() = default;
  // Places a WRITE's bytes, which come once. They come in order, except that with selective
  // acknowledgements those of one message may not. False refuses the access.
  virtual bool on_data(QueuePair qp, std::uint32_t key, std::uint64_t address,
                       const std::uint8_t* data, std::uint32_t bytes) = 0;
  // Whether it can take a SEND or a WRITE's immediate now. If not, the peer is told to wait.
  virtual bool is_ready(QueuePair /*qp*/) { return true; }
  // Takes a packet of a SEND. They come once and in order. False refuses the message.
  virtual bool on_send(QueuePair /*qp*/, const Packet& /*packet*/) { return false; }
  // A WRITE with an immediate has been placed whole, from this address on.
  virtual void on_immediate(QueuePair /*qp*/, std::uint32_t /*immediate*/, std::uint32_t /*key*/,
                            std::uint64_t /*address*/, std::uint32_t /*bytes*/) {}
  // Finds a READ's bytes. Nothing refuses the access. They stay valid until `on_read_served`, and
  // until the packet that was being made then has been written.
  virtual std::optional<const std::uint8_t*> on_read(QueuePair /*qp*/, std::uint32_t /*key*/,
                                                     std::uint64_t /*address*/,
                                                     std::uint32_t /*bytes*/) {
    return std::nullopt;
  }
  virtual void on_read_served(QueuePair /*qp*/, std::uint32_t /*key*/) {}
  virtual void on_round_trip(Picoseconds /*rtt*/) {}
  // How long the port has been paused, in all.
  virtual Picoseconds paused_time(std::size_t /*port*/, Picoseconds /*now*/) const { return 0; }
  // The last packet that the connection was given is leaving. A request that is posted now follows
  // it without a gap. The listener must not destroy the connection here.
  virtual void on_sent_all(QueuePair /*qp*/) {}
  // Requests complete in order, except that a WRITE or a SEND may pass one of our own READs.
  virtual void on_complete(QueuePair qp, std::uint64_t request_id) = 0;
  // The connection sends nothing more, and stays until it is destroyed.
  virtual void on_failure(QueuePair qp, Failure failure) = 0;
};

class Transport {
 public:
  Transport(const TransportConfig& config, const CongestionScheme& scheme, Listener& listener);
  Transport(const Transport&) = delete;

  const TransportConfig& config() const { return config_; }
  // Call it before the first connection. The observer outlives them all.
  void observe(Observer* observer) { observer_ = observer; }

  // Whether data under that scheme has the INT header.
  bool has_int(const CongestionScheme& scheme) const {
    return is_in_band(scheme.signal()) || sacks() || config_.balancer != nullptr;
  }

  // Ports count from 0.
  std::size_t add_port(double rate_bps, std::unique_ptr<Scheduler> scheduler);

  // These throw std::out_of_range for a queue pair that does not exist, or is not connected.
  QueuePair create();
  // With a number of the caller's choice. It throws std::invalid_argument for one that is in use.
  void create(QueuePair qp);
  bool has(QueuePair qp) const { return find(qp) != kNoSlot; }
  void connect(QueuePair qp, const Peer& peer, Picoseconds now);
  void write(QueuePair qp, const WriteRequest& request, Picoseconds now);
  // It throws std::invalid_argument for more than one message may have.
  void send(QueuePair qp, const WriteRequest& request, Picoseconds now);
  // The READ is our own where INT or selective recovery needs its ACKs, and else the standard's.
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
  // Its owner adds the packets that it does not pass on.
  Counters& counters() { return counters_; }

  // The next packet for a free port, ACKs first. False if none is due.
  bool transmit(std::size_t port, Picoseconds now, Packet& packet) {
    return transmit_ack(port, now, packet) || transmit_data(port, now, packet);
  }
  bool has_ack(std::size_t port) const { return ports_[port].next_ack < ports_[port].acks.size(); }
  bool transmit_ack(std::size_t port, Picoseconds now, Packet& packet);
  bool transmit_data(std::size_t port, Picoseconds now, Packet& packet);
  // When `transmit` next has one, if nothing else happens.
  Picoseconds next_transmit(std::size_t port, Picoseconds now);

  // `on_timer` is due then, or may find nothing to do.
  Picoseconds next_timer() const { return timers_.top_key(); }
  void on_timer(Picoseconds now);

  void list_memory(Footprint& footprint) const;

 private:
  // The response to our own READ is a message of the responder's, numbered and acknowledged as its
  // WRITEs are. So congestion control and rate limits work on it at the end that sends the bytes.
  struct Reads {
    struct Part {
      ReadRequest request;
      bool ends_request;
    };
    std::deque<Part> awaited;
    Picoseconds last_heard = 0;
  };

  // Of a connection whose peer has sent a standard READ.
  struct Responder {
    ReadResponses responses;
    std::uint32_t next_new_psn;  // No response has had it, or a later one.
    std::unique_ptr<CongestionControl> control = nullptr;  // null: the connection's own
    // An answer that passed a response would tell the peer that the response is lost.
    std::optional<Packet> held_answer = std::nullopt;
    bool has_turn = true;  // ahead of the connection's own requests
    std::uint64_t served_bytes = 0;
    std::uint64_t resent_packets = 0;
  };

  struct Connection {
    QueuePair qp;
    Peer peer;
    Sender sender;
    Receiver receiver;
    std::unique_ptr<CongestionControl> control;
    bool has_int;  // its data has that header
    std::uint8_t int_flags;
    std::unique_ptr<Balancer> balancer = nullptr;
    std::unique_ptr<Reads> reads = nullptr;  // while any is awaited
    std::unique_ptr<Responder> responder = nullptr;
    std::unique_ptr<DelayLog> log = nullptr;
    double limit_bps = std::numeric_limits<double>::infinity();
    double limit_bytes = std::numeric_limits<double>::infinity();  // in flight
    Picoseconds rtt = 0;
    EarlyPackets early = {};
    std::uint32_t highest_psn = 0;  // that has come early, while any is in `early`
    Picoseconds next_cnp = 0;       // the earliest
    bool marked = false;            // a packet was, since the last answer
    bool notified = false;          // by a CNP that the next ACK is to pass on
    std::uint16_t ip_id = 0;
    bool failed = false;
    bool has_early_read = false;  // A READ's request has once come early.
  };

  static constexpr std::uint32_t kNoSlot = ~0U;

  struct Slot {
    QueuePair qp = 0;              // 0: free
    std::uint32_t next = kNoSlot;  // whose queue pair has the same low bits
    std::unique_ptr<Connection> connection;
  };

  struct Port {
    double rate_bps;
    std::unique_ptr<Scheduler> scheduler;
    std::vector<Packet> acks;
    std::size_t next_ack = 0;
  };

  std::uint32_t find(QueuePair qp) const {
    std::uint32_t slot = index_[qp & (index_.size() - 1)];
    while (slot != kNoSlot && slots_[slot].qp != qp) slot = slots_[slot].next;
    return slot;
  }
  void enter(std::uint32_t slot);
  std::uint32_t require(QueuePair qp, bool connected) const;
  Path path_to(const Peer& peer) const;
  bool sacks() const { return config_.recovery.kind == Recovery::Kind::kSack; }
  std::uint8_t int_flags(Signal signal) const;
  void begin_sending(Connection& c, Picoseconds now);
  void post(Connection& c, const WriteRequest& request, Verb verb, Picoseconds now);
  void address(Connection& c, Packet& packet) const;
  std::uint32_t head_bytes(const Connection& c, double window_bytes) const;
  static Allowance allowance(const Connection& c);
  void refresh(std::uint32_t slot, Picoseconds now);
  Picoseconds retry_deadline(const Connection& c) const;
  Picoseconds next_due(const Connection& c) const;
  void arm_timer(std::uint32_t slot);
  void fail(std::uint32_t slot, Failure failure, Picoseconds now);
  bool is_unusual(const Connection& c, bool is_so) {
    return observer_ != nullptr ? observer_->is_unusual(c.qp, is_so) : is_so;
  }

  // These are in transport_receive.cc.
  bool reads_time(const Connection& c, const Packet& packet) const;
  void on_mark(std::size_t port, Connection& c, const Packet& packet, Picoseconds now);
  void on_cnp(std::uint32_t slot, Picoseconds now);
  Syndrome place(Connection& c, const Packet& packet);
  Syndrome take(std::uint32_t slot, const Packet& packet, Picoseconds now);
  std::optional<Syndrome> judge(std::uint32_t slot, const Packet& packet, Picoseconds now);
  std::optional<Syndrome> deliver(std::uint32_t slot, const Packet& packet, Picoseconds now);
  std::optional<Syndrome> take_early(Connection& c, const Packet& packet);
  void answer(std::size_t port, Connection& c, const Packet& packet, Syndrome syndrome);
  void on_sequenced(std::size_t port, std::uint32_t slot, const Packet& packet, Picoseconds now);
  void on_acknowledge(std::uint32_t slot, const Packet& ack, Picoseconds now);
  void hear_of_arrival(Connection& c, const Packet& ack, Picoseconds now);
  void report_losses(Connection& c);
  void settle(std::uint32_t slot, Sender::Verdict verdict, Picoseconds now);

  static bool responds(const Connection& c) {
    return c.responder && !c.responder->responses.empty();
  }
  static bool responds_next(const Connection& c, double window_bytes) {
    return responds(c) && (c.responder->has_turn || !c.sender.can_send(window_bytes));
  }
  // These are in transport_reads.cc.
  std::optional<Syndrome> serve_read(std::uint32_t slot, const Packet& request, bool is_repeat,
                                     Picoseconds now);
  void send_response(std::uint32_t slot, Packet& packet, Picoseconds now);
  void on_response(std::uint32_t slot, const Packet& response, Picoseconds now);

  const TransportConfig config_;
  const CongestionScheme& scheme_;
  Listener& listener_;
  Observer* observer_ = nullptr;
  std::vector<Port> ports_;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_slots_;
  // Slots by the low bits of their queue pair. Numbers keep rising, so that a straggler from an
  // old connection finds none.
  std::vector<std::uint32_t> index_;
  QueuePair last_qp_;
  Counters counters_;
  std::vector<std::uint64_t> completed_reads_;  // by the packet at hand
  IndexedHeap timers_;  // at or before what each connection has due, so that few ACKs touch it
};

}  // namespace hopscope::nic
