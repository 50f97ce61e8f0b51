// Lists of flows, and the view of one flow.

const protocol = (flow) => PROTOCOLS[flow.proto] ?? String(flow.proto);
const bracketed = (address) => (address.includes(":") ? `[${address}]` : address);

// A tunnelled flow's hosts are the ends of its tunnel.
function endpoint(flow, end, port) {
  const host = flow[`${end}_host`], outer = flow[`outer_${end}`];
  return outer ? `${bracketed(flow[end])}:${port} via ${host ?? outer}` : `${host ?? bracketed(flow[end])}:${port}`;
}
const flowName = (flow) => `${endpoint(flow, "src", flow.sport)} → ${endpoint(flow, "dst", flow.dport)}`;
const connectionName = (flow) => [bracketed(flow.outer_src ?? flow.src), bracketed(flow.outer_dst ?? flow.dst), flow.sport, flow.dport].filter((field) => field !== null).join(":");

// The filter that chooses it. The short one may also match a tunnelled twin.
function flowFilter(flow, isExact = false) {
  const details = DETAILS.filter((name) => isExact || flow[name] !== null).map((name) => `${name}=${flow[name] ?? "-"}`);
  const ends = isExact ? `inner_src=${flow.src} inner_dst=${flow.dst} sport=${flow.sport} dport=${flow.dport}` : [bracketed(flow.src), bracketed(flow.dst), flow.sport, flow.dport].join(":");
  return [ends, `proto=${protocol(flow)}`, ...details].join(" ");
}

const flowColumns = (run, isExact) => [
  ["Flow", (flow) => anchor(viewAddress("flow", run, { q: flowFilter(flow, isExact) }), flowName(flow))],
  ["Protocol", (flow) => [protocol(flow), ...DETAILS.slice(0, 4).filter((name) => flow[name] !== null).map((name) => `${name}=${flow[name]}`)].join(" ")],
];
const jobsColumn = (run) => ["Job", (flow) => joined((flow.jobs ?? []).map((job) => toJob(run, job)), ", ")];
const slowdownOf = (flow) => (isUnfinished(flow) ? "unfinished" : ratio(flow.slowdown));

function jobsNote(box, run, jobs) {
  const listed = Object.entries(jobs).map(([job, count]) => [toJob(run, job), ` (${counted(count, "flow")})`]);
  if (listed.length) note(box, "Jobs among them: ", joined(listed, ", "), ".");
}

function flowsPanel(parent, run, where, { heading, isExact, sort = sortOrder(), none } = {}) {
  const columns = [
    ...flowColumns(run, isExact),
    [">Bytes", (flow) => atLeast(flow.min_bytes, flow.bytes !== null), "bytes"],
    [">Packets", (flow) => atLeast(flow.min_packets, flow.packets !== null), "packets"],
    [">Lost", (flow) => atLeast(flow.lost, flow.lost_complete), "lost"],
    [">Took", (flow) => duration(flow.fct_ns) + (flow.transfers > 1 && !isUnfinished(flow) ? `, the slowest of ${whole(flow.transfers)}` : ""), "fct"],
    [">Slowdown", slowdownOf, "slowdown"],
    jobsColumn(run),
  ];
  const draw = (box, { rows, jobs }) => (table(box, "Flows", columns, rows, sort), jobsNote(box, run, jobs));
  asking(parent, run, "flows", { where, sort }, { heading, draw, none, noun: "flow", command: command("flows", run, { totals: true, where, sort: sort !== "bytes" && sort }) });
}

// A list of the run's flows; or of its connections, if it has only the hosts' records.
function flowsSection(view, runs, contents, where) {
  const parent = section(view, "Flows");
  for (const run of runs) {
    const heading = runs[1] && run;
    if (contents.get(run).has_flows) flowsPanel(parent, run, where, { heading });
    else if (contents.get(run).has_records && !where) connectionsPanel(parent, run, heading);
    else note(parent, `${run} has no flowsets to search, since no switch of it kept any.`);
  }
}

function connectionsPanel(parent, run, heading) {
  const columns = [
    ["End of a connection", (end) => anchor(viewAddress("flow", run, { q: connectionName(end) }), connectionName(end))],
    ["Host", (end) => end.host],
    ["Transport", (end) => end.transport],
    [">From (ms)", (end) => milliseconds(end.start_ns)],
    [">To (ms)", (end) => milliseconds(end.stop_ns)],
    [">Packets sent", (end) => atLeast(end.packets, end.complete)],
  ];
  asking(parent, run, "records", {}, { heading, noun: "recorded end", command: command("rerun", run), draw: (box, { rows }) => table(box, "Connections", columns, rows) });
}

const packetColumns = (run) => [
  [">Time (µs)", (row) => microseconds(row.time_ns)],
  ["Link", (row) => toLink(run, row.from, row.to)],
  ...flowColumns(run),
  ...[["IP id", "ip_id"], ["PSN", "psn"], ["Sequence", "seq"], ["TTL", "ttl"]].map(([heading, key]) => [`>${heading}`, (row) => row[key]]),
  ["Remark", (row) => (row.confirmed === false ? "may yet arrive" : "")],
];

function lossesPanel(parent, run, where, heading) {
  const place = (row) => (row.from.length === 1 && row.to.length === 1 ? toLink(run, row.from[0], row.to[0]) : `after ${row.from.join(" ")}`);
  const columns = [...flowColumns(run), ["Where", place], [">Lost", (row) => atLeast(row.lost, row.complete)], ["By", (row) => row.method]];
  const draw = (box, { rows }) => table(box, "Losses", columns, rows);
  asking(parent, run, "flow_losses", { where }, { heading, draw, noun: "loss record", command: command("path", run, { loss: true, where }) });
}

function lossSections(view, run, where, contents) {
  lossesPanel(section(view, "Losses"), run, where);
  if (!contents.has_digests) return;
  const list = (box, { rows }) => table(box, "Lost packets", packetColumns(run), rows);
  asking(section(view, "Lost packets"), run, "lost_packets", { where }, { draw: list, noun: "lost packet", command: command("loss", run, { packets: true, where }) });
}

// The page's search. The map shows the nodes that it names.
function flowsView(view, runs, contents) {
  const where = here().get("q") ?? "";
  title(view, where ? `Flows of ${where}` : "All flows");
  flowsSection(view, runs, contents, where);
  note(view, "Every word must hold. A word is a node, an address or a prefix, a port, a protocol, SRC:DST[:SPORT[:DPORT]], or KEY=VALUE with one of the keys ", `${KEYS.join(", ")}.`);
  const namesIn = (run) => where.split(/[\s:=]+/).filter((name) => contents.get(run).nodes.has(name));
  const mapped = runs.filter((run) => contents.get(run).has_fabric && namesIn(run).length);
  if (mapped.length) fabricSection(view, mapped, (run) => ({ nodes: namesIn(run) }));
}
