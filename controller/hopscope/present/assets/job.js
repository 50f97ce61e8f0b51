// The view of one job: its iterations, a timeline of its ranks with the critical path, and its flows.

const RANK_HEIGHT = 26;
// Each kind has a lane of its own within its rank's row, so that colour is not the only sign.
const LANES = {
  compute: { name: "Computing (upper)", shift: -0.22, line: { color: "#7fb89a", width: 7 } },
  send: { name: "Sending (lower)", shift: 0.22, line: { color: "#7fa5dc", width: 7 } },
  unfinished: { name: "Unfinished (dotted)", shift: 0.22, line: { color: COLOURS[7], width: 4, dash: "dot" } },
  critical: { name: "Critical path (middle)", shift: 0, line: { color: "#b3261e", width: 3 } },
};

function drawTimeline(box, run, { spans, ranks }) {
  const rows = rowsOf(spans), { ns, axis } = timeAxis(largest(spans.stop_ns));
  const hosts = unique(spans.host).sort((a, b) => a.localeCompare(b, "en", { numeric: true })), rowOf = new Map(hosts.map((host, place) => [host, place]));
  const kinds = grouped(rows, (row) => row.kind);
  const traces = Object.entries(LANES).filter(([kind]) => kinds.has(kind)).map(([kind, { name, shift, line }]) => {
    const each = (values) => kinds.get(kind).flatMap((row) => [...values(row), null]);
    return { name, line, mode: "lines", x: each((row) => [row.start_ns / ns, row.stop_ns / ns]), y: each((row) => Array(2).fill(rowOf.get(row.host) + shift)), customdata: each((row) => [row.host, row.host]), hoverinfo: "x+name" };
  });
  // A thin line leads from each piece of the critical path to the next.
  const path = kinds.get("critical") ?? [], corners = (value) => path.flatMap((row) => [value(row, row.start_ns), value(row, row.stop_ns)]);
  if (path.length) traces.push({ name: "", showlegend: false, hoverinfo: "skip", mode: "lines", line: { color: "#b3261e", width: 0.6 }, x: corners((_, time) => time / ns), y: corners((row) => rowOf.get(row.host)) });
  const y = { title: "Rank (host)", tickvals: [...hosts.keys()], ticktext: hosts.map(label), range: [hosts.length - 0.4, -0.6], rangemode: "normal" };
  chart(box, traces, axis, y, { height: 130 + RANK_HEIGHT * hosts.length, onClick: (host) => (location.hash = toNode(run, host).hash) });
  const longest = [...grouped(path, (row) => row.host)].map(([host, of]) => [host, sum(of.map((row) => row.stop_ns - row.start_ns))]).sort((a, b) => b[1] - a[1]).slice(0, 3);
  if (longest.length) note(box, "The critical path is longest at ", joined(longest.map(([host, time]) => [toNode(run, host), ` (about ${duration(time)})`]), ", "), ".");
  if (ranks > hosts.length) note(box, `Showing only the ${hosts.length} of ${whole(ranks)} ranks that are longest on the critical path.`);
}

async function jobView(view, [run], contents) {
  const job = here().get("job") ?? "", has = contents.get(run);
  title(view, `Job ${job}`);
  if (!has.jobs.includes(job)) return add(view, "p", { class: "caveat" }, "This run has no such job.");
  asking(section(view, "Timeline"), run, "timeline", { job }, { noun: "task", none: "The job never started.", draw: (box, answer) => drawTimeline(box, run, answer), command: command("jobs", run, { timeline: job }) });
  const draw = (box, { rows }) => table(box, "Iterations", jobColumns(run), rows.filter((row) => row.job === job));
  asking(section(view, "Iterations"), run, "jobs", {}, { draw, limit: MOST_ROWS, command: command("jobs", run) });
  if (!has.has_flows) return;
  const isFinished = (await ask(run, "jobs", { limit: MOST_ROWS })).rows.every((row) => row.job !== job || row.stop_ns !== null);
  if (!view.isConnected) return;
  if (isFinished) whySlowSection(view, run, "why_job_is_slow", { job });
  else note(view, "The job did not finish, so its time cannot be split into causes. Its unfinished flows come first below, and each has its own causes.");
  flowsPanel(section(view, "Flows"), run, `job=${job}`, { sort: sortOrder(isFinished ? "bytes" : "slowdown") });
}
