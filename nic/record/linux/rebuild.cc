#include "nic/record/linux/rebuild.h"

#include "nic/record/linux/log.h"

namespace hopscope::record {
namespace {

enum CongestionState { kDisorder = 1, kLoss = 4 };  // Linux's

// Offloads cut packets up and join them, so each segment on the wire has an identity.
Identity segment_identity(const TcpHeaders& h, std::uint32_t offset, bool has_payload) {
  const std::uint32_t fields[] = {h.seq() + offset, h.ack(), has_payload,
                                  has_payload ? 0U : std::uint32_t{h.flags()} << 16 | h.window(),
                                  has_payload ? 0U : h.id()};
  const std::size_t option_bytes = h.size() - h.ip_size() - 20;
  return {hash_of(hash_of(0, fields, sizeof fields), h.tcp() + 20, option_bytes), 1};
}

class LinuxEnd {
 public:
  LinuxEnd(Trace& trace, std::int64_t within_ns)
      : trace_(trace),
        least_delay_ns_(std::max<std::int64_t>(1'000'000, 4 * kArrivalSlack * within_ns)) {}

  void take(const LinuxEvent& event) {
    const TcpHeaders& h = event.headers;
    const LinuxState before = state_.value_or(LinuxState{});
    if (event.has_state) state_ = event.state;
    const int scale =
        !state_ ? -1 : static_cast<int>(event.is_arrival ? state_->peer_scale : state_->own_scale);
    Row row = h.row(static_cast<std::uint32_t>(h.size()) + event.payload_bytes, scale);
    row.segment_bytes = event.segment_bytes;
    const std::uint32_t end = h.end(event.payload_bytes);
    std::optional<std::uint32_t>& highest = highest_[event.is_arrival];
    const bool is_resent = end != h.seq() && highest && is_before(h.seq(), *highest);
    if (!highest || is_before(*highest, end)) highest = end;
    row.traits = Row::kResent * is_resent;
    const Identity first = segment_identity(h, 0, event.payload_bytes != 0);
    if (event.is_arrival) {
      if (arrivals_ == trace_.proofs.arrived_ns.size()) throw Damaged();
      row.time_ns = heard_ns_ = std::max(trace_.proofs.arrived_ns[arrivals_++], sent_ns_);
      if (const auto& later = trace_.proofs.sent_ns; trace_.sent() < later.size()) {
        row.time_ns = heard_ns_ = std::min(row.time_ns, later[trace_.sent()]);
      }
      row.traits |= Row::kIsTimed | Row::kMarked * h.is_marked();
      if (row.ack >= 0) acked_ = h.ack();
      has_heard_ = true;
      trace_.add_arrival(row, h.view(), first);
    } else {
      if (trace_.sent() == trace_.proofs.sent_ns.size()) throw Damaged();
      sent_ns_ = trace_.proofs.sent_ns[trace_.sent()];
      if (event.has_state) describe(event, row);
      row.traits |= timer_traits(event, before, is_resent);
      has_heard_ = false;
      own_ack_ = row.ack;
      trace_.add_sent(row, h.view(), first, h.view());
    }
    const std::uint32_t step = event.segment_bytes;
    const std::uint32_t bytes =
        std::min(event.payload_bytes, 1U << 20);  // BIG TCP has half of that.
    for (std::uint32_t offset = step; step != 0 && offset < bytes; offset += step) {
      trace_.add_piece(segment_identity(h, offset, true));
    }
  }

 private:
  void describe(const LinuxEvent& event, Row& row) const {
    const LinuxState& s = event.state;
    row.window_bytes = s.window_segments * s.segment_bytes;
    const double exponent = s.rate_step / LinuxState::kRateSteps;
    if (exponent > 0 && exponent < 60) row.rate_bps = std::llround(std::exp2(exponent));
    row.timer_ns = 1000 * s.timeout_us;
    row.unsent_bytes = std::max<std::int64_t>(wrapped(s.written_seq - *highest_[0], 32), 0);
    row.reordering = static_cast<std::int16_t>(std::min<std::int64_t>(s.reordering, INT16_MAX));
  }

  std::uint16_t timer_traits(const LinuxEvent& event, const LinuxState& before,
                             bool is_resent) const {
    const TcpHeaders& h = event.headers;
    if (!is_resent) {
      const bool is_ack =
          h.end(event.payload_bytes) == h.seq() && own_ack_ >= 0 && h.ack() != own_ack_;
      return Row::kByTimer * (is_ack && sent_ns_ - heard_ns_ >= least_delay_ns_);
    }
    if ((h.flags() & kSyn) != 0) return Row::kByTimer;
    const LinuxState& now = event.state;
    if (event.has_state && now.congestion_state <= kDisorder) return Row::kByTimer | Row::kIsProbe;
    const bool is_new =
        before.congestion_state != kLoss || now.timeouts > before.timeouts || !has_heard_;
    return Row::kByTimer * (now.congestion_state == kLoss && h.seq() == acked_ && is_new);
  }

  Trace& trace_;
  const std::int64_t least_delay_ns_;  // of an ACK that counts as delayed
  std::optional<LinuxState> state_;
  std::optional<std::uint32_t> highest_[2];
  std::uint32_t acked_ = 0;
  std::int64_t own_ack_ = -1, sent_ns_ = INT64_MIN, heard_ns_ = 0;
  std::size_t arrivals_ = 0;
  bool has_heard_ = false;  // since it last sent
};

}  // namespace

void rebuild_linux(const Ends& ends, Traces& traces) {
  for (const int side : {0, 1}) {
    if (ends[side].empty()) continue;
    const std::int64_t within_ns = SetupHead::read(ends[side][0].setup).within_ns;
    LinuxEnd end(traces[side], within_ns);
    for (const Part& part : ends[side]) {
      for (const LinuxEvent& event : read_log<LinuxModel>(part, within_ns, traces[side].proofs))
        end.take(event);
    }
  }
}

}  // namespace hopscope::record
