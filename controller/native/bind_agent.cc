// The NIC agent. Memory is passed by address: hopscope/agent.py keeps it alive.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "controller/native/arrays.h"
#include "nic/agent/agent.h"

namespace hopscope::bindings {
namespace {

using namespace nic;
using std::uint32_t, std::uint64_t;
using PortRow = std::tuple<std::string, std::string, double, std::optional<live::Mac>>;
using EndpointRow = std::tuple<std::string, QueuePair, uint32_t, live::Mac>;

template <typename T>
T field(const nb::handle& object, const char* name) {
  return nb::cast<T>(object.attr(name));
}

// From hopscope.plan.congestion.SchemePlan.
Settings scheme_settings(const nb::handle& plan) {
  Settings config{field<Values>(plan, "values"), field<double>(plan, "nic_bps")};
  std::size_t code = 0;
  for (const nb::handle units : plan.attr("rates")) {
    config.rates.at(code++) = {
        field<double>(units, "rate_bps"), field<std::uint8_t>(units, "time_shift"),
        field<std::uint8_t>(units, "tx_shift"), field<std::uint8_t>(units, "queue_shift")};
  }
  return config;
}

IpAddress address(const std::string& text) {
  const auto parsed = IpAddress::parse(text);
  if (!parsed) throw std::invalid_argument("'" + text + "' is no IPv4 or IPv6 address");
  return *parsed;
}

void construct(Agent* self, const std::vector<PortRow>& ports,
               const std::vector<std::string>& addresses, uint32_t payload_bytes,
               uint32_t overhead_bytes, Picoseconds base_rtt, Picoseconds give_up_after,
               const nb::handle& cc, const nb::handle& balance, int recovery,
               Picoseconds reordering, std::uint32_t ack_interval, std::uint32_t chunk_packets,
               uint64_t inbox_bytes, uint32_t max_reads, std::int64_t record_within_ns) {
  AgentConfig config;
  config.addresses = {address(addresses.at(0)), address(addresses.back())};
  config.payload_bytes = payload_bytes;
  config.overhead_bytes = overhead_bytes;
  config.base_rtt = base_rtt;
  config.recovery = {static_cast<Recovery::Kind>(recovery), ack_interval, chunk_packets,
                     reordering};
  config.record_within_ns = record_within_ns;
  config.inbox_bytes = inbox_bytes;
  config.retry.max_reads = max_reads;
  config.retry.max_timeout =
      give_up_after / (config.retry.give_up_after / config.retry.max_timeout);
  config.retry.give_up_after = give_up_after;
  for (const auto& [wire, stack, rate, hop] : ports)
    config.ports.push_back({wire, stack, rate, hop});
  if (!cc.is_none()) {
    config.scheme.name = field<std::string>(cc, "name");
    config.scheme.settings = scheme_settings(cc);
    config.scheme.library = field<std::string>(cc, "library");
  }
  // From hopscope.plan.balancing.HostBalancing.
  if (const auto name = field<std::optional<std::string>>(balance, "name")) {
    config.balancer.name = *name;
    config.balancer.settings.values = field<Values>(balance, "values");
    config.balancer.settings.nic_bps = config.scheme.settings.nic_bps;
    config.balancer.library = field<std::string>(balance, "library");
  }
  config.names_links = field<bool>(balance, "names_links");
  new (self) Agent(config);
}

std::uint8_t* memory(std::uintptr_t address) { return reinterpret_cast<std::uint8_t*>(address); }

auto row(const SenderStats& s) { return std::tuple(s.acked_bytes, s.resent_packets, s.timeouts); }

auto delays(Agent& agent, QueuePair qp) {
  using Rows = std::vector<std::vector<std::int64_t>>;
  const auto into = [](Rows& rows) {
    return [&rows](auto... values) { rows.push_back({static_cast<std::int64_t>(values)...}); };
  };
  std::pair<Rows, Rows> rows;
  if (const auto found = agent.delays(qp)) found->report(into(rows.first), into(rows.second));
  return rows;
}

auto poll(Agent& agent, std::int64_t timeout_ns) {
  std::vector<std::tuple<uint64_t, int, std::int64_t, std::int64_t>> rows;
  for (const Completion& c : agent.poll(timeout_ns)) {
    rows.emplace_back(c.id, static_cast<int>(c.status), c.posted_ns, c.ended_ns);
  }
  return rows;
}

// The queue pair, the data, the immediate, and where a WRITE put its bytes.
nb::object receive(Agent& agent, std::int64_t timeout_ns, std::optional<QueuePair> qp) {
  std::optional<Message> message;
  {
    const nb::gil_scoped_release released;
    message = agent.receive(timeout_ns, qp);
  }
  if (!message) return nb::none();
  const auto& written = message->written;
  return nb::make_tuple(
      message->qp, nb::bytes(message->data.data(), message->data.size()), message->immediate,
      written ? nb::object(nb::make_tuple(written->key, written->address, written->bytes))
              : nb::none());
}

auto counters(Agent& agent) {
  std::map<std::string, uint64_t> counts;
  agent.counters().report([&counts](const char* name, uint64_t count) { counts[name] = count; });
  return counts;
}

template <void (Agent::*Post)(QueuePair, WriteRequest)>
void post(Agent& agent, QueuePair qp, uint64_t id, uint64_t bytes, uint64_t offset, uint32_t key,
          std::uintptr_t data, std::optional<uint32_t> immediate) {
  (agent.*Post)(qp, {id, bytes, offset, key, memory(data), immediate});
}

}  // namespace

void bind_agent(nb::module_& module) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::system_error& error) {
      PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), error.what()).ptr());
    }
  });
  nb::class_<Agent>(module, "Agent")
      .def("__init__", construct, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg())
      .def("expose",
           [](Agent& a, std::uintptr_t data, uint64_t bytes, bool readable, bool writable) {
             return a.expose(memory(data), bytes, readable, writable);
           })
      .def("withdraw", &Agent::withdraw)
      .def("open",
           [](Agent& a, std::size_t port, bool ipv6) {
             const Endpoint end = a.open(port, ipv6);
             return EndpointRow(end.address.text(), end.qp, end.first_psn, end.mac);
           })
      .def(
          "connect",
          [](Agent& a, QueuePair qp, const EndpointRow& peer, std::uint16_t sport,
             std::optional<uint32_t> payload_bytes) {
            const auto& [text, peer_qp, first_psn, mac] = peer;
            a.connect(qp, {address(text), peer_qp, first_psn, mac}, sport, payload_bytes);
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("close", [](Agent& a, QueuePair qp) { return row(a.close(qp)); })
      .def("stats", [](Agent& a, QueuePair qp) { return row(a.stats(qp)); })
      .def("delays", delays)
      .def("write", post<&Agent::write>, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none())
      .def("send", post<&Agent::send>, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none())
      .def("read",
           [](Agent& a, QueuePair qp, uint64_t id, uint64_t bytes, uint64_t offset, uint32_t key,
              std::uintptr_t data) { a.read(qp, {id, bytes, offset, key, memory(data)}); })
      .def("poll", poll, nb::call_guard<nb::gil_scoped_release>())
      .def("receive", receive, nb::arg(), nb::arg().none())
      .def("counters", counters)
      .def("take_records",
           [](Agent& a) {
             const std::string parts = a.take_records();
             return nb::bytes(parts.data(), parts.size());
           })
      .def("set_limit", &Agent::set_limit)
      .def("add_group", &Agent::add_group)
      .def("set_group_limit", &Agent::set_group_limit)
      .def("set_group", &Agent::set_group)
      .def("meters", &Agent::meters, nb::rv_policy::reference_internal)
      .def("dropped", &Agent::dropped)
      .def("stop", &Agent::stop, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace hopscope::bindings
