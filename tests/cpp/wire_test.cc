#include "nic/core/wire.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace hopscope::nic {
namespace {

const std::uint8_t kPayload[] = {1, 2, 3, 4, 5};

Packet sample(Opcode opcode, int hops) {
  Packet p;
  p.src_ip = 0x0b000001;
  p.dst_ip = 0x0b000101;
  p.ip_id = 7;
  p.sport = 10000;
  p.opcode = opcode;
  p.qp = 0xabcdef;
  p.psn = kMask24;
  p.address = 0x1122334455667788;
  p.key = 9;
  p.message_bytes = 5;
  p.syndrome = Syndrome::kNakSequence;
  p.msn = 3;
  p.immediate = 0xa1b2c3d4;
  p.payload = kPayload;
  p.payload_bytes = opcode == Opcode::kAcknowledge ? 0 : sizeof kPayload;
  p.has_int = hops >= 0;
  p.telemetry.count = static_cast<std::uint8_t>(std::max(hops, 0));
  p.telemetry.path = 0xfed;
  for (int i = 0; i < hops; ++i) p.telemetry.hops[i] = Hop::make(i, 1 << 23, i + 5, 77);
  return p;
}

std::vector<std::uint8_t> written(const Packet& p) {
  std::vector<std::uint8_t> bytes(ip_bytes(p));
  write_packet(p, bytes.data());
  return bytes;
}

TEST(Wire, EveryKindOfPacketIsReadBackAsItWasWritten) {
  for (const Opcode opcode :
       {Opcode::kWriteFirst, Opcode::kWriteMiddle, Opcode::kWriteLast, Opcode::kWriteOnly,
        Opcode::kAcknowledge, Opcode::kSendFirst, Opcode::kSendLastImmediate,
        Opcode::kWriteOnlyImmediate, Opcode::kCnp, Opcode{0x13}}) {
    for (const int hops : {-1, 0, 3, kMaxHops}) {
      const auto bytes = written(sample(opcode, hops));
      Packet read;
      ASSERT_TRUE(read_packet(bytes.data(), bytes.size(), read));
      EXPECT_EQ(written(read), bytes);
      EXPECT_EQ(read.qp, 0xabcdefU);
      EXPECT_EQ(read.payload_bytes, opcode == Opcode::kAcknowledge ? 0U : 5U);
      EXPECT_LE(header_bytes(read), kMaxHeaderBytes);

      ASSERT_TRUE(read_packet(bytes.data(), header_bytes(read), read));
      EXPECT_EQ(read.payload, nullptr);
    }
  }
}

TEST(Wire, AnRnrNakAsksForTheStandardsTimes) {
  const std::pair<int, int> microseconds[] = {{0, 655'360},  {1, 10},      {2, 20},    {3, 30},
                                              {4, 40},       {5, 60},      {14, 1280}, {15, 1920},
                                              {30, 327'680}, {31, 491'520}};
  for (const auto& [code, wait] : microseconds) {
    EXPECT_EQ(not_ready_wait(static_cast<Syndrome>(0x20 | code)), wait * kMicrosecond) << code;
  }
}

TEST(Wire, TheIcrcIsThatOfThePacketWithoutInt) {
  const auto plain = written(sample(Opcode::kWriteOnly, -1));
  const auto stamped = written(sample(Opcode::kWriteOnly, 4));
  EXPECT_TRUE(std::equal(plain.end() - kIcrcBytes, plain.end(), stamped.end() - kIcrcBytes));
}

TEST(Wire, AFlippedBitIsRefusedUnlessRoutersMayChangeIt) {
  const auto bytes = written(sample(Opcode::kWriteOnly, -1));
  for (std::size_t bit = 0; bit < bytes.size() * 8; ++bit) {
    auto damaged = bytes;
    damaged[bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8);
    const std::size_t at = bit / 8;
    const bool masked = at == 26 || at == 27 || at == 32;  // the UDP checksum, and the BTH's ECN
    Packet read;
    EXPECT_EQ(read_packet(damaged.data(), damaged.size(), read), masked) << "byte " << at;
  }
}

TEST(Wire, DamagedAndShortPacketsAreReadWithinTheirBounds) {
  std::mt19937 random(1);
  int accepted = 0;
  for (int i = 0; i < 50'000; ++i) {
    auto bytes = written(sample(i % 2 ? Opcode::kWriteOnly : Opcode::kAcknowledge, i % 5 - 1));
    bytes[random() % bytes.size()] = static_cast<std::uint8_t>(random());
    const std::vector<std::uint8_t> held(bytes.begin(), bytes.begin() + random() % bytes.size());
    Packet read;
    if (read_packet(held.data(), held.size(), read)) {
      ++accepted;
      // Of a trimmed packet, nothing behind the BTH is read.
      const std::size_t unread = extension_bytes(read.opcode) + read.has_sack * kSackBytes;
      ASSERT_LE(header_bytes(read) - unread * read.is_trimmed(), held.size());
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace hopscope::nic
