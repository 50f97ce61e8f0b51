// The translated programs that a simulated switch can run, by the names of their compiled files.
#pragma once

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "generated/hpcc_sim_program.h"
#include "generated/switch_program.h"

namespace hopscope::sim {

inline constexpr std::size_t kLargestPacketState =
    std::max(sizeof(p4::SwitchProgram::State), sizeof(p4::HpccSimProgram::State));

inline std::unique_ptr<p4::Pipeline> make_switch_program(const std::string& name,
                                                         const p4::RegisterSizes& sizes) {
  if (name == "switch") return std::make_unique<p4::SwitchProgram>(sizes);
  if (name == "hpcc_sim") return std::make_unique<p4::HpccSimProgram>(sizes);
  throw std::invalid_argument("there is no switch program " + name);
}

}  // namespace hopscope::sim
