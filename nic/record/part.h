// A piece of the record of one end of a connection. It can be decoded alone.
#pragma once

#include <cstdint>
#include <string>

namespace hopscope::record {

// Raise it for any change to what a part's `setup` or `log` hold, and keep reading the older ones.
inline constexpr unsigned kFormat = 1;

enum class Kind : std::uint8_t { kRoce, kNs3Tcp, kLinuxTcp };

// As it travels between programs, least significant byte first, ahead of the setup and the log.
// controller/hopscope/model/record_parts.py has the same layout.
struct PartHead {
  static constexpr std::int32_t kLater = -1;

  std::int64_t start_ns = 0, stop_ns = 0;
  std::uint8_t src[16] = {}, dst[16] = {};  // as in the packets that this end sends
  std::uint32_t qp = 0, peer_qp = 0;
  std::int64_t isn = -1;  // of the SYN that opened a connection of Linux
  // It counts from 0, as the connection opens. A recorder that has forgotten it gives `kLater`.
  std::int32_t number = kLater;
  std::uint32_t packets = 0;  // that this end sent
  std::uint32_t end = 0;      // its host, or for a rerun twice its connection, or one more
  std::uint32_t setup_bytes = 0, log_bytes = 0;
  std::uint16_t sport = 0, dport = 0;
  Kind kind = Kind::kRoce;
  bool is_ipv6 = false;
  bool is_whole = true;       // Otherwise some of its events were not recorded.
  bool shares_clock = false;  // with the other end; only for a rerun
  std::uint8_t unused[4] = {};
};
static_assert(sizeof(PartHead) == 96);

struct Part {
  PartHead head;
  std::string setup;  // what the host's transport is like; the same for many connections
  std::string log;

  void append_to(std::string& stream) {
    head.setup_bytes = static_cast<std::uint32_t>(setup.size());
    head.log_bytes = static_cast<std::uint32_t>(log.size());
    stream.append(reinterpret_cast<const char*>(&head), sizeof head).append(setup).append(log);
  }
};

}  // namespace hopscope::record
