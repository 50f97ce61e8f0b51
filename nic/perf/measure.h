// The client's test: keeps messages under way on every connection, and reports how they fared.
#pragma once

#include "nic/perf/memory.h"
#include "nic/perf/options.h"

namespace hopscope::perf {

struct Result {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  double seconds = 0;
  std::uint64_t resent_packets = 0;
  std::uint64_t timeouts = 0;
  std::int64_t least_ns = 0;
  std::int64_t most_ns = 0;
  std::vector<std::int64_t> latencies_ns;  // sorted: all of them, or a million drawn at random
};

// A file goes once, in messages of the options' size. Scratch memory goes again and again.
Result measure(nic::Agent& agent, const std::vector<nic::Endpoint>& ends, const Options& options,
               const Memory& memory, bool is_file, std::uint32_t key);

void print(const Result& result, const Options& options);

}  // namespace hopscope::perf
