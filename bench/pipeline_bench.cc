// Nanoseconds a packet of the translated switch alone: parser, ingress, egress and deparser.
// run.py sends the plan of one switch and the packets' headers, as it would to the simulator.
#include <algorithm>
#include <chrono>
#include <iostream>

#include "generated/switch_program.h"
#include "sim/app/decoding.h"

namespace {

using namespace hopscope;
using namespace hopscope::p4;

constexpr int kRounds = 7;
constexpr u64 kPacketsPerRound = 2'000'000;

double nanoseconds_per_packet(SwitchProgram& program, const sim::Message& request) {
  const std::string& headers = request.text("headers");
  const auto ports = request.numbers("ports");
  const auto held = static_cast<u32>(headers.size() / ports.size());
  const auto length = static_cast<u32>(request.number("length"));
  std::vector<double> rounds;
  u64 now_ns = 0;
  for (int round = 0; round < kRounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (u64 sent = 0, flow = 0; sent < kPacketsPerRound; ++sent, now_ns += 20) {
      u8 buffer[256];
      std::memcpy(buffer + 64, &headers[flow * held], held);
      FrameView frame{buffer, buffer + 64, held, length};
      if (!program.process(frame, {static_cast<u16>(ports[flow]), now_ns}, {now_ns, 0, now_ns})) {
        throw std::runtime_error("a packet was dropped");
      }
      if (++flow == ports.size()) flow = 0;
    }
    const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
    rounds.push_back(took.count() / kPacketsPerRound);
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[kRounds / 2];
}

}  // namespace

int main() {
  std::optional<SwitchProgram> program;
  while (const auto request = sim::Message::read(std::cin)) {
    sim::Message reply;
    const std::string& command = request->text("command");
    if (command == "add_switch") {
      program.emplace(sim::register_sizes(*request));
    } else if (command == "write_entries") {
      program->apply(sim::entry_batch(*request));
    } else {
      reply.set_text("ns", std::to_string(nanoseconds_per_packet(*program, *request)));
    }
    reply.write(std::cout);
  }
}
