// The commands that describe the fabric and its traffic.
#include <ns3/boolean.h>
#include <ns3/double.h>
#include <ns3/uinteger.h>

#include <algorithm>
#include <stdexcept>

#include "nic/core/congestion/catalog.h"
#include "sim/app/decoding.h"
#include "sim/app/server.h"
#include "sim/helper/rdma_carrier.h"
#include "sim/helper/tcp_carrier.h"

namespace hopscope::sim {
namespace {

nic::Settings scheme_settings(const Message& request) {
  nic::Settings settings{{}, request.number<double>("nic_bps")};
  for (const auto& [name, value] : request.group<double>("cc."))
    settings.values[name] = value.at(0);
  const auto rate = request.numbers("rates.rate_bps");
  const auto time = request.numbers("rates.time_shift");
  const auto tx = request.numbers("rates.tx_shift");
  const auto queue = request.numbers("rates.queue_shift");
  for (std::size_t code = 0; code < rate.size(); ++code) {
    settings.rates.at(code) = {
        static_cast<double>(rate[code]), static_cast<std::uint8_t>(time.at(code)),
        static_cast<std::uint8_t>(tx.at(code)), static_cast<std::uint8_t>(queue.at(code))};
  }
  return settings;
}

Classes traffic_classes(const Message& request) {
  const auto priorities = request.numbers("priorities");
  if (priorities.empty() || priorities.size() > Classes::kMost) {
    throw std::invalid_argument("there are from 1 to 8 priorities");
  }
  Classes classes;
  classes.count = static_cast<unsigned>(priorities.size());
  std::copy(priorities.begin(), priorities.end(), classes.priorities);
  classes.take_turns = request.flag("take_turns");
  classes.express = request.number32("express");
  return classes;
}

}  // namespace

void Server::begin(const Message& request, Message& reply) {
  if (fabric_) throw std::logic_error("a process runs one simulation");
  Engine::install(request.number("seed"));
  fabric_ =
      std::make_unique<Fabric>(nic::make_scheme(request.text("scheme"), scheme_settings(request)));
  fabric_->medium().classes = traffic_classes(request);
  fabric_->medium().charges = {request.number32("framing_bytes"), request.number32("header_bytes"),
                               request.number32("ack_bytes"), request.number32("pause_bytes"),
                               request.flag("whole_ns")};
  reply.set_text("ns3", HOPSCOPE_NS3_VERSION);
}

// They differ in their addresses alone.
void Server::add_hosts(const Message& request, Message&) {
  HostConfig config{{}, std::nullopt, request.flag("pauses_hold_acks"), request.flag("metered")};
  if (request.flag("round_robin")) {
    config.round_robin = {fabric().medium().charges.whole_ns, request.flag("retimes")};
  }
  nic::TransportConfig& transport = config.transport;
  transport.payload_bytes = request.number32("payload_bytes");
  transport.link_overhead_bytes = request.number32("link_overhead_bytes");
  transport.paced_header_bytes = fabric().medium().charges.header_bytes;
  transport.retry.queueing = request.number<Picoseconds>("queueing_ps");
  transport.retry.give_up_after =
      std::max(transport.retry.give_up_after, request.number<Picoseconds>("longest_wait_ps"));
  transport.retry.few_packets = request.number32("few_packets");
  transport.recovery = {request.flag("selective"), request.number32("ack_interval"),
                        request.number32("chunk_packets")};
  transport.times_delays = request.flag("times_delays");
  const p4::RegisterSizes sizes = register_sizes(request);
  for (const std::uint64_t address : request.numbers("addresses")) {
    transport.address = static_cast<std::uint32_t>(address);
    fabric().add_host(config, sizes);
  }
}

// In place of `add_hosts`, for all of them.
void Server::add_tcp_hosts(const Message& request, Message&) {
  runs_tcp_ = true;
  TcpCarrier::configure({request.text("variant"), request.number32("payload_bytes"),
                         request.number32("buffer_bytes"), request.number32("ack_interval"),
                         request.number<Picoseconds>("min_rto_ps"), request.flag("checksums")});
  const p4::RegisterSizes sizes = register_sizes(request);
  for (const std::uint64_t address : request.numbers("addresses")) {
    fabric().add_tcp_host(static_cast<std::uint32_t>(address), request.flag("metered"), sizes);
  }
}

void Server::add_switch(const Message& request, Message&) {
  FabricSwitch& added = fabric().add_switch(register_sizes(request));
  added.SetAttribute("BufferBytes", ns3::UintegerValue(request.number("buffer_bytes")));
  added.SetAttribute("ReserveBytes", ns3::UintegerValue(request.number("reserve_bytes")));
  added.SetAttribute("Lossless", ns3::BooleanValue(request.flag("lossless")));
  added.SetAttribute("QueueAlpha", ns3::DoubleValue(request.number<double>("queue_alpha")));
  added.SetAttribute("ReportsWholePort", ns3::BooleanValue(request.flag("reports_whole_port")));
  added.SetAttribute("DeadlockTimeout",
                     ns3::TimeValue(ns3::PicoSeconds(request.number("deadlock_timeout_ps"))));
}

void Server::add_links(const Message& request, Message&) {
  const auto a = request.numbers("a");
  const auto b = request.numbers("b");
  const auto rate = request.numbers("rate_bps");
  const auto delay = request.numbers<Picoseconds>("delay_ps");
  const auto headroom = request.numbers("headroom_bytes");
  const auto alpha = request.numbers<double>("pause_alpha");
  for (std::size_t i = 0; i < a.size(); ++i) {
    fabric().add_link(a[i], b.at(i),
                      {static_cast<double>(rate.at(i)), delay.at(i), headroom.at(i), alpha.at(i)});
  }
  if (runs_tcp_) {
    flows_ = std::make_unique<FlowRunner>(std::make_unique<TcpCarrier>(fabric()));
  } else {
    flows_ = std::make_unique<FlowRunner>(std::make_unique<RdmaCarrier>(fabric()));
  }
  incidents_ =
      std::make_unique<Incidents>(fabric(), *flows_, request.number<Picoseconds>("stall_ps"));
}

void Server::add_gates(const Message& request, Message&) {
  const auto counts = request.numbers("flows");
  const auto delay = request.numbers<Picoseconds>("delay_ps");
  const auto planned = request.numbers<Picoseconds>("planned_ps");
  for (std::size_t i = 0; i < counts.size(); ++i) {
    flows().add_gate(static_cast<std::uint32_t>(counts[i]), delay.at(i), planned.at(i));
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
  const auto traffic_class = request.numbers("traffic_class");
  const auto rtt = request.numbers<Picoseconds>("base_rtt_ps");
  const auto bdp = request.numbers<double>("bdp_bytes");
  const auto gate = request.numbers("gate");
  const auto dport = request.numbers("dport");  // or none
  const auto limit = request.numbers("limit_bps");
  // Pairs of a flow and a gate that waits for it, in the flows' order.
  const auto counted = request.numbers("counted_flow");
  const auto counting = request.numbers("counting_gate");
  const auto u32 = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  for (std::size_t i = 0, pair = 0; i < id.size(); ++i) {
    std::vector<std::uint32_t> counts_at;
    for (; pair < counted.size() && counted[pair] == id[i]; ++pair)
      counts_at.push_back(u32(counting.at(pair)));
    flows().add({u32(id[i]), start.at(i), u32(src.at(i)), u32(dst.at(i)), bytes.at(i),
                 static_cast<std::uint16_t>(sport.at(i)), static_cast<std::uint16_t>(port.at(i)),
                 static_cast<std::uint8_t>(traffic_class.at(i)), rtt.at(i), bdp.at(i),
                 u32(gate.at(i)), std::move(counts_at),
                 dport.empty() ? std::nullopt : std::optional<std::uint16_t>(dport.at(i)),
                 limit.at(i)});
  }
  for (const std::uint64_t watched : request.numbers("watched")) {
    if (series_) series_->watch_flow(u32(watched));
  }
}

}  // namespace hopscope::sim
