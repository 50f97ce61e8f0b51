// The view of one direction of a link: its load, queue and losses over time, and its flows.

const HISTORY = { load: "Load (bit/s)", queue: "Deepest queue (bytes)", loss: "Lost (packets)" };

function historySection(view, run, from, to, { hosts }) {
  const load = async () => {
    const fabric = await ask(run, "fabric"), way = fabric.ways.find((own) => own.from === from && own.reaches.includes(to));
    const curves = await (held ? ask(run, "curves") : ask(run, "curves", { link: `${from}:${to}` })).catch(() => ({ queue: [] }));
    return { way, isSampled: curves.queue.length > 0, fabric: { steps: fabric.steps }, samples: curves.queue.filter(({ name }) => name.replace(/:\d+ → /, " → ") === wayName(way)) };
  };
  const draw = (box, { fabric, way, samples, isSampled }) => {
    const row = add(box, "div", { class: "beside three" }), { ns, axis } = timeAxis(endOf(fabric));
    for (const [measure, title] of Object.entries(HISTORY)) {
      const cell = add(row, "div", {}, make("p", { class: "when" }, `${MEASURES[measure]}: ${described({ way, ...reading(fabric, way, measure, -1) }, measure)}`));
      if (way[measure]) chart(cell, [stepTrace(fabric, way, measure, ns)], axis, { title });
    }
    note(box, "A gap in a line is unknown. Of parallel links, the load is the busiest one's.");
    if (way.to !== to) note(box, `This link crosses blackboxes. The charts are of its first wire, to ${way.to}, with all losses behind that.`);
    if (!isSampled) return;
    const { time, traces } = samples.length ? sampledCurves(samples, "queue") : {};
    if (traces) chart(box, traces, time.axis, { title: "Sampled queue (bytes)" });
    else note(box, "This file holds the samples of only the deepest queues. This command has any of this one:");
    add(box, "code", { class: "command" }, command("series", run, { node: from, peer: to }));
  };
  new Panel(section(view, "Over time"), { run, load, draw, isUrgent: true, command: command("ports", run, { switch: hosts.has(from) ? !hosts.has(to) && to : from }) });
}

async function linkView(view, [run], contents) {
  const [from, to] = ["from", "to"].map((key) => here().get(key) ?? ""), where = `link=${from}:${to}`, has = contents.get(run);
  title(view, `Link from ${from} to ${to}`);
  const { ways } = await ask(run, "fabric"), isThere = (a, b) => ways.some((way) => way.from === a && way.reaches.includes(b));
  if (!view.isConnected) return;
  if (!isThere(from, to)) refuse(`This run has no link from ${from} to ${to}.`);
  if (isThere(to, from)) note(view, "The other direction is ", toLink(run, to, from), ".");
  historySection(view, run, from, to, has);
  if (has.has_flows) {
    const parent = section(view, "Flows");
    parent.before(make("p", { class: "note" }, "These are the flows that the switches at its ends have both counted. A flow of several paths may have passed both, and not this link."));
    flowsPanel(parent, run, where);
    lossSections(view, run, where, has);
  }
  fabricSection(view, [run], () => ({ nodes: [from, to] }));
}
