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
constexpr std::uint8_t kUdp = 17;

// IEEE 802.1Qbb, for one priority: the longest pause, or none.
void write_flow_control(std::uint8_t* out, unsigned priority, bool pause) {
  nic::store64(out, 0x0180c20000010200);
  nic::store32(out + 12, 0x88080101);
  nic::store16(out + 16, static_cast<std::uint16_t>(1U << priority));
  nic::store16(out + 18 + 2 * priority, pause ? 0xffff : 0);
}

}  // namespace

PcapTap::PcapTap(Port& port, const Classes& classes, const std::string& path)
    : classes_(classes), path_(path) {
  file_.Open(path, std::ios::out);
  check();
  file_.Init(kEthernetLinkType, kSnapLength, 0, false, /*nanosecMode=*/true);
  port.sent.ConnectWithoutContext(ns3::MakeCallback(&PcapTap::write, this));
  port.peer().sent.ConnectWithoutContext(ns3::MakeCallback(&PcapTap::write, this));
}

void PcapTap::check() const {
  if (file_.Fail()) throw std::runtime_error("cannot write " + path_);
}

void PcapTap::write(const Frame& frame, const Port&, Picoseconds start) {
  bytes_.assign(frame.data(), frame.data() + frame.held());
  bytes_.resize(frame.length());
  if (frame.is_packet()) {
    std::uint8_t* ip = bytes_.data() + kIpOffset;
    const nic::IpHeader header(ip);
    std::uint8_t* payload = ip + header.bytes();
    const bool tagged = header.proto() == kTagProto;
    if ((tagged ? payload[0] : header.proto()) == kUdp) nic::seal(ip, payload + (tagged ? 12 : 0));
  } else if (frame.is_flow_control()) {
    write_flow_control(bytes_.data(), classes_.priorities[frame.traffic_class],
                       frame.kind == Frame::Kind::kPause);
  }
  file_.Write(static_cast<std::uint32_t>(start / nic::kSecond),
              static_cast<std::uint32_t>(start % nic::kSecond / nic::kNanosecond), bytes_.data(),
              frame.length());
  check();
}

}  // namespace hopscope::sim
