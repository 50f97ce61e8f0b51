// The TCP connection over which the two ends of a test exchange lines of text.
#pragma once

#include <string>

#include "nic/agent/agent.h"
#include "switch/live/descriptor.h"

namespace hopscope::perf {

class Meeting {
 public:
  static Meeting await(const nic::HostAddresses& addresses, std::uint16_t port);
  // It keeps trying for a few seconds, so the two ends may start together.
  static Meeting call(const nic::HostAddresses& addresses, const std::string& server,
                      std::uint16_t port);

  bool is_over_ipv6() const;  // The test then is too.

  void say(const std::string& line);
  // Throws std::runtime_error if the peer has gone, or has said "error ...".
  std::string hear();

  void say(const std::vector<nic::Endpoint>& ends);
  std::vector<nic::Endpoint> hear_endpoints(std::size_t count);

 private:
  explicit Meeting(live::Descriptor socket);

  live::Descriptor socket_;
  std::string heard_;
};

}  // namespace hopscope::perf
