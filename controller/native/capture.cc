#include "controller/native/capture.h"

#include <pcap/pcap.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

namespace hopscope::replay {
namespace {

using p4::u16;
using p4::u32;
using p4::u8;

constexpr u32 kHeadroom = 512;
constexpr u32 kHeaderRoom = 512;  // no parser reads further, so the payload is not copied
constexpr u32 kEthernetBytes = 14;
constexpr u16 kIpv4 = 0x0800;
constexpr u16 kOther = 0xffff;

// zlib reads plain files too.
FILE* open_through_zlib(const std::string& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  if (file == nullptr) throw CaptureError(std::strerror(errno));
  gzbuffer(file, 1 << 17);
  cookie_io_functions_t functions{};
  functions.read = [](void* cookie, char* out, std::size_t size) -> ssize_t {
    const int got = gzread(static_cast<gzFile>(cookie), out, static_cast<unsigned>(size));
    if (got < 0) errno = EBADMSG;
    return got;
  };
  functions.close = [](void* cookie) { return gzclose(static_cast<gzFile>(cookie)); };
  return fopencookie(file, "r", functions);
}

// The bytes that stand before the network header, or -1 for a link type that is not read.
int link_header_bytes(int link_type) {
  switch (link_type) {
    case DLT_EN10MB:
      return kEthernetBytes;
    case DLT_LINUX_SLL:
      return 16;
    case DLT_LINUX_SLL2:
      return 20;
    case DLT_NULL:
    case DLT_LOOP:
      return 4;
    case DLT_RAW:
    case DLT_IPV4:
      return 0;
    default:
      return -1;
  }
}

u16 ether_type(int link_type, const u8* bytes, u32 header_bytes, u32 held) {
  switch (link_type) {
    case DLT_EN10MB:
    case DLT_LINUX_SLL:
      return static_cast<u16>(p4::load<2>(bytes + header_bytes - 2));
    case DLT_LINUX_SLL2:
      return static_cast<u16>(p4::load<2>(bytes));
    default:
      return held > header_bytes && bytes[header_bytes] >> 4 == 4 ? kIpv4 : kOther;
  }
}

}  // namespace

void Capture::Close::operator()(pcap* handle) const { pcap_close(handle); }

Capture::Capture(const std::string& path) : buffer_(kHeadroom + kEthernetBytes + kHeaderRoom) {
  char error[PCAP_ERRBUF_SIZE];
  FILE* file = open_through_zlib(path);
  handle_.reset(pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, error));
  if (!handle_) {
    std::fclose(file);
    throw CaptureError(std::string("not a pcap or pcapng capture (") + error + ")");
  }
  link_type_ = pcap_datalink(handle_.get());
  if (link_header_bytes(link_type_) < 0) {
    throw CaptureError(std::string("its link type is ") +
                       pcap_datalink_val_to_description_or_dlt(link_type_) +
                       "; hopscope reads Ethernet, Linux cooked, loopback and raw IP");
  }
}

bool Capture::next() {
  pcap_pkthdr* header = nullptr;
  const int status = pcap_next_ex(handle_.get(), &header, &bytes_);
  if (status == PCAP_ERROR_BREAK) return false;
  if (status != 1) {
    cut_short_ = std::feof(pcap_file(handle_.get())) != 0;
    if (cut_short_) return false;
    const std::string cause = pcap_geterr(handle_.get());
    if (cause.find("an interface has") != std::string::npos) {
      throw CaptureError(cause + "; save each interface as a capture of its own");
    }
    throw CaptureError("frame " + std::to_string(number_ + 1) + ": " + cause);
  }
  ++number_;
  if (__builtin_mul_overflow(header->ts.tv_sec, 1'000'000'000, &time_ns_) ||
      __builtin_add_overflow(time_ns_, header->ts.tv_usec, &time_ns_) || time_ns_ < 0) {
    throw CaptureError("frame " + std::to_string(number_) + ": its time is out of range");
  }
  held_ = header->caplen;
  length_ = std::max(header->len, header->caplen);
  return true;
}

p4::FrameView Capture::frame() {
  u8* out = buffer_.data() + kHeadroom;
  const auto skip = static_cast<u32>(link_header_bytes(link_type_));
  if (held_ < skip) return {buffer_.data(), out, 0, length_};

  const u32 copied = std::min(held_ - skip, kHeaderRoom);
  std::memset(out, 0, kEthernetBytes);
  p4::store<2>(out + kEthernetBytes - 2, ether_type(link_type_, bytes_, skip, held_));
  std::memcpy(out + kEthernetBytes, bytes_ + skip, copied);
  return {buffer_.data(), out, kEthernetBytes + copied, length_ - skip + kEthernetBytes};
}

}  // namespace hopscope::replay
