#pragma once

#include <cstdint>
#include <vector>

namespace hopscope::sim {

// A table of whole numbers, row after row, which waits for the controller to fetch it. Its message
// in protocol.proto names the columns.
struct Rows {
  template <typename... Values>
  void add(Values... values) {
    cells.insert(cells.end(), {static_cast<std::int64_t>(values)...});
    width = sizeof...(values);
  }

  std::vector<std::int64_t> cells;
  int width = 0;
};

}  // namespace hopscope::sim
