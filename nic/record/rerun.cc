#include "nic/record/rerun.h"

#include <fstream>
#include <iostream>

namespace hopscope::record {
namespace {

std::optional<Part> read_part(std::istream& in) {
  constexpr std::uint32_t kMostBytes = 1U << 24;
  Part part;
  if (!in.read(reinterpret_cast<char*>(&part.head), sizeof part.head)) {
    return in.gcount() == 0 ? std::nullopt : throw Damaged();
  }
  if (std::max(part.head.setup_bytes, part.head.log_bytes) > kMostBytes) throw Damaged();
  part.setup.resize(part.head.setup_bytes);
  part.log.resize(part.head.log_bytes);
  in.read(part.setup.data(), part.head.setup_bytes).read(part.log.data(), part.head.log_bytes);
  return in ? part : throw Damaged();
}

}  // namespace

int run_connections(const std::vector<std::string>& arguments,
                    const std::function<void(const Ends&, Traces&)>& run) try {
  if (arguments.empty() || arguments.size() > 2) {
    throw std::invalid_argument("give the file that `hopscope rerun --save` wrote");
  }
  std::ifstream in(arguments[0], std::ios::binary);
  std::ofstream out;
  if (arguments.size() == 2) out.open(arguments[1], std::ios::binary);
  if (!in) throw std::runtime_error("cannot read " + arguments[0]);
  for (std::optional<Part> part = read_part(in); part;) {
    const std::uint32_t connection = part->head.end / 2;
    const std::int64_t within = SetupHead::read(part->setup).within_ns;
    Ends ends;
    for (; part && part->head.end / 2 == connection; part = read_part(in)) {
      ends[part->head.end % 2].push_back(std::move(*part));
    }
    if (ends[0].empty()) throw Damaged();
    Traces traces;
    run(ends, traces);
    for (const int end : {0, 1}) traces[end].settle_arrivals(traces[1 - end], within);
    if (ends[0][0].head.shares_clock) Trace::keep_causes_first(traces[0], traces[1]);
    std::string stream;
    for (const int end : {0, 1}) traces[end].append_to(stream, 2 * connection + end);
    if (arguments.size() == 2) {
      if (!(out << stream).flush()) throw std::runtime_error("cannot write " + arguments[1]);
    } else {
      const bool is_same = !traces[0].has_stopped() && !traces[1].has_stopped();
      std::cout << "Its ends sent " << traces[0].sent() << " and " << traces[1].sent()
                << " packets, " << (is_same ? "as recorded.\n" : "and then left the record.\n");
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace hopscope::record
