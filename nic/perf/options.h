// The command line of hopscope-perf.
#pragma once

#include <stdexcept>

#include "nic/agent/agent.h"

namespace hopscope::perf {

// A wrong option or file: the command exits with 2.
struct UsageError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

inline constexpr std::uint64_t kMaxConnections = 100'000;
inline constexpr std::uint64_t kMaxMessageBytes = 1U << 30;

struct Options {
  nic::AgentConfig agent;
  std::string server;  // empty: be the server
  std::uint16_t port = 18515;
  bool read = false;
  std::uint64_t size_bytes = 65'536;
  std::uint64_t connections = 1;
  std::uint64_t depth = 8;
  std::uint64_t count = 0;  // 0: by duration
  double seconds = 5;
  double limit_bps = 0;
  double group_limit_bps = 0;
  std::string send;
  std::string receive;
  bool json = false;
};

// Nothing if it has printed the help.
std::optional<Options> parse_options(int argc, char** argv);

}  // namespace hopscope::perf
