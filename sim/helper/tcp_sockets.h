// The applications at the two ends of a connection of ns-3's TCP. A rerun has the same ones.
#pragma once

#include <ns3/tcp-socket-base.h>

#include <functional>
#include <string>

#include "nic/core/ip_address.h"
#include "nic/core/units.h"

namespace hopscope::sim {

inline constexpr std::uint16_t kTcpPort = 5001;

using TcpSocket = ns3::Ptr<ns3::TcpSocketBase>;

struct TcpConfig {
  std::string variant;  // ns-3's name for it
  std::uint32_t segment_bytes;
  std::uint32_t buffer_bytes;  // of each socket, each way
  std::uint32_t ack_interval;
  std::uint32_t duplicate_acks;  // after which it sends a packet again
  nic::Picoseconds min_rto, ack_delay;
};

// It sets the defaults of all sockets, so call it before any node has a stack.
void configure_tcp(const TcpConfig& config);

ns3::Address socket_address(const nic::IpAddress& address, std::uint16_t port);

// Accepts every connection, reads all that comes, and closes when its peer has. `on_accept` gives
// the function that hears of the bytes that are read.
using OnBytes = std::function<void(std::uint32_t)>;
void listen_tcp(ns3::Ptr<ns3::Node> node, bool ipv6,
                std::function<OnBytes(TcpSocket, const ns3::Address& from)> on_accept);

// Keeps its socket's buffer filled with what it has been given to send.
class TcpSender {
 public:
  // Throws std::runtime_error if the port is taken.
  TcpSender(ns3::Ptr<ns3::Node> node, bool ipv6, std::uint16_t sport);
  TcpSender(const TcpSender&) = delete;

  TcpSocket socket() const { return socket_; }
  void write(std::uint64_t bytes);
  void connect(const nic::IpAddress& address) {
    socket_->Connect(socket_address(address, kTcpPort));
  }
  // The socket lives on until its FIN is answered, and calls us no more.
  void close();

  std::uint64_t written_bytes() const { return bytes_; }
  std::uint64_t acked_bytes() const {
    return given_bytes_ - (buffer_bytes_ - socket_->GetTxAvailable());
  }

  // The socket is still at work as these are called.
  std::function<void()> on_given_all = [] {}, on_progress = [] {}, on_error = [] {};

 private:
  void on_connected(ns3::Ptr<ns3::Socket>);
  void on_room(ns3::Ptr<ns3::Socket>, std::uint32_t bytes);
  void on_failure(ns3::Ptr<ns3::Socket>) { on_error(); }
  void fill();

  const TcpSocket socket_;
  const std::uint32_t buffer_bytes_;
  std::uint64_t bytes_ = 0, given_bytes_ = 0;
  bool is_connected_ = false;
};

}  // namespace hopscope::sim
