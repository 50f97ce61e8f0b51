// File descriptors, and the errors of system calls.
#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <string>
#include <system_error>
#include <utility>

namespace hopscope::live {

// Passes on a system call's result, or throws std::system_error.
template <typename T>
T checked(T result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }
  int get() const { return fd_; }

 private:
  int fd_;
};

// Readable from when it is rung until it is silenced.
class Bell {
 public:
  int fd() const { return fd_.get(); }
  void ring() const { eventfd_write(fd(), 1); }
  void silence() const {
    eventfd_t rings;
    eventfd_read(fd(), &rings);
  }

 private:
  Descriptor fd_{checked(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "eventfd")};
};

}  // namespace hopscope::live
