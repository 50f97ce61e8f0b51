// RoCEv2 packets, from the IP header on, with or without INT between UDP and the BTH.
#pragma once

#include <cstddef>
#include <cstdint>

#include "nic/core/ip_address.h"
#include "nic/core/opcodes.h"
#include "nic/core/telemetry.h"

namespace hopscope::nic {

inline constexpr std::uint16_t kRocePort = 4791;
inline constexpr std::uint16_t kIntPort = 14791;
inline constexpr std::uint32_t kMask24 = (1U << 24) - 1;  // sequence and queue pair numbers
inline constexpr std::uint8_t kEcnCapable = 0x02;         // in the IP header's type of service
inline constexpr std::uint8_t kEcnMarked = 0x03;
inline constexpr int kPriorityShift = 5;          // DSCP's class selector
inline constexpr std::uint8_t kCnpTos = 48 << 2;  // the DSCP that NVIDIA's NICs give a CNP
inline constexpr std::size_t kIcrcBytes = 4;
inline constexpr std::size_t kSackBytes = 8;
inline constexpr std::size_t kMaxHeaderBytes = 40 + 8 + 4 + 8 * kMaxHops + 12 + 16 + 4;

// The payloads that an RDMA NIC can have.
inline constexpr std::uint32_t kUsualMtu = 1024;  // the largest that fits a frame of 1,500 bytes
inline constexpr bool is_infiniband_mtu(std::uint32_t bytes) {
  return bytes >= 256 && bytes <= 4096 && (bytes & (bytes - 1)) == 0;
}

// Sequence numbers wrap, and half of them count as being behind any one.
inline bool is_behind(std::uint32_t psn, std::uint32_t other) {
  return ((psn - other) & kMask24) > kMask24 / 2;
}

// An empty message has one.
inline std::uint64_t packets_for(std::uint64_t message_bytes, std::uint32_t payload_bytes) {
  return message_bytes == 0 ? 1 : (message_bytes - 1) / payload_bytes + 1;
}

// Follows the AETH of a selective acknowledgement.
struct Sack {
  static constexpr std::uint32_t kBits = 32;

  std::uint32_t psn = 0;      // of the packet that it answers
  std::uint32_t earlier = 0;  // Bit n is set if the packet n + 1 before that one has arrived.
  bool was_trimmed = false;   // That packet came without its payload.
};

struct Packet {
  IpAddress src_ip;
  IpAddress dst_ip;
  std::uint16_t ip_id = 0;  // IPv6 has none
  std::uint16_t sport = 0;  // the connection's; on the wire it is XORed with any entropy
  std::uint8_t tos = 0;

  Opcode opcode = Opcode::kWriteOnly;
  std::uint32_t qp = 0;  // the destination's
  std::uint32_t psn = 0;
  bool ack_request = true;
  bool echoes_mark = false;  // BECN: what this acknowledges met congestion
  // It was sent after a timeout, or answers a packet that was. With selective acknowledgements,
  // every packet that is sent again has it.
  bool is_probe = false;
  bool has_sack = false;

  // Where a WRITE starts, and in a READ request.
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  std::uint32_t message_bytes = 0;

  std::uint32_t immediate = 0;  // in the last packet of a message that has one

  // In an acknowledgement.
  Syndrome syndrome = Syndrome::kAck;
  std::uint32_t msn = 0;  // in a selective NAK: the packet that came beyond the gap
  Sack sack;

  std::uint32_t payload_bytes = 0;
  const std::uint8_t* payload = nullptr;  // null where only the length matters, as in simulation

  // These two are its connection's, and do not reach the wire.
  std::uint32_t context = 0;
  std::uint32_t own_qp = 0;

  bool has_int = false;
  Telemetry telemetry;

  bool is_trimmed() const { return has_int && (telemetry.flags & Telemetry::kTrimmed) != 0; }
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
  return ip_header_bytes(p.dst_ip.is_ipv6()) + 8 + (p.has_int ? 4 + 8 * p.telemetry.count : 0) +
         12 + extension_bytes(p.opcode) + (p.has_sack ? kSackBytes : 0);
}

// The IP total length: headers, the payload padded to four bytes, and the ICRC.
inline std::size_t ip_bytes(const Packet& p) {
  return header_bytes(p) + ((p.payload_bytes + 3) & ~std::size_t{3}) + kIcrcBytes;
}

// Writes header_bytes(p) bytes, which is all that a simulated packet carries.
void write_headers(const Packet& p, std::uint8_t* out);

// Writes all ip_bytes(p) bytes. A null payload is written as zeros.
void write_packet(const Packet& p, std::uint8_t* out);

enum class Reading {
  kSound,
  kForeign,  // no RoCEv2
  kDamaged,  // It has addresses and a queue pair, and a wrong checksum, length or version.
};

// Reads a packet of which `held` bytes are at hand. When the whole packet is held, its checksums
// are verified too and `payload` points into it. For an opcode that we do not know, all that
// follows the BTH counts as payload. A trimmed packet has no payload and no ICRC.
Reading inspect_packet(const std::uint8_t* in, std::size_t held, Packet& p);

inline bool read_packet(const std::uint8_t* in, std::size_t held, Packet& p) {
  return inspect_packet(in, held, p) == Reading::kSound;
}

// Writes the ICRC at the end of a whole UDP datagram, which need not follow its IP header directly.
// The ICRC is that of the plain RoCEv2 packet: without INT, which grows on the way, or the tag.
void seal(const std::uint8_t* ip, std::uint8_t* udp);

}  // namespace hopscope::nic
