#include "sim/helper/tcp_carrier.h"

#include <ns3/inet-socket-address.h>
#include <ns3/inet6-socket-address.h>
#include <ns3/simulator.h>
#include <ns3/tcp-header.h>

#include <queue>

namespace hopscope::sim {
namespace {

std::pair<nic::IpAddress, std::uint16_t> source_of(const ns3::Address& socket) {
  if (ns3::InetSocketAddress::IsMatchingType(socket)) {
    const auto inet = ns3::InetSocketAddress::ConvertFrom(socket);
    return {inet.GetIpv4().Get(), inet.GetPort()};
  }
  const auto inet = ns3::Inet6SocketAddress::ConvertFrom(socket);
  std::uint8_t bytes[16];
  inet.GetIpv6().GetBytes(bytes);
  return {nic::IpAddress::load(bytes, true), inet.GetPort()};
}

}  // namespace

// The sending end, and what has reached the other.
class TcpCarrier::Connection {
 public:
  Connection(TcpCarrier& carrier, const FlowSpec& spec)
      : carrier_(carrier),
        id_(spec.connection),
        peer_(carrier.fabric_.host(spec.dst).addresses().of(spec.ipv6)),
        sender_(carrier.fabric_.host(spec.src).stack->node(), spec.ipv6, spec.sport) {
    sender_.on_given_all = [this] {
      tell([&carrier = carrier_, id = id_] { carrier.on_sent_all(id); });
    };
    sender_.on_progress = [this] {
      for (; !unacknowledged_.empty() && unacknowledged_.front() <= sender_.acked_bytes();
           unacknowledged_.pop())
        end(true);
    };
    sender_.on_error = [this] { end(false); };
    const TcpSocket socket = sender_.socket();
    socket->TraceConnectWithoutContext("Tx", ns3::MakeCallback(&Connection::on_segment, this));
    socket->TraceConnectWithoutContext("CongState", ns3::MakeCallback(&Connection::on_state, this));
    if (carrier.recorders_ == nullptr) return;
    recorder_ = &carrier.recorders_->of_tcp(spec.src);
    record_ = &recorder_->open(socket, carrier.fabric_.host(spec.src).addresses().of(spec.ipv6),
                               peer_, spec.sport);
  }

  void write(const Flow& flow) {
    const std::uint64_t bytes = sender_.written_bytes() + flow.spec.bytes;
    unacknowledged_.push(bytes);
    if (flow.tells_of_arrival) on_the_way_.push({bytes, flow.spec.id});
    record(TcpEvent::Kind::kWrite, flow.spec.bytes);
    sender_.write(flow.spec.bytes);
  }

  void connect() {
    if (std::exchange(has_asked_, true)) return;
    record(TcpEvent::Kind::kConnect);
    sender_.connect(peer_);
  }

  void receive(std::uint32_t bytes) {
    received_bytes_ += bytes;
    for (; !on_the_way_.empty() && on_the_way_.front().first <= received_bytes_;
         on_the_way_.pop()) {
      tell([&carrier = carrier_, flow = on_the_way_.front().second] { carrier.on_arrival(flow); });
    }
  }

  nic::SenderStats stats() const {
    return {sender_.acked_bytes(), stats_.resent_packets, stats_.timeouts};
  }

  void close() {
    const TcpSocket socket = sender_.socket();
    socket->TraceDisconnectWithoutContext("Tx", ns3::MakeCallback(&Connection::on_segment, this));
    socket->TraceDisconnectWithoutContext("CongState",
                                          ns3::MakeCallback(&Connection::on_state, this));
    record(TcpEvent::Kind::kClose);
    sender_.close();
  }

 private:
  // Calls it once the socket has done with the packet at hand, if the connection is still open.
  template <typename Call>
  void tell(Call call) {
    ns3::Simulator::ScheduleNow([&carrier = carrier_, id = id_, call] {
      if (carrier.connections_.count(id) != 0) carrier.fabric_.driver()->enter(call);
    });
  }

  void record(TcpEvent::Kind call, std::uint64_t bytes = 0) {
    if (recorder_ != nullptr) recorder_->on_call(*record_, call, bytes);
  }

  void end(bool finished) {
    tell([&carrier = carrier_, id = id_, finished] { carrier.on_end(id, finished); });
  }

  void on_segment(ns3::Ptr<const ns3::Packet> packet, const ns3::TcpHeader& header,
                  ns3::Ptr<const ns3::TcpSocketBase>) {
    if (packet->GetSize() == 0) return;
    stats_.resent_packets += header.GetSequenceNumber() < sent_;
    sent_ = std::max(sent_, header.GetSequenceNumber() + packet->GetSize());
  }

  void on_state(ns3::TcpSocketState::TcpCongState_t, ns3::TcpSocketState::TcpCongState_t state) {
    stats_.timeouts += state == ns3::TcpSocketState::CA_LOSS;
  }

  TcpCarrier& carrier_;
  const std::uint32_t id_;
  const nic::IpAddress peer_;
  TcpSender sender_;
  TcpRecorder* recorder_ = nullptr;
  TcpRecorder::End* record_ = nullptr;
  std::uint64_t received_bytes_ = 0;
  // Of flows: the byte after the last, and in the second also the id.
  std::queue<std::uint64_t> unacknowledged_;
  std::queue<std::pair<std::uint64_t, std::uint32_t>> on_the_way_;
  ns3::SequenceNumber32 sent_;
  nic::SenderStats stats_;
  bool has_asked_ = false;
};

TcpCarrier::TcpCarrier(Fabric& fabric, Recorders* recorders)
    : fabric_(fabric), recorders_(recorders) {
  for (std::uint32_t id = 0; id < fabric.size() && fabric.node(id).is_host(); ++id) {
    for (const bool ipv6 : {false, true}) {
      if (!fabric.host(id).addresses().has(ipv6)) continue;
      listen_tcp(fabric.host(id).stack->node(), ipv6,
                 [this, id](TcpSocket socket, const ns3::Address& from) {
                   return accept(id, socket, source_of(from));
                 });
    }
  }
}

TcpCarrier::~TcpCarrier() = default;

OnBytes TcpCarrier::accept(std::uint32_t host, TcpSocket socket, const Source& from) {
  if (recorders_ != nullptr) recorders_->of_tcp(host).on_accept(socket, from.first, from.second);
  const auto found = unaccepted_.extract(from);
  return [this, id = found ? found.mapped() : ~0U](std::uint32_t bytes) {
    if (const auto sender = connections_.find(id); sender != connections_.end())
      sender->second->receive(bytes);
  };
}

void TcpCarrier::open(const Flow& flow, Picoseconds) {
  const FlowSpec& spec = flow.spec;
  connections_[spec.connection] = std::make_unique<Connection>(*this, spec);
  unaccepted_[{fabric_.host(spec.src).addresses().of(spec.ipv6), spec.sport}] = spec.connection;
}

void TcpCarrier::write(const Flow& flow, Picoseconds) {
  connections_.at(flow.spec.connection)->write(flow);
}

void TcpCarrier::send(const Flow& flow, Picoseconds) {
  connections_.at(flow.spec.connection)->connect();
}

nic::SenderStats TcpCarrier::stats(const Flow& flow) const {
  return connections_.at(flow.spec.connection)->stats();
}

void TcpCarrier::close(const Flow& flow, Picoseconds) {
  connections_.extract(flow.spec.connection).mapped()->close();
}

}  // namespace hopscope::sim
