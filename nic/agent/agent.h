// A software NIC: the transport core and the host's meters, on Linux interfaces. A thread of its
// own moves the packets, and any thread may call it. docs/agent.md introduces it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "nic/core/congestion/catalog.h"
#include "nic/core/transport.h"
#include "switch/live/live_program.h"
#include "switch/live/packet_port.h"

namespace hopscope::nic {

inline constexpr double kMinRate = 1e3;
inline constexpr double kMaxRate = 1e13;

struct PortConfig {
  std::string wire;
  // Toward the host's own network stack, for an agent that stands between it and the wire. Frames
  // that are not the agent's then pass through, and through the meters.
  std::string stack;
  double rate_bps = 10e9;
  std::optional<live::Mac> next_hop;  // a router's; by default frames go to the peer's own
};

struct AgentConfig {
  std::vector<PortConfig> ports;
  HostAddresses addresses;
  std::uint32_t payload_bytes = kUsualMtu;  // An RDMA NIC needs 256, 512, 1024, 2048 or 4096.
  std::uint32_t overhead_bytes = 38;        // on the wire, beyond the IP length
  Picoseconds base_rtt = kMillisecond;      // sets the least retransmission timeout
  RetryPolicy retry;
  Choice scheme = {"none"};  // of congestion control
  Recovery recovery;
  // For each connection: the longest SEND that it takes, and how much may wait for `receive`
  // before the peer is told to wait.
  std::uint64_t inbox_bytes = 16 << 20;
  Choice balancer = {};               // Without a name, a connection has one source port.
  bool names_links = false;           // in INT's records
  std::int64_t record_within_ns = 0;  // Unless it is 0, it records its connections.
};

// One end of a connection. The two ends exchange these out of band, as in RDMA.
struct Endpoint {
  IpAddress address;
  QueuePair qp = 0;
  std::uint32_t first_psn = 0;
  live::Mac mac{};
};

struct Completion {
  enum class Status { kDone, kGaveUp, kRefused, kCancelled };
  std::uint64_t id;
  QueuePair qp;
  Status status;
  std::int64_t posted_ns;  // on CLOCK_MONOTONIC
  std::int64_t ended_ns;
};

// A peer's SEND, or the immediate of its WRITE.
struct Message {
  QueuePair qp = 0;
  std::optional<std::uint32_t> immediate = std::nullopt;
  live::Bytes data = {};  // of a SEND

  struct Written {
    std::uint32_t key;
    std::uint64_t address;
    std::uint32_t bytes;
  };
  std::optional<Written> written = std::nullopt;  // by a WRITE, whose bytes are in place
};

// A wrong argument throws a std::logic_error, and a failure of the system a std::runtime_error.
class Agent {
 public:
  explicit Agent(const AgentConfig& config);
  ~Agent();
  // Ends the thread, which then touches no caller's memory. Later calls throw, but for `counters`
  // and `take_records`.
  void stop();

  // Lets every connected peer reach this memory, and gives its key. Null memory discards what is
  // written, and reads as zeros. `withdraw` refuses while a peer's READ of it is under way.
  std::uint32_t expose(std::uint8_t* data, std::uint64_t bytes, bool readable, bool writable);
  void withdraw(std::uint32_t key);

  // Both ends must open the same family. By default it is that of the preferred address.
  Endpoint open(std::size_t port = 0, std::optional<bool> ipv6 = std::nullopt);
  // The UDP source port names the flow. By default both ends derive the same one.
  // `payload_bytes` is for a peer whose payload, or path MTU, is smaller than this agent's.
  void connect(QueuePair qp, const Endpoint& peer, std::uint16_t sport = 0,
               std::optional<std::uint32_t> payload_bytes = std::nullopt);
  // Cancels what has not completed, and discards the messages that have not been received.
  SenderStats close(QueuePair qp);
  SenderStats stats(QueuePair qp);
  std::optional<Delays> delays(QueuePair qp);

  // A request's address counts from the start of the peer's memory.
  void write(QueuePair qp, WriteRequest request);
  void read(QueuePair qp, ReadRequest request);
  // Its address and key are not used.
  void send(QueuePair qp, WriteRequest request);
  // Waits up to this long for the first.
  std::vector<Completion> poll(std::int64_t timeout_ns);
  // Waits up to this long for the oldest message of one connection, or of any.
  std::optional<Message> receive(std::int64_t timeout_ns,
                                 std::optional<QueuePair> qp = std::nullopt);

  // Limits are on the wire's bytes. A group belongs to one port.
  void set_limit(QueuePair qp, double rate_bps);
  Scheduler::Group add_group(double rate_bps, std::size_t port = 0);
  void set_group_limit(Scheduler::Group group, double rate_bps, std::size_t port = 0);
  void set_group(QueuePair qp, Scheduler::Group group);

  // The host program. It does nothing until a controller gives it entries.
  live::LiveProgram& meters();
  Counters counters();
  // The parts that it has recorded since the last call, with times on CLOCK_MONOTONIC. It keeps 64
  // MB of them, and past that a connection's record ends.
  std::string take_records();
  // Frames that the agent was too slow for: of its wires, and of the host's stack.
  std::pair<std::uint64_t, std::uint64_t> dropped();

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace hopscope::nic
