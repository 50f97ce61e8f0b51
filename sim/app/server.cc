#include "sim/app/server.h"

#include <stdexcept>

namespace hopscope::sim {

pb::Reply Server::handle(const pb::Request& request) {
  using Request = pb::Request;
  // clang-format off
  switch (request.command_case()) {
    case Request::kBegin: obey(request.begin()); break;
    case Request::kAddHosts: obey(request.add_hosts()); break;
    case Request::kAddSwitch: obey(request.add_switch()); break;
    case Request::kAddLinks: obey(request.add_links()); break;
    case Request::kJoinNs3: obey(request.join_ns3()); break;
    case Request::kAddTransport: obey(request.add_transport()); break;
    case Request::kAddGates: obey(request.add_gates()); break;
    case Request::kAddFlows: obey(request.add_flows()); break;
    case Request::kWriteEntries: obey(request.write_entries()); break;
    case Request::kReadRegisters: obey(request.read_registers()); break;
    case Request::kClearRegister: clear_register(request.clear_register()); break;
    case Request::kCancelDigests: obey(request.cancel_digests()); break;
    case Request::kReadPauseCounters: read_pause_counters(); break;
    case Request::kSetWire: obey(request.set_wire()); break;
    case Request::kSlowDown: obey(request.slow_down()); break;
    case Request::kSetRate: obey(request.set_rate()); break;
    case Request::kSetBlackholes: obey(request.set_blackholes()); break;
    case Request::kListFlows: list_flows(); break;
    case Request::kMoveFlows: move_flows(request.move_flows()); break;
    case Request::kStopFlows: stop_flows(); break;
    case Request::kCapture: obey(request.capture()); break;
    case Request::kRecordTruth: obey(request.record_truth()); break;
    case Request::kRecordSeries: obey(request.record_series()); break;
    case Request::kRecordTrace: obey(request.record_trace()); break;
    case Request::kRecordQueues: obey(request.record_queues()); break;
    case Request::kCountQueues: obey(request.count_queues()); break;
    case Request::kCountRoundTrips: count_round_trips(); break;
    case Request::kDescribeThreads: describe_threads(); break;
    case Request::kFlushRecords: flush_records(); break;
    case Request::kStartPlayer: obey(request.start_player()); break;
    case Request::kPlayPackets: obey(request.play_packets()); break;
    case Request::kCountPlayed: hand_over(player().sent_packets(), reply_.mutable_played_packets()); break;
    case Request::kAddClocks: obey(request.add_clocks()); break;
    case Request::kConfigureClocks: obey(request.configure_clocks()); break;
    case Request::kReadClocks: read_clocks(); break;
    case Request::kDisturbClock: obey(request.disturb_clock()); break;
    case Request::kCloseClocks: close_clocks(); break;
    case Request::kRun:
    case Request::COMMAND_NOT_SET: throw std::invalid_argument("unknown command");
  }
  // clang-format on
  return take_reply();
}

pb::Reply Server::take_reply() {
  reply_.set_now_ps(simulator_now());
  return std::exchange(reply_, {});
}

pb::Reply Server::after_run() {
  report();
  return take_reply();
}

void Server::close_files() {
  truth_.reset();
  packet_truth_.reset();
  clock_truth_.reset();
  taps_.clear();
}

Fabric& Server::fabric() {
  if (!fabric_) throw std::logic_error("the first command is Begin");
  return *fabric_;
}

FlowRunner& Server::flows() {
  if (!flows_) throw std::logic_error("AddTransport comes first");
  return *flows_;
}

void Server::obey(const pb::WriteEntries& command) {
  fabric().node(command.node()).pipeline().apply(entry_batch(command));
}

void Server::obey(const pb::ReadRegisters& command) {
  p4::SparseRows rows;
  for (const pb::RegisterRange& range : command.ranges()) {
    const p4::Register& words = fabric().node(range.node()).pipeline().find_register(range.name());
    rows.clear();
    words.read(range.first(), range.words(), range.words_per_row(), rows);
    auto& answer = *reply_.mutable_register_rows()->add_ranges();
    answer.set_indexes(rows.index.data(), rows.index.size() * sizeof(p4::u32));
    answer.set_limbs(rows.limbs.data(), rows.limbs.size() * sizeof(p4::u64));
    answer.set_limbs_per_row(static_cast<std::uint32_t>(rows.limbs_per_row));
  }
}

void Server::clear_register(const pb::RegisterRange& range) {
  p4::Register& words = fabric().node(range.node()).pipeline().find_register(range.name());
  words.clear(range.first(), range.words());
}

void Server::obey(const pb::CancelDigests& command) {
  const auto digests = [this](std::uint32_t node) -> p4::Register& {
    return fabric().node(node).pipeline().find_register("digests");
  };
  auto& counts = *reply_.mutable_cancelled_digests()->mutable_packets();
  p4::SparseRows sent, arrived;
  for (int i = 0; i < command.upstream_node_size(); ++i) {
    p4::Register& upstream = digests(command.upstream_node(i));
    p4::Register& downstream = digests(command.downstream_node(i));
    std::uint64_t& packets = *counts.Add();
    packets = 0;
    sent.clear();
    arrived.clear();
    upstream.read(command.upstream_first(i), command.words(), command.words_per_row(), sent);
    if (sent.index.empty() || sent.index[0] == 0) continue;
    downstream.read(command.downstream_first(i), command.words(), command.words_per_row(), arrived);
    if (sent.index != arrived.index || sent.limbs != arrived.limbs) continue;
    for (std::size_t row = 0; row < sent.index.size(); ++row) {
      if (sent.index[row] > command.counted_rows()) break;
      packets += static_cast<std::uint32_t>(sent.limbs.at(row * sent.limbs_per_row + 3) >>
                                            command.count_shift());
    }
    upstream.clear(command.upstream_first(i), command.words());
    downstream.clear(command.downstream_first(i), command.words());
  }
}

void Server::read_pause_counters() {
  Rows rows;
  for (std::uint32_t id = 0; id < fabric().size(); ++id) {
    for (std::size_t number = 0; number < fabric().node(id).port_count(); ++number) {
      const Port& port = fabric().node(id).port(number);
      const Picoseconds paused = port.paused_time(simulator_now());
      if (paused != 0) rows.add(id, number, paused, port.watchdog_drops);
    }
  }
  hand_over(std::move(rows), reply_.mutable_pause_counters());
}

void Server::obey(const pb::SetWire& command) {
  Port& port = fabric().node(command.node()).port(command.port());
  const std::int64_t stream = std::int64_t{port.device().id()} * p4::kCpuPort + port.number();
  port.set_loss(command.loss(), stream);
  port.set_down(command.down(), simulator_now());
}

void Server::obey(const pb::SetRate& command) {
  fabric().node(command.node()).port(command.port()).set_rate(command.rate_bps());
}

void Server::obey(const pb::SlowDown& command) {
  flows().gates().slow_down(command.host(), command.factor());
}

void Server::obey(const pb::SetBlackholes& command) {
  std::vector<nic::IpAddress> addresses;
  for (const auto& bytes : command.addresses())
    addresses.push_back(nic::IpAddress::unpacked(bytes));
  fabric().fabric_switch(command.node()).set_blackholes(std::move(addresses));
}

void Server::list_flows() {
  Rows rows;
  for (const FlowSpec* flow : flows().unended())
    rows.add(flow->id, flow->port, flow->src, flow->dst);
  hand_over(std::move(rows), reply_.mutable_flow_ports());
}

void Server::move_flows(const pb::FlowPorts& moved) {
  for (int i = 0; i < moved.id_size(); ++i) {
    flows().set_port(static_cast<std::uint32_t>(moved.id(i)),
                     static_cast<std::uint16_t>(moved.port(i)));
  }
}

void Server::stop_flows() {
  has_stopped_flows_ = true;
  fabric().silence_stacks();
  flows().stop_all();
  if (trace_) trace_->close();
  report();
}

}  // namespace hopscope::sim
