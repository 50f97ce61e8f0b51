// The commands for clocks that drift.
#include <stdexcept>

#include "sim/app/server.h"

namespace hopscope::sim {

Clocks& Server::clocks() {
  if (!clocks_) throw std::logic_error("`add_clocks` comes first");
  return *clocks_;
}

NodeClock& Server::clock_of(std::uint64_t node) {
  NodeClock* found = fabric().node(node).clock;
  if (found == nullptr) throw std::invalid_argument("that node has no clock");
  return *found;
}

void Server::add_clocks(const Message& request, Message&) {
  const auto time = [&](const char* name) { return request.number<Picoseconds>(name); };
  clock::Settings settings{time("interval_ps"), time("timeout_ps"),
                           time("election_ps"), request.number<double>("drift"),
                           std::nullopt,        time("hop_ps")};
  if (!request.flag("synchronous")) settings.blind_for = time("recovery_ps");
  const ClockConfig config{settings,
                           request.number("seed"),
                           time("tolerance_ppb"),
                           time("origin_ps"),
                           time("offset_ps"),
                           time("epsilon_ps"),
                           time("noise_ps"),
                           {request.number32("root"), 0}};
  clocks_ = std::make_unique<Clocks>(fabric(), config, request.numbers("nodes"),
                                     ClockRecording{time("every_ps"), time("until_ps"),
                                                    time("replan_ps"), request.numbers("watched")});
  if (!truth_folder_.empty()) {
    clock_truth_ = std::make_unique<ClockTruth>(fabric(), truth_folder_, config, time("every_ps"));
    clocks_->watch(*clock_truth_);
  }
}

// All at one moment, and the root last, so that its first message finds the others listening.
void Server::configure_clocks(const Message& request, Message&) {
  const auto nodes = request.numbers("nodes");
  const auto roles = request.numbers("roles");
  std::vector<clock::Duty> duties(fabric().size());
  std::vector<std::vector<std::uint16_t>> listeners(fabric().size());
  for (const std::string kind : {"parent", "backup"}) {
    const auto owners = request.numbers(kind + ".node");
    const auto ports = request.numbers(kind + ".port");
    const auto errors = request.numbers<Picoseconds>(kind + ".error_ps");
    for (std::size_t i = 0; i < owners.size(); ++i) {
      const Port& port = fabric().node(owners[i]).port(ports.at(i));
      (kind == "parent" ? duties[owners[i]].parent : duties[owners[i]].backup) = {
          port.number(), port.sync_latency(), errors.at(i)};
      listeners[port.peer_id()].push_back(port.peer_number());
    }
  }
  for (const std::uint64_t node : request.numbers("protected")) duties.at(node).is_protected = true;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    duties.at(nodes[i]).role = static_cast<clock::Duty::Role>(roles.at(i));
  }
  for (const bool root : {false, true}) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      clock::Duty& duty = duties.at(nodes[i]);
      duty.plan = request.number32("plan");
      const std::uint32_t heard = clock_of(nodes[i]).core().timeline().root;
      duty.misled = duties.at(heard).role == clock::Duty::Role::kEvicted;
      duty.patience = request.number<Picoseconds>("patience_ps");
      duty.pardoned = request.flag("pardoned");
      if (root == (duty.role == clock::Duty::Role::kRoot)) {
        clock_of(nodes[i]).configure(duty, std::move(listeners[nodes[i]]), simulator_now());
      }
    }
  }
}

void Server::read_clocks(const Message&, Message& reply) {
  const Rows rows = clocks().read(simulator_now());
  reply.append("clocks", rows.cells.data(), rows.cells.size());
  reply.append("now_ps", static_cast<std::uint64_t>(simulator_now()));
}

void Server::disturb_clock(const Message& request, Message&) {
  const auto amount = [&](const char* name) { return std::llround(request.number<double>(name)); };
  clock_of(request.number("node"))
      .disturb(amount("step_ps"), amount("excess_ppb"), simulator_now());
}

void Server::close_clocks(const Message&, Message& reply) {
  clocks().close(simulator_now());
  if (clock_truth_) clock_truth_->close(simulator_now());
  report(reply);
}

}  // namespace hopscope::sim
