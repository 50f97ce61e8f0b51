#include "nic/record/linux/log.h"

#include <utility>

namespace hopscope::record {
namespace {

using nic::load16, nic::load32, nic::store16, nic::store32;

constexpr std::uint32_t kStampsHead = 0x0101080a;  // two NOPs, and the option's kind and length
constexpr std::uint32_t kBlocksHead = 0x01010502;  // the same of a SACK option without blocks
constexpr std::size_t kMostOpenEnds = 1U << 15;

// Gives the place of `value` among the guesses, or their number.
template <int kBits, std::size_t kCount>
unsigned code_guess(Coder& coder, Symbol<kBits>& model, const std::uint32_t (&guesses)[kCount],
                    std::uint32_t value) {
  const auto place = static_cast<unsigned>(std::find(guesses, guesses + kCount, value) - guesses);
  return std::min<unsigned>(model.code(coder, place), kCount);
}

}  // namespace

std::string linux_setup(std::int64_t within_ns) {
  Coder coder;
  Number number;
  SetupHead{kFormat, within_ns}.code(coder, number);
  return coder.finish();
}

// Leaves the event's headers with the IP header's fixed bytes and the ports.
void LinuxModel::code_fixed(Coder& coder, Way& way, Event& event) {
  TcpHeaders& h = event.headers;
  const bool states_length = h.stated_bytes() != 0;
  h.state_bytes(0);
  h.set_ecn(0);
  h.set_id(0);
  const auto fixed_size = [&way] { return way.fixed.ip_size() + 4; };
  const bool is_same = !coder.is_reading() && states_length == way.states_length &&
                       std::memcmp(h.ip(), way.fixed.ip(), h.ip_size() + 4) == 0;
  if (!coder.bit(way.is_fixed, is_same)) {
    way.states_length = coder.raw(states_length, 1) != 0;
    for (std::size_t at = 0; at == 0 || at < fixed_size(); ++at) {
      std::uint8_t& kept = way.fixed.ip()[at];
      if (coder.bit(is_new_byte_, h.ip()[at] != kept))
        kept = static_cast<std::uint8_t>(coder.raw(h.ip()[at], 8));
    }
  }
  if (way.fixed.ip_size() < 20) throw Damaged();
  std::copy_n(way.fixed.ip(), fixed_size(), h.ip());
}

std::uint32_t LinuxModel::code_offset(Coder& coder, Way& way, std::uint32_t value,
                                      std::uint32_t from, std::uint32_t unit) {
  const std::int64_t offset = wrapped(value - from, 32);
  if (!coder.bit(way.is_whole_units, offset % unit == 0))
    return from + way.seldom.code_signed(coder, offset);
  return from + static_cast<std::uint32_t>(way.offsets.code(coder, offset / unit)) * unit;
}

std::uint32_t LinuxModel::code_seq(Coder& coder, Way& way, const Way& back, std::uint32_t seq) {
  const std::uint32_t guesses[] = {way.highest, way.end, back.ack};
  const unsigned guess = code_guess(coder, way.seq_guesses[way.last_seq_guess != 0], guesses, seq);
  way.last_seq_guess = guess;
  return guess < 3 ? guesses[guess] : code_offset(coder, way, seq, way.end, way.unit_bytes);
}

// It is mostly the same as before, or the end of a packet that went the other way.
std::uint32_t LinuxModel::code_ack(Coder& coder, Way& way, Way& back, std::uint32_t ack) {
  enum { kSame, kOpenEnd, kLastEnd, kOther };
  std::deque<std::uint32_t>& ends = back.open_ends;
  unsigned guess = kSame;
  std::size_t place = 0;
  if (ack != way.ack && !coder.is_reading()) {
    place = std::lower_bound(ends.begin(), ends.end(), ack, is_before) - ends.begin();
    guess = place < ends.size() && ends[place] == ack ? kOpenEnd
            : ack == back.end                         ? kLastEnd
                                                      : kOther;
  }
  way.last_ack_guess = guess = way.ack_guesses[way.last_ack_guess == kSame].code(coder, guess);
  if (guess == kOpenEnd) {
    const bool is_latest = coder.bit(way.is_latest[ends.size() <= 2], place + 1 == ends.size());
    place = is_latest ? ends.size() - 1 : way.acked_packets.code(coder, place);
    if (place >= ends.size()) throw Damaged();
    way.ack = ends[place];
  } else if (guess != kSame) {
    way.ack = guess == kLastEnd ? back.end : code_offset(coder, way, ack, way.ack, back.unit_bytes);
  }
  while (!ends.empty() && !is_before(way.ack, ends.front())) ends.pop_front();
  return way.ack;
}

void LinuxModel::code_stamps(Coder& coder, Way& way, const Way& back, std::uint8_t* option) {
  store32(option, kStampsHead);
  store32(option + 4,
          way.stamp += way.stamps.code(coder, wrapped(load32(option + 4) - way.stamp, 32)));
  const std::uint32_t echo = load32(option + 8), guesses[] = {way.echo, back.stamp, way.echo + 1};
  const unsigned guess = code_guess(coder, way.echo_guesses[way.echo == back.stamp], guesses, echo);
  way.echo = guess < 3 ? guesses[guess]
                       : way.echo + way.seldom.code_signed(coder, wrapped(echo - way.echo, 32));
  store32(option + 8, way.echo);
}

void LinuxModel::code_blocks(Coder& coder, Way& way, const Way& back, std::uint8_t* edges,
                             int count) {
  constexpr unsigned kGuesses = kMostEdges + 4;
  std::uint32_t before[kMostEdges];
  std::copy_n(way.edges, kMostEdges, before);
  for (int i = 0; i < count; ++i) {
    // A block mostly stays, or moves down the list, or grows by a packet.
    std::uint32_t guesses[kGuesses] = {
        before[i], before[i] + back.unit_bytes, back.end,
        (i % 2 != 0 ? way.edges[i - 1] : before[1]) + back.unit_bytes};
    for (int other = 0; other < kMostEdges; ++other)
      guesses[4 + other] = before[(i + 6 + other) % kMostEdges];
    const std::uint32_t edge = load32(edges + 4 * i);
    const unsigned guess =
        code_guess(coder, way.edge_guesses[std::min(i, 2 + i % 2)], guesses, edge);
    const std::uint32_t from = i % 2 != 0 ? way.edges[i - 1] : way.ack;
    way.edges[i] =
        guess < kGuesses ? guesses[guess] : code_offset(coder, way, edge, from, back.unit_bytes);
    store32(edges + 4 * i, way.edges[i]);
  }
}

// Gives their length. After the handshake, Linux sends only timestamps and then SACK blocks.
std::size_t LinuxModel::code_options(Coder& coder, Way& way, const Way& back, std::uint8_t* options,
                                     std::size_t bytes) {
  constexpr std::size_t kMostBytes = 40;
  std::size_t at = 0;
  if (coder.bit(way.has_stamps, bytes >= 12 && load32(options) == kStampsHead)) {
    code_stamps(coder, way, back, options);
    at = 12;
  }
  std::size_t blocks = bytes >= at + 12 ? (bytes - at - 4) / 8 : 0;
  const bool is_sack = bytes == at + 4 + 8 * blocks &&
                       load32(options + at) == kBlocksHead + 8 * blocks && blocks != 0;
  if (!coder.bit(way.is_plain, bytes == at || is_sack)) {
    bytes = std::clamp<std::size_t>(4 * coder.raw(bytes / 4, 4), at, kMostBytes);
    for (; at < bytes; ++at) options[at] = static_cast<std::uint8_t>(coder.raw(options[at], 8));
    return bytes;
  }
  way.blocks.field(coder, blocks);
  if (blocks == 0) return at;
  if (blocks > (kMostBytes - at - 4) / 8) throw Damaged();
  store32(options + at, kBlocksHead + 8 * blocks);
  code_blocks(coder, way, back, options + at + 4, 2 * blocks);
  return at + 4 + 8 * blocks;
}

void LinuxModel::code_state(Coder& coder, Event& event) {
  if (!(event.has_state = coder.bit(has_state_, event.has_state))) return;
  LinuxState &now = event.state, &kept = state_;
  kept.window_segments +=
      window_steps_.code(coder, wrapped(now.window_segments - kept.window_segments, 32));
  kept.written_seq += written_steps_.code(coder, wrapped(now.written_seq - kept.written_seq, 32));
  constexpr std::int64_t LinuxState::* kSteady[] = {
      &LinuxState::rate_step,  &LinuxState::segment_bytes,    &LinuxState::timeout_us,
      &LinuxState::reordering, &LinuxState::congestion_state, &LinuxState::timeouts,
      &LinuxState::own_scale,  &LinuxState::peer_scale};
  const auto is_same = [&](auto field) { return now.*field == kept.*field; };
  if (!coder.bit(is_steady_, std::all_of(std::begin(kSteady), std::end(kSteady), is_same))) {
    for (std::size_t i = 0; i < std::size(kSteady); ++i) {
      std::int64_t& value = kept.*kSteady[i];
      value = wrapped(
          value + wrapped(state_steps_[i].code_signed(coder, now.*kSteady[i] - value), 32), 32);
    }
  }
  now = kept;
}

void LinuxModel::code(Coder& coder, Event& event) {
  event.is_arrival = coder.bit(is_arrival_[history_], event.is_arrival);
  history_ = (history_ << 1 | event.is_arrival) % std::size(is_arrival_);
  Way &way = ways_[event.is_arrival], &back = ways_[!event.is_arrival];
  TcpHeaders& h = event.headers;
  const unsigned ecn = h.ecn();
  const std::uint16_t id = h.id();
  const std::size_t option_bytes = coder.is_reading() ? 0 : h.size() - h.ip_size() - 20;
  code_fixed(coder, way, event);
  h.set_ecn(way.ecns.code(coder, ecn) & 3);
  way.payloads.field(coder, event.payload_bytes);
  way.segments.field(coder, event.segment_bytes);
  const std::uint32_t unit_bytes =
      event.segment_bytes != 0 ? event.segment_bytes : event.payload_bytes;
  way.unit_bytes = std::max(way.unit_bytes, unit_bytes);
  if (!h.is_ipv6()) {
    h.set_id(way.id += way.ids.code(coder, wrapped(id - way.id, 16)));
    if (event.segment_bytes != 0) way.id += (event.payload_bytes - 1) / event.segment_bytes;
  }

  std::uint8_t* tcp = h.tcp();
  const auto flags = static_cast<std::uint16_t>(way.flags.code(coder, h.flags()) & 0xfff);
  store32(tcp + 4, code_seq(coder, way, back, h.seq()));
  store32(tcp + 8, code_ack(coder, way, back, h.ack()));
  store16(tcp + 14, way.window += way.windows.code(coder, wrapped(h.window() - way.window, 16)));
  store16(tcp + 18, way.urgents.code(coder, load16(tcp + 18)));
  store16(tcp + 12, (20 + code_options(coder, way, back, tcp + 20, option_bytes)) << 10 | flags);
  if (way.states_length) h.state_bytes(h.size() + event.payload_bytes);

  way.end = h.end(event.payload_bytes);
  // A part may begin anywhere in the sequence space.
  if (!std::exchange(way.has_begun, true) || is_before(way.highest, way.end)) {
    way.open_ends.push_back(way.highest = way.end);
    if (way.open_ends.size() > kMostOpenEnds) way.open_ends.pop_front();
  }
  if (!event.is_arrival) code_state(coder, event);
}

}  // namespace hopscope::record
