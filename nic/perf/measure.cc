#include "nic/perf/measure.h"

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <random>

namespace hopscope::perf {
namespace {

constexpr std::size_t kMaxSamples = 1'000'000;

void note(Result& result, std::int64_t latency_ns, std::mt19937_64& random) {
  result.least_ns = result.messages == 0 ? latency_ns : std::min(result.least_ns, latency_ns);
  result.most_ns = std::max(result.most_ns, latency_ns);
  if (result.messages++ < kMaxSamples) return result.latencies_ns.push_back(latency_ns);
  if (const auto at = random() % result.messages; at < kMaxSamples) {
    result.latencies_ns[at] = latency_ns;
  }
}

}  // namespace

Result measure(nic::Agent& agent, const std::vector<nic::Endpoint>& ends, const Options& o,
               const Memory& memory, bool is_file, std::uint32_t key) {
  const std::uint64_t wanted =
      is_file ? std::max<std::uint64_t>(1, (memory.bytes() + o.size_bytes - 1) / o.size_bytes)
              : o.count;
  const std::int64_t start_ns = live::monotonic_ns();
  const std::int64_t stop_ns = start_ns + std::llround(o.seconds * 1e9);
  std::uint64_t posted = 0;
  const auto post = [&](nic::QueuePair qp) {
    if (wanted == 0 ? posted > 0 && live::monotonic_ns() >= stop_ns : posted == wanted) return;
    const std::uint64_t at = is_file ? posted * o.size_bytes : 0;
    const std::uint64_t bytes = std::min(o.size_bytes, memory.bytes() - at);
    if (o.read) {
      agent.read(qp, {bytes, bytes, at, key, memory.data() + at});
    } else {
      agent.write(qp, {bytes, bytes, at, key, memory.data() + at});
    }
    ++posted;
  };

  for (std::uint64_t round = 0; round < o.depth; ++round) {
    for (const nic::Endpoint& end : ends) post(end.qp);
  }
  Result result;
  std::mt19937_64 random;
  while (result.messages < posted) {
    for (const nic::Completion& done : agent.poll(1'000'000'000)) {
      if (done.status != nic::Completion::Status::kDone) {
        throw std::runtime_error(done.status == nic::Completion::Status::kRefused
                                     ? "the server refused a message"
                                     : "a connection gave up, after 8 s without progress");
      }
      note(result, done.ended_ns - done.posted_ns, random);
      result.bytes += done.id;
      result.seconds = static_cast<double>(done.ended_ns - start_ns) / 1e9;
      post(done.qp);
    }
  }
  std::sort(result.latencies_ns.begin(), result.latencies_ns.end());
  return result;
}

void print(const Result& r, const Options& o) {
  const auto percentile = [&](double share) {
    const double rank = std::ceil(share * static_cast<double>(r.latencies_ns.size()));
    return r.latencies_ns[static_cast<std::size_t>(rank) - 1];
  };
  const char* verb = o.read ? "READ" : "WRITE";
  const double bps = 8 * static_cast<double>(r.bytes) / r.seconds;
  if (o.json) {
    std::printf(R"({"verb": "%s", "connections": %)" PRIu64 R"(, "messages": %)" PRIu64
                R"(, "bytes": %)" PRIu64 R"(, "seconds": %.9f, "goodput_bps": %.0f, )"
                R"("latency_ns": {"min": %)" PRId64 R"(, "p50": %)" PRId64 R"(, "p99": %)" PRId64
                R"(, "max": %)" PRId64 R"(}, "resent_packets": %)" PRIu64
                R"(, "timeouts": %)" PRIu64 "}\n",
                verb, o.connections, r.messages, r.bytes, r.seconds, bps, r.least_ns,
                percentile(0.5), percentile(0.99), r.most_ns, r.resent_packets, r.timeouts);
    return;
  }
  std::printf("%s: %" PRIu64 " bytes in %" PRIu64 " messages, in %.3f s\n", verb, r.bytes,
              r.messages, r.seconds);
  std::printf("throughput: %.3f Mbit/s of payload, %.1f messages/s\n", bps / 1e6,
              r.messages / r.seconds);
  std::printf("latency, from post to completion (us): min %.1f, p50 %.1f, p99 %.1f, max %.1f\n",
              r.least_ns / 1e3, percentile(0.5) / 1e3, percentile(0.99) / 1e3, r.most_ns / 1e3);
  std::printf("resent: %" PRIu64 " packets, after %" PRIu64 " timeouts\n", r.resent_packets,
              r.timeouts);
}

}  // namespace hopscope::perf
