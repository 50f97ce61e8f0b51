// The bytes of a file that is plain, or compressed by gzip, zstd, xz, bzip2 or lz4.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

struct archive;
struct gzFile_s;

namespace hopscope::replay {

class CaptureError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// All of it throws CaptureError.
class Stream {
 public:
  explicit Stream(const std::string& path);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  std::string_view ahead();                            // the next bytes; none at the end
  std::size_t read(void* out, std::size_t size);       // gives fewer only at the end
  bool is_cut_short() const { return is_cut_short_; }  // it has ended inside a compressed block

 private:
  void fail();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::string_view ahead_;
  bool file_has_ended_ = false;
  bool has_ended_ = false;
  bool is_cut_short_ = false;
};

}  // namespace hopscope::replay
