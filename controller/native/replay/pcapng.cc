// pcapng, as draft-ietf-opsawg-pcapng has it. libpcap refuses a file whose interfaces differ in
// link type or snap length, or whose sections differ in byte order.
#include <pcap/dlt.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "controller/native/replay/records.h"
#include "switch/runtime/bits.h"

namespace hopscope::replay {
namespace {

using p4::u128;
using p4::u32;
using p4::u64;
using p4::u8;

constexpr u32 kSection = 0x0a0d0d0a, kInterface = 1, kOldPacket = 2, kSimplePacket = 3;
constexpr u32 kStatistics = 5, kPacket = 6;
constexpr u32 kByteOrderMagic = 0x1a2b3c4d;
constexpr u32 kResolutionOption = 9, kOffsetOption = 14;
constexpr u32 kInterfaceDropsOption = 5, kSystemDropsOption = 7;
constexpr u32 kHeadBytes = 12;  // no block is shorter
constexpr u32 kMaxBlockBytes = 16 << 20;
constexpr std::size_t kMaxInterfaces = 1 << 16;
constexpr int kRawInFiles = 101;

struct Interface {
  int link_type;
  u32 snap_length;
  u64 ticks_per_second = 1'000'000;
  std::int64_t offset_seconds = 0;
  u64 dropped = 0;
};

class Pcapng : public Records {
 public:
  explicit Pcapng(std::unique_ptr<Stream> stream)
      : stream_(std::move(stream)), block_(kHeadBytes) {}

  Step next(Record& record) override {
    for (;;) {
      const u32 got = read(0, kHeadBytes);
      if (got == 0) return ended(false);
      end_ = kHeadBytes;
      if (got < kHeadBytes) return ended(got < 4 || is_packet(get<u32>(0)));
      const u32 type = get<u32>(0);
      if (type == kSection) choose_byte_order();
      const u32 length = get<u32>(4);
      if (length < kHeadBytes || length % 4 != 0 || length > kMaxBlockBytes) {
        throw CaptureError("a block's length is damaged, or over the limit of 16 MiB");
      }
      if (block_.size() < length) block_.resize(length);
      if (read(kHeadBytes, length - kHeadBytes) < length - kHeadBytes)
        return ended(is_packet(type));
      end_ = length;
      if (get<u32>(length - 4) != length) throw CaptureError("a block's two lengths differ");
      end_ -= 4;

      if (type == kSection) start_section();
      if (type == kInterface && interfaces_.size() == kMaxInterfaces) {
        throw CaptureError("it has more than the limit of 65,536 interfaces");
      }
      try {
        if (type == kInterface) add_interface();
        if (type == kStatistics) note_drops();
        if (!is_packet(type)) continue;
        take_packet(type, record);
        return Step::kFrame;
      } catch (const CaptureError&) {  // Its length is sound, so the next block can be read.
        if (is_packet(type)) return Step::kDamagedFrame;
      }
    }
  }

  u64 dropped() const override { return dropped_; }

 private:
  static bool is_packet(u32 type) {
    return type == kPacket || type == kOldPacket || type == kSimplePacket;
  }

  Step ended(bool inside_a_frame) const {
    if (!started_) throw CaptureError("the file ends inside its header");
    return inside_a_frame || stream_->is_cut_short() ? Step::kEndInsideFrame : Step::kEnd;
  }

  u32 read(u32 at, u32 count) { return static_cast<u32>(stream_->read(block_.data() + at, count)); }

  void need(u64 end) const {
    if (end > end_) throw CaptureError("a block is too short for what it holds");
  }

  template <typename T>
  T get(u32 at) const {
    need(u64{at} + sizeof(T));
    u8 bytes[sizeof(T)];
    std::memcpy(bytes, block_.data() + at, sizeof(T));
    if (swapped_) std::reverse(std::begin(bytes), std::end(bytes));
    T value;
    std::memcpy(&value, bytes, sizeof(T));
    return value;
  }

  template <typename Visit>
  void each_option(u32 at, Visit visit) const {
    while (at + 4 <= end_ && get<p4::u16>(at) != 0) {
      visit(get<p4::u16>(at), at + 4);
      at += 4 + (get<p4::u16>(at + 2) + 3U) / 4 * 4;
    }
  }

  void choose_byte_order() {
    if (get<u32>(8) != kByteOrderMagic) swapped_ = !swapped_;
    if (get<u32>(8) != kByteOrderMagic) throw CaptureError("not a pcap or pcapng capture");
  }

  void start_section() {
    if (get<p4::u16>(12) != 1) throw CaptureError("its version of pcapng is not 1");
    interfaces_.clear();
    started_ = true;
  }

  void add_interface() {
    interfaces_.emplace_back();  // It keeps its number if it is damaged.
    const int type = get<p4::u16>(8);
    Interface added{type == kRawInFiles ? DLT_RAW : type, get<u32>(12)};
    each_option(16, [&](u32 code, u32 at) {
      if (code == kOffsetOption) added.offset_seconds = get<std::int64_t>(at);
      if (code != kResolutionOption) return;
      const u64 base = get<u8>(at) & 0x80 ? 2 : 10;
      u64& ticks = added.ticks_per_second = 1;
      for (int power = get<u8>(at) & 0x7f; power > 0; --power) {
        if (__builtin_mul_overflow(ticks, base, &ticks)) {
          throw CaptureError("an interface's unit of time is damaged");
        }
      }
    });
    interfaces_.back() = added;
  }

  Interface& interface(u32 number) {
    if (number >= interfaces_.size() || !interfaces_[number])
      throw CaptureError("its interface is not described");
    return *interfaces_[number];
  }

  // Each report has the totals since the start.
  void note_drops() {
    u64 total = 0;
    each_option(20, [&](u32 code, u32 at) {
      if (code == kInterfaceDropsOption || code == kSystemDropsOption) total += get<u64>(at);
    });
    u64& before = interface(get<u32>(8)).dropped;
    dropped_ += total - before;
    before = total;
  }

  // A simple packet has no time, and keeps that of the frame before it.
  void take_packet(u32 type, Record& record) {
    const bool simple = type == kSimplePacket;
    record.interface = simple ? 0 : type == kPacket ? get<u32>(8) : get<p4::u16>(8);
    const Interface& described = interface(record.interface);
    const u32 start = simple ? 12 : 28;
    record.length = get<u32>(start - 4);
    if (simple) {
      record.held =
          described.snap_length ? std::min(record.length, described.snap_length) : record.length;
    } else {
      const u128 ticks = u64{get<u32>(12)} << 32 | get<u32>(16);
      record.time_ns = described.offset_seconds;
      record.time_ns *= 1'000'000'000;
      const u128 ns =
          (ticks * 1'000'000'000 + described.ticks_per_second / 2) / described.ticks_per_second;
      record.time_ns += static_cast<decltype(record.time_ns)>(ns);
      record.held = get<u32>(20);
    }
    need(u64{start} + record.held);
    record.link_type = described.link_type;
    record.bytes = block_.data() + start;
  }

  std::unique_ptr<Stream> stream_;
  std::vector<u8> block_;
  u32 end_ = 0;  // of the block's body
  bool swapped_ = false;
  bool started_ = false;
  std::vector<std::optional<Interface>> interfaces_;
  u64 dropped_ = 0;
};

}  // namespace

std::unique_ptr<Records> read_pcapng(std::unique_ptr<Stream> stream) {
  return std::make_unique<Pcapng>(std::move(stream));
}

}  // namespace hopscope::replay
