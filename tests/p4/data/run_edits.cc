// Sends each line of hex through the translation of edits.p4, and then prints its counters.
#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

#include "edits_program.h"

int main() {
  using namespace hopscope::p4;
  EditsProgram program;
  for (std::string line; std::getline(std::cin, line);) {
    std::vector<u8> buffer(512);
    for (std::size_t at = 0; at < line.size(); at += 2) {
      buffer.push_back(static_cast<u8>(std::stoi(line.substr(at, 2), nullptr, 16)));
    }
    const auto size = static_cast<u32>(line.size() / 2);
    FrameView frame{buffer.data(), buffer.data() + 512, size, size};
    if (program.process(frame, {2, 0}, {0})) {
      for (u32 at = 0; at < frame.held; ++at) std::printf("%02x", frame.data[at]);
    }
    std::printf("\n");
  }
  for (const char* name : {"ingress.by_kind", "ingress.by_rule"}) {
    for (u32 index = 0; index < 4; ++index) {
      const auto word = program.find_register(name).get<u128>(index);
      std::cout << static_cast<u64>(word >> 64) << ' ' << static_cast<u64>(word) << ' ';
    }
    std::cout << '\n';
  }
}
