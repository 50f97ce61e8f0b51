// A switch: the translated P4 pipeline around a traffic manager, which has a FIFO queue for each
// class of each port.
#pragma once

#include <ns3/nstime.h>

#include <vector>

#include "nic/core/wire.h"
#include "sim/model/deadlock.h"
#include "sim/model/device.h"
#include "sim/model/programs.h"
#include "sim/model/shared_buffer.h"

namespace hopscope::sim {

// A frame between ingress and egress.
struct alignas(64) QueuedFrame {
  QueuedFrame* next;
  Frame* frame;
  Port* in;
  std::uint32_t bytes;  // in the buffer
  union {
    p4::PacketState state;
    alignas(p4::SwitchProgram::State) std::byte room[kLargestPacketState];
  };
};

class FabricSwitch final : public Device {
 public:
  // Decides in the buffer's place which packets are lost.
  class Fates {
   public:
    virtual bool is_lost_on_wire(const Frame& frame, const Port& in) const = 0;
    // So much more would fit its queue.
    virtual bool is_refused(const Frame& frame, const Port& out, double room_bytes) const = 0;

   protected:
    ~Fates() = default;
  };

  const Fates* fates = nullptr;

  static ns3::TypeId GetTypeId();

  FabricSwitch(FabricContext& context, Pool<QueuedFrame>& queued,
               std::unique_ptr<p4::Pipeline> program);

  bool is_host() const override { return false; }
  p4::Pipeline& pipeline() override { return *program_; }
  std::function<void()> mark_sinks() override {
    return restorer(dropped_, flow_control_, arrived_, enqueued_, queue_changed_, deadlocked_);
  }
  // The ports' headroom is planned for it, so it is set before them, and stays.
  void set_lossless(bool lossless) { buffer_.config.lossless = lossless; }
  // By port: the queue from which data is refused, for the program to trim it.
  void set_trimming(const std::vector<std::uint64_t>& depths_bytes);
  Port& add_port(const PortConfig& config) override;
  void receive(Port& in, Frame* frame, Picoseconds now) override;
  void on_port_ready(Port& out, Picoseconds now) override;

  std::uint64_t queue_bytes(const Port& out) const override;
  std::uint64_t queue_bytes(const Port& out, unsigned traffic_class) const {
    return queues_[class_index(out, traffic_class)].bytes;
  }
  // Null if none waits.
  const QueuedFrame* first_queued(const Port& out, unsigned traffic_class) const {
    return queues_[class_index(out, traffic_class)].head;
  }

  // Frames for these addresses vanish ahead of the pipeline, where no counter sees them.
  void set_blackholes(std::vector<nic::IpAddress> addresses) { blackholes_ = std::move(addresses); }

 private:
  struct Queue {
    QueuedFrame* head = nullptr;
    QueuedFrame* tail = nullptr;
    std::uint64_t bytes = 0;
    Picoseconds watched_at = 0;  // when the watchdog last looked at it, or is about to
  };

  // Trimmed frames go ahead of all queues. They must leave half of a busy port to the data, or
  // senders that repeat what was trimmed could keep all of it out for good.
  struct Trimming {
    std::uint64_t depth_bytes;
    std::uint64_t credit_bytes;
  };

  std::uint64_t buffer_bytes() const { return buffer_.config.bytes; }
  std::uint32_t reserve_bytes() const { return buffer_.config.reserve_bytes; }
  bool is_lossless() const { return buffer_.config.lossless; }
  double queue_alpha() const { return buffer_.config.queue_alpha; }
  void set_buffer_bytes(std::uint64_t bytes) { buffer_.config.bytes = bytes; }
  void set_reserve_bytes(std::uint32_t bytes) { buffer_.config.reserve_bytes = bytes; }
  void set_queue_alpha(double alpha) { buffer_.config.queue_alpha = alpha; }

  bool is_express(unsigned traffic_class) const {
    return (context_.classes.express >> traffic_class & 1) != 0;
  }
  void list_memory(nic::Footprint& footprint) const override;
  double room_bytes(const Port& out, unsigned traffic_class) const;
  bool in_blackhole(const Frame& frame) const;
  void enqueue(QueuedFrame* queued, Port& in, Port& out, Picoseconds now);
  QueuedFrame* dequeue(Port& out, unsigned traffic_class, Picoseconds now);
  p4::Departure departure(const Port& out, unsigned traffic_class, Picoseconds now) const;
  void depart(QueuedFrame* queued, Port& out, Picoseconds now);
  void discard(QueuedFrame* queued, Port& out, Picoseconds now, DropReason reason);
  bool admit_trimmed(const Port& out, std::uint32_t bytes, Picoseconds now);
  void await(Port& out, Picoseconds now);
  void watch_paused(Port& out, Picoseconds now);
  void break_deadlock(Port& out, unsigned traffic_class, Picoseconds now);

  Pool<QueuedFrame>& queued_;
  const std::unique_ptr<p4::Pipeline> program_;
  std::vector<nic::IpAddress> blackholes_;
  std::vector<Queue> queues_;       // by class index
  std::vector<Trimming> trimming_;  // by port, or none
  bool reports_whole_port_ = false;
  ns3::TracedCallback<const Frame&, const Port&, std::uint64_t> enqueued_;
  ns3::TracedCallback<const Port&> queue_changed_;
  SharedBuffer buffer_;
  ns3::Time deadlock_timeout_;
  ns3::TracedCallback<const Deadlock&> deadlocked_;
};

}  // namespace hopscope::sim
