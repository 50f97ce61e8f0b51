// The commands that describe the fabric and its traffic.
#include <dlfcn.h>
#include <ns3/boolean.h>
#include <ns3/config.h>
#include <ns3/double.h>
#include <ns3/names.h>
#include <ns3/rng-seed-manager.h>
#include <ns3/uinteger.h>

#include <algorithm>
#include <stdexcept>

#include "nic/core/congestion/catalog.h"
#include "sim/app/server.h"
#include "sim/helper/rdma_carrier.h"
#include "sim/helper/tcp_carrier.h"

namespace hopscope::sim {
namespace {

nic::Choice choice_of(const pb::Begin& command, const pb::Begin::Choice& chosen) {
  nic::Settings settings{{}, command.nic_bps()};
  for (const auto& value : chosen.values()) settings.values[value.first] = value.second;
  std::size_t code = 0;
  for (const auto& units : command.rates()) {
    settings.rates.at(code++) = {units.rate_bps(), static_cast<std::uint8_t>(units.time_shift()),
                                 static_cast<std::uint8_t>(units.tx_shift()),
                                 static_cast<std::uint8_t>(units.queue_shift())};
  }
  return {chosen.name(), settings, chosen.library()};
}

Classes traffic_classes(const pb::Begin& command) {
  Classes classes;
  classes.count = static_cast<unsigned>(command.priorities_size());
  if (classes.count == 0 || classes.count > Classes::kMost) {
    throw std::invalid_argument("there are from 1 to 8 priorities");
  }
  std::copy(command.priorities().begin(), command.priorities().end(), classes.priorities);
  classes.take_turns = command.classes_take_turns();
  classes.express = command.first_class_is_express();
  return classes;
}

HostConfig host_config(const pb::AddHosts& command, const Charges& charges) {
  const pb::AddHosts::Roce& roce = command.roce();
  HostConfig config{{}, std::nullopt, roce.pauses_hold_acks(), command.metered()};
  if (roce.round_robin()) config.round_robin = {charges.whole_ns, roce.retimes()};
  nic::TransportConfig& transport = config.transport;
  transport.payload_bytes = command.payload_bytes();
  transport.link_overhead_bytes = roce.link_overhead_bytes();
  transport.paced_header_bytes = charges.header_bytes;
  transport.retry.queueing = roce.queueing_ps();
  transport.retry.give_up_after = std::max(transport.retry.give_up_after, roce.longest_wait_ps());
  transport.retry.few_packets = roce.few_packets();
  transport.recovery = {static_cast<nic::Recovery::Kind>(roce.recovery()), command.ack_interval(),
                        roce.chunk_packets(), roce.reordering_ps()};
  transport.names_links = roce.names_links();
  transport.seed = ns3::RngSeedManager::GetRun();
  transport.times_delays = roce.times_delays();
  return config;
}

nic::HostAddresses addresses_of(const pb::AddHosts::Host& host) {
  const auto& given = host.addresses();
  return {nic::IpAddress::unpacked(given.at(0)), nic::IpAddress::unpacked(*given.rbegin())};
}

}  // namespace

void Server::obey(const pb::Begin& command) {
  if (fabric_) throw std::logic_error("a process runs one simulation");
  ns3::Time::SetResolution(ns3::Time::PS);
  ns3::RngSeedManager::SetRun(command.seed());
  fabric_ = std::make_unique<Fabric>(command.threads());
  for (const auto& scheme : command.schemes()) {
    fabric_->schemes.push_back(
        nic::make_chosen_scheme(schemes_.emplace_back(choice_of(command, scheme))));
  }
  if (command.has_balancer()) {
    fabric_->balancer = nic::make_balancer(balancer_ = choice_of(command, command.balancer()));
  }
  fabric_->context().classes = traffic_classes(command);
  fabric_->context().charges = {command.framing_bytes(), command.header_bytes(),
                                command.ack_bytes(), command.pause_bytes(), command.whole_ns()};
  Dl_info library;
  dladdr(reinterpret_cast<const void*>(&addresses_of), &library);
  reply_.mutable_build()->set_library(library.dli_fname);
  reply_.mutable_build()->set_ns3_version(HOPSCOPE_NS3_VERSION);
}

void Server::obey(const pb::AddHosts& command) {
  const auto sizes = copy_as<p4::RegisterSizes>(command.register_words());
  HostConfig config = host_config(command, fabric().context().charges);
  config.transport.balancer = fabric().balancer.get();
  for (const auto& host : command.hosts()) {
    config.transport.addresses = addresses_of(host);
    fabric().add_host(config, sizes);
  }
}

void Server::obey(const pb::AddSwitch& command) {
  const auto sizes = copy_as<p4::RegisterSizes>(command.register_words());
  FabricSwitch& added = fabric().add_switch(make_switch_program(command.program(), sizes));
  added.SetAttribute("BufferBytes", ns3::UintegerValue(command.buffer_bytes()));
  added.SetAttribute("ReserveBytes", ns3::UintegerValue(command.reserve_bytes()));
  added.set_trimming({command.trim_bytes().begin(), command.trim_bytes().end()});
  added.set_lossless(command.lossless());
  added.SetAttribute("QueueAlpha", ns3::DoubleValue(command.queue_alpha()));
  added.SetAttribute("ReportsWholePort", ns3::BooleanValue(command.reports_whole_port()));
  added.SetAttribute("DeadlockTimeout",
                     ns3::TimeValue(ns3::PicoSeconds(command.deadlock_timeout_ps())));
}

void Server::obey(const pb::AddLinks& command) {
  for (const auto& link : command.links()) {
    fabric().add_link(
        link.a(), link.b(),
        {link.rate_bps(), link.delay_ps(), link.headroom_bytes(), link.pause_alpha()});
  }
}

void Server::obey(const pb::JoinNs3& command) {
  if (const pb::JoinNs3::Tcp& tcp = command.tcp(); command.has_tcp()) {
    configure_tcp(tcp_ = {tcp.variant(), tcp.segment_bytes(), tcp.buffer_bytes(),
                          tcp.ack_interval(), tcp.duplicate_acks(), tcp.min_rto_ps(),
                          tcp.ack_delay_ps()});
  }
  if (command.checksums()) ns3::Config::SetGlobal("ChecksumEnabled", ns3::BooleanValue(true));
  duration_ = command.duration_ps();
  fabric().join_ns3(mtu_bytes_ = static_cast<std::uint16_t>(command.mtu_bytes()));
  for (int id = 0; id < command.names_size(); ++id) {
    ns3::Names::Add("/Names", command.names(id), fabric().node(id).GetObject<ns3::Node>());
  }
}

void Server::obey(const pb::AddTransport& command) {
  if (command.record_within_ns() != 0) {
    recorders_ = std::make_unique<Recorders>(fabric(), command.record_within_ns());
    command.is_tcp() ? recorders_->record_tcp(tcp_, mtu_bytes_)
                     : recorders_->record_roce(schemes_, balancer_, !command.fixes_ip_ids());
  }
  using Owned = std::unique_ptr<Carrier>;
  flows_ = std::make_unique<FlowRunner>(
      fabric(), command.is_tcp() ? Owned(std::make_unique<TcpCarrier>(fabric(), recorders_.get()))
                                 : Owned(std::make_unique<RdmaCarrier>(fabric())));
  incidents_ = std::make_unique<Incidents>(fabric(), *flows_, command.stall_ps());
}

void Server::obey(const pb::AddGates& added) {
  Gates& gates = flows().gates();
  for (int i = 0; i < added.needed_size(); ++i) {
    gates.add({added.needed(i), added.delay_ps(i), added.planned_ps(i), added.host(i),
               added.processor(i), added.is_step(i)});
  }
  for (int i = 0; i < added.earlier_size(); ++i) {
    gates.join(added.earlier(i), added.later(i), added.at_start(i));
  }
  for (const std::uint32_t gate : added.announced()) gates.announce(gate);
  if (added.is_last()) gates.begin();
}

void Server::obey(const pb::AddFlows& added) {
  const auto u16 = [](std::uint32_t value) { return static_cast<std::uint16_t>(value); };
  for (int i = 0, pair = 0; i < added.id_size(); ++i) {
    const auto cell = [i](const auto& column, auto usual) {
      return column.empty() ? usual : column[i];
    };
    std::vector<FlowRunner::Awaiting> awaiting;
    for (; pair < added.counted_flow_size() && added.counted_flow(pair) == added.id(i); ++pair) {
      awaiting.push_back({added.counting_gate(pair), added.counted_at_arrival(pair)});
    }
    flows().add(
        {added.id(i), added.start_ps(i), added.src(i), added.dst(i), added.size_bytes(i),
         u16(added.sport(i)), u16(added.port(i)), static_cast<std::uint8_t>(added.traffic_class(i)),
         added.base_rtt_ps(i), added.bdp_bytes(i), added.gate(i),
         added.fixed_ip_id().empty() ? std::nullopt : std::optional(u16(added.fixed_ip_id(i))),
         added.limit_bps(i), cell(added.ipv6(), false), cell(added.watched(), false),
         cell(added.scheme(), 0U), cell(added.connection(), added.id(i)),
         cell(added.messages(), 1U), cell(added.awaited_from(), 0U)},
        std::move(awaiting));
  }
}

}  // namespace hopscope::sim
