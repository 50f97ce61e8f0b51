// The first view: whole runs, side by side.

// The diagnosis of a large run takes seconds, so all else on the first screen is asked before it.
const briefly = remembering(async (run) => !held && ask(run, "summary", { brief: 1 }).catch(() => null));

function findingsSection(view, runs) {
  const parent = section(view, "Findings", "");
  if (runs[1]) {
    const load = async () => ({ ...(await ask(runs, "comparison").catch(() => ({ sentences: [] }))), summaries: await Promise.all(runs.map((run) => ask(run, "summary"))) });
    const draw = (box, { sentences, summaries }) => {
      for (const sentence of sentences) add(box, "p", { class: "lead" }, sentence);
      const names = unique(summaries.flatMap(({ figures }) => Object.keys(figures))).filter((name) => summaries.some(({ figures }) => figures[name]));
      table(box, "Figures", [["Figure", String], ...runs.map((run, place) => [`>${run}`, (name) => summaries[place].figures[name]])], names);
    };
    new Panel(parent.parentNode.insertBefore(make("div", { id: "figures" }), parent), { load, draw });
  }
  for (const run of runs) {
    const draw = (box, { findings, isBrief }) => add(box, "ul", {}, [...findings, ...(isBrief ? ["hopscope is still looking for faults…"] : [])].map((finding) => make("li", {}, finding)));
    const load = async () => (await briefly(run), ask(run, "summary"));
    const panel = new Panel(parent, { run, heading: runs[1] && anchor(viewAddress(null, run), run), load, draw });
    if (!held) briefly(run).then((answer) => answer && panel.shown === undefined && redraw(panel.box, () => panel.show({ ...answer, isBrief: true })));
  }
}

const evidenceOf = (run, row) => [row.evidence, row.pattern ? [make("br"), toFlows(run, row.pattern, make("code", {}, row.pattern))] : null];

function incidentTable(box, run, rows, { evidence = true } = {}) {
  const columns = [
    ["Incident", (row) => make("span", { class: row.fault ? "fault" : "" }, toIncident(run, row), row.fault ? " (fault)" : "")],
    ["Where", (row) => joined(row.nodes.map((node) => toNode(run, node)), " ")],
    [">From (ms)", (row) => milliseconds(row.start_ns)],
    [">To (ms)", (row) => milliseconds(row.stop_ns)],
    [">Packets", (row) => atLeast(row.packets, row.complete)],
    [">Flows", (row) => (row.flows ? whole(row.flows) : "not listed")],
    ["~Evidence", (row) => (evidence ? evidenceOf(run, row) : null)],
  ];
  table(box, "Incidents", columns, rows);
}

const jobColumns = (run) => [
  ["Job", (row) => toJob(run, row.job)],
  [">Iteration", (row) => row.iteration],
  [">Start (ms)", (row) => milliseconds(row.start_ns)],
  [">Took", (row) => (row.jct_ns === null ? "unfinished" : duration(row.jct_ns))],
  [">With compute", (row) => duration(row.iteration_ns)],
  [">Flows finished", (row) => `${whole(row.finished)} of ${whole(row.flows)}`],
  ["Collective", (row) => [row.collective, row.algorithm].filter(Boolean).join(", ")],
  [">Bus bandwidth (GB/s)", (row) => ratio(row.busbw_bps && row.busbw_bps / 8e9)],
];

const delayColumns = (run) => [
  ["Link, with its queue", (row) => (row.isWire ? toLink(run, row.from, row.to) : [toNode(run, row.from), " → blackboxes → ", toNode(run, row.to)])],
  [">Packets", (row) => atLeast(row.packets, row.complete)],
  ...[["Least", "least_ns"], ["Mean", "mean_ns"], ["Most", "most_ns"], ["Give or take", "bound_ns"]].map(([heading, key]) => [`>${heading}`, (row) => duration(row[key])]),
];

async function delaysOf(run, limit) {
  const [answer, { ways }] = await Promise.all([ask(run, "delays", { limit }), ask(run, "fabric")]), wires = new Set(ways.map(wayName));
  return { ...answer, rows: answer.rows.map((row) => ({ ...row, isWire: wires.has(wayName(row)) })) };
}

const coverageColumns = () => [
  ["Cause", (row) => row.cause],
  ["Where", (row) => [row.node, row.peer].filter(Boolean).join(" → ") || "everywhere"],
  [">From (ms)", (row) => milliseconds(row.start_ns)],
  [">To (ms)", (row) => milliseconds(row.stop_ns)],
  ["It hides", (row) => row.hides.join(", ")],
  ["~Detail", (row) => row.detail],
];

// A loop that lost nothing is no incident, and only the flowsets show it.
function loopsSection(view, run, heading) {
  const columns = [...flowColumns(run), [">From (ms)", (row) => milliseconds(row.start_ns)], ["Through", (row) => joined(row.at.map((node) => toNode(run, node)), " ")]];
  const draw = (box, { rows }) => (table(box, "Loops", columns, rows), note(box, `These are at most ${FIRST_ROWS} of them. The command also lists other notable paths.`));
  const parent = section(view, "Flows that went around a loop"), load = async (limit) => (await ask(run, "flows", { where: "", sort: sortOrder(), limit }), ask(run, "loops", { limit }));
  parent.parentNode.hidden = true;
  new Panel(parent, { run, heading, load, draw, isOptional: true, command: command("path", run, { notable: true }) });
}

function slowdownSection(view, runs) {
  const load = async () => ({ answers: await Promise.all(runs.map((run) => ask(run, "slowdowns"))) });
  const draw = (box, { answers }) => {
    const row = add(box, "div", { class: "beside three" });
    for (const [share, name] of [[50, "Median"], [95, "95th percentile"], [99, "99th percentile"]]) {
      const traces = answers.map(({ rows }, place) => {
        const groups = rows.slice(0, -1), text = groups.map((group) => `${counted(group.flows, "flow")}, ${whole(group.unfinished)} unfinished`);
        return { name: runs[place], mode: "lines+markers", x: groups.map((group) => group.largest_bytes), y: groups.map((group) => group[`slowdown_p${share}`]), text, ...runStyle(runs[place]) };
      });
      chart(row, traces, { title: "Flow size (bytes)", type: "log", dtick: 1 }, { title: `${name} (times the ideal)`, type: "log", minorloglabels: "complete" });
    }
    note(box, "A point is a group of flows that finished, at its largest size. The camera above a chart saves it as SVG.");
    answers.forEach(({ step }, place) => add(box, "code", { class: "command" }, command("fct", runs[place], { step })));
  };
  new Panel(section(view, "Slowdown by flow size"), { load, draw });
}

function seriesSection(view, runs) {
  const load = async () => ({ answers: await Promise.all(runs.map((run) => Promise.all([ask(run, "curves"), ask(run, "fabric")]))) });
  const draw = (box, { answers }) => {
    for (const [kind, [title]] of Object.entries(CURVES)) {
      const drawn = answers.map(([curves, fabric]) => (curves[kind].length ? sampledCurves(curves[kind], kind) : countedCurves(fabric, kind))), row = add(box, "div", { class: "beside" });
      // Runs that stand side by side have one scale.
      const range = [0, 1.05 * largest(drawn.flatMap(({ traces }) => traces.map((trace) => largest(trace.y)))) || 1];
      drawn.forEach(({ time, notes, traces }, place) => {
        if (!traces.length) return;
        const cell = add(row, "div", {}, runs[1] && make("h4", {}, runs[place]));
        chart(cell, traces, time.axis, { title, range });
        note(cell, notes.join(" "));
        add(cell, "code", { class: "command" }, command(answers[place][0][kind].length ? "series" : "ports", runs[place], { flows: kind === "goodput" }));
      });
    }
  };
  new Panel(section(view, "Queues and rates"), { load, draw });
}

async function overview(view, runs, contents) {
  const having = (key) => runs.filter((run) => contents.get(run)[key] && contents.get(run)[key].length !== 0);
  const listing = (title, chosen, question, name, columns, description) => {
    const parent = chosen.length && section(view, title);
    for (const run of chosen) asking(parent, run, question, {}, { heading: runs[1] && run, command: command(name, run), draw: (box, { rows }) => table(box, title, columns(run), rows), ...description?.(run) });
  };
  title(view, runs[1] ? `${runs.length} runs` : `The run ${runs[0]}`);
  const mapped = having("has_fabric");
  if (mapped.length) findingsSection(view, mapped), fabricSection(view, mapped);
  listing("Incidents", having("has_incidents"), "incidents", "diagnose", null, (run) => ({ noun: "incident", load: async (limit) => (await briefly(run), ask(run, "incidents", { limit })), draw: (box, { rows }) => incidentTable(box, run, rows) }));
  // What is above the fold comes first, since the rest of a large run takes seconds.
  await Promise.allSettled(mapped.map((run) => ask(run, "summary")));
  if (!view.isConnected) return;
  listing("Jobs", having("jobs"), "jobs", "jobs", jobColumns, () => ({ noun: "iteration" }));
  flowsSection(view, runs, contents, "");
  for (const run of having("has_flows")) loopsSection(view, run, runs[1] && run);
  if (having("has_times").length) slowdownSection(view, having("has_times"));
  if (mapped.length) seriesSection(view, mapped);
  listing("One-way delays", having("has_delays"), "delays", "delays", delayColumns, (run) => ({ noun: "link", limit: 10, load: (limit) => delaysOf(run, limit) }));
  if (having("has_clocks").length) clocksSection(view, having("has_clocks"), runs[1]);
  listing("What was not seen", mapped, "coverage", "coverage", coverageColumns, () => ({ noun: "gap", none: "Nothing was hidden from the run." }));
}
