#include "sim/model/deadlock.h"

#include <algorithm>
#include <set>

#include "sim/model/fabric_switch.h"

namespace hopscope::sim {
namespace {

// Depth first. On success `path` ends with a port that is already on it.
bool closes_cycle(const Port& out, unsigned traffic_class, std::vector<const Port*>& path,
                  std::set<const Port*>& seen) {
  const bool on_path = std::count(path.begin(), path.end(), &out) != 0;
  path.push_back(&out);
  if (on_path) return true;
  // Only a switch sends pauses.
  const auto& next = static_cast<const FabricSwitch&>(out.peer().device());
  const std::size_t ports = seen.insert(&out).second ? next.port_count() : 0;
  for (std::size_t number = 0; number < ports; ++number) {
    const Port& onward = next.port(number);
    if ((onward.paused() >> traffic_class & 1) == 0) continue;
    const QueuedFrame* queued = next.first_queued(onward, traffic_class);
    while (queued != nullptr && queued->in != &out.peer()) queued = queued->next;
    if (queued != nullptr && closes_cycle(onward, traffic_class, path, seen)) return true;
  }
  path.pop_back();
  return false;
}

}  // namespace

Deadlock find_deadlock(const Port& paused, unsigned traffic_class) {
  std::vector<const Port*> path;
  std::set<const Port*> seen;
  if (!closes_cycle(paused, traffic_class, path, seen)) return {{}, traffic_class};
  return {{std::find(path.begin(), path.end(), path.back()), path.end() - 1}, traffic_class};
}

}  // namespace hopscope::sim
