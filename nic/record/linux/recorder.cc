#include "nic/record/linux/recorder.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <time.h>

#include <utility>

namespace hopscope::record {
namespace {

constexpr std::int64_t kListingNs = 100'000'000;  // between two looks at the host's addresses
constexpr std::int64_t kLeastRateSteps = 3;       // by which the recorded rate moves: 14%
// Past this, the ends hand over their parts, so that a flood of connections cannot fill the memory.
constexpr std::size_t kMostEnds = 32'768;

}  // namespace

LinuxRecorder::LinuxRecorder(std::int64_t within_ns, std::function<void(Part&)> keep)
    : within_ns_(within_ns), setup_(linux_setup(within_ns)), keep_(std::move(keep)) {
  timespec jiffy;
  clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy);
  jiffy_us_ = (jiffy.tv_nsec + 500) / 1000;
}

// What a router forwards is no connection of its own.
bool LinuxRecorder::is_own(const EndKey& key, std::int64_t now_ns) {
  const std::string_view address(reinterpret_cast<const char*>(key.own), key.is_ipv6 ? 16 : 4);
  if (addresses_.count(address) != 0 || (!key.is_ipv6 && key.own[0] == 127)) return true;
  ifaddrs* listed;
  if (now_ns - listed_ns_ < kListingNs || getifaddrs(&listed) != 0) return false;
  listed_ns_ = now_ns;
  for (const ifaddrs* item = listed; item != nullptr; item = item->ifa_next) {
    const int family = item->ifa_addr != nullptr ? item->ifa_addr->sa_family : AF_UNSPEC;
    if (family == AF_INET) {
      addresses_.emplace(
          reinterpret_cast<const char*>(&reinterpret_cast<sockaddr_in*>(item->ifa_addr)->sin_addr),
          4);
    } else if (family == AF_INET6) {
      addresses_.emplace(reinterpret_cast<const char*>(
                             &reinterpret_cast<sockaddr_in6*>(item->ifa_addr)->sin6_addr),
                         16);
    }
  }
  freeifaddrs(listed);
  return addresses_.count(address) != 0;
}

LinuxRecorder::End* LinuxRecorder::end_of(const EndKey& key, std::int64_t now_ns) {
  if (const auto found = ends_.find(key); found != ends_.end()) return &found->second;
  if (!is_own(key, now_ns)) return nullptr;
  if (ends_.size() == kMostEnds) {
    flush(INT64_MAX);
    ends_.clear();
  }
  PartHead head;
  head.kind = Kind::kLinuxTcp;
  std::copy_n(key.own, 16, head.src);
  std::copy_n(key.peer, 16, head.dst);
  head.sport = ntohs(key.own_port);
  head.dport = ntohs(key.peer_port);
  head.is_ipv6 = key.is_ipv6 != 0;
  return &ends_.emplace(key, End{head}).first->second;
}

void LinuxRecorder::cut(End& end) {
  if (!end.journal) return;
  Part part = std::exchange(end.journal, nullptr)->finish(end.head, setup_);
  end.head.number += end.head.number != PartHead::kLater;
  end.head.is_whole = true;
  keep_(part);
}

Journal<LinuxModel>& LinuxRecorder::journal_of(End& end, std::int64_t now_ns) {
  if (end.journal && end.journal->is_full()) cut(end);
  if (!end.journal) end.journal = std::make_unique<Journal<LinuxModel>>(now_ns, within_ns_);
  return *end.journal;
}

LinuxState LinuxRecorder::state_of(const SocketState& s, End& end) const {
  if (std::exchange(end.pacing, s.pacing_bytes_per_second) != s.pacing_bytes_per_second) {
    const std::int64_t step =
        std::llround(LinuxState::kRateSteps * std::log2(1 + 8.0 * end.pacing));
    if (std::abs(step - end.rate_step) >= kLeastRateSteps) end.rate_step = step;
  }
  return {s.window_segments,
          s.written_seq,
          end.rate_step,
          s.segment_bytes,
          s.timeout_jiffies * jiffy_us_,
          s.reordering,
          s.congestion_state,
          s.timeouts,
          s.own_scale,
          s.peer_scale};
}

void LinuxRecorder::take(const Captured& packet, std::size_t header_bytes) {
  LinuxEvent event{packet.is_arrival != 0,
                   packet.has_state != 0,
                   packet.segment_bytes,
                   0,
                   TcpHeaders(packet.headers, header_bytes),
                   {}};
  const TcpHeaders& h = event.headers;
  const std::uint32_t ip_bytes = h.stated_bytes() != 0 ? h.stated_bytes() : packet.ip_bytes;
  EndKey key{};
  find_end(h.ip(), h.tcp(), packet.is_arrival, &key);
  const auto now_ns = static_cast<std::int64_t>(packet.time_ns);
  End* end = ip_bytes < h.size() ? nullptr : end_of(key, now_ns);
  if (end == nullptr) return;
  if ((h.flags() & (kSyn | kAckFlag)) == kSyn && end->head.isn != h.seq()) {
    cut(*end);
    end->head.isn = h.seq();
    end->head.number = 0;
  }
  event.payload_bytes = ip_bytes - static_cast<std::uint32_t>(h.size());
  if (event.payload_bytes <= event.segment_bytes) event.segment_bytes = 0;
  if (event.has_state) event.state = state_of(packet.state, *end);
  Journal<LinuxModel>& journal = journal_of(*end, now_ns);
  journal.add(event, now_ns);
  if (event.is_arrival) return journal.sample_arrival(now_ns);
  journal.sample_sent(now_ns,
                      false);  // Real hosts' clocks are too far apart for a finer time to help.
  journal.count_packet();
  journal.hash(h.ip(), h.size());
}

void LinuxRecorder::note_missed(const EndKey* key, std::int64_t now_ns) {
  const auto mark = [&](End& end) {
    journal_of(end, now_ns);
    end.head.is_whole = false;
  };
  if (key == nullptr) {
    for (auto& [_, end] : ends_) mark(end);
  } else if (End* end = end_of(*key, now_ns)) {
    mark(*end);
  }
}

// An end that has had no packet since the last flush is forgotten.
void LinuxRecorder::flush(std::int64_t begun_before_ns) {
  for (auto item = ends_.begin(); item != ends_.end();) {
    End& end = item->second;
    const bool is_idle = !end.journal;
    if (!is_idle && end.journal->start_ns() < begun_before_ns) cut(end);
    item = is_idle ? ends_.erase(item) : std::next(item);
  }
}

}  // namespace hopscope::record
