// Records every connection of one transport.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "nic/core/observer.h"
#include "nic/record/roce/log.h"

namespace hopscope::record {

class RoceRecorder final : public nic::Observer {
 public:
  // The written `RoceSetup` of each scheme that a connection may have; null is the usual one.
  using Setups = std::map<const nic::CongestionScheme*, std::string>;

  struct Config {
    std::shared_ptr<const Setups> setups;
    std::int64_t within_ns;
    Picoseconds tick;
    bool has_own_ids;  // No connection has a `fixed_ip_id`.
    nic::HostAddresses addresses;
    std::function<std::int64_t(Picoseconds)> run_time_ns;
    // False if there is no room for it.
    std::function<bool(Part&)> keep;
  };

  explicit RoceRecorder(Config config) : config_(std::move(config)) {}

  // Hands over all that it has so far.
  void flush();

  void on_connect(std::uint32_t qp, const nic::Peer& peer, double port_bps,
                  Picoseconds now) override;
  void on_post(std::uint32_t qp, nic::Verb verb, const nic::WriteRequest& request,
               Picoseconds now) override;
  void on_limit(std::uint32_t qp, double rate_bps, Picoseconds now) override;
  void on_move(std::uint32_t qp, std::size_t port, Picoseconds now) override;
  void on_destroy(std::uint32_t qp, Picoseconds now) override;
  void on_timer(std::uint32_t qp, Picoseconds now) override;
  void on_arrival(std::size_t port, const nic::Packet& packet, bool reads_time,
                  Picoseconds now) override;
  bool is_unusual(std::uint32_t qp, bool is_so) override;
  void on_send(std::size_t port, const nic::Packet& packet, const nic::Allowance* allowance,
               Picoseconds now) override;

 private:
  struct End {
    PartHead head;
    const std::string* setup;
    std::unique_ptr<Journal<RoceModel>> journal = nullptr;
    std::uint32_t questions = 0;  // since its last event
  };

  End& open(std::uint32_t qp, const nic::IpAddress& peer, const nic::CongestionScheme* scheme);
  End& end_of(std::uint32_t qp, const nic::IpAddress& peer);
  void add(std::uint32_t qp, RoceEvent event, Picoseconds now);
  void add(End& end, RoceEvent& event, Picoseconds now);
  void cut(End& end);
  void linger(std::uint32_t qp);

  const Config config_;
  std::map<std::uint32_t, End> ends_;  // by queue pair
  std::deque<std::uint32_t> closed_;   // that stay a while, for their last packets
};

}  // namespace hopscope::record
