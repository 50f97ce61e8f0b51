// The record of one end of a connection of Linux's TCP. That TCP cannot be run again without a
// patch, so each header is predicted from those before it, and the log has what was not foreseen.
#pragma once

#include <deque>

#include "nic/record/tcp_headers.h"

namespace hopscope::record {

struct LinuxState {
  static constexpr double kRateSteps = 16;  // to a factor of two

  std::uint32_t window_segments = 0, written_seq = 0;
  std::int64_t rate_step = 0;  // the logarithm of the pacing rate, in bit/s
  std::int64_t segment_bytes = 0, timeout_us = 0, reordering = 0;
  std::int64_t congestion_state = 0, timeouts = 0, own_scale = 0, peer_scale = 0;
};

struct LinuxEvent {
  bool is_arrival = false, has_state = false;
  std::uint16_t segment_bytes = 0;
  std::uint32_t payload_bytes = 0;
  TcpHeaders headers;
  LinuxState state;
};

std::string linux_setup(std::int64_t within_ns);

class LinuxModel {
 public:
  using Event = LinuxEvent;

  void code(Coder& coder, Event& event);

 private:
  static constexpr int kMostEdges = 8;  // of SACK blocks

  // The packets of one direction.
  struct Way {
    TcpHeaders fixed;  // the bytes that seldom change, and zeros for the rest
    bool states_length = true, has_begun = false;
    std::uint16_t id = 0, window = 0;
    std::uint32_t end = 0, highest = 0, ack = 0, stamp = 0, echo = 0, unit_bytes = 1;
    std::uint32_t edges[kMostEdges] = {};
    std::deque<std::uint32_t> open_ends;  // of the packets that have not been acknowledged
    unsigned last_seq_guess = 0, last_ack_guess = 0;

    Chance is_fixed = kUsual, is_latest[2], is_whole_units, has_stamps, is_plain = kUsual;
    Recent<2> ecns, ids{1}, flags, windows, stamps, segments, blocks, urgents;
    Recent<3> payloads, acked_packets, offsets;
    Symbol<2> seq_guesses[2], ack_guesses[2], echo_guesses[2];
    Symbol<4> edge_guesses[4];
    Number seldom;
  };

  void code_fixed(Coder& coder, Way& way, Event& event);
  static std::uint32_t code_offset(Coder& coder, Way& way, std::uint32_t value, std::uint32_t from,
                                   std::uint32_t unit);
  static std::uint32_t code_seq(Coder& coder, Way& way, const Way& back, std::uint32_t seq);
  static std::uint32_t code_ack(Coder& coder, Way& way, Way& back, std::uint32_t ack);
  static void code_stamps(Coder& coder, Way& way, const Way& back, std::uint8_t* option);
  static void code_blocks(Coder& coder, Way& way, const Way& back, std::uint8_t* edges, int count);
  static std::size_t code_options(Coder& coder, Way& way, const Way& back, std::uint8_t* options,
                                  std::size_t bytes);
  void code_state(Coder& coder, Event& event);

  Way ways_[2];
  unsigned history_ = 0;  // of directions
  Chance is_arrival_[32], has_state_ = kUsual, is_steady_ = kUsual, is_new_byte_;
  LinuxState state_;
  Recent<3> window_steps_;
  Recent<2> written_steps_;
  Number state_steps_[8];
};

}  // namespace hopscope::record
