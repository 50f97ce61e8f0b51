// The simulator's own list of every packet and of its way, against which reruns are judged.
#pragma once

#include <fstream>

#include "sim/record/passages.h"

namespace hopscope::sim {

class PacketTruth {
 public:
  PacketTruth(Fabric& fabric, const std::string& folder);

 private:
  struct Journey {
    std::uint32_t host;
    std::uint64_t number;  // among that host's packets
    Picoseconds sent;
    std::string headers;
  };

  void on_send(const Frame& frame, const nic::Packet&) {
    begin(frame, frame.held() - kEthernetBytes);
  }
  void on_send_from_stack(const Frame& frame);
  void begin(const Frame& frame, std::size_t header_bytes);
  void on_arrival(const Frame& frame, const Port& port);
  void on_drop(const Frame& frame, const Port& port, DropReason reason);
  void end(const Frame& frame, const char* fate);

  std::ofstream packets_, passages_;
  std::vector<std::uint64_t> sent_;  // by host
  PerFrame<Journey> journeys_;
  Passages watcher_;
};

}  // namespace hopscope::sim
