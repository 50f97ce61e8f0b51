// The view of a sweep: one figure against one setting, and the runs behind each point.

const USUAL_FIGURES = ["iteration_ns", "jct_ns", "slowdown_p99"];
const FIGURE_UNITS = { ns: [1e3, "µs"], bps: [8e9, "GB/s"], bytes: [1e3, "KB"] };
const FIGURE_WORDS = { jct: "job time", iteration: "iteration time", busbw: "bus bandwidth", algbw: "algorithm bandwidth" };

// Gives the number by which its values are divided, and its name with its unit.
function figureAxis(column) {
  const [, name, last] = /^(.*?)(?:_(ns|bps|bytes))?$/s.exec(column), words = name.replace(/[a-z]+$/, (end) => FIGURE_WORDS[end] ?? end).replaceAll("_", " ");
  const [scale, unit] = FIGURE_UNITS[last] ?? [1, name.startsWith("slowdown") ? "times the ideal" : "count"];
  return [scale, `${words} (${unit})`];
}

const runsOf = (row) => site.sweep.runs.filter((run) => site.sweep.settings.every((key) => run[key] === row[key])).map((run) => [run.run, run.seed]);

function drawSweep(parent, rows, x, y) {
  const [scale, title] = figureAxis(y), others = site.sweep.settings.filter((key) => key !== x && unique(rows.map((row) => row[key])).length > 1);
  const areNumbers = rows.every((row) => row[x] !== "" && Number.isFinite(Number(row[x])));
  const traces = [...grouped(rows, (row) => others.map((key) => `${key}=${row[key]}`).join(", "))].map(([name, own]) => {
    const of = areNumbers ? own.sort((a, b) => a[x] - b[x]) : own, over = (row, key) => (row[key] === null || row[key] === undefined ? null : row[key] / scale);
    const error_y = { array: of.map((row) => (over(row, `${y}_high`) ?? over(row, y)) - over(row, y)), thickness: 1 }, { line, marker } = styleOf("setting", name);
    return { name: name || title, mode: "lines+markers", x: of.map((row) => (areNumbers ? Number(row[x]) : label(row[x]))), y: of.map((row) => over(row, y)), error_y, line, marker: { ...marker, size: 9 }, customdata: of.map((row) => ({ runs: runsOf(row) })) };
  });
  const onClick = ({ runs }) => runs.length && (location.hash = viewAddress(null, runs[0][0]));
  chart(parent, traces, { title: x === "size" ? "Flow size (bytes)" : x, type: areNumbers ? "linear" : "category" }, { title }, { height: 360, onClick });
}

function sweepView(view) {
  const { settings, columns, folder } = site.sweep, rows = rowsOf(columns), totals = rows.filter((row) => row.size === "all");
  const figures = Object.keys(columns).slice(settings.length + 1).filter((name) => !/_(low|high)$/.test(name) && columns[name].some((value) => value !== null));
  const places = [...settings.filter((key) => unique(columns[key]).length > 1), "size"], chosen = (key, options, usual) => (options.includes(here().get(key)) ? here().get(key) : usual);
  const x = chosen("x", places, places[0]), y = chosen("y", figures, USUAL_FIGURES.find((name) => figures.includes(name)) ?? figures[0]);
  title(view, `The sweep ${site.title}`);

  const plots = section(view, "Plots", ""), controls = make("div", { class: "controls" });
  plots.before(controls);
  choice(controls, "Figure", figures.map((name) => [name, figureAxis(name)[1]]), y, (value) => (location.hash = changed({ y: value })));
  choice(controls, "against", places.map((name) => [name, name]), x, (value) => (location.hash = changed({ x: value })));
  const bySize = rows.filter((row) => row.size !== "all"), sized = bySize.some((row) => row[y] !== null) ? y : "slowdown_p99";
  if (x !== "size") drawSweep(plots, totals, x, y);
  if (bySize.length) drawSweep(plots, bySize, "size", sized);
  note(plots.parentNode, "A point is the mean over the seeds, with its 95% interval. A click on it opens its first run.");

  const [scale, name] = figureAxis(y), value = (row) => (row[y] === null ? "unknown" : ratio(row[y] / scale) + (row[`${y}_high`] ? ` ± ${ratio((row[`${y}_high`] - row[y]) / scale)}` : ""));
  const seeds = (row) => joined(runsOf(row).map(([run, seed]) => anchor(viewAddress(null, run), `seed ${seed}`)), ", ");
  const listed = add(section(view, "Runs"), "div"), firsts = totals.flatMap((row) => runsOf(row)[0]?.[0] ?? []);
  table(listed, "Runs", [...settings.map((key) => [key, (row) => row[key]]), [`>${name}`, value], [">Flows", (row) => whole(row.flows)], [">Unfinished", (row) => whole(row.unfinished)], ["~Runs", seeds]], totals);
  if (firsts[1] && firsts.length <= site.most_runs) note(listed, anchor(viewAddress(null, firsts), "Compare the first run of each row side by side"));
  note(listed, "These rows are in ", make("code", {}, `${folder}/table.csv`), ", which ", make("code", {}, "hopscope sweep"), " writes.");
}
