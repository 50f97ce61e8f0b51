// Runs the two sockets of a recorded connection again, each on a node of its own, with no network.
#include <ns3/simulator.h>

#include "nic/record/rerun.h"
#include "sim/model/socket_node.h"
#include "sim/record/held_timers.h"
#include "sim/record/tcp_log.h"

namespace hopscope::sim {
namespace {

using record::Row, record::Trace;
using State = ns3::TcpSocket::TcpStates_t;

constexpr std::int64_t kReactionSteps = 4;  // as in tcp_recorder.cc

// The window scale that a SYN offers.
int scale_in(const record::TcpHeaders& syn) {
  const std::uint8_t *option = syn.tcp() + 20, *end = syn.ip() + syn.size();
  for (; option + 2 < end && *option != 0;
       option += *option == 1 ? 1 : std::max<int>(option[1], 2)) {
    if (*option == 3) return option[2];
  }
  return 0;
}

class TcpEnd {
 public:
  TcpEnd(const std::vector<record::Part>& parts, const TcpSetup& setup, Trace& trace,
         HeldTimers& timers)
      : head_(parts.at(0).head), setup_(setup), trace_(trace), timers_(timers) {
    for (const record::Part& part : parts) {
      const auto events = record::read_log<TcpModel>(part, setup.head.within_ns, trace.proofs);
      events_.insert(events_.end(), events.begin(), events.end());
    }
    timers.agenda = &agenda_;
    const nic::IpAddress own = nic::IpAddress::load(head_.src, head_.is_ipv6);
    node_.emplace(ns3::CreateObject<ns3::Node>(), own, setup.mtu_bytes,
                  [this](auto packet) { return on_queued(packet); });
    if (head_.sport == kTcpPort) {
      listen_tcp(node_->node(), head_.is_ipv6, [this](TcpSocket socket, const ns3::Address&) {
        watch_state(socket);
        return [](std::uint32_t) {};
      });
    }
    react();
  }

  bool is_done() const { return next_ == events_.size(); }

  bool step(TcpEnd* peer, bool may_repeat) {
    using Kind = TcpEvent::Kind;
    if (is_done()) return false;
    const TcpEvent& event = events_[next_];
    std::optional<std::size_t> arrived;
    const bool is_packet = event.kind == Kind::kArrival || event.kind == Kind::kStray;
    if (is_packet && !(peer && (arrived = peer->trace_.deliver(event.identity, may_repeat))))
      return false;
    timers_.agenda = &agenda_;
    attached_ = ++next_;
    while (!is_done() && events_[next_].is_attached()) ++next_;
    packets_ = growths_ = 0;
    is_timer_ = event.kind == Kind::kTimer;
    if (const TcpEvent* timeout = attached(Kind::kTimeout, 0)) timeout_ns_ = 1000 * timeout->amount;
    if (arrived) {
      receive(event, *peer, *arrived);
    } else if (is_timer_) {
      for (const std::uint64_t before = signs_; signs_ == before && agenda_.run_next(INT64_MAX);) {
      }
    } else {
      call(event);
    }
    if (!is_done() && events_[next_].is_at_once) {
      while (agenda_.run_next(agenda_.now)) {
      }
    } else {
      react();
    }
    return true;
  }

 private:
  // Runs what follows at once from the event, and no timer that the rough clock has passed.
  void react() {
    for (const std::int64_t until = agenda_.now + kReactionSteps; agenda_.run_next(until);) {
    }
  }

  // The clock only has to put this end's own timers in order, so it stops short of the next.
  void advance(std::int64_t time_ns) {
    constexpr std::int64_t kMargin = 1 << 20;
    while (agenda_.run_next(INT64_MIN)) {
    }
    const std::int64_t limit =
        agenda_.events.empty() ? INT64_MAX / 2 : agenda_.events.begin()->first - kMargin;
    const std::int64_t since_ns =
        std::clamp<std::int64_t>(time_ns - head_.start_ns, 0, INT64_MAX / 4000);
    agenda_.now = std::max(agenda_.now, std::min(since_ns * nic::kNanosecond, limit));
  }

  // The last of that kind, since the timeout may change twice.
  const TcpEvent* attached(TcpEvent::Kind kind, std::uint32_t place) const {
    for (std::size_t at = next_; at-- > attached_;) {
      if (events_[at].kind == kind && events_[at].place == place) return &events_[at];
    }
    return nullptr;
  }

  void watch_state(TcpSocket socket) {
    const auto on_state = +[](TcpEnd* end, State, State) { ++end->signs_; };
    socket->TraceConnectWithoutContext("State", ns3::MakeBoundCallback(on_state, this));
  }

  void open() {
    const TcpSocket socket = sender_.emplace(node_->node(), head_.is_ipv6, head_.sport).socket();
    watch_state(socket);
    const auto on_window =
        +[](TcpEnd* end, std::uint32_t, std::uint32_t bytes) { end->window_bytes_ = bytes; };
    socket->TraceConnectWithoutContext("CongestionWindow", ns3::MakeBoundCallback(on_window, this));
    if (!WatchedCubic::is_needed(setup_.config)) return;
    socket->SetCongestionControlAlgorithm(
        ns3::CreateObject<WatchedCubic>([this](const Growth& usual, Growth& found) {
          found = usual;
          if (const TcpEvent* growth = attached(TcpEvent::Kind::kWindow, growths_++)) {
            found.window_bytes += growth->amount;
            found.threshold_bytes += growth->threshold_bytes;
          }
        }));
  }

  void call(const TcpEvent& event) {
    using Kind = TcpEvent::Kind;
    if (event.kind == Kind::kOpen && !sender_) return open();
    if (!sender_ || event.is_attached() || event.amount < 0) throw record::Damaged();
    if (event.kind == Kind::kWrite) sender_->write(event.amount);
    if (event.kind == Kind::kConnect)
      sender_->connect(nic::IpAddress::load(head_.dst, head_.is_ipv6));
    if (event.kind == Kind::kClose) sender_->close();
  }

  void receive(const TcpEvent& event, const TcpEnd& peer, std::size_t number) {
    const auto& [sent, as_sent] = peer.sent_.at(number);
    record::TcpHeaders headers = as_sent;
    if (event.is_marked) headers.set_ecn(3);
    Row row = headers.row(sent->GetSize(), peer.scale_);
    row.traits = Row::kMarked * event.is_marked;
    trace_.add_arrival(row, headers.view(), event.identity);
    if (event.kind == TcpEvent::Kind::kStray) return;
    if (const TcpEvent* trip = attached(TcpEvent::Kind::kRoundTrip, 0)) {
      agenda_.now += std::clamp<std::int64_t>(trip->amount, 0, INT64_MAX / 4000) * nic::kNanosecond;
    } else if (!event.is_at_once) {
      advance(peer.trace_.row_of(number).time_ns);
    }
    node_->receive(SocketNode::as_arrived(*sent, headers.ip()), head_.is_ipv6);
  }

  bool on_queued(ns3::Ptr<ns3::Packet> packet) {
    std::optional<record::TcpHeaders> h = headers_of(*packet);
    if (!h) return true;
    ++signs_;
    const TcpEvent* step = attached(TcpEvent::Kind::kIpId, packets_++);
    h->set_id(next_id_ += step != nullptr ? step->amount : 0);
    ++next_id_;
    if ((h->flags() & record::kSyn) != 0) scale_ = scale_in(*h);
    Row row = h->row(packet->GetSize(), scale_);
    const std::uint32_t end = h->end(row.payload_bytes);
    const bool is_resent = end != h->seq() && record::is_before(h->seq(), highest_);
    if (const std::int64_t more = record::wrapped(end - highest_, 32); more > 0) {
      sent_bytes_ += std::min<std::int64_t>(more, row.payload_bytes);
      highest_ = end;
    }
    row.traits = Row::kResent * is_resent | Row::kByTimer * (is_timer_ && packets_ == 1);
    if (sender_) {
      row.window_bytes = window_bytes_;
      row.timer_ns = timeout_ns_;
      row.unsent_bytes = sender_->written_bytes() - sent_bytes_;
      row.reordering = static_cast<std::int16_t>(setup_.config.duplicate_acks);
    }
    trace_.add_sent(row, h->view(), identity_of(*h, row.ip_bytes), h->view());
    sent_.emplace_back(packet, *h);
    return true;
  }

  const record::PartHead& head_;
  const TcpSetup& setup_;
  Trace& trace_;
  HeldTimers& timers_;
  HeldTimers::Agenda agenda_;
  std::optional<SocketNode> node_;
  std::optional<TcpSender> sender_;

  std::vector<TcpEvent> events_;
  std::size_t next_ = 0, attached_ = 0;  // The attachments of the event at hand lie between these.
  std::uint32_t packets_ = 0, growths_ = 0;
  std::uint64_t signs_ = 0;  // of life, by which the recorder saw that a timer had fired
  bool is_timer_ = false;

  std::vector<std::pair<ns3::Ptr<ns3::Packet>, record::TcpHeaders>> sent_;
  std::uint16_t next_id_ = 0;
  std::uint32_t highest_ = 0;
  std::int64_t sent_bytes_ = 0, window_bytes_ = -1, timeout_ns_ = -1;
  int scale_ = 0;
};

}  // namespace

int rerun_tcp(int count, char** arguments) {
  ns3::Time::SetResolution(ns3::Time::PS);
  const auto timers = ns3::CreateObject<HeldTimers>();
  ns3::Simulator::SetImplementation(timers);
  const int status = record::run_connections(
      {arguments + 1, arguments + count}, [&](const record::Ends& ends, record::Traces& traces) {
        const TcpSetup setup = TcpSetup::read(ends[0][0].setup);
        configure_tcp(setup.config);
        std::unique_ptr<TcpEnd> both[2];
        for (const int end : {0, 1}) {
          if (!ends[end].empty())
            both[end] = std::make_unique<TcpEnd>(ends[end], setup, traces[end], *timers);
        }
        record::take_turns(traces, both);
      });
  std::cout.flush();
  std::_Exit(status);  // The nodes' sockets would call ends that are gone.
}

}  // namespace hopscope::sim
