// Two transports, joined by a wire on virtual time.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <random>

#include "nic/core/congestion/catalog.h"
#include "nic/core/senic_scheduler.h"
#include "nic/core/transport.h"

namespace hopscope::nic {

constexpr double kRate = 8e9;  // a byte a nanosecond
constexpr Picoseconds kRtt = 10 * kMicrosecond;
constexpr std::uint32_t kKey = 42;
constexpr auto kGoBackN = Recovery::Kind::kGoBackN, kIrn = Recovery::Kind::kIrn,
               kSack = Recovery::Kind::kSack;
using Bytes = std::vector<std::uint8_t>;

using Adjust = std::function<void(TransportConfig&)>;

inline TransportConfig configured(TransportConfig config, const Adjust& adjust) {
  if (adjust) adjust(config);
  return config;
}

struct End : Listener {
  End(std::uint32_t address, const CongestionScheme& scheme, std::uint32_t payload_bytes,
      const Recovery& recovery, const Adjust& adjust)
      : transport(configured({address, payload_bytes, 0, {}, false, 2, recovery}, adjust), scheme,
                  *this) {
    transport.add_port(kRate, std::make_unique<SenicScheduler>(kRate, kMicrosecond));
  }
  bool on_data(QueuePair, std::uint32_t key, std::uint64_t address, const std::uint8_t* data,
               std::uint32_t bytes) override {
    if (key != kKey) return false;
    placed += bytes;
    end_address = address + bytes;
    if (data != nullptr) {
      memory.resize(std::max<std::size_t>(memory.size(), end_address));
      std::copy_n(data, bytes, memory.begin() + static_cast<std::ptrdiff_t>(address));
    }
    return true;
  }
  std::optional<const std::uint8_t*> on_read(QueuePair, std::uint32_t key, std::uint64_t address,
                                             std::uint32_t) override {
    if (key != kKey) return std::nullopt;
    ++reads_begun;
    return memory.empty() ? nullptr : memory.data() + address;
  }
  bool is_ready(QueuePair) override { return ready(); }
  bool on_send(QueuePair, const Packet& p) override {
    if (starts_message(p.opcode)) sends.emplace_back();
    sends.back().insert(sends.back().end(), p.payload, p.payload + p.payload_bytes);
    if (has_immediate(p.opcode)) immediates.push_back(p.immediate);
    return true;
  }
  void on_immediate(QueuePair, std::uint32_t immediate, std::uint32_t, std::uint64_t,
                    std::uint32_t) override {
    immediates.push_back(immediate);
  }
  void on_read_served(QueuePair, std::uint32_t) override { ++served; }
  void on_complete(QueuePair, std::uint64_t id) override { completed.push_back(id); }
  void on_failure(QueuePair, Failure why) override { failures.push_back(why); }

  Transport transport;
  Picoseconds free_at = 0;
  Bytes memory;
  std::function<bool()> ready = [] { return true; };
  std::vector<Bytes> sends;
  std::vector<std::uint32_t> immediates;
  std::uint64_t placed = 0;
  std::uint64_t end_address = 0;
  std::size_t reads_begun = 0;
  std::size_t served = 0;
  std::vector<std::uint64_t> completed;
  std::vector<Failure> failures;
};

struct Named {
  std::string name;
  Values values = {};
};

struct Pair {
  explicit Pair(const Named& named, std::uint32_t payload_bytes = 1000,
                const Recovery& recovery = {}, const Adjust& adjust = nullptr)
      : scheme(make_scheme(named.name, {named.values, kRate})),
        ends{{1, *scheme, payload_bytes, recovery, adjust},
             {2, *scheme, payload_bytes, recovery, adjust}} {}

  QueuePair connect(std::uint32_t first_psn = 0) {
    const QueuePair near = a.transport.create();
    far_qp = b.transport.create();
    a.transport.connect(near, {2, far_qp, 1, 0, kRtt, first_psn, 0}, now);
    b.transport.connect(far_qp, {1, near, 1, 0, kRtt, 0, first_psn}, now);
    return near;
  }

  void serve(int side) {
    End& end = ends[side];
    end.transport.on_timer(now);
    Packet packet;
    if (now < end.free_at || !end.transport.transmit(0, now, packet)) return;
    end.free_at = now + static_cast<Picoseconds>(ip_bytes(packet)) * kNanosecond;
    Bytes bytes(packet.payload ? ip_bytes(packet) : header_bytes(packet));
    (packet.payload ? write_packet : write_headers)(packet, bytes.data());
    for (const Picoseconds delay : delays(packet)) {
      wire.emplace(end.free_at + delay, std::pair(1 - side, bytes));
    }
  }

  // Until nothing is left to happen.
  void run() {
    for (;;) {
      Picoseconds next = wire.empty() ? kNever : wire.begin()->first;
      for (End& end : ends) {
        next = std::min({next, end.transport.next_timer(),
                         std::max(end.free_at, end.transport.next_transmit(0, now))});
      }
      if (next == kNever) return;
      now = next;
      for (; !wire.empty() && wire.begin()->first == now; wire.erase(wire.begin())) {
        const auto& [side, bytes] = wire.begin()->second;
        Packet packet;
        ASSERT_TRUE(read_packet(bytes.data(), bytes.size(), packet));
        if (trims(packet)) packet.telemetry.flags |= Telemetry::kTrimmed;
        if (marks(packet)) packet.tos |= kEcnMarked;
        ends[side].transport.receive(0, packet, now);
      }
      serve(0);
      serve(1);
    }
  }

  std::unique_ptr<CongestionScheme> scheme;
  End ends[2];
  End& a = ends[0];
  End& b = ends[1];
  QueuePair far_qp = 0;
  Picoseconds now = 0;
  std::multimap<Picoseconds, std::pair<int, Bytes>> wire;
  std::function<bool(const Packet&)> marks = [](const Packet&) { return false; };
  std::function<bool(const Packet&)> trims = [](const Packet&) { return false; };
  // When each copy of a packet arrives: none for a loss.
  std::function<std::vector<Picoseconds>(const Packet&)> delays = [](const Packet&) {
    return std::vector{kRtt / 2};
  };
};

const Named kLineRate{"none"};
const Named kHpcc{"hpcc", {{"base-rtt", kRtt}, {"w-ai", 10}}};

inline Recovery::Kind any_recovery(unsigned number) {
  return static_cast<Recovery::Kind>(number % 3);
}

inline std::vector<Picoseconds> unless(bool lost) {
  return lost ? std::vector<Picoseconds>{} : std::vector{kRtt / 2};
}

// It loses, copies and reorders packets.
inline auto unruly_wire(std::mt19937& random) {
  return [&random](const Packet&) {
    std::vector<Picoseconds> copies(random() % 10 == 0 ? 0 : random() % 20 == 0 ? 2 : 1);
    for (Picoseconds& delay : copies) delay = kRtt / 2 * (random() % 20 == 0 ? 4 : 1);
    return copies;
  };
}

}  // namespace hopscope::nic
