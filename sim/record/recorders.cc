#include "sim/record/recorders.h"

namespace hopscope::sim {
namespace {

// A host has only its own clock.
auto clock_of(const Host& host) {
  return [&host](Picoseconds now) {
    return (host.clock != nullptr ? host.clock->since_start(now) : now) / nic::kNanosecond;
  };
}

}  // namespace

std::vector<Host*> Recorders::hosts() const {
  std::vector<Host*> found;
  for (std::uint32_t id = 0; id < fabric_.size() && fabric_.node(id).is_host(); ++id)
    found.push_back(&fabric_.host(id));
  return found;
}

void Recorders::keep(const Host& host, record::Part& part) {
  part.head.end = host.id();
  Engine::report([this, kept = std::move(part)]() mutable { kept.append_to(parts_); });
}

void Recorders::record_roce(const std::vector<nic::Choice>& schemes, const nic::Choice& balancer,
                            bool has_own_ids) {
  // The hosts' transports differ only in their addresses.
  record::RoceSetup setup;
  setup.head = {record::kFormat, within_ns_};
  setup.transport = fabric_.host(0).transport().config();
  setup.balancer = balancer;
  const auto setups = std::make_shared<record::RoceRecorder::Setups>();
  for (std::size_t number = 0; number < schemes.size(); ++number) {
    setup.scheme = schemes[number];
    (*setups)[fabric_.schemes.at(number).get()] = record::RoceSetup(setup).written();
  }
  (*setups)[nullptr] = setups->at(fabric_.schemes[0].get());
  for (Host* host : hosts()) {
    const auto hand_over = [this, host](record::Part& part) { return keep(*host, part), true; };
    roce_.push_back(std::make_unique<record::RoceRecorder>(record::RoceRecorder::Config{
        setups, within_ns_, 1, has_own_ids, host->addresses(), clock_of(*host), hand_over}));
    host->transport().observe(roce_.back().get());
  }
}

void Recorders::record_tcp(const TcpConfig& config, std::uint16_t mtu_bytes) {
  for (Host* host : hosts()) {
    tcp_.push_back(std::make_unique<TcpRecorder>(
        TcpSetup{{record::kFormat, within_ns_}, config, mtu_bytes}, clock_of(*host),
        [this, host](record::Part& part) { keep(*host, part); }));
    host->stack->observer = tcp_.back().get();
  }
}

void Recorders::flush() {
  for (const auto& recorder : roce_) recorder->flush();
  for (const auto& recorder : tcp_) recorder->flush();
}

}  // namespace hopscope::sim
