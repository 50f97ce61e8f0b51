// Sundial's planner.
#include "clock/plan/planner.h"
#include "controller/native/arrays.h"

namespace hopscope::bindings {
namespace {

using clock::Id;

clock::Pairs pairs(const Array<Id, 2>& rows) {
  clock::Pairs found(rows.shape(0));
  for (std::size_t row = 0; row < found.size(); ++row) found[row] = {rows(row, 0), rows(row, 1)};
  return found;
}

}  // namespace

void bind_clock(nb::module_& module) {
  module.def("plan_clocks", [](Id nodes, Id hosts, Array<Id, 2> links, Id domains,
                               Array<Id, 2> nodes_in, Array<Id, 2> links_in, Id root, int hold,
                               bool backups) {
    const clock::Graph graph(nodes, hosts, pairs(links), domains, pairs(nodes_in), pairs(links_in));
    clock::Plan plan =
        clock::make_plan(graph, {root, static_cast<clock::Wishes::Hold>(hold), backups});
    const auto count = static_cast<std::size_t>(nodes);
    return nb::make_tuple(
        plan.root, plan.backup_root, to_numpy<clock::Arc, Id>(std::move(plan.parent), {count, 2}),
        to_numpy<clock::Arc, Id>(std::move(plan.backup), {count, 2}),
        to_numpy(std::move(plan.depth), {count}), to_numpy(std::move(plan.backup_depth), {count}),
        to_numpy<std::uint8_t, bool>(std::move(plan.is_protected), {count}));
  });
}

}  // namespace hopscope::bindings
