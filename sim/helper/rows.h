#pragma once

#include <cstdint>
#include <vector>

namespace hopscope::sim {

// A table of whole numbers, row after row, which waits for the controller to fetch it.
struct Rows {
  template <typename... Values>
  void add(Values... values) {
    cells.insert(cells.end(), {static_cast<std::int64_t>(values)...});
  }

  std::vector<std::int64_t> cells;
};

}  // namespace hopscope::sim
