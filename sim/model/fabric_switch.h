// A switch: the translated P4 pipeline around a traffic manager with one FIFO queue a port.
#pragma once

#include <ns3/nstime.h>

#include <vector>

#include "generated/switch_program.h"
#include "sim/model/device.h"
#include "sim/model/shared_buffer.h"

namespace hopscope::sim {

// A frame between ingress and egress.
struct QueuedFrame {
  QueuedFrame* next;
  Frame* frame;
  Port* in;
  p4::SwitchProgram::State state;
};

class FabricSwitch final : public Device {
 public:
  static ns3::TypeId GetTypeId();

  FabricSwitch(std::uint32_t id, Medium& medium, Pool<QueuedFrame>& queued,
               const p4::RegisterSizes& sizes);

  p4::Pipeline& pipeline() override { return program_; }
  Port& add_port(const PortConfig& config) override;
  void receive(Port& in, Frame* frame, Picoseconds now) override;
  void on_port_ready(Port& out, Picoseconds now) override;

  // Frames for these addresses vanish ahead of the pipeline, where no counter sees them.
  void set_blackholes(std::vector<std::uint32_t> addresses) { blackholes_ = std::move(addresses); }

  std::uint64_t deadlocks_broken() const { return deadlocks_broken_; }

 private:
  struct Queue {
    QueuedFrame* head = nullptr;
    QueuedFrame* tail = nullptr;
  };

  void set_buffer_bytes(std::uint64_t bytes) { buffer_.config.bytes = bytes; }
  void set_lossless(bool lossless) { buffer_.config.lossless = lossless; }
  void set_queue_alpha(double alpha) { buffer_.config.queue_alpha = alpha; }
  void set_pause_alpha(double alpha) { buffer_.config.pause_alpha = alpha; }

  bool in_blackhole(const Frame& frame) const;
  QueuedFrame* dequeue(Port& out, Picoseconds now);
  p4::Departure departure(const Port& out, Picoseconds now, bool full) const;
  void depart(QueuedFrame* queued, Port& out, Picoseconds now);
  void discard(QueuedFrame* queued, Port& out, Picoseconds now, DropReason reason);
  void await(Port& out, Picoseconds now);

  Pool<QueuedFrame>& queued_;
  std::vector<Queue> queues_;
  std::vector<std::uint32_t> blackholes_;
  SharedBuffer buffer_;
  ns3::Time deadlock_timeout_;
  std::uint64_t deadlocks_broken_ = 0;
  ns3::TracedCallback<const Frame&, const Port&> arrived_;
  ns3::TracedCallback<const Port&, std::uint64_t> queue_changed_;
  p4::SwitchProgram program_;
};

}  // namespace hopscope::sim
