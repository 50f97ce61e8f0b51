// The record of one end of a connection of ns-3's TCP. docs/internals/records.md explains it.
#pragma once

#include <ns3/tcp-cubic.h>

#include "nic/record/tcp_headers.h"
#include "sim/helper/tcp_sockets.h"

namespace hopscope::sim {

struct TcpSetup {
  record::SetupHead head;
  TcpConfig config;
  std::uint16_t mtu_bytes;

  std::string written();
  static TcpSetup read(const std::string& written);
};

struct TcpEvent {
  // Those from `kIpId` on belong to the event before them.
  enum class Kind : std::uint8_t {
    kArrival,
    kTimer,
    kOpen,
    kWrite,
    kConnect,
    kClose,
    kStray,
    kIpId,
    kTimeout,
    kRoundTrip,
    kWindow
  };

  Kind kind = Kind::kArrival;
  bool is_at_once =
      false;  // It came at the time of the one before, and so ahead of what that sent.
  record::Identity identity;
  bool is_marked = false;
  // Which of that event's packets, or of its calls to CUBIC, it is about.
  std::uint32_t place = 0;
  // The bytes that are written; the step of an IP id; the timeout in microseconds; the handshake's
  // round trip in nanoseconds; or the bytes by which CUBIC's window differs from `Growth::usual`.
  std::int64_t amount = 0;
  std::int64_t threshold_bytes = 0;  // likewise

  bool is_attached() const { return kind >= Kind::kIpId; }
};

class TcpModel {
 public:
  using Event = TcpEvent;

  void code(record::Coder& coder, Event& event);

 private:
  record::Chance is_arrival_[2] = {record::kUsual, {}}, is_at_once_[2] = {record::kRare, {}};
  record::Chance is_marked_[4] = {record::kRare, {}, {}, {}};
  bool was_arrival_ = false;
  unsigned marks_ = 0;
  record::Recent<1> kinds_, places_, thresholds_, growths_;
  record::IdentityModel identities_;
  record::Number amounts_;
};

// ns-3 counts IP ids by pair of hosts, so an id is one connection's own only nearly always.
record::Identity identity_of(const record::TcpHeaders& headers, std::uint32_t ip_bytes);

// Of a packet that begins with its IP header. Nothing unless it is TCP's.
std::optional<record::TcpHeaders> headers_of(const ns3::Packet& packet);

// CUBIC's window follows the clock, which a rerun knows only roughly. So, as the paper does with
// the kernel's clocks, the record has what came of each reading.
struct Growth {
  std::uint32_t window_bytes, threshold_bytes;
};

class WatchedCubic final : public ns3::TcpCubic {
 public:
  // `settle` is given what a TCP without a clock would have, and what CUBIC has. It may change
  // that.
  explicit WatchedCubic(std::function<void(const Growth& usual, Growth& found)> settle)
      : settle_(std::move(settle)) {}

  static bool is_needed(const TcpConfig& config) { return config.variant == "ns3::TcpCubic"; }
  void IncreaseWindow(ns3::Ptr<ns3::TcpSocketState> state, std::uint32_t acked_segments) override;
  void PktsAcked(ns3::Ptr<ns3::TcpSocketState> state, std::uint32_t acked_segments,
                 const ns3::Time& rtt) override;

 private:
  void settle(ns3::TcpSocketState& state, const Growth& usual);

  const std::function<void(const Growth&, Growth&)> settle_;
};

}  // namespace hopscope::sim
