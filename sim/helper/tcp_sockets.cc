#include "sim/helper/tcp_sockets.h"

#include <ns3/boolean.h>
#include <ns3/config.h>
#include <ns3/double.h>
#include <ns3/inet-socket-address.h>
#include <ns3/inet6-socket-address.h>
#include <ns3/node.h>
#include <ns3/string.h>
#include <ns3/tcp-socket-factory.h>
#include <ns3/uinteger.h>

#include <stdexcept>

namespace hopscope::sim {
namespace {

using Socket = ns3::Ptr<ns3::Socket>;

TcpSocket new_socket(ns3::Ptr<ns3::Node> node) {
  return ns3::DynamicCast<ns3::TcpSocketBase>(
      ns3::Socket::CreateSocket(node, ns3::TcpSocketFactory::GetTypeId()));
}

ns3::Address any_address(bool ipv6, std::uint16_t port) {
  if (ipv6) return ns3::Inet6SocketAddress(port);
  return ns3::InetSocketAddress(port);
}

// ns-3's callbacks compare what they are bound to, which a std::function does not allow.
template <typename Function>
auto shared(Function function) {
  return std::make_shared<Function>(std::move(function));
}

}  // namespace

ns3::Address socket_address(const nic::IpAddress& address, std::uint16_t port) {
  if (!address.is_ipv6()) return ns3::InetSocketAddress(ns3::Ipv4Address(address.ipv4()), port);
  return ns3::Inet6SocketAddress(address.text().c_str(), port);
}

void configure_tcp(const TcpConfig& config) {
  using namespace ns3;
  using Config::SetDefault;
  const Time min_rto = PicoSeconds(config.min_rto);
  SetDefault("ns3::TcpL4Protocol::SocketType", StringValue(config.variant));
  SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(config.segment_bytes));
  SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(config.buffer_bytes));
  SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(config.buffer_bytes));
  SetDefault("ns3::TcpSocket::DelAckCount", UintegerValue(config.ack_interval));
  SetDefault("ns3::TcpSocket::DelAckTimeout", TimeValue(PicoSeconds(config.ack_delay)));
  SetDefault("ns3::TcpSocketBase::ReTxThreshold", UintegerValue(config.duplicate_acks));
  SetDefault("ns3::TcpSocketBase::MinRto", TimeValue(min_rto));
  SetDefault("ns3::TcpSocketBase::ClockGranularity", TimeValue(min_rto / 10));
  SetDefault("ns3::RttEstimator::InitialEstimation", TimeValue(min_rto));
  // Its timestamps count milliseconds, and every socket in TIME_WAIT slows its host down.
  SetDefault("ns3::TcpSocketBase::Timestamp", BooleanValue(false));
  SetDefault("ns3::TcpSocketBase::MaxSegLifetime", DoubleValue(min_rto.GetSeconds()));
}

void listen_tcp(ns3::Ptr<ns3::Node> node, bool ipv6,
                std::function<OnBytes(TcpSocket, const ns3::Address&)> on_accept) {
  using OnAccept = std::shared_ptr<decltype(on_accept)>;
  const auto accept = +[](OnAccept hear, Socket socket, const ns3::Address& from) {
    const auto read = +[](std::shared_ptr<OnBytes> count, Socket accepted) {
      while (const auto packet = accepted->Recv()) (*count)(packet->GetSize());
    };
    socket->SetRecvCallback(ns3::MakeBoundCallback(
        read, shared((*hear)(ns3::DynamicCast<ns3::TcpSocketBase>(socket), from))));
    socket->SetCloseCallbacks(ns3::MakeCallback(+[](Socket closed) { closed->Close(); }), {});
  };
  const Socket listener = new_socket(node);
  listener->Bind(any_address(ipv6, kTcpPort));
  listener->Listen();
  listener->SetAcceptCallback({}, ns3::MakeBoundCallback(accept, shared(std::move(on_accept))));
}

TcpSender::TcpSender(ns3::Ptr<ns3::Node> node, bool ipv6, std::uint16_t sport)
    : socket_(new_socket(node)), buffer_bytes_(socket_->GetTxAvailable()) {
  if (socket_->Bind(any_address(ipv6, sport)) != 0)
    throw std::runtime_error("a host has run out of TCP ports");
  const auto fail = ns3::MakeCallback(&TcpSender::on_failure, this);
  socket_->SetConnectCallback(ns3::MakeCallback(&TcpSender::on_connected, this), fail);
  socket_->SetCloseCallbacks({}, fail);
  socket_->SetSendCallback(ns3::MakeCallback(&TcpSender::on_room, this));
}

void TcpSender::write(std::uint64_t bytes) {
  bytes_ += bytes;
  if (is_connected_) fill();
}

void TcpSender::close() {
  socket_->SetConnectCallback({}, {});
  socket_->SetCloseCallbacks({}, {});
  socket_->SetSendCallback({});
  socket_->Close();
}

void TcpSender::on_connected(Socket) {
  is_connected_ = true;
  fill();
}

void TcpSender::on_room(Socket, std::uint32_t bytes) {
  on_progress();
  if (bytes >= buffer_bytes_ / 4) fill();
}

void TcpSender::fill() {
  const auto bytes = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(socket_->GetTxAvailable(), bytes_ - given_bytes_));
  if (bytes == 0 || socket_->Send(ns3::Create<ns3::Packet>(bytes), 0) <= 0) return;
  given_bytes_ += bytes;
  if (given_bytes_ == bytes_) on_given_all();
}

}  // namespace hopscope::sim
