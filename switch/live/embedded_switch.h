// The switch program on Linux interfaces. A thread of its own forwards until it is destroyed.
// It has no queues: as on BMv2, a link is shaped by `tc tbf`, and the program may mirror that
// queue.
#pragma once

#include <poll.h>

#include <atomic>
#include <map>
#include <thread>

#include "switch/live/live_program.h"
#include "switch/live/packet_port.h"
#include "switch/live/port_monitor.h"

namespace hopscope::live {

class EmbeddedSwitch {
 public:
  // Interfaces by port. Throws std::system_error, or std::out_of_range for a port's number.
  explicit EmbeddedSwitch(const std::map<p4::u16, std::string>& interfaces);
  ~EmbeddedSwitch();

  LiveProgram& program() { return program_; }
  void packet_out(const Bytes& frame);

 private:
  PacketPort* find(p4::u16 port) const;
  bool forward_batch();
  void run();

  LiveProgram program_;
  std::array<std::unique_ptr<PacketPort>, p4::kCpuPort> ports_;
  std::vector<p4::u16> numbers_;
  PortMonitor monitor_;
  Bell stop_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace hopscope::live
