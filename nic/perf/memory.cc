#include "nic/perf/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>

#include "nic/perf/options.h"

namespace hopscope::perf {
namespace {

[[noreturn]] void refuse(const std::string& path, int error) {
  throw UsageError(path + ": " + std::strerror(error));
}

}  // namespace

Memory::Memory(Memory&& other) noexcept
    : file_(std::move(other.file_)),
      path_(std::move(other.path_)),
      data_(std::exchange(other.data_, nullptr)),
      bytes_(other.bytes_),
      mode_(other.mode_) {}

Memory::~Memory() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

void Memory::map(std::uint64_t bytes, int protection, int flags) {
  if (bytes == 0) return;
  void* mapped = mmap(nullptr, bytes, protection, flags, file_.get(), 0);
  if (mapped == MAP_FAILED) refuse(path_, errno);
  data_ = static_cast<std::uint8_t*>(mapped);
  bytes_ = bytes;
}

Memory Memory::scratch(std::uint64_t bytes) {
  Memory memory(-1, "--size");
  memory.map(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE);
  return memory;
}

Memory Memory::source(const std::string& path) {
  Memory memory(open(path.c_str(), O_RDONLY | O_NONBLOCK), path);
  struct stat status;
  if (memory.file_.get() < 0 || fstat(memory.file_.get(), &status) < 0) refuse(path, errno);
  // A file under /proc says that it is empty.
  char byte;
  if (!S_ISREG(status.st_mode) || pread(memory.file_.get(), &byte, 1, status.st_size) != 0) {
    throw UsageError(path + ": not a regular file");
  }
  memory.mode_ = status.st_mode & ACCESSPERMS;
  memory.map(static_cast<std::uint64_t>(status.st_size), PROT_READ, MAP_SHARED);
  return memory;
}

Memory Memory::destination(const std::string& path) {
  struct stat status;
  if (lstat(path.c_str(), &status) == 0) refuse(path, EEXIST);
  const auto folder = std::filesystem::absolute(path).parent_path();
  Memory memory(open(folder.c_str(), O_RDWR | O_TMPFILE, ACCESSPERMS), path);
  if (memory.file_.get() < 0 || fstat(memory.file_.get(), &status) < 0) refuse(path, errno);
  memory.mode_ = status.st_mode & ACCESSPERMS;  // what the umask allows
  return memory;
}

void Memory::resize(std::uint64_t bytes, std::uint32_t source_mode) {
  mode_ &= source_mode;
  if (fchmod(file_.get(), mode_) < 0) refuse(path_, errno);
  if (bytes == 0) return;
  if (const int error = posix_fallocate(file_.get(), 0, static_cast<off_t>(bytes))) {
    refuse(path_, error);
  }
  map(bytes, PROT_READ | PROT_WRITE, MAP_SHARED);
}

void Memory::publish() const {
  const std::string descriptor = "/proc/self/fd/" + std::to_string(file_.get());
  if (fsync(file_.get()) < 0 ||
      linkat(AT_FDCWD, descriptor.c_str(), AT_FDCWD, path_.c_str(), AT_SYMLINK_FOLLOW) < 0) {
    refuse(path_, errno);
  }
}

}  // namespace hopscope::perf
