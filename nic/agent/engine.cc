#include "nic/agent/engine.h"

#include <linux/filter.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>

#include <cmath>

#include "generated/host_program.h"
#include "nic/core/bytes.h"

namespace hopscope::nic {
namespace {

using live::kBatch;
using live::kEthernetBytes;

constexpr p4::u16 kStackSide = 256;  // see p4src/v1model/host.p4
constexpr std::size_t kMaxPorts = 254;
constexpr std::size_t kTransportHeaderBytes = 8 + 4 + 12 + 16 + kIcrcBytes;  // behind IP's
// How much of a late wake-up is made good by sending faster.
constexpr Picoseconds kCatchUp = 4 * kMillisecond;
constexpr Picoseconds kCnpInterval = 4 * kMicrosecond;  // as on NVIDIA's NICs
constexpr Picoseconds kLongestLife = 100 * 86'400 * kSecond;
constexpr std::int64_t kNeverNs = std::numeric_limits<std::int64_t>::max();

// The kernel sees our frames too, and would answer each with "port unreachable". Over IPv6 it
// drops them in silence, for want of a UDP checksum.
live::Descriptor silence(std::uint32_t address, std::uint16_t port) {
  live::Descriptor udp(live::checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
  const int yes = 1;
  sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
  const sock_fprog filter{1, &drop};
  setsockopt(udp.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  setsockopt(udp.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
  const sockaddr_in local{AF_INET, htons(port), {htonl(address)}, {}};
  // This fails where the address is not the kernel's or the port is taken, and then it is silent.
  static_cast<void>(bind(udp.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local));
  return udp;
}

// What a NIC would use, with its times stretched as those of the agent's own scheme are.
Choice response_choice(const AgentConfig& config) {
  const Settings& own = config.scheme.settings;
  const double nic_bps =
      own.nic_bps > 0 || config.ports.empty() ? own.nic_bps : config.ports[0].rate_bps;
  return {"dcqcn", {{{"time-scale", own.get("time-scale", 1)}}, nic_bps}};
}

TransportConfig transport_config(const AgentConfig& given, QueuePair first_qp,
                                 const CongestionScheme& response_scheme,
                                 const BalancingScheme* balancer) {
  TransportConfig config;
  config.addresses = given.addresses;
  config.payload_bytes = given.payload_bytes;
  config.link_overhead_bytes = given.overhead_bytes;
  config.retry = given.retry;
  config.retry.probes_oldest_too = !given.recovery.is_selective();
  config.merge_acks = true;
  config.first_qp = first_qp;
  config.recovery = given.recovery;
  config.times_delays = true;
  config.cnp_interval = kCnpInterval;
  config.response_scheme = &response_scheme;
  config.balancer = balancer;
  config.names_links = given.names_links;
  return config;
}

}  // namespace

Agent::Engine::Port::Port(const PortConfig& given, std::size_t index)
    : config(given), number(static_cast<p4::u16>(index)), wire(given.wire, !given.stack.empty()) {
  if (!config.stack.empty()) stack.emplace(config.stack, true);
  slot_bytes = std::max(wire.slot_bytes(), stack ? stack->slot_bytes() : 0);
  slots.resize((kBatch + 2) * slot_bytes);
}

Agent::Engine::Engine(const AgentConfig& given)
    : config(given),
      ledger(given.inbox_bytes),
      meters(live::LiveProgram::of<p4::HostProgram>()),
      // Agents that share an interface tell their packets apart by queue pair.
      first_qp_(2 + random_() % (kMask24 - 2)),
      scheme_(make_chosen_scheme(given.scheme)),
      response_scheme_(make_chosen_scheme(response_choice(given))),
      balancer_(given.balancer.name.empty() ? nullptr : make_balancer(given.balancer)),
      transport(transport_config(given, first_qp_, *response_scheme_, balancer_.get()), *scheme_,
                ledger) {
  if (config.ports.empty() || config.ports.size() > kMaxPorts) {
    throw std::invalid_argument("an agent has from 1 to 254 ports");
  }
  for (const PortConfig& wanted : config.ports) {
    Port& port = *ports_.emplace_back(std::make_unique<Port>(wanted, ports_.size()));
    if (!fits(port.number, config.payload_bytes)) {
      throw std::invalid_argument("a payload of " + std::to_string(config.payload_bytes) +
                                  " bytes and its headers do not fit the MTU of " + wanted.wire);
    }
    auto scheduler = std::make_unique<TwoLevelScheduler>(wanted.rate_bps, kCatchUp);
    port.scheduler = scheduler.get();
    transport.add_port(wanted.rate_bps, std::move(scheduler));
  }
  if (!ports_[0]->stack && config.addresses.has(false)) {
    for (const auto port : {kRocePort, kIntPort})
      silencers_.push_back(silence(config.addresses.of(false).ipv4(), port));
  }
  if (config.record_within_ns != 0) start_recording();
  thread_ = std::thread([this] { run(); });
}

void Agent::Engine::start_recording() {
  constexpr std::size_t kMostBytes = 64 << 20;
  record::RoceSetup setup{{record::kFormat, config.record_within_ns},
                          kNanosecond,
                          transport.config(),
                          config.scheme,
                          response_choice(config),
                          config.balancer};
  const auto setups = std::make_shared<record::RoceRecorder::Setups>();
  (*setups)[nullptr] = setup.written();
  const auto keep = [this](record::Part& part) {
    // A part without a log only says that its record ends, and has room of its own.
    const bool has_room = record_parts.size() < kMostBytes * (part.log.empty() ? 2 : 1);
    if (has_room) part.append_to(record_parts);
    return has_room;
  };
  const auto monotonic_ns = [this](Picoseconds time) { return wall_time(time); };
  transport.observe(&recorder.emplace(record::RoceRecorder::Config{
      setups, config.record_within_ns, kNanosecond, true, config.addresses, monotonic_ns, keep}));
}

void Agent::Engine::stop() {
  if (stopping_.exchange(true)) return;
  wake_.ring();
  thread_.join();
  const std::lock_guard held(mutex);
  failure = "it was closed";
  ports_.clear();
  silencers_.clear();
  completed.notify_all();
}

std::unique_lock<std::mutex> Agent::Engine::lock() {
  std::unique_lock held(mutex);
  check_running();
  wake_.ring();
  return held;
}

void Agent::Engine::check_running() const {
  if (!failure.empty()) throw std::runtime_error("the agent has stopped: " + failure);
}

Agent::Engine::Port& Agent::Engine::port(std::size_t number) {
  if (number >= ports_.size()) throw std::out_of_range("no port " + std::to_string(number));
  return *ports_[number];
}

Endpoint Agent::Engine::open(std::size_t number, bool ipv6) {
  if (!config.addresses.has(ipv6)) {
    throw std::invalid_argument(std::string("the agent has no address of IPv") +
                                (ipv6 ? "6" : "4"));
  }
  const live::Mac& mac = port(number).wire.mac();
  now();
  const QueuePair qp = transport.create();
  qps_used_ += (qp - first_qp_ + 1 - qps_used_) & kMask24;
  opened[qp] = {number, random_() & kMask24, ipv6};
  return {config.addresses.of(ipv6), qp, opened[qp].first_psn, mac};
}

void Agent::Engine::close(QueuePair qp) {
  transport.destroy(qp, now());
  opened.erase(qp);
  ledger.forget(qp);
  completed.notify_all();
}

bool Agent::Engine::fits(std::size_t number, std::uint64_t bytes) {
  const std::size_t headers = ip_header_bytes(config.addresses.has(true)) + kTransportHeaderBytes;
  return bytes + headers <= port(number).wire.mtu();
}

// A WRITE of one packet with both INT and an immediate is longer than any other packet.
void Agent::Engine::check_room_for_immediate(QueuePair qp, std::uint64_t write_bytes) {
  const auto found = opened.find(qp);
  if (found == opened.end() || !transport.has_int(*scheme_)) return;
  if (write_bytes <= found->second.payload_bytes &&
      !fits(found->second.port, (write_bytes + 7) / 4 * 4)) {
    throw std::invalid_argument("a WRITE of " + std::to_string(write_bytes) +
                                " bytes with an immediate does not fit the MTU: raise that by 4");
  }
}

bool Agent::Engine::post(QueuePair qp, std::uint64_t& id) {
  transport.stats(qp);  // throws unless it is connected
  const auto posted = ledger.post(qp, id);
  id = posted.value_or(0);
  return posted.has_value();
}

Picoseconds Agent::Engine::transport_time(std::int64_t now_ns) {
  if (!opened.empty()) time_ += (now_ns - time_read_ns_) * kNanosecond;
  time_read_ns_ = now_ns;
  if (time_ > kLongestLife) throw std::runtime_error("it has had connections for 100 days");
  return time_;
}

std::int64_t Agent::Engine::wall_time(Picoseconds time) const {
  return time == kNever ? kNeverNs : time_read_ns_ + (time - time_ + kNanosecond - 1) / kNanosecond;
}

// False for a frame that is not the agent's own.
bool Agent::Engine::take(Port& port, const p4::FrameView& frame, std::int64_t now_ns) {
  if (frame.held <= kEthernetBytes) return false;
  Packet packet;
  const Reading reading =
      inspect_packet(frame.data + kEthernetBytes, frame.held - kEthernetBytes, packet);
  if (reading == Reading::kForeign || !config.addresses.contains(packet.dst_ip) ||
      load16(frame.data + 12) != ether_type(packet.dst_ip.is_ipv6())) {
    return false;
  }
  if (((packet.qp - first_qp_) & kMask24) >= qps_used_) {
    if (!port.stack) ++transport.counters().no_connection;  // The stack may have that queue pair.
    return false;
  }
  if (reading == Reading::kDamaged || packet.payload == nullptr) {
    ++transport.counters().damaged;
    return false;
  }
  transport.receive(port.number, packet, transport_time(now_ns));
  return true;
}

void Agent::Engine::receive(Port& port, const live::LiveProgram::Held& program) {
  const std::int64_t now_ns = live::monotonic_ns();
  p4::FrameView frame;
  for (std::size_t count = 0; count < kBatch && port.wire.receive(frame); ++count) {
    const auto egress = program.process(frame, port.number, now_ns);
    if (!egress) continue;
    if (*egress == port.number) {  // The program reflects it, as it does a link's probe.
      port.wire.send(frame.data, frame.held);
    } else if (!take(port, frame, now_ns) && port.stack) {
      port.stack->send(frame.data, frame.held);
    }
  }
}

// The transport and the host's stack take turns.
bool Agent::Engine::next_frame(Port& port, std::int64_t now_ns, p4::FrameView& frame) {
  std::uint8_t* slot = &port.slots[port.next_slot * port.slot_bytes];
  std::uint8_t* data = slot + live::kHeadroom;
  std::uint32_t bytes = 0;
  Packet packet;
  const bool stack_first = port.stacks_turn && port.stack && port.stack->has_frame();
  if (!stack_first && transport.transmit(port.number, transport_time(now_ns), packet)) {
    const live::Mac& to = port.config.next_hop ? *port.config.next_hop : neighbours[packet.dst_ip];
    std::copy(to.begin(), to.end(), data);
    std::copy(port.wire.mac().begin(), port.wire.mac().end(), data + 6);
    store16(data + 12, ether_type(packet.dst_ip.is_ipv6()));
    write_packet(packet, data + kEthernetBytes);
    bytes = kEthernetBytes + static_cast<std::uint32_t>(ip_bytes(packet));
    port.stacks_turn = true;
  } else if (port.stack && port.stack->receive(frame)) {
    bytes = std::min<std::uint32_t>(frame.held, port.slot_bytes - live::kHeadroom);
    std::copy_n(frame.data, bytes, data);
    port.stacks_turn = false;
  } else {
    return false;
  }
  port.next_slot = (port.next_slot + 1) % (kBatch + 2);
  frame = {slot, data, bytes, bytes};
  return true;
}

void Agent::Engine::transmit(Port& port, const live::LiveProgram::Held& program) {
  for (std::size_t count = 0; count < kBatch; ++count) {
    const std::int64_t now_ns = live::monotonic_ns();
    std::int64_t start_ns = now_ns;
    if (port.leaving) {
      if (port.free_at_ns > now_ns) return;
      port.wire.send(port.leaving->data, port.leaving->held);
      port.leaving.reset();
      start_ns = std::max(port.free_at_ns, now_ns - kCatchUp / kNanosecond);
    }
    p4::FrameView frame;
    if (!next_frame(port, now_ns, frame)) return;
    const double wire_bytes =
        static_cast<double>(frame.held + config.overhead_bytes) - kEthernetBytes;
    port.free_at_ns = start_ns + std::llround(wire_bytes * 8e9 / port.config.rate_bps);
    if (program.process(frame, kStackSide + port.number, now_ns)) port.leaving = frame;
  }
}

// Gives the time at which there is more to do, if no frame comes.
std::int64_t Agent::Engine::step() {
  std::int64_t next_ns = kNeverNs;
  {
    const std::lock_guard held(mutex);
    const live::LiveProgram::Held program = meters.hold();
    for (const auto& port : ports_) receive(*port, program);
    // An ACK that waits in the ring is not late.
    const auto has_frame = [](const auto& port) { return port->wire.has_frame(); };
    if (std::none_of(ports_.begin(), ports_.end(), has_frame) ||
        transport.next_timer() < now() - kCatchUp) {
      transport.on_timer(now());
    }
    for (const auto& port : ports_) {
      transmit(*port, program);
      next_ns = std::min(next_ns, port->leaving
                                      ? port->free_at_ns
                                      : wall_time(transport.next_transmit(port->number, time_)));
    }
    next_ns = std::min(next_ns, wall_time(transport.next_timer()));
    if (!ledger.completions.empty() || ledger.inbox.has_news()) completed.notify_all();
  }
  for (const auto& port : ports_) {
    port->wire.flush();
    if (port->stack) {
      port->stack->flush();
      port->stack->release();
    }
    port->wire.release();
  }
  return next_ns;
}

void Agent::Engine::wait(std::int64_t until_ns) {
  const std::int64_t left_ns = std::min<std::int64_t>(until_ns - live::monotonic_ns(), 1e9);
  if (left_ns <= 0) return;
  pollfd watched[2 * kMaxPorts + 1];
  const live::PacketPort* owners[2 * kMaxPorts];
  std::size_t count = 0;
  const auto watch = [&](const live::PacketPort& port) {
    owners[count] = &port;
    watched[count++] = {port.fd(), POLLIN, 0};
  };
  for (const auto& port : ports_) {
    watch(port->wire);
    if (port->stack && !port->leaving) watch(*port->stack);
  }
  watched[count] = {wake_.fd(), POLLIN, 0};
  const timespec timeout{left_ns / 1'000'000'000, left_ns % 1'000'000'000};
  if (ppoll(watched, count + 1, &timeout, nullptr) <= 0) return;
  if (watched[count].revents != 0) wake_.silence();
  for (std::size_t i = 0; i < count; ++i) {
    if ((watched[i].revents & POLLERR) != 0) owners[i]->clear_error();
  }
}

void Agent::Engine::run() {
  prctl(PR_SET_TIMERSLACK, 1);
  try {
    while (!stopping_) wait(step());
  } catch (const std::exception& error) {
    const std::lock_guard held(mutex);
    failure = error.what();
    completed.notify_all();
  }
}

}  // namespace hopscope::nic
