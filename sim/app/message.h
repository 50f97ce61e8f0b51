// The messages between the controller and this program: named fields of text or of 64-bit numbers.
// The other end is controller/hopscope/targets/sim/process.py.
//
// A message is a count of fields, then each field's name and value, every one of those behind its
// length in bytes. Counts and lengths are 64 bits, in this machine's byte order.
#pragma once

#include <cstdint>
#include <cstring>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hopscope::sim {

class Message {
 public:
  // Nothing at the end of the stream.
  static std::optional<Message> read(std::istream& in);
  void write(std::ostream& out) const;

  // The getters throw std::invalid_argument for a field that is absent.
  const std::string& text(const std::string& name) const;

  template <typename T = std::uint64_t>
  std::vector<T> numbers(const std::string& name) const {
    const std::string& bytes = text(name);
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
    return values;
  }

  template <typename T = std::uint64_t>
  T number(const std::string& name) const {
    return numbers<T>(name).at(0);
  }

  std::uint32_t number32(const std::string& name) const {
    return static_cast<std::uint32_t>(number(name));
  }
  bool flag(const std::string& name) const { return number(name) != 0; }

  // The fields whose names start with `prefix`, by the rest of their names.
  template <typename T = std::uint64_t>
  std::map<std::string, std::vector<T>> group(const std::string& prefix) const {
    std::map<std::string, std::vector<T>> found;
    for (const auto& field : fields_) {
      if (field.first.compare(0, prefix.size(), prefix) == 0) {
        found[field.first.substr(prefix.size())] = numbers<T>(field.first);
      }
    }
    return found;
  }

  void set_text(const std::string& name, std::string value) { fields_[name] = std::move(value); }

  template <typename T>
  void append(const std::string& name, const T* values, std::size_t count) {
    fields_[name].append(reinterpret_cast<const char*>(values), count * sizeof(T));
  }
  void append(const std::string& name, std::uint64_t value) { append(name, &value, 1); }

 private:
  std::map<std::string, std::string> fields_;
};

}  // namespace hopscope::sim
