#include "sim/app/message.h"

#include <istream>
#include <ostream>
#include <stdexcept>

namespace hopscope::sim {
namespace {

std::uint64_t read_count(std::istream& in) {
  std::uint64_t count = 0;
  in.read(reinterpret_cast<char*>(&count), sizeof count);
  return in ? count : 0;
}

std::string read_string(std::istream& in) {
  std::string value(read_count(in), '\0');
  in.read(value.data(), static_cast<std::streamsize>(value.size()));
  return value;
}

void write_count(std::ostream& out, std::uint64_t count) {
  out.write(reinterpret_cast<const char*>(&count), sizeof count);
}

}  // namespace

std::optional<Message> Message::read(std::istream& in) {
  Message message;
  for (std::uint64_t left = read_count(in); left > 0 && in; --left) {
    const std::string name = read_string(in);
    message.fields_[name] = read_string(in);
  }
  if (!in) return std::nullopt;
  return message;
}

void Message::write(std::ostream& out) const {
  write_count(out, fields_.size());
  for (const auto& [name, value] : fields_) {
    write_count(out, name.size());
    out << name;
    write_count(out, value.size());
    out << value;
  }
  out.flush();
}

const std::string& Message::text(const std::string& name) const {
  const auto field = fields_.find(name);
  if (field == fields_.end()) throw std::invalid_argument("the message has no field " + name);
  return field->second;
}

}  // namespace hopscope::sim
