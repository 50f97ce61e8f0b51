// The view of one flow: its paths over time, its losses, why it was slow, and its packets.

const ENDINGS = { loop: "loop through", blackhole: "lost after", denied: "denied at", "in-flight": "in flight after", unknown: "unknown after" };

function remarks(row) {
  const said = [row.state !== "ok" && `${ENDINGS[row.state]} ${row.at.join(" ")}`, row.changed_at && `changed at ${row.changed_at}`, row.departs_at && `left our routes at ${row.departs_at}`];
  return [...said, !row.complete && "incomplete"].filter(Boolean).join("; ");
}

// Epochs that follow each other with the same path and the same remarks become one row.
function stretches(rows) {
  const found = [];
  for (const row of rows) {
    const last = found.at(-1), kind = JSON.stringify([row.path, row.steps, remarks(row)]);
    if (last?.kind !== kind || last.stop_ns !== row.start_ns) found.push({ ...row, kind });
    else Object.assign(last, { stop_ns: row.stop_ns, packets: last.packets.map((n, place) => (n === null || row.packets[place] === null ? null : n + row.packets[place])) });
  }
  return found;
}

// Switches that the flow took side by side share a step.
const stepsOf = (row) => [...grouped(row.path.map((name, place) => ({ name, packets: row.packets[place], step: row.steps[place] ?? name })), (hop) => hop.step).values()];

function pathsSection(view, run, where) {
  const hop = ({ name, packets }) => [toNode(run, name), ` (${packets === null ? "?" : whole(packets)})`];
  const columns = [
    [">From (ms)", (row) => milliseconds(row.start_ns)],
    [">To (ms)", (row) => milliseconds(row.stop_ns)],
    ["~Path (packets)", (row) => joined(stepsOf(row).map((step) => joined(step.map(hop), " | ")), " → ")],
    ["Remarks", (row) => (["loop", "blackhole"].includes(row.state) ? make("span", { class: "fault" }, remarks(row)) : remarks(row))],
  ];
  const draw = (box, { rows }) => table(box, "Paths", columns, stretches(rows));
  asking(section(view, "Paths over time"), run, "paths", { where }, { draw, limit: MOST_ROWS, noun: "epoch", command: command("path", run, { where }) });
  // The map has its path, the places of its losses, and any blackbox between two of those.
  fabricSection(view, [run], async (_, fabric) => {
    const [paths, losses] = await Promise.all(["paths", "flow_losses"].map((name) => ask(run, name, { where, limit: MOST_ROWS }).catch(() => ({ rows: [] }))));
    const nodes = unique([...paths.rows.map((row) => [row.src_host, row.path, row.dst_host]), ...losses.rows.map((row) => [row.from, row.to])].flat(2).filter(Boolean));
    const isBetween = ({ name, kind }) => kind === "blackbox" && fabric.ways.filter((way) => way.from === name && nodes.includes(way.to)).length > 1;
    return { nodes: [...nodes, ...fabric.nodes.filter(isBetween).map((node) => node.name)] };
  });
}

function incidentsOfFlow(view, run, where) {
  const draw = (box, { rows }) => table(box, "Incidents", [["Incident", (row) => toIncident(run, row)], [">Lost", (row) => whole(row.packets)]], rows);
  asking(section(view, "Incidents that hurt it"), run, "flow_incidents", { where }, { draw, isOptional: true, command: command("diagnose", run, { flows: true }) });
}

// Of a flow, or of a job.
function whySlowSection(view, run, question, chosen) {
  const columns = [
    ["Part", (row) => [row.part, row.reason].filter(Boolean).join(": ")],
    ["Where", (row) => (row.from && row.to ? toLink(run, row.from, row.to) : row.host && toNode(run, row.host))],
    [">Time", (row) => duration(row.time_ns)],
    [">Share", (row) => percent(row.share)],
    ["~Why", (row) => [row.detail, row.rivals ? [row.detail ? "; " : "", `shared with ${counted(row.rivals, "flow")}, such as `, joined(row.top_rivals.slice(0, 3).map((name) => toFlows(run, name, name)), ", ")] : null]],
  ];
  const draw = (box, { rows }) => {
    const [took, ideal] = [rows[0].elapsed_ns, rows[0].ideal_ns].map(duration);
    add(box, "p", {}, isUnfinished(rows[0]) ? `It did not finish in ${took}. The ideal for what it delivered is ${ideal}.` : `It took ${took}, where its ideal is ${ideal}.`);
    table(box, "Why it was slow", columns, rows);
  };
  asking(section(view, "Why it was slow"), run, question, chosen, { draw, noun: "part", none: "It took no longer than its ideal time.", command: command("why-slow", run, chosen) });
}

function drawSequence(box, points) {
  const rows = rowsOf(points), time = timeAxis(largest(rows.map((row) => row.time_ns)));
  const sent = [...grouped(rows, (row) => `${row.src} ${row.sport}`).values()].sort((a, b) => b.length - a.length)[0];
  if (!sent) return;
  // TCP's sequence numbers count bytes and wrap at 32 bits, and RoCE's count packets and wrap at 24.
  const isTcp = sent[0].proto === 6, wrap = 2 ** (isTcp ? 32 : 24), half = wrap / 2;
  sent.forEach((row, place) => (row.offset = place ? sent[place - 1].offset + (((row.seq - sent[place - 1].seq + wrap + half) % wrap) - half) : 0));
  const kinds = grouped(sent, (row) => (row.lost ? "Lost" : row.resent ? "Sent again" : row.lost === null ? "Fate unknown" : "Arrived"));
  const markers = { Arrived: { color: COLOURS[0], size: 3 }, "Fate unknown": { color: COLOURS[7], symbol: "circle-open" }, Lost: { color: "#b3261e", symbol: "x", size: 8 }, "Sent again": { color: COLOURS[2], symbol: "diamond" } };
  const traces = [...kinds].map(([name, of]) => ({ name, mode: "markers", marker: markers[name], x: of.map((row) => row.time_ns / time.ns), y: of.map((row) => row.offset) }));
  chart(box, traces, time.axis, { title: isTcp ? "Sequence (bytes)" : "PSN (packets)" });
}

function packetsSection(view, run, flow) {
  const fate = (row) => [row.lost === null && "fate unknown", ...["lost", "marked", "trimmed", "resent"].filter((key) => row[key])].filter(Boolean).join(", ");
  const columns = [
    [">Time (µs)", (row) => microseconds(row.time_ns)],
    ["From", (row) => row.src_host ?? row.src],
    ["Flags", (row) => row.flags],
    ...[["Sequence", "seq"], ["ACK", "ack"], ["Size (bytes)", "size_bytes"], ["Window (bytes)", "window_bytes"]].map(([heading, key]) => [`>${heading}`, (row) => whole(row[key])]),
    [">Rate", (row) => rate(row.rate_bps)],
    [">Timer", (row) => duration(row.timer_ns)],
    ["Remarks", fate],
  ];
  const draw = (box, { rows, points, data }) => {
    drawSequence(box, points);
    if (points.seq.length < data) note(box, `The chart has only ${whole(points.seq.length)} of the ${whole(data)} data packets.`);
    table(box, "Packets", columns, rows);
  };
  asking(section(view, "Packets"), run, "packets", { flow }, { draw, noun: "packet", command: command("rerun", run, { flow }) });
}

async function flowView(view, [run], contents) {
  const where = here().get("q") ?? "", has = contents.get(run), heading = title(view, `Flow ${where}`);
  let name = where;
  if (has.has_flows) {
    flowsPanel(section(view, "Totals"), run, where, { isExact: true, sort: "bytes" });
    const { rows: [flow], count } = await ask(run, "flows", { where, sort: "bytes", limit: FIRST_ROWS }).catch(() => ({ rows: [] }));
    if (!view.isConnected || !(count <= 1)) return;
    if (flow) (heading.textContent = `Flow ${flowName(flow)}`), pathsSection(view, run, where);
    if (has.has_incidents && has.has_digests) incidentsOfFlow(view, run, where);
    lossSections(view, run, where, has);
    if (!flow) return;
    // A flow of ACKs has no id. TCP's go by the name of the other direction, and RoCE's by their own.
    const back = { src: flow.dst, dst: flow.src, outer_src: flow.outer_dst, outer_dst: flow.outer_src, ...(flow.proto === 6 ? { sport: flow.dport, dport: flow.sport } : { sport: flow.sport, dport: null }) };
    name = String(flow.id ?? connectionName(flow.proto === 6 ? back : { ...flow, dport: null }));
    if (flow.proto === 6 || flow.qp !== null) heading.after(make("p", { class: "note" }, toFlows(run, connectionName(back), "The other direction of its connection")));
  }
  const isTimed = !has.has_fabric || has.has_times;
  if (isTimed) whySlowSection(view, run, "why_slow", { flow: name });
  if (has.has_records) packetsSection(view, run, name);
  else if (isTimed) note(view, "Its hosts kept no record, so its packets cannot be shown. The key ", make("code", {}, "record: true"), " keeps one.");
}
