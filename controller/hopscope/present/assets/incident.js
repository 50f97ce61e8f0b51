// The view of one incident: its place, the flows and jobs that it hurt, and its lost packets.

async function incidentView(view, [run], contents) {
  const incident = here().get("incident") ?? "", heading = title(view, `Incident ${incident}`);
  const load = async () => {
    const answer = await ask(run, "incidents"), rows = answer.rows.filter((row) => String(row.incident) === incident);
    return rows.length ? { ...answer, rows, count: 1 } : refuse(`This run has no incident ${incident}.`);
  };
  const draw = (box, { rows }) => {
    heading.textContent = `Incident ${incident}: ${rows[0].cause} at ${rows[0].nodes.join(" ")}`;
    incidentTable(box, run, rows, { evidence: false });
    add(box, "p", {}, evidenceOf(run, rows[0]));
    if (rows[0].candidates?.length) note(box, `It may be ${rows[0].candidates.join(", ")}.`);
  };
  new Panel(section(view, "Diagnosis"), { run, load, draw, command: command("diagnose", run, { incident }) });
  const [found] = (await load().catch(() => ({ rows: [] }))).rows;
  if (!found || !view.isConnected) return;

  const [a, b] = found.nodes, hurt = section(view, "Flows that it hurt");
  if (found.packets && found.flows) {
    const share = (flow) => (flow.min_packets === null ? null : (flow.complete ? "" : "≤ ") + percent(Math.min(flow.packets / flow.min_packets, 1)));
    const columns = [...flowColumns(run), [">Lost here", (flow) => atLeast(flow.packets, found.complete)], [">Of its packets", share], [">Slowdown", slowdownOf], jobsColumn(run)];
    const list = (box, { rows, jobs }) => (table(box, "Flows", columns, rows), jobsNote(box, run, jobs));
    asking(hurt, run, "incident_flows", { incident }, { draw: list, noun: "flow", command: command("diagnose", run, { incident, flows: true }) });
  } else if (found.top_flows?.length) {
    note(hurt, "No lost packet could be listed. These flows sent packets again: ", joined(found.top_flows.map((name) => toFlows(run, name, name)), ", "), ".");
  } else if (found.nodes.length === 2 && found.packets) {
    note(hurt, "No digest lists its packets. These are the flows whose counters show a loss on its link, at any time.");
    for (const ends of [[a, b], [b, a]]) lossesPanel(hurt, run, `link=${ends.join(":")}`, toLink(run, ...ends));
  } else if (found.nodes.length === 2) {
    note(hurt, "It lost no packet that could be listed. These are the flows that used its link, at any time.");
    const sort = sortOrder(contents.get(run).has_times ? "slowdown" : "bytes");
    for (const ends of [[a, b], [b, a]]) flowsPanel(hurt, run, `link=${ends.join(":")}`, { heading: toLink(run, ...ends), sort });
  } else {
    note(hurt, "It lost no packet that could be listed. Each of its nodes leads to the flows there.");
  }
  fabricSection(view, [run], () => ({ nodes: found.nodes }));
  if (!found.packets || !found.flows) return;
  const list = (box, { rows }) => table(box, "Lost packets", packetColumns(run), rows);
  asking(section(view, "Lost packets"), run, "incident_packets", { incident }, { draw: list, noun: "lost packet", command: command("diagnose", run, { incident, packets: true }) });
}
