// Bit fields and arithmetic for translated programs. Headers stay in wire order, so parsing and
// deparsing are plain copies, and only the fields that a program uses are ever unpacked.
#pragma once

#include <endian.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace hopscope::p4 {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
__extension__ using u128 = unsigned __int128;
__extension__ using i128 = __int128;

template <int Bits>
using Word = std::conditional_t<(Bits > 64), u128, u64>;

constexpr u128 wide(u64 high, u64 low) { return u128{high} << 64 | low; }

template <int Bits>
constexpr Word<Bits> kOnes = ~Word<Bits>{0} >> (sizeof(Word<Bits>) * 8 - Bits);

template <int Bytes>
using Exact = std::conditional_t<
    Bytes == 1, u8, std::conditional_t<Bytes == 2, u16, std::conditional_t<Bytes == 4, u32, u64>>>;

// Converts to or from network order.
inline u8 network(u8 value) { return value; }
inline u16 network(u16 value) { return htobe16(value); }
inline u32 network(u32 value) { return htobe32(value); }
inline u64 network(u64 value) { return htobe64(value); }

template <int Bytes>
constexpr int kHeadBytes = Bytes >= 8   ? 8
                           : Bytes >= 4 ? 4
                           : Bytes >= 2 ? 2
                                        : 1;

template <int Bytes>
Word<Bytes * 8> load(const u8* at) {
  constexpr int kHead = kHeadBytes<Bytes>;
  Exact<kHead> head;
  std::memcpy(&head, at, kHead);
  Word<Bytes * 8> value = network(head);
  if constexpr (Bytes > kHead)
    value = value << (Bytes - kHead) * 8 | load<Bytes - kHead>(at + kHead);
  return value;
}

template <int Bytes>
void store(u8* at, Word<Bytes * 8> value) {
  constexpr int kHead = kHeadBytes<Bytes>;
  const auto head = network(static_cast<Exact<kHead>>(value >> (Bytes - kHead) * 8));
  std::memcpy(at, &head, kHead);
  if constexpr (Bytes > kHead) store<Bytes - kHead>(at + kHead, static_cast<u64>(value));
}

// In the words by which fields are reached, so that no load has to wait for overlapping stores.
template <int Bytes>
void copy(u8* to, const u8* from) {
  if constexpr (Bytes > 0) {
    constexpr int kHead = Bytes >= 32 ? Bytes : kHeadBytes<Bytes>;
    std::memcpy(to, from, kHead);
    copy<Bytes - kHead>(to + kHead, from + kHead);
  }
}

// The field of `Bits` bits that starts `Offset` bits into a header of `HeaderBytes`.
//
// It is reached through the aligned word around it, where there is one. Neighbouring fields then
// share loads and stores, and a load never waits for several narrower stores to retire.
template <int Offset, int Bits, int HeaderBytes = 0>
struct Field {
  static constexpr bool within_word_of(int bytes) {
    return Offset % (8 * bytes) + Bits <= 8 * bytes &&
           (Offset / (8 * bytes) + 1) * bytes <= HeaderBytes;
  }
  static constexpr int kUnit = within_word_of(8) ? 8 : within_word_of(4) ? 4 : 1;
  static constexpr int kFirst = Offset / (8 * kUnit) * kUnit;
  static constexpr int kBytes = kUnit > 1 ? kUnit : (Offset % 8 + Bits + 7) / 8;
  static constexpr int kShift = (kFirst + kBytes) * 8 - Offset - Bits;
  using Span = Word<kBytes * 8>;

  static Word<Bits> get(const u8* header) {
    return static_cast<Word<Bits>>(load<kBytes>(header + kFirst) >> kShift) & kOnes<Bits>;
  }

  static void set(u8* header, Word<Bits> value) {
    if constexpr (constexpr int kAhead = 64 - Offset % 64; Bits <= 64 && Bits > kAhead) {
      Field<Offset, kAhead, HeaderBytes>::set(header, value >> (Bits - kAhead));
      Field<Offset + kAhead, Bits - kAhead, HeaderBytes>::set(header, value & kOnes<Bits - kAhead>);
      return;
    }
    Span span = Span{value} << kShift;
    if constexpr (kBytes * 8 != Bits) {
      span |= load<kBytes>(header + kFirst) & ~(Span{kOnes<Bits>} << kShift);
    }
    store<kBytes>(header + kFirst, span);
  }
};

// P4 defines shifts by more than the width; C++ does not.
template <typename T>
T shift_left(T value, u64 count) {
  return count < sizeof(T) * 8 ? value << count : 0;
}

template <typename T>
T shift_right(T value, u64 count) {
  return count < sizeof(T) * 8 ? value >> count : 0;
}

inline u128 saturate(i128 value, u128 most) {
  return value < 0 ? 0 : static_cast<u128>(value) > most ? most : static_cast<u128>(value);
}

}  // namespace hopscope::p4
