#include "sim/helper/pcap_tap.h"

#include <stdexcept>

#include "nic/core/bytes.h"
#include "nic/core/wire.h"

namespace hopscope::sim {
namespace {

constexpr std::uint32_t kEthernetLinkType = 1;
constexpr std::uint32_t kSnapLength = 65535;
constexpr std::size_t kIpOffset = 14;
constexpr std::uint8_t kTagProto = 253;

// IEEE 802.1Qbb, for priority 0: the longest pause, or none.
void write_flow_control(std::uint8_t* out, bool pause) {
  nic::store64(out, 0x0180c20000010200);
  nic::store32(out + 12, 0x88080101);
  nic::store32(out + 16, pause ? 0x0001ffff : 0x00010000);
}

}  // namespace

PcapTap::PcapTap(Port& port, const std::string& path) : path_(path) {
  file_.Open(path, std::ios::out);
  check();
  file_.Init(kEthernetLinkType, kSnapLength, 0, false, /*nanosecMode=*/true);
  port.sent.ConnectWithoutContext(ns3::MakeCallback(&PcapTap::write, this));
  port.peer().sent.ConnectWithoutContext(ns3::MakeCallback(&PcapTap::write, this));
}

void PcapTap::check() const {
  if (file_.Fail()) throw std::runtime_error("cannot write " + path_);
}

void PcapTap::write(const Frame& frame, Picoseconds start) {
  bytes_.assign(frame.data(), frame.data() + frame.held());
  bytes_.resize(frame.length());
  if (frame.kind == Frame::Kind::kData) {
    std::uint8_t* ip = bytes_.data() + kIpOffset;
    nic::seal(ip, ip + 20 + (ip[9] == kTagProto ? 12 : 0));
  } else {
    write_flow_control(bytes_.data(), frame.kind == Frame::Kind::kPause);
  }
  file_.Write(static_cast<std::uint32_t>(start / nic::kSecond),
              static_cast<std::uint32_t>(start % nic::kSecond / nic::kNanosecond), bytes_.data(),
              frame.length());
  check();
}

}  // namespace hopscope::sim
