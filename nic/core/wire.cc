#include "nic/core/wire.h"

#include <zlib.h>

#include <cstring>

#include "nic/core/bytes.h"

namespace hopscope::nic {
namespace {

constexpr std::size_t kIpv4Bytes = ip_header_bytes(false), kIpv6Bytes = ip_header_bytes(true);
constexpr std::size_t kUdpBytes = 8;
constexpr std::size_t kBthBytes = 12;
constexpr std::size_t kRethBytes = 16;
constexpr std::uint8_t kUdp = 17;
constexpr std::uint8_t kTtl = 64;
constexpr std::uint8_t kIntMagic = 0xc7;
constexpr std::uint16_t kDontFragment = 0x4000;
constexpr std::uint16_t kDefaultPartition = 0xffff;
constexpr std::uint32_t kAckRequest = 1U << 31;
constexpr std::uint32_t kProbe = 1U << 30;  // the first of the reserved bits behind it
constexpr std::uint32_t kHasSack = 1U << 29;
constexpr std::uint32_t kWasTrimmed = 1U << 24;
constexpr std::uint32_t kBecn = 1U << 30;

std::uint16_t fold(std::uint64_t sum) {
  sum = (sum & 0xffffffff) + (sum >> 32);
  sum = (sum & 0xffff) + (sum >> 16);
  sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint16_t>(sum + (sum >> 16));
}

bool ip_checksum_holds(const std::uint8_t* ip) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < kIpv4Bytes; i += 4) sum += load32(ip + i);
  return fold(sum) == 0xffff;
}

std::uint32_t icrc(const std::uint8_t* ip, const std::uint8_t* udp) {
  const std::size_t int_bytes = load16(udp + 2) == kIntPort ? 4 + 8 * (udp[kUdpBytes] >> 4) : 0;
  const std::uint8_t* bth = udp + kUdpBytes + int_bytes;
  const auto udp_bytes = static_cast<std::uint16_t>(load16(udp + 4) - int_bytes);

  // Ones stand for InfiniBand's local route header, and for the fields that routers may change.
  std::uint8_t masked[8 + kIpv6Bytes + kUdpBytes + kBthBytes];
  std::memset(masked, 0xff, sizeof masked);
  std::uint8_t* at = masked + 8;
  if (IpHeader(ip).is_ipv6()) {
    at[0] = 0x6f;
    store16(at + 4, udp_bytes);
    at[6] = kUdp;
    std::memcpy(at + 8, ip + 8, 32);
  } else {
    at[0] = ip[0];
    store16(at + 2, static_cast<std::uint16_t>(kIpv4Bytes + udp_bytes));
    std::memcpy(at + 4, ip + 4, 4);
    at[9] = kUdp;
    std::memcpy(at + 12, ip + 12, 8);
  }
  at += IpHeader(ip).bytes();
  std::memcpy(at, udp, 2);
  store16(at + 2, kRocePort);
  store16(at + 4, udp_bytes);
  at += kUdpBytes;
  std::memcpy(at, bth, kBthBytes);
  at[4] = 0xff;

  const auto rest = static_cast<uInt>(udp_bytes - kUdpBytes - kBthBytes - kIcrcBytes);
  const auto head = crc32(0, masked, static_cast<uInt>(at + kBthBytes - masked));
  return static_cast<std::uint32_t>(crc32(head, bth + kBthBytes, rest));
}

void write_ipv4(const Packet& p, std::uint32_t total, std::uint8_t* out) {
  const std::uint32_t src = p.src_ip.ipv4(), dst = p.dst_ip.ipv4();
  const std::uint32_t first = 0x45U << 24 | std::uint32_t{p.tos} << 16 | total;
  const std::uint32_t second = std::uint32_t{p.ip_id} << 16 | kDontFragment;
  const std::uint32_t third = std::uint32_t{kTtl} << 24 | std::uint32_t{kUdp} << 16;
  const std::uint16_t sum = fold(std::uint64_t{first} + second + third + src + dst);
  store32(out, first);
  store32(out + 4, second);
  store32(out + 8, third | static_cast<std::uint16_t>(~sum));
  store32(out + 12, src);
  store32(out + 16, dst);
}

void write_ipv6(const Packet& p, std::uint32_t total, std::uint8_t* out) {
  const auto payload_bytes = static_cast<std::uint32_t>(total - kIpv6Bytes);
  store32(out, 6U << 28 | std::uint32_t{p.tos} << 20);
  store32(out + 4, payload_bytes << 16 | std::uint32_t{kUdp} << 8 | kTtl);
  p.src_ip.store(out + 8);
  p.dst_ip.store(out + 24);
}

}  // namespace

void write_headers(const Packet& p, std::uint8_t* out) {
  const auto total = static_cast<std::uint32_t>(ip_bytes(p));
  const bool ipv6 = p.dst_ip.is_ipv6();
  ipv6 ? write_ipv6(p, total, out) : write_ipv4(p, total, out);
  out += ip_header_bytes(ipv6);

  const std::uint32_t sport = p.sport ^ (p.has_int ? p.telemetry.entropy() : 0);
  store32(out, sport << 16 | (p.has_int ? kIntPort : kRocePort));
  store32(out + 4, static_cast<std::uint32_t>(total - ip_header_bytes(ipv6)) << 16);
  out += kUdpBytes;

  if (p.has_int) {
    const Telemetry& t = p.telemetry;
    store32(out, std::uint32_t{t.count} << 28 | std::uint32_t{t.path} << 16 |
                     std::uint32_t{t.flags} << 8 | kIntMagic);
    out += 4;
    for (int i = 0; i < t.count; ++i, out += 8) store64(out, t.hops[i].bits);
  }

  const bool asks = p.ack_request && p.opcode != Opcode::kAcknowledge;
  const std::uint32_t pad = -p.payload_bytes & 3;
  store32(out, static_cast<std::uint32_t>(p.opcode) << 24 | pad << 20 | kDefaultPartition);
  store32(out + 4, (p.echoes_mark ? kBecn : 0) | p.qp);
  store32(out + 8, (asks ? kAckRequest : 0) | (p.is_probe ? kProbe : 0) |
                       (p.has_sack ? kHasSack : 0) | p.psn);
  out += kBthBytes;

  if (has_aeth(p.opcode)) {
    store32(out, static_cast<std::uint32_t>(p.syndrome) << 24 | p.msn);
    if (p.has_sack) {
      store32(out + 4, (p.sack.was_trimmed ? kWasTrimmed : 0) | p.sack.psn);
      store32(out + 8, p.sack.earlier);
    }
  } else if (has_reth(p.opcode)) {
    store64(out, p.address);
    store32(out + 8, p.key);
    store32(out + 12, p.message_bytes);
    out += kRethBytes;
  } else if (p.opcode == Opcode::kCnp) {
    std::memset(out, 0, extension_bytes(p.opcode));
  }
  if (has_immediate(p.opcode)) store32(out, p.immediate);
}

void write_packet(const Packet& p, std::uint8_t* out) {
  write_headers(p, out);
  std::uint8_t* payload = out + header_bytes(p);
  const std::size_t copied = p.payload == nullptr ? 0 : p.payload_bytes;
  if (copied != 0) std::memcpy(payload, p.payload, copied);
  std::memset(payload + copied, 0, ip_bytes(p) - header_bytes(p) - copied);
  seal(out, out + IpHeader(out).bytes());
}

void seal(const std::uint8_t* ip, std::uint8_t* udp) {
  store_raw(udp + load16(udp + 4) - kIcrcBytes, htole32(icrc(ip, udp)));
}

Reading inspect_packet(const std::uint8_t* in, std::size_t held, Packet& p) {
  const IpHeader ip(in);
  if (held == 0 || held < ip.bytes() + kUdpBytes + kBthBytes || ip.proto() != kUdp)
    return Reading::kForeign;
  if (!ip.is_ipv6() && (in[0] != 0x45 || (load16(in + 6) & ~kDontFragment) != 0))
    return Reading::kForeign;
  const std::size_t total = ip.packet_bytes();
  const std::uint8_t* udp = in + ip.bytes();
  const std::uint16_t dport = load16(udp + 2);
  if ((dport != kIntPort && dport != kRocePort) || load16(udp + 4) + ip.bytes() != total) {
    return Reading::kForeign;
  }
  p.tos = ip.tos();
  p.ip_id = ip.id();
  p.src_ip = ip.src();
  p.dst_ip = ip.dst();
  if (p.src_ip.is_ipv6() != ip.is_ipv6() || p.dst_ip.is_ipv6() != ip.is_ipv6())
    return Reading::kForeign;
  p.sport = load16(udp);

  const std::uint8_t* at = udp + kUdpBytes;
  p.has_int = dport == kIntPort;
  if (p.has_int) {
    Telemetry& t = p.telemetry;
    t.count = at[0] >> 4;
    t.path = load16(at) & 0xfff;
    t.flags = at[2];
    if (at[3] != kIntMagic || held < ip.bytes() + kUdpBytes + 4 + 8 * t.count + kBthBytes) {
      return Reading::kForeign;
    }
    p.sport ^= t.entropy();
    at += 4;
    for (int i = 0; i < t.count; ++i, at += 8) t.hops[i].bits = load64(at);
  }

  p.opcode = static_cast<Opcode>(at[0]);
  const std::size_t pad = (at[1] >> 4) & 3;
  p.qp = load32(at + 4) & kMask24;
  p.psn = load32(at + 8) & kMask24;
  p.echoes_mark = (load32(at + 4) & kBecn) != 0;
  p.ack_request = (load32(at + 8) & kAckRequest) != 0;
  p.is_probe = (load32(at + 8) & kProbe) != 0;
  p.has_sack = p.has_int && p.opcode == Opcode::kAcknowledge && (load32(at + 8) & kHasSack) != 0;
  const std::size_t headers = header_bytes(p);
  const int version = at[1] & 0xf;
  if (p.is_trimmed()) {
    p.payload_bytes = 0;
    p.payload = at;
    const bool holds = version == 0 && (ip.is_ipv6() || ip_checksum_holds(in));
    return holds ? Reading::kSound : Reading::kDamaged;
  }
  if (version != 0 || held < headers || total < headers + pad + kIcrcBytes)
    return Reading::kDamaged;
  at += kBthBytes;

  if (has_aeth(p.opcode)) {
    // An ACK may carry a credit count, which we do not use: RNR NAKs hold a SEND back.
    p.syndrome = at[0] >> 5 == 0 ? Syndrome::kAck : static_cast<Syndrome>(at[0]);
    p.msn = load32(at) & kMask24;
    if (p.has_sack) {
      p.sack = {load32(at + 4) & kMask24, load32(at + 8), (load32(at + 4) & kWasTrimmed) != 0};
    }
  } else if (has_reth(p.opcode)) {
    p.address = load64(at);
    p.key = load32(at + 8);
    p.message_bytes = load32(at + 12);
    at += kRethBytes;
  }
  if (has_immediate(p.opcode)) p.immediate = load32(at);

  p.payload_bytes = static_cast<std::uint32_t>(total - headers - pad - kIcrcBytes);
  p.payload = nullptr;
  if (held < total) return Reading::kSound;
  p.payload = in + headers;
  const bool holds = (ip.is_ipv6() || ip_checksum_holds(in)) &&
                     le32toh(load_raw<std::uint32_t>(in + total - kIcrcBytes)) == icrc(in, udp);
  return holds ? Reading::kSound : Reading::kDamaged;
}

}  // namespace hopscope::nic
