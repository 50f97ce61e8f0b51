#include "nic/perf/meeting.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <sstream>
#include <thread>

#include "nic/perf/options.h"

namespace hopscope::perf {
namespace {

using live::checked;

constexpr int kAttempts = 50;
constexpr std::size_t kLongestLine = 4096;

live::Descriptor tcp_socket() {
  return live::Descriptor(checked(socket(AF_INET, SOCK_STREAM, 0), "socket"));
}

void set_option(const live::Descriptor& socket, int level, int name, int value) {
  checked(setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

}  // namespace

// Probes tell a server that its client's machine has gone.
Meeting::Meeting(live::Descriptor socket) : socket_(std::move(socket)) {
  set_option(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPINTVL, 5);
}

Meeting Meeting::await(std::uint32_t address, std::uint16_t port) {
  const live::Descriptor listener = tcp_socket();
  set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  const sockaddr_in local{AF_INET, htons(port), {htonl(address)}, {}};
  const std::string what = "TCP port " + std::to_string(port);
  checked(bind(listener.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local), what);
  checked(listen(listener.get(), 1), what);
  return Meeting(live::Descriptor(checked(accept(listener.get(), nullptr, nullptr), what)));
}

Meeting Meeting::call(const std::string& server, std::uint16_t port) {
  addrinfo wanted{};
  wanted.ai_family = AF_INET;
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(server.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
    throw UsageError(server + ": " + gai_strerror(error));
  }
  const sockaddr remote = *found->ai_addr;
  freeaddrinfo(found);
  for (int attempt = 1;; ++attempt) {
    live::Descriptor socket = tcp_socket();
    set_option(socket, IPPROTO_TCP, TCP_SYNCNT, 4);
    const int result = connect(socket.get(), &remote, sizeof remote);
    if (result == 0 || errno != ECONNREFUSED || attempt == kAttempts) {
      checked(result, "cannot reach hopscope-perf at " + server);
      return Meeting(std::move(socket));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

void Meeting::say(const std::string& line) {
  const std::string text = line + "\n";
  checked(send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL), "the peer has gone");
}

std::string Meeting::hear() {
  std::size_t end;
  while ((end = heard_.find('\n')) == std::string::npos) {
    char more[kLongestLine];
    const auto bytes = checked(recv(socket_.get(), more, sizeof more, 0), "the peer has gone");
    if (bytes == 0) throw std::runtime_error("the peer has gone");
    if (heard_.size() > kLongestLine) throw std::runtime_error("the peer is no hopscope-perf");
    heard_.append(more, static_cast<std::size_t>(bytes));
  }
  std::string line = heard_.substr(0, end);
  heard_.erase(0, end + 1);
  if (line.rfind("error ", 0) == 0) throw std::runtime_error("the peer: " + line.substr(6));
  return line;
}

void Meeting::say(const std::vector<nic::Endpoint>& ends) {
  std::ostringstream lines;
  for (const nic::Endpoint& end : ends) {
    lines << (&end == ends.data() ? "" : "\n") << end.address << ' ' << end.qp << ' '
          << end.first_psn;
    for (const int byte : end.mac) lines << ' ' << byte;
  }
  say(lines.str());
}

std::vector<nic::Endpoint> Meeting::hear_endpoints(std::size_t count) {
  std::vector<nic::Endpoint> ends(count);
  for (nic::Endpoint& end : ends) {
    std::istringstream line(hear());
    line >> end.address >> end.qp >> end.first_psn;
    for (std::uint8_t& byte : end.mac) {
      int value = 0;
      line >> value;
      byte = static_cast<std::uint8_t>(value);
    }
    if (!line) throw std::runtime_error("the peer is no hopscope-perf");
  }
  return ends;
}

}  // namespace hopscope::perf
