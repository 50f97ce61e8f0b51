#include "sim/app/server.h"

#include <ns3/boolean.h>
#include <ns3/uinteger.h>

#include <stdexcept>

#include "sim/app/decoding.h"
#include "sim/app/schemes.h"

namespace hopscope::sim {
namespace {

std::uint32_t number32(const Message& request, const std::string& name) {
  return static_cast<std::uint32_t>(request.number(name));
}

void stop_simulator() { ns3::Simulator::Stop(); }

}  // namespace

Message Server::handle(const Message& request) {
  static const std::map<std::string, void (Server::*)(const Message&, Message&)> kCommands = {
      {"begin", &Server::begin},
      {"add_host", &Server::add_host},
      {"add_switch", &Server::add_switch},
      {"add_links", &Server::add_links},
      {"add_flows", &Server::add_flows},
      {"write_entries", &Server::write_entries},
      {"read_register", &Server::read_register},
      {"clear_register", &Server::clear_register},
      {"set_wire", &Server::set_wire},
      {"set_blackholes", &Server::set_blackholes},
      {"capture", &Server::capture},
      {"record_truth", &Server::record_truth},
      {"run", &Server::run},
      {"stop_flows", &Server::stop_flows},
      {"count_deadlocks", &Server::count_deadlocks},
  };
  const auto command = kCommands.find(request.text("command"));
  if (command == kCommands.end()) throw std::invalid_argument("unknown command");
  Message reply;
  (this->*command->second)(request, reply);
  return reply;
}

Fabric& Server::fabric() {
  if (!fabric_) throw std::logic_error("the first command is `begin`");
  return *fabric_;
}

FlowRunner& Server::flows() {
  if (!flows_) flows_ = std::make_unique<FlowRunner>(fabric());
  return *flows_;
}

void Server::begin(const Message& request, Message& reply) {
  if (fabric_) throw std::logic_error("a process runs one simulation");
  prepare_simulator(request.number("seed"));
  fabric_ = std::make_unique<Fabric>(make_scheme(request));
  reply.set_text("ns3", HOPSCOPE_NS3_VERSION);
}

void Server::add_host(const Message& request, Message&) {
  fabric().add_host({number32(request, "address"),
                     number32(request, "payload_bytes"),
                     number32(request, "link_overhead_bytes"),
                     {}},
                    register_sizes(request));
}

void Server::add_switch(const Message& request, Message&) {
  FabricSwitch& added = fabric().add_switch(register_sizes(request));
  added.SetAttribute("BufferBytes", ns3::UintegerValue(request.number("buffer_bytes")));
  added.SetAttribute("Lossless", ns3::BooleanValue(request.number("lossless") != 0));
  added.SetAttribute("DeadlockTimeout",
                     ns3::TimeValue(ns3::PicoSeconds(request.number("deadlock_timeout_ps"))));
}

void Server::add_links(const Message& request, Message&) {
  const auto a = request.numbers("a");
  const auto b = request.numbers("b");
  const auto rate = request.numbers("rate_bps");
  const auto delay = request.numbers<Picoseconds>("delay_ps");
  const auto headroom = request.numbers("headroom_bytes");
  for (std::size_t i = 0; i < a.size(); ++i) {
    fabric().add_link(
        a[i], b.at(i),
        {static_cast<double>(rate.at(i)), delay.at(i), number32(request, "framing_bytes"),
         static_cast<std::uint32_t>(headroom.at(i))});
  }
}

void Server::add_flows(const Message& request, Message&) {
  const auto id = request.numbers("id");
  const auto start = request.numbers<Picoseconds>("start_ps");
  const auto src = request.numbers("src");
  const auto dst = request.numbers("dst");
  const auto bytes = request.numbers("bytes");
  const auto sport = request.numbers("sport");
  const auto port = request.numbers("port");
  const auto rtt = request.numbers<Picoseconds>("base_rtt_ps");
  for (std::size_t i = 0; i < id.size(); ++i) {
    flows().add({id[i], start.at(i), static_cast<std::uint32_t>(src.at(i)),
                 static_cast<std::uint32_t>(dst.at(i)), bytes.at(i),
                 static_cast<std::uint16_t>(sport.at(i)), static_cast<std::uint16_t>(port.at(i)),
                 rtt.at(i)});
  }
}

void Server::write_entries(const Message& request, Message&) {
  node(request).pipeline().apply(entry_batch(request));
}

void Server::read_register(const Message& request, Message& reply) {
  const p4::SparseRows rows = node(request)
                                  .pipeline()
                                  .find_register(request.text("register"))
                                  .read(number32(request, "first"), number32(request, "words"),
                                        number32(request, "words_per_row"));
  reply.append("index", rows.index.data(), rows.index.size());
  reply.append("limbs", rows.limbs.data(), rows.limbs.size());
  reply.append("limbs_per_row", rows.limbs_per_row);
}

void Server::clear_register(const Message& request, Message&) {
  node(request)
      .pipeline()
      .find_register(request.text("register"))
      .clear(number32(request, "first"), number32(request, "words"));
}

void Server::set_wire(const Message& request, Message&) {
  Port& port = node(request).port(request.number("port"));
  const std::int64_t stream = std::int64_t{port.device().id()} * p4::kCpuPort + port.number();
  port.set_loss(request.number<double>("loss"), stream);
  port.set_down(request.number("down") != 0, simulator_now());
}

void Server::set_blackholes(const Message& request, Message&) {
  const auto addresses = request.numbers("addresses");
  fabric()
      .fabric_switch(request.number("node"))
      .set_blackholes({addresses.begin(), addresses.end()});
}

void Server::capture(const Message& request, Message&) {
  taps_.push_back(
      std::make_unique<PcapTap>(node(request).port(request.number("port")), request.text("path")));
}

void Server::record_truth(const Message& request, Message&) {
  truth_ = std::make_unique<GroundTruth>(fabric(), request.text("folder"),
                                         request.number<Picoseconds>("interval_ps"));
}

// Runs every event up to and including `until_ps`, or stops early after `max_transmissions`.
void Server::run(const Message& request, Message& reply) {
  Medium& medium = fabric().medium();
  medium.stop_at_transmissions = medium.transmissions + request.number("max_transmissions");
  const auto until = request.number<Picoseconds>("until_ps");
  bool reached = false;
  while (!reached && medium.transmissions < medium.stop_at_transmissions) {
    // Events that are scheduled later for the same time come after the stop, hence the loop.
    const std::uint64_t events = ns3::Simulator::GetEventCount();
    const ns3::EventId stop =
        ns3::Simulator::Schedule(ns3::Time(until - simulator_now()), &stop_simulator);
    ns3::Simulator::Run();
    ns3::Simulator::Remove(stop);
    reached = simulator_now() == until && ns3::Simulator::GetEventCount() == events + 1;
  }
  reply.append("reached", reached);
  report(reply);
}

void Server::stop_flows(const Message&, Message& reply) {
  flows().stop_all();
  report(reply);
}

void Server::report(Message& reply) {
  reply.append("now_ps", static_cast<std::uint64_t>(simulator_now()));
  reply.append("transmissions", fabric().medium().transmissions);
  reply.append("frames_in_flight", fabric().medium().frames.in_use());
  reply.append("started_flows", flows().started());
  reply.set_text("ended_flows", "");
  for (const FlowReport& flow : flows().take_reports()) {
    const std::uint64_t row[] = {flow.id,
                                 static_cast<std::uint64_t>(flow.outcome),
                                 static_cast<std::uint64_t>(flow.end),
                                 flow.stats.acked_bytes,
                                 flow.stats.resent_packets,
                                 flow.stats.timeouts};
    reply.append("ended_flows", row, std::size(row));
  }
}

void Server::count_deadlocks(const Message& request, Message& reply) {
  reply.set_text("counts", "");
  for (const std::uint64_t id : request.numbers("switches")) {
    reply.append("counts", fabric().fabric_switch(id).deadlocks_broken());
  }
}

}  // namespace hopscope::sim
