// hopscope-sim: the simulator, driven by the controller over standard input and output. It links
// ns-3, so this executable falls under GPL-2.0.
#include <unistd.h>

#include <exception>
#include <iostream>

#include "sim/app/server.h"

int main() {
  using hopscope::sim::Message;
  if (isatty(STDIN_FILENO)) {
    std::cerr << "This program is started by `hopscope sim`.\n";
    return 2;
  }
  std::ios::sync_with_stdio(false);
  hopscope::sim::Server server;
  while (const auto request = Message::read(std::cin)) {
    try {
      server.handle(*request).write(std::cout);
    } catch (const std::exception& error) {
      Message reply;
      reply.set_text("error", error.what());
      reply.write(std::cout);
      return 1;
    }
  }
}
