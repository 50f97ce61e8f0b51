// How a receiver says which of its peer's packets has arrived. What it does not name was lost.
#pragma once

#include "nic/record/journal.h"

namespace hopscope::record {

// Where packets have an IP id of their own, that is `number`, as in the paper. Otherwise it is the
// sequence number, and `tag` is a hash of what else may differ between two packets that have it.
struct Identity {
  std::uint32_t number = 0;
  std::uint16_t tag = 0;

  std::uint64_t key() const { return std::uint64_t{number} << 16 | tag; }
};

template <typename... Fields>
std::uint16_t tag_of(Fields... fields) {
  const std::uint64_t words[] = {static_cast<std::uint64_t>(fields)...};
  return static_cast<std::uint16_t>(hash_of(0, words, sizeof words) % 0xffff + 1);
}

class IdentityModel {
 public:
  void code(Coder& coder, Identity& identity) {
    tags_.field(coder, identity.tag);
    const int bits = identity.tag == 0 ? 16 : 32;
    last_ += steps_.code(coder, wrapped(identity.number - last_, bits));
    identity.number = last_ &= ~0U >> (32 - bits);
  }

 private:
  Recent<2> tags_, steps_{1};
  std::uint32_t last_ = ~0U;
};

}  // namespace hopscope::record
