// hopscope-rerun [--library FILE]... PARTS [TRACES]: runs recorded connections of our own transport
// again, or rebuilds those of Linux. It has no threads and keeps its symbols, for a debugger.
#include "nic/record/linux/rebuild.h"
#include "nic/record/roce/rerun.h"

int main(int count, char** given) {
  using namespace hopscope::record;
  std::vector<std::string> libraries, files;
  for (int i = 1; i < count; ++i) {
    const bool is_library = given[i] == std::string("--library") && i + 1 < count;
    is_library ? libraries.emplace_back(given[++i]) : files.emplace_back(given[i]);
  }
  return run_connections(files, [&libraries](const Ends& ends, Traces& traces) {
    ends[0][0].head.kind == Kind::kRoce ? rerun_roce(ends, traces, libraries)
                                        : rebuild_linux(ends, traces);
  });
}
