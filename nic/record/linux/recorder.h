// Turns what the kernel's probe has captured into the parts of records.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <unordered_map>

#include "nic/record/linux/capture.h"
#include "nic/record/linux/log.h"

namespace hopscope::record {

class LinuxRecorder {
 public:
  // Its parts have the times of CLOCK_MONOTONIC.
  LinuxRecorder(std::int64_t within_ns, std::function<void(Part&)> keep);

  void take(const Captured& packet, std::size_t header_bytes);
  // A packet of that end was not captured; or without a key, one of any end.
  void note_missed(const EndKey* key, std::int64_t now_ns);
  // Hands over the parts that began before that time, on CLOCK_MONOTONIC.
  void flush(std::int64_t begun_before_ns);

 private:
  struct End {
    PartHead head;
    std::unique_ptr<Journal<LinuxModel>> journal = nullptr;
    std::uint64_t pacing = 0;
    std::int64_t rate_step = 0;
  };
  struct Alike {
    static std::string_view bytes(const EndKey& key) {
      return {reinterpret_cast<const char*>(&key), sizeof key};
    }
    std::size_t operator()(const EndKey& key) const {
      return std::hash<std::string_view>()(bytes(key));
    }
    bool operator()(const EndKey& a, const EndKey& b) const { return bytes(a) == bytes(b); }
  };

  End* end_of(const EndKey& key, std::int64_t now_ns);
  bool is_own(const EndKey& key, std::int64_t now_ns);
  Journal<LinuxModel>& journal_of(End& end, std::int64_t now_ns);
  LinuxState state_of(const SocketState& socket, End& end) const;
  void cut(End& end);

  const std::int64_t within_ns_;
  const std::string setup_;
  const std::function<void(Part&)> keep_;
  std::int64_t jiffy_us_;
  std::unordered_map<EndKey, End, Alike, Alike> ends_;
  std::set<std::string, std::less<>> addresses_;  // of this host
  std::int64_t listed_ns_ = INT64_MIN / 2;
};

}  // namespace hopscope::record
