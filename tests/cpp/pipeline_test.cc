// The translated switch keeps within a frame's bytes, whatever they are. Under ASan that is
// checked.
#include <gtest/gtest.h>

#include <random>

#include "generated/switch_program.h"
#include "nic/core/wire.h"
#include "switch/runtime/deferred_updates.h"
#include "tests/cpp/programmed_switch.h"

namespace hopscope::p4 {
namespace {

class PipelineTest : public testing::Test {
 protected:
  PipelineTest() {
    program_switch(program_);
    nic::Packet packet;
    packet.has_int = true;
    packet.payload_bytes = 40;
    frame_.resize(14 + nic::ip_bytes(packet));
    frame_[12] = 0x08;
    nic::write_packet(packet, &frame_[14]);
  }

  std::optional<std::size_t> send(const std::vector<u8>& bytes, std::size_t headroom, u16 port) {
    std::vector<u8> buffer(headroom + bytes.size());
    std::copy(bytes.begin(), bytes.end(), buffer.begin() + static_cast<std::ptrdiff_t>(headroom));
    const auto size = static_cast<u32>(bytes.size());
    FrameView view{buffer.data(), buffer.data() + headroom, size, size};
    if (!program_.process(view, {port, 0}, {0})) return std::nullopt;
    EXPECT_EQ(view.data + view.held, buffer.data() + buffer.size());
    return view.length - size;
  }

  SwitchProgram program_{{{"digests", 64}, {"flow_filter", 64}, {"flow_table", 64}}};
  std::vector<u8> frame_;
};

TEST_F(PipelineTest, DamagedFramesGrowByOurHeadersOrAreDropped) {
  std::mt19937 random(1);
  std::map<std::optional<std::size_t>, int> growths;
  for (int i = 0; i < 100'000; ++i) {
    std::vector<u8> bytes = frame_;
    for (int n = random() % 3; n > 0; --n) bytes[12 + random() % 40] = static_cast<u8>(random());
    if (i % 4 == 0) bytes.resize(random() % bytes.size());
    ++growths[send(bytes, 20, 0)];
  }
  EXPECT_LT(growths[0], 5);  // Two damaged bytes may make it a trimmed header.
  EXPECT_EQ(growths.size(), 4U) << testing::PrintToString(growths);
  for (const std::optional<std::size_t> growth : {std::optional<std::size_t>{}, {12}, {20}}) {
    EXPECT_GT(growths[growth], 1000);
  }
}

TEST(DeferredUpdates, LeaveWhatUpdatesInTheirOrderLeave) {
  std::mt19937_64 random(1);
  Register deferred("", 128, 16);
  std::vector<u128> plain(16);
  for (int round = 0; round < 200; ++round) {
    std::optional<DeferredUpdates> scope;
    if (round % 4 != 0) scope.emplace();
    for (int packet = random() % 30; packet > 0; --packet) {
      std::array<Update, 24> room;
      PacketUpdates updates(room);
      for (int step = random() % 25; step > 0; --step) {
        const u64 index = random() % 18;  // Two are out of range.
        const u128 mask = wide(random(), random()), addend = wide(random(), random());
        updates.add(deferred, index, mask, addend);
        if (index < plain.size()) plain[index] = (plain[index] ^ mask) + addend;
        if (random() % 200 != 0) continue;
        updates.settle();
        ASSERT_TRUE(deferred.get<u128>(index % 16) == plain[index % 16]);
      }
    }
    if (round % 2 == 0) deferred.read(0, 1, 1);
    if (round % 2 == 1) scope.reset();
    for (u64 index = 0; index < 16; ++index) ASSERT_TRUE(deferred.get<u128>(index) == plain[index]);
  }
}

TEST_F(PipelineTest, TooLittleHeadroomIsAnError) {
  EXPECT_THROW(send(frame_, 19, 0), std::length_error);
}

TEST_F(PipelineTest, UnknownNamesAreErrors) {
  EXPECT_THROW(program_.find_register("none"), std::invalid_argument);
  EXPECT_THROW(add(program_, "ingress.none", "none", {}, {}), std::invalid_argument);
  EXPECT_THROW(SwitchProgram(RegisterSizes{{"none", 1}}), std::invalid_argument);
}

}  // namespace
}  // namespace hopscope::p4
