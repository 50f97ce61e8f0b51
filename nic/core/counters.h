// What a transport has met on all its connections, beside plain traffic. docs/agent.md lists them.
#pragma once

#include <cstdint>

namespace hopscope::nic {

struct Counters {
  std::uint64_t marked_packets = 0;   // that arrived with ECN's mark
  std::uint64_t trimmed_packets = 0;  // that arrived without their payload
  std::uint64_t cnps_sent = 0;
  std::uint64_t cnps_received = 0;

  // The peer's requests, by the NAK that they got.
  std::uint64_t sequence_naks_sent = 0;
  std::uint64_t rnr_naks_sent = 0;
  std::uint64_t unsupported_requests = 0;
  std::uint64_t invalid_requests = 0;
  std::uint64_t access_errors = 0;
  std::uint64_t duplicate_requests = 0;  // which are answered again

  // The peer's answers.
  std::uint64_t sequence_naks_received = 0;
  std::uint64_t rnr_naks_received = 0;
  std::uint64_t refusals_received = 0;
  std::uint64_t bad_responses = 0;  // that nothing asked for, or of the wrong size

  // Packets that the standard allows no answer to.
  std::uint64_t other_service = 0;  // of UC, UD and the like
  std::uint64_t no_connection = 0;
  std::uint64_t damaged = 0;  // counted by whoever reads the wire

  // Calls `take(name, count)` for each.
  template <typename Take>
  void report(Take take) const {
    take("marked_packets", marked_packets);
    take("cnps_sent", cnps_sent);
    take("cnps_received", cnps_received);
    take("sequence_naks_sent", sequence_naks_sent);
    take("rnr_naks_sent", rnr_naks_sent);
    take("unsupported_requests", unsupported_requests);
    take("invalid_requests", invalid_requests);
    take("access_errors", access_errors);
    take("duplicate_requests", duplicate_requests);
    take("sequence_naks_received", sequence_naks_received);
    take("rnr_naks_received", rnr_naks_received);
    take("refusals_received", refusals_received);
    take("bad_responses", bad_responses);
    take("other_service", other_service);
    take("no_connection", no_connection);
    take("damaged", damaged);
    take("trimmed_packets", trimmed_packets);
  }
};

}  // namespace hopscope::nic
