// The commands for clocks that drift.
#include <stdexcept>

#include "sim/app/server.h"

namespace hopscope::sim {

Clocks& Server::clocks() {
  if (!clocks_) throw std::logic_error("AddClocks comes first");
  return *clocks_;
}

NodeClock& Server::clock_of(std::uint64_t node) {
  NodeClock* found = fabric().node(node).clock;
  if (found == nullptr) throw std::invalid_argument("that node has no clock");
  return *found;
}

void Server::obey(const pb::AddClocks& command) {
  clock::Settings settings{command.interval_ps(), command.timeout_ps(), command.election_ps(),
                           command.drift(),       std::nullopt,         command.hop_ps()};
  if (command.has_recovery_ps()) settings.blind_for = command.recovery_ps();
  const ClockConfig config{settings,
                           command.seed(),
                           command.tolerance_ppb(),
                           command.origin_ps(),
                           command.offset_ps(),
                           command.epsilon_ps(),
                           command.noise_ps(),
                           {command.root(), 0}};
  const ClockRecording recording{command.every_ps(), command.until_ps(), command.replan_ps(),
                                 copy_as<Ids>(command.watched())};
  clocks_ = std::make_unique<Clocks>(fabric(), config, copy_as<Ids>(command.nodes()), recording);
  if (!truth_folder_.empty()) {
    clock_truth_ = std::make_unique<ClockTruth>(fabric(), truth_folder_, config, recording.every);
    clocks_->watch(*clock_truth_);
  }
}

// All at one moment, and the root last, so that its first message finds the others listening.
void Server::obey(const pb::ConfigureClocks& command) {
  std::vector<clock::Duty> duties(fabric().size());
  std::vector<std::vector<std::uint16_t>> listeners(fabric().size());
  for (const bool is_backup : {false, true}) {
    for (const auto& given : command.duties()) {
      clock::Duty& duty = duties.at(given.node());
      duty.role = static_cast<clock::Duty::Role>(given.role());
      if (!(is_backup ? given.has_backup() : given.has_parent())) continue;
      const auto& source = is_backup ? given.backup() : given.parent();
      const Port& port = fabric().node(given.node()).port(source.port());
      (is_backup ? duty.backup : duty.parent) = {port.number(), port.sync_latency(),
                                                 source.error_ps()};
      listeners[port.peer_id()].push_back(port.peer_number());
    }
  }
  for (const bool root : {false, true}) {
    for (const auto& given : command.duties()) {
      clock::Duty& duty = duties[given.node()];
      NodeClock& clock = clock_of(given.node());
      duty.is_protected = given.is_protected();
      duty.plan = command.plan();
      duty.misled = duties.at(clock.core().timeline().root).role == clock::Duty::Role::kEvicted;
      duty.patience = command.patience_ps();
      duty.pardoned = command.pardoned();
      if (root == (duty.role == clock::Duty::Role::kRoot)) {
        clock.configure(duty, std::move(listeners[given.node()]), simulator_now());
      }
    }
  }
}

void Server::read_clocks() {
  hand_over(clocks().read(simulator_now()), reply_.mutable_clock_readings());
}

void Server::obey(const pb::DisturbClock& command) {
  clock_of(command.node()).disturb(command.step_ps(), command.excess_ppb(), simulator_now());
}

void Server::close_clocks() {
  clocks().close(simulator_now());
  if (clock_truth_) clock_truth_->close(simulator_now());
  report();
}

}  // namespace hopscope::sim
