// Carries flows on connections of ns-3's own TCP.
#pragma once

#include <ns3/socket.h>

#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "sim/helper/carrier.h"
#include "sim/helper/fabric.h"

namespace hopscope::sim {

struct TcpConfig {
  std::string variant;  // ns-3's name for it
  std::uint32_t segment_bytes;
  std::uint32_t buffer_bytes;  // of each socket, each way
  std::uint32_t ack_interval;
  Picoseconds min_rto;
};

class TcpCarrier final : public Carrier {
 public:
  static constexpr std::uint16_t kPort = 5001;

  // Call it before the fabric joins ns-3.
  static void configure(const TcpConfig& config);

  // Make it once the fabric has joined ns-3.
  explicit TcpCarrier(Fabric& fabric);
  ~TcpCarrier() override;

  void open(const Flow& flow, Picoseconds now) override;
  void send(const Flow& flow, Picoseconds now) override;
  void write(const Flow& flow, Picoseconds now) override;
  nic::SenderStats stats(const Flow& flow) const override;
  void close(const Flow& flow, Picoseconds now) override;

 private:
  class Connection;
  using Source = std::pair<ns3::Address, std::uint16_t>;  // an IP address and a port

  void accept(ns3::Ptr<ns3::Socket> socket, const ns3::Address& from);

  Fabric& fabric_;
  std::unordered_map<std::uint32_t, std::unique_ptr<Connection>> connections_;
  std::map<Source, std::uint32_t> unaccepted_;  // connections
};

}  // namespace hopscope::sim
