#include "sim/record/tcp_recorder.h"

#include <ns3/simulator.h>

#include "nic/core/wire.h"

namespace hopscope::sim {
namespace {

// A socket sends what an event allows one step of time later. Anything after that is a timer's.
constexpr Picoseconds kReaction = 4;

Picoseconds ns3_now() { return ns3::Simulator::Now().GetTimeStep(); }

}  // namespace

struct TcpRecorder::End {
  record::PartHead head;
  std::unique_ptr<record::Journal<TcpModel>> journal = nullptr;
  Picoseconds last_event = -2 * kReaction, gap = 0;  // The second is the time before that event.
  std::uint32_t packets = 0, growths = 0;            // since then
  std::uint16_t next_id = 0;
  std::int64_t timeout_us = 0;
  bool has_closed = false;
};

TcpRecorder::TcpRecorder(TcpSetup setup, std::function<std::int64_t(Picoseconds)> run_time_ns,
                         std::function<void(record::Part&)> keep)
    : setup_(std::move(setup)),
      written_setup_(setup_.written()),
      run_time_ns_(std::move(run_time_ns)),
      keep_(std::move(keep)) {}

TcpRecorder::~TcpRecorder() = default;

void TcpRecorder::cut(End& end) {
  if (!end.journal) return;
  record::Part part = std::exchange(end.journal, nullptr)->finish(end.head, written_setup_);
  ++end.head.number;
  keep_(part);
}

void TcpRecorder::flush() {
  for (const auto& end : ends_) cut(*end);
}

record::Journal<TcpModel>& TcpRecorder::journal_of(End& end) {
  if (!end.journal)
    end.journal =
        std::make_unique<record::Journal<TcpModel>>(run_time_ns_(ns3_now()), setup_.head.within_ns);
  return *end.journal;
}

void TcpRecorder::add(End& end, TcpEvent event) {
  if (!event.is_attached()) {
    if (end.journal && end.journal->is_full()) cut(end);
    end.gap = ns3_now() - std::exchange(end.last_event, ns3_now());
    event.is_at_once = end.gap == 0;
    end.packets = end.growths = 0;
  }
  journal_of(end).add(event, run_time_ns_(ns3_now()));
}

void TcpRecorder::on_activity(End& end) {
  if (ns3_now() > end.last_event + kReaction) add(end, {TcpEvent::Kind::kTimer, false, {}});
}

TcpRecorder::End& TcpRecorder::begin(const nic::IpAddress& own, const Key& key) {
  End*& latest = latest_[key];
  if (latest != nullptr) cut(*latest);
  latest = ends_.emplace_back(std::make_unique<End>()).get();
  record::PartHead& head = latest->head;
  head.kind = record::Kind::kNs3Tcp;
  head.number = 0;
  head.is_ipv6 = own.is_ipv6();
  own.store(head.src);
  std::get<0>(key).store(head.dst);
  std::tie(std::ignore, head.sport, head.dport) = key;
  return *latest;
}

void TcpRecorder::watch_state(TcpSocket socket, End& end) {
  using State = ns3::TcpSocket::TcpStates_t;
  const auto on_state = +[](TcpRecorder* recorder, End* of, State, State state) {
    recorder->on_activity(*of);
    // Its last packets may still follow, but most of its memory can go.
    if (state == State::CLOSED && !std::exchange(of->has_closed, true)) {
      ns3::Simulator::Schedule(ns3::TimeStep(2 * kReaction), &TcpRecorder::cut, recorder,
                               std::ref(*of));
    }
  };
  socket->TraceConnectWithoutContext("State", ns3::MakeBoundCallback(on_state, this, &end));
}

TcpRecorder::End& TcpRecorder::open(TcpSocket socket, const nic::IpAddress& own,
                                    const nic::IpAddress& peer, std::uint16_t sport) {
  End& end = begin(own, {peer, sport, kTcpPort});
  on_call(end, TcpEvent::Kind::kOpen);
  watch_state(socket, end);
  const auto on_timeout = +[](TcpRecorder* recorder, End* of, ns3::Time, ns3::Time timeout) {
    if (16 * std::abs(timeout.GetMicroSeconds() - of->timeout_us) <= of->timeout_us) return;
    recorder->on_activity(*of);
    recorder->add(*of, {TcpEvent::Kind::kTimeout,
                        false,
                        {},
                        false,
                        0,
                        of->timeout_us = timeout.GetMicroSeconds()});
  };
  socket->TraceConnectWithoutContext("RTO", ns3::MakeBoundCallback(on_timeout, this, &end));
  if (!WatchedCubic::is_needed(setup_.config)) return end;
  socket->SetCongestionControlAlgorithm(
      ns3::CreateObject<WatchedCubic>([this, &end](const Growth& usual, Growth& found) {
        const std::int64_t window = std::int64_t{found.window_bytes} - usual.window_bytes;
        const std::int64_t threshold = std::int64_t{found.threshold_bytes} - usual.threshold_bytes;
        if (window != 0 || threshold != 0)
          add(end, {TcpEvent::Kind::kWindow, false, {}, false, end.growths, window, threshold});
        ++end.growths;
      }));
  return end;
}

void TcpRecorder::on_call(End& end, TcpEvent::Kind kind, std::uint64_t bytes) {
  add(end, {kind, false, {}, false, 0, static_cast<std::int64_t>(bytes)});
}

void TcpRecorder::on_accept(TcpSocket socket, const nic::IpAddress& peer, std::uint16_t port) {
  const auto found = latest_.find({peer, kTcpPort, port});
  if (found == latest_.end()) return;
  End& end = *found->second;
  watch_state(socket, end);
  // It is a receiver's only round trip, and puts the two timers of its FIN in order.
  add(end, {TcpEvent::Kind::kRoundTrip, false, {}, false, 0, end.gap / nic::kNanosecond});
}

TcpRecorder::End* TcpRecorder::find(const record::TcpHeaders& h, bool is_arrival) {
  const nic::IpHeader ip(h.ip());
  const std::uint16_t sport = nic::load16(h.tcp()), dport = nic::load16(h.tcp() + 2);
  const Key key = is_arrival ? Key{ip.src(), dport, sport} : Key{ip.dst(), sport, dport};
  const auto found = latest_.find(key);
  End* end = found == latest_.end() ? nullptr : found->second;
  if (!is_arrival || dport != kTcpPort) return end;
  const bool is_syn = (h.flags() & record::kSyn) != 0;
  if (is_syn && (end == nullptr || end->has_closed)) end = &begin(ip.dst(), key);
  return end;
}

void TcpRecorder::on_arrival(const ns3::Packet& packet, bool is_taken) {
  const auto headers = headers_of(packet);
  if (End* end = headers ? find(*headers, true) : nullptr) {
    const auto kind = is_taken ? TcpEvent::Kind::kArrival : TcpEvent::Kind::kStray;
    add(*end, {kind, false, identity_of(*headers, packet.GetSize()), headers->is_marked()});
  }
}

void TcpRecorder::on_queued(const ns3::Packet& packet) {
  const auto headers = headers_of(packet);
  End* end = headers ? find(*headers, false) : nullptr;
  if (end == nullptr) return;
  on_activity(*end);
  if (const std::int64_t step = record::wrapped(headers->id() - end->next_id, 16);
      step != 0 && !headers->is_ipv6()) {
    add(*end, {TcpEvent::Kind::kIpId, false, {}, false, end->packets, step});
  }
  end->next_id = headers->id() + 1;
  ++end->packets;
}

void TcpRecorder::on_sent(const ns3::Packet& packet) {
  const auto headers = headers_of(packet);
  if (End* end = headers ? find(*headers, false) : nullptr) {
    record::Journal<TcpModel>& journal = journal_of(*end);
    journal.sample_sent(run_time_ns_(ns3_now()), packet.GetSize() > headers->size());
    journal.count_packet();
    journal.hash(headers->ip(), headers->size());
  }
}

}  // namespace hopscope::sim
