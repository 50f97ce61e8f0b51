// The congestion control schemes that a scenario can name.
#pragma once

#include <memory>
#include <stdexcept>

#include "nic/core/congestion/hpcc.h"
#include "nic/core/congestion/line_rate.h"
#include "sim/app/message.h"

namespace hopscope::sim {

inline nic::RateTable read_rate_table(const Message& request) {
  const auto rate = request.numbers("rates.rate_bps");
  const auto time = request.numbers("rates.time_shift");
  const auto tx = request.numbers("rates.tx_shift");
  const auto queue = request.numbers("rates.queue_shift");
  nic::RateTable table;
  for (std::size_t code = 0; code < rate.size(); ++code) {
    table.at(code) = {static_cast<double>(rate[code]), static_cast<std::uint8_t>(time.at(code)),
                      static_cast<std::uint8_t>(tx.at(code)),
                      static_cast<std::uint8_t>(queue.at(code))};
  }
  return table;
}

inline std::unique_ptr<nic::CongestionScheme> make_scheme(const Message& request) {
  const std::string& name = request.text("cc.name");
  if (name == "none") return std::make_unique<nic::LineRate>();
  if (name == "hpcc") {
    return std::make_unique<nic::Hpcc>(nic::HpccConfig{
        request.number<nic::Picoseconds>("cc.base_rtt_ps"), request.number<double>("cc.eta"),
        request.number<double>("cc.additive_bytes"),
        static_cast<int>(request.number("cc.max_stage")),
        request.number<double>("cc.min_window_bytes"), read_rate_table(request)});
  }
  throw std::invalid_argument("unknown congestion control " + name);
}

}  // namespace hopscope::sim
