// The clocks' bound, over time and by depth, and the reach of each failure.

const FAILURE_COLUMNS = [
  [">At (ms)", (row) => milliseconds(row.time_ns)],
  ["Failure", (row) => `${row.kind} ${row.what}`],
  [">Cut off", (row) => whole(row.cut_off)],
  [">Silenced", (row) => whole(row.nodes)],
  ...Object.entries({ silent_ns: "Silent in all", longest_ns: "Longest", most_ns: "Greatest ε", protected_most_ns: "Of protected nodes" }).map(([key, heading]) => [
    `>${heading}`,
    (row) => (row[key] && !row.complete ? "≥ " : "") + duration(row[key]),
  ]),
];

function drawClocks(box, { time, depth, failures, failure_count }) {
  const { ns, axis } = timeAxis(time.stop_ns.at(-1)), row = add(box, "div", { class: "beside" });
  const lines = (x, columns, names, mode) =>
    Object.entries(names)
      .filter(([key]) => columns[key].some((value) => value !== null))
      .map(([key, name]) => ({ x, y: columns[key], name, mode, ...styleOf("bound", name) }));
  const bound = { title: "Bound ε (ns)", type: largest(time.most_ns) > 20 * Math.min(...time.most_ns.filter(Boolean)) ? "log" : "linear" };
  chart(row, lines(time.stop_ns.map((stop) => stop / ns), time, { most_ns: "Greatest", protected_most_ns: "Of protected nodes", median_ns: "Median" }, "lines"), axis, bound);
  if (depth.depth[0] !== null) chart(row, lines(depth.depth, depth, { most_ns: "Greatest", steady_ns: "Between failures" }, "lines+markers"), { title: "Depth in the tree (hops)", dtick: 1 }, bound);
  if (!failures.length) return;
  table(box, "Failures", FAILURE_COLUMNS, failures);
  const cut = failure_count > failures.length ? ` Showing only the top ${failures.length} of ${whole(failure_count)} failures.` : "";
  note(box, "A node that is cut off has no link left, and is not in the charts. A silenced one went without sync messages for a time.", cut);
}

function clocksSection(view, runs, isNamed) {
  const parent = section(view, "Clocks");
  for (const run of runs) asking(parent, run, "clocks", {}, { heading: isNamed && run, draw: drawClocks, command: command("clock show", run) });
}
