// hopscope-sim: the simulator, driven by the controller over standard input and output. It links
// ns-3, so this executable falls under GPL-2.0.
#include <unistd.h>

#include <exception>

#include "sim/app/server.h"

int main() {
  using namespace hopscope::sim;
  if (isatty(STDIN_FILENO)) {
    std::cerr << "This program is started by `hopscope sim`.\n";
    return 2;
  }
  std::ios::sync_with_stdio(false);
  Server server;
  for (pb::Request request; read_message(std::cin, request);) {
    try {
      write_message(std::cout, server.handle(request));
    } catch (const std::exception& error) {
      pb::Reply reply;
      reply.set_error(error.what());
      write_message(std::cout, reply);
      return 1;
    }
  }
}
