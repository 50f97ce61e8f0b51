// Every chart is Plotly's.

const RUN_COLOURS = ["#1f5fbf", "#d9531e", "#1d8a5b", "#8e44ad", "#b58900", "#00889c", "#c2185b", "#5d6878"];
const BUSIEST_WAYS = 5;
const CURVES = {
  queue: ["Queue (bytes)", "ports", "the deepest"],
  rate: ["Link rate (bit/s)", "ports", "the mean"],
  goodput: ["Goodput (bit/s)", "flows", "the mean"],
};

// Plotly reads some tags in a label.
const label = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function chart(box, traces, x, y) {
  const axis = (given) => ({ ...given, title: { text: given.title }, exponentformat: "SI", gridcolor: "#eceff3", zeroline: false, automargin: true });
  const layout = {
    xaxis: axis(x),
    yaxis: axis({ rangemode: "tozero", ...y }),
    height: 300,
    margin: { l: 50, r: 10, t: 30, b: 40 },
    colorway: RUN_COLOURS,
    showlegend: true,
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    font: { family: "system-ui, sans-serif", size: 12 },
  };
  const buttons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  const named = traces.map((trace) => ({ line: { width: 1.5 }, ...trace, name: label(trace.name) }));
  return Plotly.react(box, named, layout, { responsive: true, displaylogo: false, modeBarButtons: buttons, toImageButtonOptions: { format: "svg", filename: "hopscope" } });
}

function timeAxis(endNs) {
  const [ns, unit] = endNs > 5e9 ? [1e9, "s"] : endNs > 5e6 ? [1e6, "ms"] : [1e3, "µs"];
  return { ns, title: `Time (${unit})` };
}
const endOf = (runs) => largest(runs.map((run) => run.fabric.steps.at(-1)?.[1] ?? 0));

// Flat over each step. It has a gap where it is unknown, and where the run has no epoch.
function stepTrace(fabric, way, measure, name, ns) {
  const [x, y] = [[], []];
  fabric.steps.forEach(([start, stop], step) => {
    if (step > 0 && start > fabric.steps[step - 1][1]) x.push(null), y.push(null);
    const { value } = reading(fabric, way, measure, step);
    x.push(start / ns, stop / ns);
    y.push(value, value);
  });
  return { x, y, name, mode: "lines" };
}

function drawHistory(runs, { from, to }) {
  const box = one("#history"), time = timeAxis(endOf(runs));
  box.hidden = false;
  one("h3", box).textContent = `From ${from} to ${to}`;
  const titles = { load: "Load (bit/s)", queue: "Deepest queue (bytes)", loss: "Packets lost" };
  Object.entries(titles).forEach(([measure, title], place) => {
    const traces = runs.flatMap((run, number) =>
      run.fabric.ways
        .filter((way) => way.from === from && way.to === to)
        .map((way) => ({ ...stepTrace(run.fabric, way, measure, run.name + (way[measure] ? "" : " (not measured)"), time.ns), line: { color: RUN_COLOURS[number % RUN_COLOURS.length] } })));
    chart(one(".beside", box).children[place], traces, { title: time.title }, { title });
  });
}

function drawSlowdowns(runs) {
  if (!runs.some((run) => run.slowdowns.length)) return;
  const percentiles = [[50, "Median slowdown"], [95, "95th percentile"], [99, "99th percentile"]];
  const boxes = percentiles.map(() => add(one("#slowdown .beside"), "div"));
  percentiles.forEach(([percent, title], place) => {
    const traces = runs.map((run) => ({
      name: run.name,
      mode: "lines+markers",
      x: run.slowdowns.map((group) => group.largest_bytes),
      y: run.slowdowns.map((group) => group[`slowdown_p${percent}`]),
      text: run.slowdowns.map((group) => `${whole(group.flows)} flows, ${whole(group.unfinished)} unfinished`),
    }));
    chart(boxes[place], traces, { title: "Flow size (bytes)", type: "log", dtick: 1 }, { title, type: "log", minorloglabels: "complete" });
  });
}

function sampledCurves(run, kind) {
  const curves = run.curves[kind], [, noun, point] = CURVES[kind];
  const time = timeAxis(largest(curves.map((curve) => curve.x.at(-1))));
  const notes = [];
  if (curves[0].total > curves.length) notes.push(`Showing only the top ${curves.length} of ${whole(curves[0].total)} sampled ${noun}.`);
  if (curves.some((curve) => curve.thinned)) notes.push(`A point is ${point} of several samples.`);
  return { time, notes, traces: curves.map(({ name, x, y }) => ({ name, y, x: x.map((ns) => ns / time.ns), mode: "lines" })) };
}

function countedCurves(run, kind) {
  const measure = kind === "rate" ? "load" : kind, time = timeAxis(endOf([run]));
  const ways = run.fabric.ways.filter((way) => way[measure]);
  const top = ways.map((way) => [largest(way[measure]), way]).sort((a, b) => b[0] - a[0]).slice(0, BUSIEST_WAYS);
  const traces = top.map(([, way]) => stepTrace(run.fabric, way, measure, `${way.from} → ${way.to}`, time.ns));
  const notes = ways.length > top.length ? [`Showing only the top ${top.length} of ${whole(ways.length)} ports.`] : [];
  notes.push(`It is ${CURVES[kind][2]} in each step, by the switches' counters.`);
  if (run.target === "sim") notes.push('The key "series" of a scenario samples more finely.');
  return { time, notes, traces };
}

function drawSeries(runs) {
  for (const [kind, [title]] of Object.entries(CURVES)) {
    const row = add(one("#series"), "div", { class: "beside" });
    const drawn = runs.map((run) => (run.curves[kind].length ? sampledCurves : countedCurves)(run, kind));
    if (!drawn.some(({ traces }) => traces.length)) continue;
    const cells = runs.map(() => add(row, "div"));
    // Runs that stand side by side have one scale.
    const range = [0, 1.05 * largest(drawn.flatMap(({ traces }) => traces.map((trace) => largest(trace.y)))) || 1];
    drawn.forEach(({ time, notes, traces }, number) => {
      if (!traces.length) return;
      if (runs.length > 1) add(cells[number], "h3", {}, runs[number].name);
      chart(add(cells[number], "div"), traces, { title: time.title }, { title, range });
      add(cells[number], "p", { class: "note" }, notes.join(" "));
    });
  }
}
