#include "sim/record/tcp_log.h"

#include <netinet/in.h>

#include "nic/core/wire.h"

namespace hopscope::sim {
namespace {

void code_tcp_setup(record::Coder& coder, TcpSetup& setup) {
  record::Number number;
  setup.head.code(coder, number);
  TcpConfig& c = setup.config;
  number.fields(coder, c.variant, c.segment_bytes, c.buffer_bytes, c.ack_interval, c.duplicate_acks,
                c.min_rto, c.ack_delay, setup.mtu_bytes);
}

}  // namespace

std::string TcpSetup::written() {
  record::Coder coder;
  code_tcp_setup(coder, *this);
  return coder.finish();
}

TcpSetup TcpSetup::read(const std::string& written) {
  record::Coder coder(written);
  TcpSetup setup{};
  code_tcp_setup(coder, setup);
  return setup;
}

void TcpModel::code(record::Coder& coder, Event& event) {
  using Kind = Event::Kind;
  const bool is_arrival = coder.bit(is_arrival_[!was_arrival_], event.kind == Kind::kArrival);
  if ((was_arrival_ = is_arrival)) {
    event.kind = Kind::kArrival;
  } else {
    kinds_.field(coder, event.kind);
    if (event.kind > Kind::kWindow) throw record::Damaged();
  }
  if (event.is_attached()) {
    places_.field(coder, event.place);
  } else {
    event.is_at_once = coder.bit(is_at_once_[!is_arrival], event.is_at_once);
  }
  if (is_arrival || event.kind == Kind::kStray) {
    identities_.code(coder, event.identity);
    event.is_marked = coder.bit(is_marked_[marks_], event.is_marked);
    marks_ = (marks_ << 1 | event.is_marked) & 3;
  } else if (event.kind == Kind::kWindow) {
    growths_.field(coder, event.amount);
    thresholds_.field(coder, event.threshold_bytes);
  } else if (event.kind == Kind::kWrite || event.is_attached()) {
    event.amount = amounts_.code_signed(coder, event.amount);
  }
}

record::Identity identity_of(const record::TcpHeaders& h, std::uint32_t ip_bytes) {
  if (!h.is_ipv6()) return {h.id()};
  const bool has_payload = ip_bytes > h.size();
  const std::uint32_t rest = record::hash_of(0, h.tcp() + 12, h.size() - h.ip_size() - 12);
  return {has_payload ? h.seq() : h.ack(),
          record::tag_of(has_payload ? h.ack() : h.seq(), ip_bytes, h.ecn() != 0, rest)};
}

std::optional<record::TcpHeaders> headers_of(const ns3::Packet& packet) {
  std::uint8_t bytes[record::TcpHeaders::kMostBytes] = {};
  const std::uint32_t held = packet.CopyData(bytes, sizeof bytes);
  if (nic::IpHeader(bytes).proto() != IPPROTO_TCP) return std::nullopt;
  return record::TcpHeaders(bytes, held);
}

void WatchedCubic::settle(ns3::TcpSocketState& state, const Growth& usual) {
  Growth found{state.m_cWnd, state.m_ssThresh};
  settle_(usual, found);
  state.m_cWnd = found.window_bytes;
  state.m_ssThresh = found.threshold_bytes;
}

void WatchedCubic::IncreaseWindow(ns3::Ptr<ns3::TcpSocketState> state,
                                  std::uint32_t acked_segments) {
  Growth usual{state->m_cWnd, state->m_ssThresh};
  if (usual.window_bytes < usual.threshold_bytes)
    usual.window_bytes += acked_segments * state->m_segmentSize;
  TcpCubic::IncreaseWindow(state, acked_segments);
  settle(*state, usual);
}

void WatchedCubic::PktsAcked(ns3::Ptr<ns3::TcpSocketState> state, std::uint32_t acked_segments,
                             const ns3::Time& rtt) {
  const Growth usual{state->m_cWnd, state->m_ssThresh};
  TcpCubic::PktsAcked(state, acked_segments, rtt);
  settle(*state, usual);
}

}  // namespace hopscope::sim
