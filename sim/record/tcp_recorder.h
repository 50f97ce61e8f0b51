// Records one host's ends of the connections that `TcpCarrier` makes.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "sim/model/ip_stack.h"
#include "sim/record/tcp_log.h"

namespace hopscope::sim {

class TcpRecorder final : public IpStack::Observer {
 public:
  struct End;

  TcpRecorder(TcpSetup setup, std::function<std::int64_t(Picoseconds)> run_time_ns,
              std::function<void(record::Part&)> keep);
  ~TcpRecorder() override;

  // The sender's application tells of its calls, before it makes them.
  End& open(TcpSocket socket, const nic::IpAddress& own, const nic::IpAddress& peer,
            std::uint16_t sport);
  void on_call(End& end, TcpEvent::Kind kind, std::uint64_t bytes = 0);
  void on_accept(TcpSocket socket, const nic::IpAddress& peer, std::uint16_t port);
  void flush();

  void on_queued(const ns3::Packet& packet) override;
  void on_sent(const ns3::Packet& packet) override;
  void on_arrival(const ns3::Packet& packet, bool is_taken) override;

 private:
  using Key = std::tuple<nic::IpAddress, std::uint16_t, std::uint16_t>;  // the peer, and both ports

  End& begin(const nic::IpAddress& own, const Key& key);
  End* find(const record::TcpHeaders& headers, bool is_arrival);
  void watch_state(TcpSocket socket, End& end);
  record::Journal<TcpModel>& journal_of(End& end);
  void add(End& end, TcpEvent event);
  void on_activity(End& end);
  void cut(End& end);

  TcpSetup setup_;
  const std::string written_setup_;
  const std::function<std::int64_t(Picoseconds)> run_time_ns_;
  const std::function<void(record::Part&)> keep_;
  std::deque<std::unique_ptr<End>> ends_;  // Sockets may call for any of them, however old.
  std::map<Key, End*> latest_;
};

}  // namespace hopscope::sim
