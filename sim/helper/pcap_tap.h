// Writes both directions of a link to a pcap file, with the payload and ICRC that a simulated frame
// does not carry. It sits at the senders, so it also has the frames that the wire then loses.
#pragma once

#include <ns3/pcap-file.h>

#include <string>
#include <vector>

#include "sim/model/port.h"

namespace hopscope::sim {

class PcapTap {
 public:
  // Throws std::runtime_error if the file cannot be written.
  PcapTap(Port& port, const Classes& classes, const std::string& path);

 private:
  void write(const Frame& frame, const Port&, Picoseconds start);
  void check() const;

  const Classes& classes_;
  std::string path_;
  ns3::PcapFile file_;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace hopscope::sim
