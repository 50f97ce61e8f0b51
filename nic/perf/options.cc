#include "nic/perf/options.h"

#include <getopt.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <netinet/in.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>

namespace hopscope::perf {
namespace {

constexpr const char* kHelp =
    R"(Usage: hopscope-perf -i INTERFACE [OPTIONS]           wait for one client
       hopscope-perf -i INTERFACE [OPTIONS] SERVER    run the test

Measures RDMA throughput and latency with the NIC agent, or sends a file. It needs root.

The test, on the client:
  --read               READ from the server, in place of WRITE to it
  --size SIZE          of a message (64KiB)
  --connections N      (1)
  --depth N            messages under way on each connection (8); 1 measures idle latency
  --duration TIME      (5s)
  --count N            messages in all, in place of a duration
  --json               print the result as JSON
On either end:
  --send FILE          the other end says --receive. A client sends by WRITE, and receives by READ.
  --receive FILE       it must not exist, and appears only when it is whole
  --limit RATE         on what each connection sends from this end
  --group-limit RATE   on what all of them send together
  --port N             of TCP, on the interface's address, for the two ends to meet (18515)
The NIC. $HOPSCOPE_NIC may hold these; `hopscope nic-options` prints them for a fabric.
  -i, --interface NAME
  --rate RATE          of the link (10Gbps)
  --payload SIZE       of a packet (1024); an InfiniBand MTU is 256, 512, 1024, 2048 or 4096
  --overhead SIZE      of a packet on the wire, beyond its IP length (38)
  --next-hop MAC       of the router, where the peer is in another subnet; by default frames go
                       to the peer's own MAC
  --base-rtt TIME      of the idle fabric (1ms)
  --int-units LIST     turns HPCC on: RATE:TIME_SHIFT:TX_SHIFT:QUEUE_SHIFT for each rate code
  --eta X  --w-ai BYTES  --max-stage N      HPCC's parameters (0.95, 1, 0)
  --cc NAME            another scheme of congestion control
  --set NAME=NUMBER    one of its parameters, in picoseconds, bit/s or bytes
  --irn                send only lost packets again; both ends must say so
  --sack TIME          acknowledge selectively, and let a packet be overtaken by so long; both
                       ends must say so
  --balance NAME       spray or reps, and --balance-set NAME=NUMBER for one of its parameters
  --name-links         INT's records name their links, as they do with --balance
  --cc-library FILE  --balance-library FILE      a compiled file of your own that has it
  --ack-interval N     packets for each ACK (1)

Example: hopscope-perf -i eth0 --size 8 --depth 1 --count 1000 10.0.0.2
)";

using Units = std::map<std::string, double>;
const Units kNumber{{"", 1}};
const Units kSizes{{"", 1},     {"B", 1},         {"KB", 1e3},      {"MB", 1e6},
                   {"GB", 1e9}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}};
const Units kRates{{"bps", 1}, {"Kbps", 1e3}, {"Mbps", 1e6}, {"Gbps", 1e9}};
const Units kSeconds{{"ps", 1e-12}, {"ns", 1e-9}, {"us", 1e-6},
                     {"ms", 1e-3},  {"s", 1},     {"min", 60}};

double quantity(const std::string& text, const Units& units, double least, double most) {
  char* rest = nullptr;
  const double number = std::strtod(text.c_str(), &rest);
  const auto unit = units.find(rest);
  std::ostringstream cause;
  if (rest == text.c_str() || unit == units.end()) {
    cause << "'" << text << "' is not a number"
          << (units.size() > 1 ? " with one of the units" : "");
    for (const auto& [name, scale] : units) cause << (name.empty() ? "" : " ") << name;
  } else if (const double value = number * unit->second; value >= least && value <= most) {
    return value;
  } else {
    cause.precision(15);
    cause << "'" << text << "' is not between " << least << " and " << most;
  }
  throw UsageError(cause.str());
}

std::uint64_t whole(const std::string& text, const Units& units, double least, double most) {
  return static_cast<std::uint64_t>(std::llround(quantity(text, units, least, most)));
}

double rate(const std::string& text) {
  return quantity(text, kRates, nic::kMinRate, nic::kMaxRate);
}

live::Mac mac(const std::string& text) {
  const ether_addr* parsed = ether_aton(text.c_str());
  if (parsed == nullptr) throw UsageError("'" + text + "' is no MAC address");
  live::Mac bytes;
  std::memcpy(bytes.data(), parsed, bytes.size());
  return bytes;
}

nic::RateTable rate_table(const std::string& text) {
  nic::RateTable table;
  std::istringstream codes(text);
  std::size_t code = 0;
  for (std::string item; std::getline(codes, item, ','); ++code) {
    if (code == table.size()) throw UsageError("INT has only 16 rate codes");
    std::istringstream fields(item);
    const auto next = [&fields] {
      std::string field;
      std::getline(fields, field, ':');
      return field;
    };
    const auto shift = [&] { return static_cast<std::uint8_t>(whole(next(), kNumber, 0, 39)); };
    table[code] = {rate(next()), shift(), shift(), shift()};
  }
  return table;
}

// Its first of each family, but for IPv6's link-local ones.
nic::HostAddresses addresses_of(const std::string& interface) {
  if (if_nametoindex(interface.c_str()) == 0) {
    throw UsageError("--interface: " + interface + " does not exist");
  }
  ifaddrs* all = nullptr;
  live::checked(getifaddrs(&all), "getifaddrs");
  std::optional<nic::IpAddress> ipv4, ipv6;
  for (const ifaddrs* at = all; at != nullptr; at = at->ifa_next) {
    if (at->ifa_addr == nullptr || interface != at->ifa_name) continue;
    if (at->ifa_addr->sa_family == AF_INET && !ipv4) {
      ipv4 = ntohl(reinterpret_cast<const sockaddr_in*>(at->ifa_addr)->sin_addr.s_addr);
    } else if (at->ifa_addr->sa_family == AF_INET6 && !ipv6) {
      const in6_addr& given = reinterpret_cast<const sockaddr_in6*>(at->ifa_addr)->sin6_addr;
      const auto address = nic::IpAddress::load(given.s6_addr, true);
      if (address.is_ipv6() && !IN6_IS_ADDR_LINKLOCAL(&given)) ipv6 = address;
    }
  }
  freeifaddrs(all);
  if (!ipv4 && !ipv6) throw UsageError("--interface: " + interface + " has no IP address");
  return {ipv4 ? *ipv4 : *ipv6, ipv6 ? *ipv6 : *ipv4};
}

void set_parameter(nic::Values& values, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) throw UsageError("'" + text + "' is not NAME=NUMBER");
  values[text.substr(0, equals)] = quantity(text.substr(equals + 1), kNumber, 0, 1e15);
}

// Its entry in that part of its catalog, whose parameters its values must fit.
template <typename Entry>
const Entry& checked(const nic::Choice& choice, std::map<std::string, Entry> nic::Catalog::* part,
                     const std::string& missing) {
  const auto& entries = nic::catalog(choice.library).*part;
  const auto entry = entries.find(choice.name);
  if (entry == entries.end()) throw UsageError(missing + " '" + choice.name + "'");
  for (const auto& [given, value] : choice.settings.values) {
    const auto& known = entry->second.parameters;
    const auto fits = [&, &given = given, &value = value](const nic::Parameter& p) {
      return p.name == given && p.least <= value && value <= p.most;
    };
    if (given != "base-rtt" && std::none_of(known.begin(), known.end(), fits)) {
      throw UsageError(choice.name + " has no parameter '" + given + "' that can take that value");
    }
  }
  return entry->second;
}

void choose_scheme(const std::string& name, nic::AgentConfig& a) {
  nic::Settings& settings = a.scheme.settings;
  a.scheme.name = !name.empty() ? name : settings.rates[0].rate_bps > 0 ? "hpcc" : "none";
  const auto& entry = checked(a.scheme, &nic::Catalog::schemes, "--cc: there is no scheme");
  if (!a.balancer.name.empty()) {
    checked(a.balancer, &nic::Catalog::balancers, "--balance: there is no balancer");
  }
  nic::Values& values = settings.values;
  settings.nic_bps = a.balancer.settings.nic_bps = a.ports[0].rate_bps;
  const double base_rtt = values.emplace("base-rtt", a.base_rtt).first->second;
  if (nic::is_in_band(entry.signal)) {
    values.emplace("w-ai", 1);
    values.emplace("min-rate", a.payload_bytes / 60.0 * nic::kBitPicosecondsPerByte / base_rtt);
  }
}

struct Flag {
  const char* name;
  bool has_value;
  std::function<void(const std::string&)> take;
};

// Gives the arguments that are no options.
std::vector<std::string> take_flags(const std::vector<Flag>& flags,
                                    std::vector<std::string> words) {
  std::vector<option> known;
  for (const Flag& flag : flags) known.push_back({flag.name, flag.has_value, nullptr, 0});
  known.push_back({});
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  const int argc = static_cast<int>(argv.size());
  for (int index, code;
       (code = getopt_long(argc, argv.data(), "i:h", known.data(), &index)) >= 0;) {
    if (code == '?') throw UsageError("see hopscope-perf --help");
    const Flag& flag = flags[code == 'i' ? 0 : code == 'h' ? 1 : index];
    try {
      flag.take(flag.has_value ? optarg : "");
    } catch (const UsageError& error) {
      throw UsageError(std::string("--") + flag.name + ": " + error.what());
    }
  }
  return {argv.begin() + optind, argv.end()};
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv) {
  Options o;
  nic::AgentConfig& a = o.agent;
  nic::PortConfig& port = a.ports.emplace_back();
  nic::Values& cc = a.scheme.settings.values;
  std::string scheme;
  bool help = false;
  const std::vector<Flag> flags{
      {"interface", true, [&](auto& v) { port.wire = v; }},
      {"help", false, [&](auto&) { help = true; }},
      {"read", false, [&](auto&) { o.read = true; }},
      {"size", true, [&](auto& v) { o.size_bytes = whole(v, kSizes, 1, kMaxMessageBytes); }},
      {"connections", true,
       [&](auto& v) { o.connections = whole(v, kNumber, 1, kMaxConnections); }},
      {"depth", true, [&](auto& v) { o.depth = whole(v, kNumber, 1, 1024); }},
      {"duration", true, [&](auto& v) { o.seconds = quantity(v, kSeconds, 1e-3, 86'400); }},
      {"count", true, [&](auto& v) { o.count = whole(v, kNumber, 1, 1e15); }},
      {"json", false, [&](auto&) { o.json = true; }},
      {"send", true, [&](auto& v) { o.send = v; }},
      {"receive", true, [&](auto& v) { o.receive = v; }},
      {"limit", true, [&](auto& v) { o.limit_bps = rate(v); }},
      {"group-limit", true, [&](auto& v) { o.group_limit_bps = rate(v); }},
      {"port", true, [&](auto& v) { o.port = whole(v, kNumber, 1, 65'535); }},
      {"rate", true, [&](auto& v) { port.rate_bps = rate(v); }},
      {"payload", true, [&](auto& v) { a.payload_bytes = whole(v, kSizes, 64, 9000); }},
      {"overhead", true, [&](auto& v) { a.overhead_bytes = whole(v, kSizes, 0, 1000); }},
      {"next-hop", true, [&](auto& v) { port.next_hop = mac(v); }},
      {"base-rtt", true,
       [&](auto& v) { a.base_rtt = std::llround(quantity(v, kSeconds, 1e-9, 1000) * 1e12); }},
      {"int-units", true, [&](auto& v) { a.scheme.settings.rates = rate_table(v); }},
      {"eta", true, [&](auto& v) { cc["eta"] = quantity(v, kNumber, 0.001, 1); }},
      {"w-ai", true, [&](auto& v) { cc["w-ai"] = quantity(v, kSizes, 0, 1e9); }},
      {"max-stage", true, [&](auto& v) { cc["max-stage"] = whole(v, kNumber, 0, 1000); }},
      {"cc", true, [&](auto& v) { scheme = v; }},
      {"set", true, [&](auto& v) { set_parameter(cc, v); }},
      {"irn", false, [&](auto&) { a.recovery.kind = nic::Recovery::Kind::kIrn; }},
      {"sack", true,
       [&](auto& v) {
         a.recovery.kind = nic::Recovery::Kind::kSack;
         a.recovery.reordering = std::llround(quantity(v, kSeconds, 0, 3600) * 1e12);
       }},
      {"balance", true, [&](auto& v) { a.balancer.name = v; }},
      {"balance-set", true, [&](auto& v) { set_parameter(a.balancer.settings.values, v); }},
      {"name-links", false, [&](auto&) { a.names_links = true; }},
      {"cc-library", true, [&](auto& v) { a.scheme.library = v; }},
      {"balance-library", true, [&](auto& v) { a.balancer.library = v; }},
      {"ack-interval", true, [&](auto& v) { a.recovery.ack_interval = whole(v, kNumber, 1, 1e6); }},
  };

  const char* preset = std::getenv("HOPSCOPE_NIC");
  std::istringstream preset_words(std::string("hopscope-perf ") + (preset ? preset : ""));
  std::vector<std::string> words{std::istream_iterator<std::string>(preset_words), {}};
  words.insert(words.end(), argv + 1, argv + argc);
  const std::vector<std::string> rest = take_flags(flags, words);
  if (help) {
    std::cout << kHelp;
    return std::nullopt;
  }
  if (rest.size() > 1) throw UsageError("'" + rest[1] + "': there is only one SERVER");
  if (port.wire.empty()) throw UsageError("--interface is missing; see hopscope-perf --help");
  if (!o.send.empty() && (!o.receive.empty() || o.read)) {
    throw UsageError("--send goes with neither --receive nor --read");
  }
  o.server = rest.empty() ? "" : rest[0];
  o.read |= !o.receive.empty();
  a.addresses = addresses_of(port.wire);
  choose_scheme(scheme, a);
  return o;
}

}  // namespace hopscope::perf
