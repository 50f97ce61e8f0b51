#include "switch/live/kernel_queues.h"

#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <set>
#include <string_view>

namespace hopscope::live {
namespace {

struct Qdisc {
  KernelQueue counters;
  bool says_nothing = false;
};

Qdisc parse(const nlmsghdr& message, const tcmsg& header) {
  Qdisc found{{header.tcm_handle}};
  auto left = static_cast<int>(TCA_PAYLOAD(&message));
  for (const rtattr* item = TCA_RTA(&header); RTA_OK(item, left); item = RTA_NEXT(item, left)) {
    if (item->rta_type == TCA_KIND) {
      const std::string_view kind(static_cast<const char*>(RTA_DATA(item)));
      found.says_nothing = kind == "netem" || kind == "noqueue";
    } else if (item->rta_type == TCA_STATS &&
               RTA_PAYLOAD(item) >= offsetof(tc_stats, backlog) + 4) {
      tc_stats stats{};
      std::memcpy(&stats, RTA_DATA(item), offsetof(tc_stats, backlog) + 4);
      found.counters.drops = stats.drops;
      found.counters.backlog_bytes = stats.backlog;
    }
  }
  return found;
}

}  // namespace

KernelQueues::KernelQueues()
    : socket_(checked(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE),
                      "netlink")) {}

std::map<int, KernelQueue> KernelQueues::read() const {
  struct {
    nlmsghdr header;
    tcmsg body;
  } request{{sizeof request, RTM_GETQDISC, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}, {}};
  if (send(socket_.get(), &request, sizeof request, 0) < 0) return {};

  std::map<int, KernelQueue> found;
  std::set<int> left_out;
  alignas(nlmsghdr) std::array<char, 32768> buffer;
  // The kernel writes each part of a dump as the one before is read, so nothing has to wait.
  for (ssize_t size; (size = recv(socket_.get(), buffer.data(), buffer.size(), 0)) > 0;) {
    auto left = static_cast<unsigned>(size);
    auto* message = reinterpret_cast<nlmsghdr*>(buffer.data());
    for (; NLMSG_OK(message, left); message = NLMSG_NEXT(message, left)) {
      if (message->nlmsg_type == NLMSG_DONE) {
        for (const int index : left_out) found.erase(index);
        return found;
      }
      if (message->nlmsg_type != RTM_NEWQDISC) continue;
      const auto& header = *static_cast<const tcmsg*>(NLMSG_DATA(message));
      const Qdisc qdisc = parse(*message, header);
      if (qdisc.says_nothing) left_out.insert(header.tcm_ifindex);
      if (header.tcm_parent == TC_H_ROOT) found[header.tcm_ifindex] = qdisc.counters;
    }
  }
  return {};
}

}  // namespace hopscope::live
