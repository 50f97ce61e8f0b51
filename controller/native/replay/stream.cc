#include "controller/native/replay/stream.h"

#include <archive.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>

namespace hopscope::replay {

// libarchive reads from zlib, and each passes on what it does not know. libarchive's own gzip would
// withhold the last 64 KB of a file that was cut short.
Stream::Stream(const std::string& path)
    : file_(gzopen(path.c_str(), "rb"), gzclose),
      buffer_(1 << 17),
      archive_(archive_read_new(), archive_read_free) {
  if (!file_) throw CaptureError(std::strerror(errno));
  for (const auto support : {archive_read_support_filter_zstd, archive_read_support_filter_xz,
                             archive_read_support_filter_bzip2, archive_read_support_filter_lz4,
                             archive_read_support_format_raw}) {
    support(archive_.get());
  }
  const auto feed = [](archive* reader, void* self, const void** block) -> la_ssize_t {
    Stream& stream = *static_cast<Stream*>(self);
    std::vector<char>& buffer = stream.buffer_;
    const int got = gzread(stream.file_.get(), buffer.data(), static_cast<unsigned>(buffer.size()));
    if (got < 0) archive_set_error(reader, EBADMSG, "unreadable, or not sound gzip");
    stream.file_has_ended_ = got == 0;
    *block = buffer.data();
    return got;
  };
  archive_entry* entry = nullptr;
  if (archive_read_open(archive_.get(), this, nullptr, feed, nullptr) != ARCHIVE_OK ||
      archive_read_next_header(archive_.get(), &entry) != ARCHIVE_OK) {
    fail();
  }
}

void Stream::fail() {
  has_ended_ = is_cut_short_ = true;
  if (file_has_ended_) return;
  const char* cause = archive_error_string(archive_.get());
  throw CaptureError(std::string("its compressed data is damaged: ") + (cause ? cause : "unknown"));
}

std::string_view Stream::ahead() {
  while (ahead_.empty() && !has_ended_) {
    const void* block = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    const int status = archive_read_data_block(archive_.get(), &block, &size, &offset);
    has_ended_ = status == ARCHIVE_EOF;
    if (status == ARCHIVE_OK) ahead_ = {static_cast<const char*>(block), size};
    if (status < ARCHIVE_OK) fail();
  }
  return ahead_;
}

std::size_t Stream::read(void* out, std::size_t size) {
  std::size_t done = 0;
  while (done < size && !ahead().empty()) {
    const std::size_t copied = ahead_.copy(static_cast<char*>(out) + done, size - done);
    ahead_.remove_prefix(copied);
    done += copied;
  }
  return done;
}

}  // namespace hopscope::replay
