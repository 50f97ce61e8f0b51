// Two agents' transports and memory, on a wire that damages, loses and repeats their packets.
#include <cstring>

#include "nic/agent/ledger.h"
#include "nic/core/congestion/catalog.h"
#include "nic/core/two_level_scheduler.h"
#include "tests/fuzz/targets.h"

namespace hopscope::fuzz {
namespace {

using namespace nic;

constexpr double kRate = 8e9;
constexpr Picoseconds kRtt = 10 * kMicrosecond;
constexpr std::uint32_t kMemoryBytes = 700;
const char* const kSchemes[] = {"none", "hpcc", "hpcc-pint", "dcqcn", "timely", "dctcp"};

struct Host {
  Host(std::uint32_t address, const CongestionScheme& scheme,
       const CongestionScheme& response_scheme, const Recovery& recovery)
      : transport({address, 64, 0, {}, true, 2, recovery, 0, true, kMicrosecond, &response_scheme},
                  scheme, ledger) {
    transport.add_port(kRate, std::make_unique<TwoLevelScheduler>(kRate, kMicrosecond));
  }

  Bytes memory = Bytes(kMemoryBytes);
  Bytes own = Bytes(kMemoryBytes);
  Ledger ledger{kMemoryBytes / 2};
  const std::uint32_t key = ledger.expose({memory.data(), kMemoryBytes, true, true});
  Transport transport;
  const QueuePair qp = transport.create();
};

void request(Host& host, const Host& peer, Input& input, Picoseconds now) {
  const std::uint64_t bytes = input.number(2) % kMemoryBytes, address = input.number(1);
  const auto id = host.ledger.post(host.qp, 1);
  if (!id) return;
  if (address & 1) {
    host.transport.read(host.qp, {*id, bytes, address, peer.key, host.own.data()}, now);
    return;
  }
  WriteRequest sent{*id, bytes, address, peer.key, host.own.data()};
  if (address & 2) sent.immediate = 7;
  address & 4 ? host.transport.send(host.qp, sent, now) : host.transport.write(host.qp, sent, now);
  if (address & 8) host.ledger.inbox.take(std::nullopt);
}

// The damage gets right checksums, or nothing behind them would be tried.
void carry(Host& host, Host& peer, Input& input, Picoseconds now) {
  Packet packet;
  host.transport.on_timer(now);
  if (!host.transport.transmit(0, now, packet)) return;
  const std::uint64_t choice = input.number(1);
  if (packet.has_int && !packet.telemetry.count) packet.telemetry.count = choice >> 6;
  Bytes bytes(ip_bytes(packet));
  write_packet(packet, bytes.data());
  const std::size_t head = header_bytes(packet);
  for (std::uint64_t left = choice >> 2 & 7; left > 0; --left) {
    const std::size_t at = input.number(1) % head;
    bytes[at] ^= static_cast<std::uint8_t>(input.number(1));
  }
  const Bytes start(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(head));
  if (!read_packet(start.data(), start.size(), packet)) return;
  packet.payload = nullptr;
  bytes = Bytes(ip_bytes(packet));
  write_packet(packet, bytes.data());
  check(read_packet(bytes.data(), bytes.size(), packet), "a packet that we wrote is unsound");
  for (std::uint64_t copies = (choice + 1) & 3; copies > 0; --copies) {
    peer.transport.receive(0, packet, now);
  }
}

}  // namespace

void agent(Input input) {
  const Bytes raw = input.rest();
  Packet any;
  read_packet(raw.data(), raw.size(), any);

  const std::uint64_t choice = input.number(1);
  const auto scheme = make_scheme(kSchemes[choice % std::size(kSchemes)],
                                  {{{"base-rtt", kRtt}, {"w-ai", 10}}, kRate});
  const auto dcqcn = make_scheme("dcqcn", {{}, kRate});
  Recovery recovery;
  if (choice & 128) recovery.kind = choice & 32 ? Recovery::Kind::kSack : Recovery::Kind::kIrn;
  const auto first_psn = static_cast<std::uint32_t>(choice & 64 ? kMask24 - 5 : 0);
  Host hosts[] = {{1, *scheme, *dcqcn, recovery}, {2, *scheme, *dcqcn, recovery}};
  for (const std::uint32_t side : {0, 1}) {
    const Peer peer{2 - side, hosts[1 - side].qp, 1, 0, kRtt, first_psn, first_psn};
    hosts[side].transport.connect(hosts[side].qp, peer, 0);
  }
  for (Picoseconds now = 0; !input.empty();) {
    const std::uint64_t step = input.number(1);
    now += kNanosecond << (step >> 3);
    Host &host = hosts[step & 1], &peer = hosts[~step & 1];
    (step & 6 ? carry(host, peer, input, now) : request(host, peer, input, now));
  }
}

}  // namespace hopscope::fuzz
