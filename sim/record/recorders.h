// The recorders of all hosts, and the parts that wait for the controller.
#pragma once

#include "nic/record/roce/recorder.h"
#include "sim/helper/fabric.h"
#include "sim/record/tcp_recorder.h"

namespace hopscope::sim {

class Recorders {
 public:
  Recorders(Fabric& fabric, std::int64_t within_ns) : fabric_(fabric), within_ns_(within_ns) {}

  // `schemes` are those from which the fabric's were made.
  void record_roce(const std::vector<nic::Choice>& schemes, const nic::Choice& balancer,
                   bool has_own_ids);
  void record_tcp(const TcpConfig& config, std::uint16_t mtu_bytes);
  TcpRecorder& of_tcp(std::uint32_t host) { return *tcp_.at(host); }

  void flush();
  std::string take_parts() { return std::exchange(parts_, {}); }

 private:
  std::vector<Host*> hosts() const;
  void keep(const Host& host, record::Part& part);

  Fabric& fabric_;
  const std::int64_t within_ns_;
  std::vector<std::unique_ptr<record::RoceRecorder>> roce_;
  std::vector<std::unique_ptr<TcpRecorder>> tcp_;
  std::string parts_;
};

}  // namespace hopscope::sim
