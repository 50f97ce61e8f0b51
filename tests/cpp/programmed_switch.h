// Entries that send everything to port 1, with INT, a tag and a flowset.
#pragma once

#include "switch/runtime/pipeline.h"

namespace hopscope::p4 {

inline void add(Pipeline& program, const std::string& table, const std::string& action,
                const EntryBatch::Columns& keys, const EntryBatch::Columns& params) {
  const auto operation =
      keys.empty() ? EntryBatch::Operation::kSetDefault : EntryBatch::Operation::kWrite;
  const std::string control = table.substr(0, table.rfind('.') + 1);
  program.apply({table, operation, control + action, 1, keys, {{"dst", {0}}}, {}, params});
}

inline void program_switch(Pipeline& program) {
  add(program, "ingress.routing.routes", "to_virtual_port", {{"dst", {0}}}, {{"index", {1}}});
  add(program, "ingress.routing.virtual_ports", "to_port", {{"index", {1}}}, {{"port", {1}}});
  add(program, "ingress.routing.next_hops", "bridge", {{"port", {1}}}, {{"mtu", {1500}}});
  add(program, "egress.admit_int.ports", "report", {{"port", {1}}},
      {{"rate_code", {1}},
       {"label", {1}},
       {"time_shift", {200}},
       {"tx_shift", {64}},
       {"queue_shift", {32}}});
  // These reach far past the registers.
  add(program, "ingress.flowset.layout", "record", {},
      {{"seed", {1}},
       {"filter_hashes", {15}},
       {"filter_size", {99}},
       {"filter_first_word", {0}},
       {"filter_bank_words", {0}},
       {"table_hashes", {15}},
       {"table_size", {0xffffffff}},
       {"table_first_word", {0}},
       {"table_bank_words", {0}}});
  add(program, "ingress.upstream.meters", "tag", {{"port", {1}}},
      {{"meter_id", {1}},
       {"time_shift", {0}},
       {"first_word", {0}},
       {"bank_words", {0}},
       {"part_cells", {40}},
       {"wide_first_word", {1000}},
       {"wide_bank_words", {0}},
       {"wide_part_cells", {40}},
       {"parts", {4}},
       {"seed", {1}}});
}

}  // namespace hopscope::p4
