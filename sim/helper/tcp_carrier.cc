#include "sim/helper/tcp_carrier.h"

#include <ns3/boolean.h>
#include <ns3/config.h>
#include <ns3/double.h>
#include <ns3/inet-socket-address.h>
#include <ns3/inet6-socket-address.h>
#include <ns3/simulator.h>
#include <ns3/string.h>
#include <ns3/tcp-header.h>
#include <ns3/tcp-socket-base.h>
#include <ns3/tcp-socket-factory.h>
#include <ns3/uinteger.h>

#include <queue>
#include <stdexcept>

namespace hopscope::sim {
namespace {

using Socket = ns3::Ptr<ns3::Socket>;

Socket new_socket(const Host& host) {
  return ns3::Socket::CreateSocket(host.stack->node(), ns3::TcpSocketFactory::GetTypeId());
}

ns3::Address socket_address(const nic::IpAddress& address, std::uint16_t port) {
  if (!address.is_ipv6()) return ns3::InetSocketAddress(ns3::Ipv4Address(address.ipv4()), port);
  return ns3::Inet6SocketAddress(address.text().c_str(), port);
}

ns3::Address any_address(bool ipv6, std::uint16_t port) {
  if (ipv6) return ns3::Inet6SocketAddress(port);
  return ns3::InetSocketAddress(port);
}

std::pair<ns3::Address, std::uint16_t> source_of(const ns3::Address& socket) {
  if (ns3::InetSocketAddress::IsMatchingType(socket)) {
    const auto inet = ns3::InetSocketAddress::ConvertFrom(socket);
    return {inet.GetIpv4(), inet.GetPort()};
  }
  const auto inet = ns3::Inet6SocketAddress::ConvertFrom(socket);
  return {inet.GetIpv6(), inet.GetPort()};
}

void close_in_turn(Socket socket) { socket->Close(); }

}  // namespace

// The sending end, and what has reached the other.
class TcpCarrier::Connection {
 public:
  Connection(TcpCarrier& carrier, const FlowSpec& spec)
      : carrier_(carrier),
        id_(spec.connection),
        socket_(new_socket(carrier.fabric_.host(spec.src))),
        buffer_bytes_(socket_->GetTxAvailable()) {
    if (socket_->Bind(any_address(spec.ipv6, spec.sport)) != 0) {
      throw std::runtime_error("a host has run out of TCP ports");
    }
    const auto fail = ns3::MakeCallback(&Connection::on_error, this);
    socket_->SetConnectCallback(ns3::MakeCallback(&Connection::on_connected, this), fail);
    socket_->SetCloseCallbacks({}, fail);
    socket_->SetSendCallback(ns3::MakeCallback(&Connection::on_room, this));
    socket_->TraceConnectWithoutContext("Tx", ns3::MakeCallback(&Connection::on_segment, this));
    socket_->TraceConnectWithoutContext("CongState",
                                        ns3::MakeCallback(&Connection::on_state, this));
  }

  void write(const Flow& flow) {
    bytes_ += flow.spec.bytes;
    unacknowledged_.push(bytes_);
    if (flow.tells_of_arrival) on_the_way_.push({bytes_, flow.spec.id});
    if (is_connected_) fill();
  }

  void connect(const nic::IpAddress& address) {
    if (!std::exchange(has_asked_, true)) socket_->Connect(socket_address(address, kPort));
  }

  void receive(std::uint32_t bytes) {
    received_bytes_ += bytes;
    for (; !on_the_way_.empty() && on_the_way_.front().first <= received_bytes_;
         on_the_way_.pop()) {
      tell([&carrier = carrier_, flow = on_the_way_.front().second] { carrier.on_arrival(flow); });
    }
  }

  nic::SenderStats stats() const {
    return {given_bytes_ - (buffer_bytes_ - socket_->GetTxAvailable()), stats_.resent_packets,
            stats_.timeouts};
  }

  // The socket lives on until its FIN is answered, and calls us no more.
  void close() {
    socket_->SetConnectCallback({}, {});
    socket_->SetCloseCallbacks({}, {});
    socket_->SetSendCallback({});
    socket_->TraceDisconnectWithoutContext("Tx", ns3::MakeCallback(&Connection::on_segment, this));
    socket_->TraceDisconnectWithoutContext("CongState",
                                           ns3::MakeCallback(&Connection::on_state, this));
    socket_->Close();
  }

 private:
  // Calls it once the socket has done with the packet at hand, if the connection is still open.
  template <typename Call>
  void tell(Call call) {
    ns3::Simulator::ScheduleNow([&carrier = carrier_, id = id_, call] {
      if (carrier.connections_.count(id) != 0) carrier.fabric_.driver()->enter(call);
    });
  }

  void on_connected(Socket) {
    is_connected_ = true;
    fill();
  }

  void fill() {
    const auto bytes = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(socket_->GetTxAvailable(), bytes_ - given_bytes_));
    if (bytes == 0 || socket_->Send(ns3::Create<ns3::Packet>(bytes)) <= 0) return;
    given_bytes_ += bytes;
    if (given_bytes_ == bytes_) tell([&carrier = carrier_, id = id_] { carrier.on_sent_all(id); });
  }

  void on_room(Socket, std::uint32_t bytes) {
    const std::uint64_t acked_bytes = stats().acked_bytes;
    for (; !unacknowledged_.empty() && unacknowledged_.front() <= acked_bytes;
         unacknowledged_.pop()) {
      end(true);
    }
    if (bytes >= buffer_bytes_ / 4) fill();
  }

  void on_error(Socket) { end(false); }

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
  const Socket socket_;
  const std::uint32_t buffer_bytes_;
  std::uint64_t bytes_ = 0, given_bytes_ = 0, received_bytes_ = 0;
  // Of flows: the byte after the last, and in the second also the id.
  std::queue<std::uint64_t> unacknowledged_;
  std::queue<std::pair<std::uint64_t, std::uint32_t>> on_the_way_;
  ns3::SequenceNumber32 sent_;
  nic::SenderStats stats_;
  bool has_asked_ = false, is_connected_ = false;
};

void TcpCarrier::configure(const TcpConfig& config) {
  using namespace ns3;
  using Config::SetDefault;
  const Time min_rto = PicoSeconds(config.min_rto);
  SetDefault("ns3::TcpL4Protocol::SocketType", StringValue(config.variant));
  SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(config.segment_bytes));
  SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(config.buffer_bytes));
  SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(config.buffer_bytes));
  SetDefault("ns3::TcpSocket::DelAckCount", UintegerValue(config.ack_interval));
  SetDefault("ns3::TcpSocket::DelAckTimeout", TimeValue(min_rto / 20));
  SetDefault("ns3::TcpSocketBase::MinRto", TimeValue(min_rto));
  SetDefault("ns3::TcpSocketBase::ClockGranularity", TimeValue(min_rto / 10));
  SetDefault("ns3::RttEstimator::InitialEstimation", TimeValue(min_rto));
  // Its timestamps count milliseconds, and every socket in TIME_WAIT slows its host down.
  SetDefault("ns3::TcpSocketBase::Timestamp", BooleanValue(false));
  SetDefault("ns3::TcpSocketBase::MaxSegLifetime", DoubleValue(min_rto.GetSeconds()));
}

TcpCarrier::TcpCarrier(Fabric& fabric) : fabric_(fabric) {
  for (std::uint32_t id = 0; id < fabric.size(); ++id) {
    auto* host = dynamic_cast<Host*>(&fabric.node(id));
    for (const bool ipv6 : {false, true}) {
      if (host == nullptr || !host->addresses().has(ipv6)) continue;
      const Socket listener = new_socket(*host);
      listener->Bind(any_address(ipv6, kPort));
      listener->Listen();
      listener->SetAcceptCallback({}, ns3::MakeCallback(&TcpCarrier::accept, this));
    }
  }
}

TcpCarrier::~TcpCarrier() = default;

void TcpCarrier::accept(Socket socket, const ns3::Address& from) {
  const auto found = unaccepted_.extract(source_of(from));
  const auto receive = +[](TcpCarrier* carrier, std::uint32_t id, Socket accepted) {
    const auto sender = carrier->connections_.find(id);
    while (const auto packet = accepted->Recv()) {
      if (sender != carrier->connections_.end()) sender->second->receive(packet->GetSize());
    }
  };
  socket->SetRecvCallback(ns3::MakeBoundCallback(receive, this, found ? found.mapped() : ~0U));
  socket->SetCloseCallbacks(ns3::MakeCallback(close_in_turn), {});
}

void TcpCarrier::open(const Flow& flow, Picoseconds) {
  const FlowSpec& spec = flow.spec;
  connections_[spec.connection] = std::make_unique<Connection>(*this, spec);
  const nic::IpAddress address = fabric_.host(spec.src).addresses().of(spec.ipv6);
  unaccepted_[source_of(socket_address(address, spec.sport))] = spec.connection;
}

void TcpCarrier::write(const Flow& flow, Picoseconds) {
  connections_.at(flow.spec.connection)->write(flow);
}

void TcpCarrier::send(const Flow& flow, Picoseconds) {
  connections_.at(flow.spec.connection)
      ->connect(fabric_.host(flow.spec.dst).addresses().of(flow.spec.ipv6));
}

nic::SenderStats TcpCarrier::stats(const Flow& flow) const {
  return connections_.at(flow.spec.connection)->stats();
}

void TcpCarrier::close(const Flow& flow, Picoseconds) {
  connections_.extract(flow.spec.connection).mapped()->close();
}

}  // namespace hopscope::sim
