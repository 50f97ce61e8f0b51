// The bytes of a test: a file to send, a file that is being received, or scratch memory.
#pragma once

#include <cstdint>
#include <string>

#include "switch/live/descriptor.h"

namespace hopscope::perf {

class Memory {
 public:
  // These throw UsageError, which names the file.
  static Memory scratch(std::uint64_t bytes);
  static Memory source(const std::string& path);
  // The file has no name until `publish`, so nothing is left of a transfer that fails.
  static Memory destination(const std::string& path);

  Memory(Memory&& other) noexcept;
  ~Memory();

  // Of a destination, once. It gets the source's permissions less the umask, as a copy by cp does.
  void resize(std::uint64_t bytes, std::uint32_t source_mode);
  void publish() const;

  std::uint8_t* data() const { return data_; }
  std::uint64_t bytes() const { return bytes_; }
  std::uint32_t mode() const { return mode_; }  // a file's permission bits

 private:
  Memory(int fd, std::string path) : file_(fd), path_(std::move(path)) {}
  void map(std::uint64_t bytes, int protection, int flags);

  live::Descriptor file_;
  std::string path_;
  std::uint8_t* data_ = nullptr;
  std::uint64_t bytes_ = 0;
  std::uint32_t mode_ = 0;
};

}  // namespace hopscope::perf
