// A binary arithmetic coder with adaptive models, so that what a record predicts well takes a small
// fraction of a bit. One function both writes and reads a field: it is given the value, which a
// reader ignores, and returns it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace hopscope::record {

struct Damaged : std::runtime_error {
  Damaged() : std::runtime_error("the record is damaged") {}
};

// How likely one decision is to be true. It learns quickly at first.
struct Chance {
  std::uint16_t of_true = 1U << 15;
  std::uint8_t seen = 0;
};
inline constexpr Chance kRare{1U << 10, 8}, kUsual{63U << 10, 8};

class Coder {
 public:
  Coder() = default;
  explicit Coder(std::string_view written) : in_(written), is_reading_(true) {
    for (int i = 0; i < 4; ++i) value_ = value_ << 8 | next_byte();
  }

  bool is_reading() const { return is_reading_; }
  std::size_t bytes() const { return out_.size(); }

  bool bit(Chance& chance, bool value) {
    constexpr int kMemory = 60;  // decisions
    value = split(chance.of_true, value);
    const int toward = (value ? 0xffff : 1) - chance.of_true;
    chance.of_true = static_cast<std::uint16_t>(
        chance.of_true +
        (chance.seen == kMemory ? toward / (kMemory + 4) : toward / (chance.seen + 2)));
    chance.seen += chance.seen < kMemory;
    return value;
  }

  std::uint64_t raw(std::uint64_t value, int bits) {
    std::uint64_t coded = 0;
    while (bits-- > 0) coded = coded << 1 | split(1U << 15, (value >> bits & 1) != 0);
    return coded;
  }

  std::string finish() {
    out_ += static_cast<char>((low_ + 0xffffff) >> 24);
    return std::move(out_);
  }

 private:
  bool split(std::uint32_t of_true, bool value) {
    const auto middle =
        static_cast<std::uint32_t>(low_ + (std::uint64_t{high_ - low_} * of_true >> 16));
    if (is_reading_) value = value_ <= middle;
    value ? high_ = middle : low_ = middle + 1;
    for (; (low_ ^ high_) >> 24 == 0; low_ <<= 8, high_ = high_ << 8 | 0xff) {
      if (is_reading_) {
        value_ = value_ << 8 | next_byte();
      } else {
        out_ += static_cast<char>(low_ >> 24);
      }
    }
    return value;
  }

  std::uint8_t next_byte() {
    if (read_ >= in_.size() + 3) throw Damaged();
    return read_++ < in_.size() ? static_cast<std::uint8_t>(in_[read_ - 1]) : 0;
  }

  std::string out_;
  std::string_view in_;
  std::size_t read_ = 0;
  std::uint32_t low_ = 0, high_ = ~0U, value_ = 0;
  bool is_reading_ = false;
};

// One of so many bits' values, each with a chance of its own.
template <int kBits>
class Symbol {
 public:
  unsigned code(Coder& coder, unsigned value) {
    unsigned node = 1;
    for (int bit = kBits; bit-- > 0;)
      node = node << 1 | coder.bit(tree_[node], (value >> bit & 1) != 0);
    return node - (1U << kBits);
  }

 private:
  std::array<Chance, 1U << kBits> tree_;
};

// It learns how many bits its values have.
class Number {
 public:
  std::uint64_t code(Coder& coder, std::uint64_t value) {
    constexpr unsigned kLong = 31;
    const unsigned given = value == 0 ? 0 : 64 - __builtin_clzll(value);
    unsigned bits = lengths_.code(coder, std::min(given, kLong));
    if (bits == kLong) bits += coder.raw(given - kLong, 6);
    if (bits > 64) throw Damaged();
    return bits == 0 ? 0 : std::uint64_t{1} << (bits - 1) | coder.raw(value, bits - 1);
  }

  std::int64_t code_signed(Coder& coder, std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    const std::uint64_t size = code(coder, value < 0 ? -bits : bits);
    return static_cast<std::int64_t>(size != 0 && coder.bit(is_negative_, value < 0) ? -size
                                                                                     : size);
  }

  // For a field that is seldom coded.
  template <typename T>
  void field(Coder& coder, T& value) {
    value = static_cast<T>(code(coder, static_cast<std::uint64_t>(value)));
  }
  void field(Coder& coder, double& value) {
    std::uint64_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    bits = __builtin_bswap64(code(coder, __builtin_bswap64(bits)));  // Round numbers end in zeros.
    std::memcpy(&value, &bits, sizeof bits);
  }
  void field(Coder& coder, std::string& text) {
    constexpr std::size_t kLongest = 4096;
    text.resize(std::min<std::uint64_t>(code(coder, text.size()), kLongest));
    for (char& letter : text)
      letter = static_cast<char>(coder.raw(static_cast<std::uint8_t>(letter), 8));
  }
  template <typename... Fields>
  void fields(Coder& coder, Fields&... values) {
    (field(coder, values), ...);
  }

 private:
  Symbol<5> lengths_;
  Chance is_negative_;
};

// A value that is mostly one of the last few.
template <int kKept>
class Recent {
 public:
  explicit Recent(std::int64_t first = 0) { values_.fill(first); }

  std::int64_t code(Coder& coder, std::int64_t value) {
    int place = 0;
    while (place < kKept && !coder.bit(chances_[has_changed_][place], value == values_[place]))
      ++place;
    value = place < kKept ? values_[place] : others_.code_signed(coder, value);
    has_changed_ = place != 0;
    for (place = std::min(place, kKept - 1); place > 0; --place)
      values_[place] = values_[place - 1];
    return values_[0] = value;
  }

  template <typename T>
  void field(Coder& coder, T& value) {
    value = static_cast<T>(code(coder, static_cast<std::int64_t>(value)));
  }

 private:
  std::array<std::int64_t, kKept> values_;
  Chance chances_[2][kKept] = {{{56U << 10, 2}}, {}};
  bool has_changed_ = false;
  Number others_;
};

// The difference of two counters that wrap at so many bits.
inline std::int64_t wrapped(std::uint64_t difference, int bits) {
  return static_cast<std::int64_t>(difference << (64 - bits)) >> (64 - bits);
}

}  // namespace hopscope::record
