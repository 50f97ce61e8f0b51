// Tells of each packet's stay in each switch's queue.
#pragma once

#include "sim/helper/fabric.h"

namespace hopscope::sim {

class Passages {
 public:
  struct Passage {
    const Port& port;
    Picoseconds enter, leave;  // The second is -1 for a packet that the queue refused.
    std::uint32_t bytes;
  };

  // `hear` is called on the switch's thread.
  Passages(Fabric& fabric, std::function<void(const Frame&, const Passage&)> hear)
      : hear_(std::move(hear)), stays_(fabric.engine().threads()) {
    fabric.connect("Enqueue", ns3::MakeCallback(&Passages::on_enqueue, this));
    fabric.connect("Drop", ns3::MakeCallback(&Passages::on_drop, this));
    for (std::uint32_t id = 0; id < fabric.size(); ++id) {
      Device& node = fabric.node(id);
      for (std::size_t port = 0; !node.is_host() && port < node.port_count(); ++port) {
        node.port(port).sent.ConnectWithoutContext(ns3::MakeCallback(&Passages::on_sent, this));
      }
    }
  }

 private:
  static std::uint32_t bytes_of(const Frame& frame) {
    return frame.charged_bytes != 0 ? frame.charged_bytes : frame.length();
  }

  void on_enqueue(const Frame& frame, const Port&, std::uint64_t) {
    stays_[frame] = {simulator_now(), bytes_of(frame)};
  }

  void on_sent(const Frame& frame, const Port& port, Picoseconds) {
    if (!frame.is_packet() || frame.kind == Frame::Kind::kTrimmed) return;
    const auto [enter, bytes] = stays_[frame];
    hear_(frame, {port, enter, simulator_now(), bytes});
  }

  void on_drop(const Frame& frame, const Port& port, DropReason reason) {
    if (is_in_queue(reason)) hear_(frame, {port, simulator_now(), -1, bytes_of(frame)});
  }

  const std::function<void(const Frame&, const Passage&)> hear_;
  PerFrame<std::pair<Picoseconds, std::uint32_t>> stays_;
};

}  // namespace hopscope::sim
