#include "nic/perf/meeting.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <sstream>
#include <thread>

#include "nic/perf/options.h"

namespace hopscope::perf {
namespace {

using live::checked;

constexpr int kAttempts = 50;
constexpr std::size_t kLongestLine = 4096;

live::Descriptor tcp_socket(int family) {
  return live::Descriptor(checked(socket(family, SOCK_STREAM, 0), "socket"));
}

using Found = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Found look_up(const std::string& name, std::uint16_t port, int family) {
  addrinfo wanted{};
  wanted.ai_family = family;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(name.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
    throw UsageError(name + ": " + gai_strerror(error));
  }
  return {found, freeaddrinfo};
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

Meeting Meeting::await(const nic::HostAddresses& addresses, std::uint16_t port) {
  const std::string what = "TCP port " + std::to_string(port);
  std::vector<live::Descriptor> listeners;
  std::vector<pollfd> watched;
  for (const bool ipv6 : {false, true}) {
    if (!addresses.has(ipv6)) continue;
    const Found local = look_up(addresses.of(ipv6).text(), port, AF_UNSPEC);
    const live::Descriptor& listener = listeners.emplace_back(tcp_socket(local->ai_family));
    set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(listener, IPPROTO_IP, IP_FREEBIND, 1);  // A new IPv6 address is not usable at once.
    checked(bind(listener.get(), local->ai_addr, local->ai_addrlen), what);
    checked(listen(listener.get(), 1), what);
    watched.push_back({listener.get(), POLLIN, 0});
  }
  checked(poll(watched.data(), watched.size(), -1), what);
  const int called = (watched.front().revents != 0 ? watched.front() : watched.back()).fd;
  return Meeting(live::Descriptor(checked(accept(called, nullptr, nullptr), what)));
}

bool Meeting::is_over_ipv6() const {
  int family = 0;
  socklen_t size = sizeof family;
  checked(getsockopt(socket_.get(), SOL_SOCKET, SO_DOMAIN, &family, &size), "getsockopt");
  return family == AF_INET6;
}

Meeting Meeting::call(const nic::HostAddresses& addresses, const std::string& server,
                      std::uint16_t port) {
  const int family = !addresses.has(true) ? AF_INET : addresses.has(false) ? AF_UNSPEC : AF_INET6;
  const Found remote = look_up(server, port, family);
  for (int attempt = 1;; ++attempt) {
    live::Descriptor socket = tcp_socket(remote->ai_family);
    set_option(socket, IPPROTO_TCP, TCP_SYNCNT, 4);
    const int result = connect(socket.get(), remote->ai_addr, remote->ai_addrlen);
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
    lines << (&end == ends.data() ? "" : "\n") << end.address.text() << ' ' << end.qp << ' '
          << end.first_psn;
    for (const int byte : end.mac) lines << ' ' << byte;
  }
  say(lines.str());
}

std::vector<nic::Endpoint> Meeting::hear_endpoints(std::size_t count) {
  std::vector<nic::Endpoint> ends(count);
  for (nic::Endpoint& end : ends) {
    std::istringstream line(hear());
    std::string text;
    line >> text >> end.qp >> end.first_psn;
    const auto address = nic::IpAddress::parse(text);
    for (std::uint8_t& byte : end.mac) {
      int value = 0;
      line >> value;
      byte = static_cast<std::uint8_t>(value);
    }
    if (!line || !address) throw std::runtime_error("the peer is no hopscope-perf");
    end.address = *address;
  }
  return ends;
}

}  // namespace hopscope::perf
