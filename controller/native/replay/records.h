// The frames of a capture file, as they were saved.
#pragma once

#include <cstdint>

#include "controller/native/replay/stream.h"

namespace hopscope::replay {

struct Record {
  __extension__ __int128 time_ns = 0;  // a damaged one may be anything
  int link_type = 0;                   // libpcap's number for it
  std::uint32_t interface = 0;
  const std::uint8_t* bytes = nullptr;  // valid until the next record
  std::uint32_t held = 0;
  std::uint32_t length = 0;
};

class Records {
 public:
  enum class Step { kFrame, kDamagedFrame, kEnd, kEndInsideFrame };

  virtual ~Records() = default;
  // Throws CaptureError for damage that hides where the next record starts.
  virtual Step next(Record& record) = 0;
  // What the capturing machine says that it missed, so far.
  virtual std::uint64_t dropped() const { return 0; }
};

std::unique_ptr<Records> read_pcapng(std::unique_ptr<Stream> stream);
// A pcap or pcapng file.
std::unique_ptr<Records> open_records(const std::string& path);

}  // namespace hopscope::replay
