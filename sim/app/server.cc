#include "sim/app/server.h"

#include <stdexcept>

#include "sim/app/decoding.h"

namespace hopscope::sim {

Message Server::handle(const Message& request) {
  static const std::map<std::string, void (Server::*)(const Message&, Message&)> kCommands = {
      {"begin", &Server::begin},
      {"add_hosts", &Server::add_hosts},
      {"add_tcp_hosts", &Server::add_tcp_hosts},
      {"add_switch", &Server::add_switch},
      {"add_links", &Server::add_links},
      {"add_gates", &Server::add_gates},
      {"add_flows", &Server::add_flows},
      {"capture", &Server::capture},
      {"record_truth", &Server::record_truth},
      {"record_series", &Server::record_series},
      {"record_trace", &Server::record_trace},
      {"record_queues", &Server::record_queues},
      {"count_queues", &Server::count_queues},
      {"count_round_trips", &Server::count_round_trips},
      {"add_clocks", &Server::add_clocks},
      {"configure_clocks", &Server::configure_clocks},
      {"read_clocks", &Server::read_clocks},
      {"disturb_clock", &Server::disturb_clock},
      {"close_clocks", &Server::close_clocks},
      {"write_entries", &Server::write_entries},
      {"read_register", &Server::read_register},
      {"clear_register", &Server::clear_register},
      {"read_pause_counters", &Server::read_pause_counters},
      {"set_wire", &Server::set_wire},
      {"set_blackholes", &Server::set_blackholes},
      {"list_flows", &Server::list_flows},
      {"move_flows", &Server::move_flows},
      {"run", &Server::run},
      {"stop_flows", &Server::stop_flows},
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
  if (!flows_) throw std::logic_error("`add_links` comes first");
  return *flows_;
}

void Server::write_entries(const Message& request, Message&) {
  node(request).pipeline().apply(entry_batch(request));
}

void Server::read_register(const Message& request, Message& reply) {
  const p4::SparseRows rows = node(request)
                                  .pipeline()
                                  .find_register(request.text("register"))
                                  .read(request.number32("first"), request.number32("words"),
                                        request.number32("words_per_row"));
  reply.append("index", rows.index.data(), rows.index.size());
  reply.append("limbs", rows.limbs.data(), rows.limbs.size());
  reply.append("limbs_per_row", rows.limbs_per_row);
}

void Server::clear_register(const Message& request, Message&) {
  node(request)
      .pipeline()
      .find_register(request.text("register"))
      .clear(request.number32("first"), request.number32("words"));
}

// What a chip's or a NIC's MAC counts, beside the P4 program: totals that are never cleared.
void Server::read_pause_counters(const Message&, Message& reply) {
  Rows rows;
  for (std::uint32_t id = 0; id < fabric().size(); ++id) {
    for (std::size_t number = 0; number < fabric().node(id).port_count(); ++number) {
      const Port& port = fabric().node(id).port(number);
      const Picoseconds paused = port.paused_time(simulator_now());
      if (paused != 0) rows.add(id, number, paused, port.watchdog_drops);
    }
  }
  reply.append("counters", rows.cells.data(), rows.cells.size());
}

void Server::set_wire(const Message& request, Message&) {
  Port& port = node(request).port(request.number("port"));
  const std::int64_t stream = std::int64_t{port.device().id()} * p4::kCpuPort + port.number();
  port.set_loss(request.number<double>("loss"), stream);
  port.set_down(request.flag("down"), simulator_now());
}

void Server::set_blackholes(const Message& request, Message&) {
  const auto addresses = request.numbers("addresses");
  fabric()
      .fabric_switch(request.number("node"))
      .set_blackholes({addresses.begin(), addresses.end()});
}

// Those that wait or run, and their senders' ports.
void Server::list_flows(const Message&, Message& reply) {
  reply.set_text("flows", "");
  for (const auto& [id, flow] : flows().flows()) {
    reply.append("flows", id);
    reply.append("flows", flow.spec.port);
  }
}

void Server::move_flows(const Message& request, Message&) {
  const auto id = request.numbers("id");
  const auto port = request.numbers("port");
  for (std::size_t i = 0; i < id.size(); ++i) {
    flows().set_port(static_cast<std::uint32_t>(id[i]), static_cast<std::uint16_t>(port.at(i)));
  }
}

// Runs every event up to and including `until_ps`, or stops early after `max_transmissions`.
void Server::run(const Message& request, Message& reply) {
  Medium& medium = fabric().medium();
  medium.stop_at_transmissions = medium.transmissions + request.number("max_transmissions");
  reply.append("reached", Engine::get().run(request.number<Picoseconds>("until_ps")));
  report(reply);
}

void Server::stop_flows(const Message&, Message& reply) {
  flows().stop_all();
  if (trace_) trace_->close();
  report(reply);
}

}  // namespace hopscope::sim
