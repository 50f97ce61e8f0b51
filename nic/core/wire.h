// RoCEv2 packets, from the IP header on, with or without INT between UDP and the BTH.
#pragma once

#include <cstddef>
#include <cstdint>

#include "nic/core/ip_address.h"
#include "nic/core/telemetry.h"

namespace hopscope::nic {

inline constexpr std::uint16_t kRocePort = 4791;
inline constexpr std::uint16_t kIntPort = 14791;
inline constexpr std::uint32_t kMask24 = (1U << 24) - 1;  // sequence and queue pair numbers
inline constexpr std::uint8_t kEcnCapable = 0x02;         // in the IP header's type of service
inline constexpr std::uint8_t kEcnMarked = 0x03;
inline constexpr int kPriorityShift = 5;  // DSCP's class selector
inline constexpr std::size_t kIcrcBytes = 4;
inline constexpr std::size_t kMaxHeaderBytes = 40 + 8 + 4 + 8 * kMaxHops + 12 + 16;

// Reliable-connection opcodes of the base transport header.
enum class Opcode : std::uint8_t {
  kWriteFirst = 0x06,
  kWriteMiddle = 0x07,
  kWriteLast = 0x08,
  kWriteOnly = 0x0a,
  kReadRequest = 0x0c,
  kResponseFirst = 0x0d,
  kResponseMiddle = 0x0e,
  kResponseLast = 0x0f,
  kResponseOnly = 0x10,
  kAcknowledge = 0x11,
};

template <Opcode... Members>
bool is_one_of(Opcode op) {
  return ((op == Members) || ...);
}

inline bool is_response(Opcode op) {
  return op >= Opcode::kResponseFirst && op <= Opcode::kResponseOnly;
}
inline bool has_reth(Opcode op) {
  return is_one_of<Opcode::kWriteFirst, Opcode::kWriteOnly, Opcode::kReadRequest>(op);
}
inline bool has_aeth(Opcode op) {
  return op == Opcode::kAcknowledge || (is_response(op) && op != Opcode::kResponseMiddle);
}
inline bool starts_message(Opcode op) {
  return has_reth(op) || is_one_of<Opcode::kResponseFirst, Opcode::kResponseOnly>(op);
}
inline bool ends_message(Opcode op) {
  return is_one_of<Opcode::kWriteLast, Opcode::kWriteOnly, Opcode::kReadRequest,
                   Opcode::kResponseLast, Opcode::kResponseOnly>(op);
}

enum class Syndrome : std::uint8_t {
  kAck = 0x1f,  // with no credit count
  kNakSequence = 0x60,
  kNakInvalidRequest = 0x61,
  kNakRemoteAccess = 0x62,
};

struct Packet {
  IpAddress src_ip;
  IpAddress dst_ip;
  std::uint16_t ip_id = 0;  // IPv6 has none
  std::uint16_t sport = 0;
  std::uint8_t tos = 0;

  Opcode opcode = Opcode::kWriteOnly;
  std::uint32_t qp = 0;  // the destination's
  std::uint32_t psn = 0;
  bool ack_request = true;
  bool echoes_mark = false;  // BECN: what this acknowledges met congestion
  bool is_probe = false;     // it was sent after a timeout, or answers a packet that was

  // Where a WRITE starts, and in a READ request.
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  std::uint32_t message_bytes = 0;

  // In an acknowledgement.
  Syndrome syndrome = Syndrome::kAck;
  std::uint32_t msn = 0;  // in a selective NAK: the packet that came beyond the gap

  std::uint32_t payload_bytes = 0;
  const std::uint8_t* payload = nullptr;  // null where only the length matters, as in simulation

  std::uint32_t context = 0;  // its connection's; it does not reach the wire

  bool has_int = false;
  Telemetry telemetry;
};

inline constexpr std::uint16_t ether_type(bool ipv6) { return ipv6 ? 0x86dd : 0x0800; }
inline constexpr std::size_t ip_header_bytes(bool ipv6) { return ipv6 ? 40 : 20; }

// The start of an IP header without options, of either family.
class IpHeader {
 public:
  explicit IpHeader(const std::uint8_t* at) : at_(at) {}

  bool is_ipv6() const { return at_[0] >> 4 == 6; }
  std::size_t bytes() const { return ip_header_bytes(is_ipv6()); }
  std::size_t packet_bytes() const { return is_ipv6() ? 40 + load16(at_ + 4) : load16(at_ + 2); }
  std::uint8_t tos() const {
    return is_ipv6() ? static_cast<std::uint8_t>(load16(at_) >> 4) : at_[1];
  }
  std::uint16_t id() const { return is_ipv6() ? 0 : load16(at_ + 4); }
  std::uint8_t proto() const { return at_[is_ipv6() ? 6 : 9]; }
  IpAddress src() const { return IpAddress::load(at_ + (is_ipv6() ? 8 : 12), is_ipv6()); }
  IpAddress dst() const { return IpAddress::load(at_ + (is_ipv6() ? 24 : 16), is_ipv6()); }

 private:
  const std::uint8_t* at_;
};

inline std::size_t header_bytes(const Packet& p) {
  const std::size_t extension = has_reth(p.opcode) ? 16 : has_aeth(p.opcode) ? 4 : 0;
  return ip_header_bytes(p.dst_ip.is_ipv6()) + 8 + (p.has_int ? 4 + 8 * p.telemetry.count : 0) +
         12 + extension;
}

// The IP total length: headers, the payload padded to four bytes, and the ICRC.
inline std::size_t ip_bytes(const Packet& p) {
  return header_bytes(p) + ((p.payload_bytes + 3) & ~std::size_t{3}) + kIcrcBytes;
}

// Writes header_bytes(p) bytes, which is all that a simulated packet carries.
void write_headers(const Packet& p, std::uint8_t* out);

// Writes all ip_bytes(p) bytes. A null payload is written as zeros.
void write_packet(const Packet& p, std::uint8_t* out);

// Reads a packet of which `held` bytes are at hand. False if it is not one of ours, or unsound.
// When the whole packet is held, its checksums are verified too and `payload` points into it.
bool read_packet(const std::uint8_t* in, std::size_t held, Packet& p);

// Writes the ICRC at the end of a whole UDP datagram, which need not follow its IP header directly.
// The ICRC is that of the plain RoCEv2 packet: without INT, which grows on the way, or the tag.
void seal(const std::uint8_t* ip, std::uint8_t* udp);

}  // namespace hopscope::nic
