// Every chart is Plotly's.

const COLOURS = ["#1f5fbf", "#d9531e", "#1d8a5b", "#8e44ad", "#9a7400", "#00889c", "#c2185b", "#5d6878"];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "x", "star"];
const BUSIEST_WAYS = 5;
const CURVES = {
  queue: ["Queue (bytes)", "ports", "the deepest"],
  rate: ["Link rate (bit/s)", "ports", "the mean"],
  goodput: ["Goodput (bit/s)", "flows", "the mean"],
};

// A link, a flow or a run keeps its colour, its dashes and its marker in every chart.
const styles = new Map();
function styleOf(kind, name) {
  const known = styles.get(kind) ?? styles.set(kind, new Map()).get(kind);
  const number = known.get(name) ?? known.set(name, known.size).get(name), color = COLOURS[number % COLOURS.length];
  return { line: { color, dash: DASHES[number % DASHES.length], width: 1.5 }, marker: { color, symbol: SYMBOLS[number % SYMBOLS.length] } };
}
const runStyle = (run) => styleOf("run", run);
if (!site.sweep) [...folders.keys()].forEach(runStyle);

// Plotly reads some tags in a label.
const label = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

// Plotly comes last in the page, so that the first questions are under way while it loads.
const plotly = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
const chartSizes = new ResizeObserver((changes) => {
  for (const { target } of changes) if (target.layout && target.clientWidth && target.layout.width !== target.clientWidth) Plotly.relayout(target, { width: target.clientWidth });
});

function chart(parent, traces, x, y, { height = 300, onClick } = {}) {
  const box = add(parent, "div", { class: "chart", role: "figure", "aria-label": `${y.title} against ${x.title}`, "aria-busy": "true", style: `min-height: ${height}px` });
  const axis = (given) => ({ exponentformat: "SI", gridcolor: "#eceff3", zeroline: false, automargin: true, ...given, title: { text: label(given.title) } });
  const layout = {
    xaxis: axis(x),
    yaxis: axis({ rangemode: "tozero", ...y }),
    height,
    margin: { l: 50, r: 10, t: 30, b: 40 },
    showlegend: true,
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    font: { family: "system-ui, sans-serif", size: 12 },
  };
  const options = { displaylogo: false, modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]], toImageButtonOptions: { format: "svg", filename: "hopscope" } };
  plotly.then(async () => {
    await pause(0);
    if (!box.isConnected) return;
    await Plotly.newPlot(box, traces.map((trace) => ({ ...trace, name: label(trace.name) })), { ...layout, width: box.clientWidth }, options);
    if (onClick) box.on?.("plotly_click", ({ points: [point] }) => onClick(point.customdata));
    chartSizes.observe(box);
    box.ariaBusy = "false";
  });
}

function dropCharts(within) {
  for (const box of all(".js-plotly-plot", within)) chartSizes.unobserve(box), Plotly.purge(box);
}

function timeAxis(endNs) {
  const [ns, unit] = endNs > 5e9 ? [1e9, "s"] : endNs > 5e6 ? [1e6, "ms"] : [1e3, "µs"];
  return { ns, axis: { title: `Time (${unit})`, exponentformat: "none" } };
}
const endOf = (fabric) => fabric.steps.at(-1)?.[1] ?? 0;
const wayName = (way) => `${way.from} → ${way.to}`;

// Flat over each step. It has a gap where it is unknown, and where the run has no epoch.
function stepTrace(fabric, way, measure, ns) {
  const [x, y] = [[], []];
  fabric.steps.forEach(([start, stop], step) => {
    if (step > 0 && start > fabric.steps[step - 1][1]) x.push(null), y.push(null);
    const { value } = reading(fabric, way, measure, step);
    x.push(start / ns, stop / ns);
    y.push(value, value);
  });
  return { x, y, mode: "lines", name: wayName(way), ...styleOf("link", wayName(way)) };
}

function sampledCurves(curves, kind) {
  const [, noun, point] = CURVES[kind], time = timeAxis(largest(curves.map((curve) => curve.x.at(-1)))), notes = [];
  if (curves[0].total > curves.length) notes.push(`Showing only the top ${curves.length} of ${whole(curves[0].total)} sampled ${noun}.`);
  if (curves.some((curve) => curve.thinned)) notes.push(`A point is ${point} of several samples.`);
  const style = (name) => styleOf(noun === "ports" ? "link" : "flow", name);
  return { time, notes, traces: curves.map(({ name, x, y }) => ({ name, y, x: x.map((ns) => ns / time.ns), mode: "lines", ...style(name) })) };
}

function countedCurves(fabric, kind) {
  const measure = kind === "rate" ? "load" : kind, time = timeAxis(endOf(fabric));
  const ways = fabric.ways.filter((way) => way[measure]);
  const top = ways.map((way) => [largest(way[measure]), way]).sort((a, b) => b[0] - a[0]).slice(0, BUSIEST_WAYS);
  const notes = ways.length > top.length ? [`Showing only the top ${top.length} of ${whole(ways.length)} ports.`] : [];
  notes.push(`It is ${CURVES[kind][2]} in each step, by the switches' counters. A gap is unknown.`);
  return { time, notes, traces: top.map(([, way]) => stepTrace(fabric, way, measure, time.ns)) };
}
