// Carries flows on connections of ns-3's own TCP.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "sim/helper/carrier.h"
#include "sim/record/recorders.h"

namespace hopscope::sim {

class TcpCarrier final : public Carrier {
 public:
  // Make it once the fabric has joined ns-3. There may be no recorders.
  TcpCarrier(Fabric& fabric, Recorders* recorders);
  ~TcpCarrier() override;

  void open(const Flow& flow, Picoseconds now) override;
  void send(const Flow& flow, Picoseconds now) override;
  void write(const Flow& flow, Picoseconds now) override;
  nic::SenderStats stats(const Flow& flow) const override;
  void close(const Flow& flow, Picoseconds now) override;

 private:
  class Connection;
  using Source = std::pair<nic::IpAddress, std::uint16_t>;  // with its port

  OnBytes accept(std::uint32_t host, TcpSocket socket, const Source& from);

  Fabric& fabric_;
  Recorders* const recorders_;
  std::unordered_map<std::uint32_t, std::unique_ptr<Connection>> connections_;
  std::map<Source, std::uint32_t> unaccepted_;  // connections
};

}  // namespace hopscope::sim
