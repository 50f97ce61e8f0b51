// A bare batched UDP loop: the peer of the agent, and a load for the switches.
//   udp_loop receive PORT                          prints the datagrams a second, once they stop
//   udp_loop send ADDRESS PORT SECONDS BYTES [PER_SECOND]
#include <arpa/inet.h>

#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

#include "switch/live/packet_port.h"

namespace {

using hopscope::live::checked;
using hopscope::live::kBatch;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Batch {
  explicit Batch(std::size_t bytes) : memory(kBatch * bytes) {
    for (std::size_t i = 0; i < kBatch; ++i) {
      parts[i] = {&memory[i * bytes], bytes};
      messages[i].msg_hdr.msg_iov = &parts[i];
      messages[i].msg_hdr.msg_iovlen = 1;
    }
  }
  std::vector<char> memory;
  iovec parts[kBatch];
  mmsghdr messages[kBatch] = {};
};

void receive(int fd, const sockaddr_in& address) {
  const int buffer_bytes = 1 << 24;
  const timeval patience{1, 0};
  setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &buffer_bytes, sizeof buffer_bytes);
  checked(bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  std::puts("ready");
  std::fflush(stdout);
  Batch batch(2048);
  long total = checked(recvmmsg(fd, batch.messages, kBatch, MSG_WAITFORONE, nullptr), "receive");
  setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const auto first = Clock::now();
  auto last = first;
  for (int got; (got = recvmmsg(fd, batch.messages, kBatch, MSG_WAITFORONE, nullptr)) > 0;) {
    total += got;
    last = Clock::now();
  }
  std::printf("%ld %.0f\n", total, static_cast<double>(total) / Seconds(last - first).count());
}

void send(int fd, const sockaddr_in& address, double seconds, std::size_t bytes,
          double per_second) {
  checked(connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  Batch batch(bytes);
  const auto start = Clock::now();
  for (double sent = 0; Seconds(Clock::now() - start).count() < seconds; sent += kBatch) {
    if (per_second > 0) std::this_thread::sleep_until(start + Seconds(sent / per_second));
    sendmmsg(fd, batch.messages, kBatch, 0);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int fd = checked(socket(AF_INET, SOCK_DGRAM, 0), "socket");
  const bool sends = words.at(0) == "send";
  const auto port = htons(static_cast<std::uint16_t>(std::stoi(words.at(sends ? 2 : 1))));
  if (!sends) return receive(fd, {AF_INET, port, {}, {}}), 0;
  send(fd, {AF_INET, port, {inet_addr(words[1].c_str())}, {}}, std::stod(words.at(3)),
       std::stoul(words.at(4)), words.size() > 5 ? std::stod(words[5]) : 0);
}
