// The record of one end of a connection of our own transport. docs/internals/records.md explains
// it.
#pragma once

#include <deque>

#include "nic/core/congestion/catalog.h"
#include "nic/core/transport.h"
#include "nic/record/identity.h"

namespace hopscope::record {

using nic::Picoseconds;

struct RoceSetup {
  SetupHead head;
  Picoseconds tick = 1;            // of the transport's clock
  nic::TransportConfig transport;  // without its addresses and its pointers
  // Those without a name are absent. A `library` is stored only as being there.
  nic::Choice scheme, response_scheme, balancer;

  std::string written();
  static RoceSetup read(const std::string& written);
};

struct RoceEvent {
  enum class Kind : std::uint8_t {
    kArrival,
    kData,  // leaves
    kAck,   // likewise
    kUnusual,
    kTimer,
    kPost,
    kConnect,
    kLimit,
    kMove,
    kDestroy,
  };

  Kind kind = Kind::kArrival;
  bool is_timed = false;
  Picoseconds time = 0;              // by the transport's clock
  std::uint64_t since_start_ns = 0;  // of its part; read only for the first that `is_timed`
  std::uint32_t port = 0;

  // Of an arrival: which packet it is, and what the network did to it.
  Identity identity;
  bool is_marked = false;
  bool has_int = false;
  nic::Telemetry telemetry{};  // An echo has only its flags, and a path with entropy is left out.

  std::uint32_t question = 0;  // the place of an unusual answer among those of the event before
  nic::Verb verb = nic::Verb::kWrite;
  nic::WriteRequest request;
  nic::Peer peer;
  double rate_bps = 0;  // a limit, or the rate of the port that it connects by
};

// Whether switches write its INT header's records.
inline bool has_records(const nic::Telemetry& telemetry) {
  return (telemetry.flags & nic::Telemetry::kEcho) == 0;
}

Identity identity_of(const nic::Packet& packet, bool has_own_ids);

// What a block's hash covers of a packet: its headers first, and then the sender's allowance.
std::string proof_of(const nic::Packet& packet, const nic::Allowance* allowance);

// It predicts from the log alone, so that a log stays readable when the transport changes.
class RoceModel {
 public:
  using Event = RoceEvent;

  explicit RoceModel(Picoseconds tick) : tick_(tick) {}
  void code(Coder& coder, Event& event);

 private:
  static constexpr int kCommonKinds = 3;

  struct Pace {
    Picoseconds last = 0, gap = 0;
    Symbol<2> guesses;
    Number errors[3];
  };

  struct HopModel {
    std::uint64_t last = 0;
    std::int64_t time_step = 0;
    std::int64_t tx_per_time = 0;  // over 65,536
    Chance is_same_link = kUsual;
    Number time, tx, queue;
  };

  void code_kind(Coder& coder, Event& event);
  void code_time(Coder& coder, Event& event);
  void code_arrival(Coder& coder, Event& event);
  void code_hop(Coder& coder, nic::Telemetry& telemetry, int hop);
  void code_call(Coder& coder, Event& event);

  Picoseconds tick_;
  Symbol<2> kinds_[kCommonKinds + 1][kCommonKinds + 1];
  int last_kinds_[2] = {};
  Recent<1> rare_kinds_, ports_[kCommonKinds], flags_, counts_, paths_, sizes_, questions_;
  Chance is_timed_[2], is_marked_[2] = {kRare, {}}, has_int_;
  bool was_timed_ = false, was_marked_ = false, has_origin_ = false;
  Pace paces_[3];                         // of arrivals, of data, and of the rest
  Picoseconds now_ = 0, round_trip_ = 0;  // in ticks
  std::deque<Picoseconds> unanswered_;    // when the latest data left
  IdentityModel identities_;
  std::vector<HopModel> hops_;
  Number seldom_;
};

}  // namespace hopscope::record
