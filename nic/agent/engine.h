// The agent's packet loop, and the state that it shares with the agent's callers.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <thread>

#include "nic/agent/ledger.h"
#include "nic/core/two_level_scheduler.h"
#include "nic/record/roce/recorder.h"

namespace hopscope::nic {

class Agent::Engine {
 public:
  struct Port {
    Port(const PortConfig& config, std::size_t number);

    const PortConfig config;
    const p4::u16 number;
    live::PacketPort wire;
    std::optional<live::PacketPort> stack;
    TwoLevelScheduler* scheduler = nullptr;

    // A frame is handed over when its last bit would have left, so the port never beats its rate.
    std::optional<p4::FrameView> leaving;
    std::int64_t free_at_ns = 0;
    bool stacks_turn = false;
    std::size_t slot_bytes;
    live::Bytes slots;
    std::size_t next_slot = 0;
  };

  explicit Engine(const AgentConfig& config);
  ~Engine() { stop(); }
  void stop();

  // For callers. The loop looks again at what is due once this is given up.
  std::unique_lock<std::mutex> lock();
  void check_running() const;
  Port& port(std::size_t number);
  Picoseconds now() { return transport_time(live::monotonic_ns()); }
  Endpoint open(std::size_t port, bool ipv6);
  void close(QueuePair qp);
  // Whether a packet with this many bytes behind its RETH fits the port's MTU.
  bool fits(std::size_t port, std::uint64_t bytes);
  void check_room_for_immediate(QueuePair qp, std::uint64_t write_bytes);
  // Swaps a request's id for the transport's. False if it has failed at once.
  bool post(QueuePair qp, std::uint64_t& id);

  struct Opened {
    std::size_t port;
    std::uint32_t first_psn;
    bool ipv6;
    bool connected = false;
    std::uint32_t payload_bytes = 0;
  };

  const AgentConfig config;
  std::mutex mutex;
  std::condition_variable completed;  // a request has, or a message has come
  std::string failure;                // of the loop, which has then stopped
  Ledger ledger;
  live::LiveProgram meters;
  std::unordered_map<QueuePair, Opened> opened;
  std::map<IpAddress, live::Mac> neighbours;

 private:
  std::random_device random_;
  const QueuePair first_qp_;
  std::uint64_t qps_used_ = 0;
  const std::unique_ptr<CongestionScheme> scheme_;
  const std::unique_ptr<CongestionScheme> response_scheme_;
  const std::unique_ptr<BalancingScheme> balancer_;

 public:
  Transport transport;
  std::optional<record::RoceRecorder> recorder;
  std::string record_parts;

 private:
  void start_recording();
  Picoseconds transport_time(std::int64_t now_ns);
  std::int64_t wall_time(Picoseconds time) const;
  bool take(Port& port, const p4::FrameView& frame, std::int64_t now_ns);
  void receive(Port& port, const live::LiveProgram::Held& program);
  bool next_frame(Port& port, std::int64_t now_ns, p4::FrameView& frame);
  void transmit(Port& port, const live::LiveProgram::Held& program);
  std::int64_t step();
  void wait(std::int64_t until_ns);
  void run();

  std::vector<std::unique_ptr<Port>> ports_;
  std::vector<live::Descriptor> silencers_;
  // The transport's clock stands still while there is no connection, since it lasts 100 days.
  Picoseconds time_ = 0;
  std::int64_t time_read_ns_ = live::monotonic_ns();
  live::Bell wake_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace hopscope::nic
