// The fabric of each run, with every link in two halves, and the controls that the maps share.

const PALETTE = [[190, 199, 212], [250, 190, 70], [225, 85, 40], [120, 10, 70]];
const MARKED_LOSSES = 12;
const LISTED_LINKS = 5;
const PLAY_MS = 400;

let paintMaps = () => {};

function colour(share) {
  const at = Math.min(Math.max(share, 0), 1) * (PALETTE.length - 1), low = Math.min(Math.floor(at), PALETTE.length - 2);
  return `rgb(${PALETTE[low].map((channel, n) => Math.round(channel + (PALETTE[low + 1][n] - channel) * (at - low)))})`;
}

function drawBox(svg, run, box, isChosen) {
  const [first, last] = [box.nodes[0].name, box.nodes.at(-1).name], count = counted(box.nodes.length, box.kind === "host" ? "host" : "node");
  const names = !box.fold ? [box.name] : box.tier === 0 ? [count, `×${box.nodes.length}`] : [`${box.fold} ×${box.nodes.length}`, box.fold, `×${box.nodes.length}`];
  const text = names.find((name) => 7.2 * name.length + 6 < box.room - 2), [w, h] = text ? [7.2 * text.length + 6, 20] : [Math.min(box.room * 0.7, 14), 10];
  const group = add(svg, "g", { class: `${box.kind} ${box.fold ? "fold" : ""} ${isChosen ? "chosen" : ""}`, "data-name": box.fold ?? box.name });
  add(group, "rect", { x: box.x - w / 2, y: box.y - h / 2, width: w, height: h, rx: text && !box.fold ? 6 : 0 });
  add(group, "title", {}, box.fold ? `${box.fold}: ${count}, ${first} to ${last}. A click opens it.` : box.name);
  if (text || isChosen) add(group, "text", { x: box.x, y: box.y + (text ? 0 : 14) }, text ?? box.name);
  if (box.label) add(group, "text", { x: box.x, y: box.y + 24 }, box.label.length * 7 < box.room ? box.label : `…${box.label.slice(-box.room / 7)}`);
  group.onclick = () => (location.hash = box.fold ? changed({ open: [...here().getAll("open"), box.fold] }) : toNode(run, box.name).hash);
}

// `focus` has the chosen `nodes`. It gives the folds that are drawn.
function drawFabric(parent, run, { fabric, focus, reads }, measure, most) {
  const width = parent.clientWidth, chosen = new Set(focus.nodes);
  const { boxes, boxOf } = boxesOf(fabric, new Set(here().getAll("open")), chosen);
  const { height, bend } = PLACERS[fabric.shape](boxes, width, boxOf);
  const svg = add(parent, "svg", { role: "img", "aria-label": "The fabric. The table below it lists its links.", viewBox: `0 0 ${width} ${height}`, class: chosen.size ? "focused" : "" });
  boxes.forEach((box, number) => (box.number = number));
  const bundles = grouped(reads, ({ way }) => boxOf.get(way.from).number * boxes.length + boxOf.get(way.to).number);
  const halves = [...bundles.values()].map((of) => ({ ...together(of, measure), links: of.length })).sort((a, b) => a.weight - b.weight);
  const thin = halves.length > 400 ? 0.8 : 2, marks = [];
  for (const half of halves) {
    const { way, value, partly, weight, links } = half, { d, mark } = halfLink(boxOf.get(way.from), boxOf.get(way.to), bend, fabric.shape === "path");
    const share = measure === "loss" && value ? 0.3 + (0.7 * Math.min(weight / most, 1)) : Math.max(weight / most, 0); // A single loss must show.
    const isChosen = chosen.has(way.from) + chosen.has(way.to) >= Math.min(chosen.size || 1, 2);
    const classes = `${value === null ? "unknown" : partly ? "partly" : ""} ${isChosen ? "chosen" : ""}`;
    const path = add(svg, "path", { d, class: classes, stroke: colour(share), "stroke-width": thin + 3 * Math.min(share, 1), "data-from": way.from, "data-to": way.to });
    add(path, "title", {}, `${links > 1 ? `${whole(links)} links, of which the worst is ` : ""}${wayName(way)}: ${described(half, measure)}`);
    path.onclick = () => (location.hash = toLink(run, way.from, way.to).hash);
    if (measure === "loss" && value && (isChosen || !chosen.size)) marks.unshift({ x: mark[0], y: mark[1], value });
  }
  for (const box of boxes) drawBox(svg, run, box, !box.fold && chosen.has(box.name));
  // The greatest losses are written on their links, where there is room.
  const written = [];
  for (const { x, y, value } of marks) {
    if (written.length === MARKED_LOSSES || written.some((at) => Math.abs(at.x - x) < 44 && Math.abs(at.y - y) < 14)) continue;
    written.push({ x, y });
    add(svg, "text", { class: "lost", x, y }, `✕ ${whole(value)}`);
  }
  return unique(boxes.map((box) => box.fold).filter(Boolean));
}

function drawMap(parent, run, map, measure, step, most) {
  const { fabric, focus, reads } = map, span = fabric.steps[step], isPath = fabric.shape === "path";
  add(parent, "p", { class: "when" }, `${MEASURES[measure]} ${step < 0 ? "over the whole run" : span ? `from ${moment(span[0])} to ${moment(span[1])}` : "after its end"}`);
  if (measure === "load" && fabric.steps.length === 1 && !isPath) note(parent, `This run has one epoch, so a load is the mean over all of its ${duration(endOf(fabric))}, however soon the traffic ended. A shorter epoch shows the peaks.`);
  const folds = drawFabric(parent, run, map, measure, most), open = here().getAll("open");
  if (folds.length || open.length) {
    const controls = add(parent, "div", { class: "controls" });
    if (folds.length) choice(controls, "Unfold", [["", "…"], ...folds.map((fold) => [fold, fold])], "", (fold) => (location.hash = changed({ open: [...open, fold] })));
    if (open.length) controls.append(anchor(changed({ open: null }), "Fold all again"));
  }
  const ends = ({ way }) => focus.nodes.includes(way.from) + focus.nodes.includes(way.to), near = reads.filter((read) => (focus.nodes.length ? ends(read) >= Math.min(focus.nodes.length, 2) : read.value));
  const listed = isPath ? reads : near.sort((a, b) => b.weight - a.weight).slice(0, focus.nodes.length ? FIRST_ROWS : LISTED_LINKS);
  const columns = [[isPath ? "Segment" : focus.nodes.length ? "Link" : "Worst links", ({ way }) => toLink(run, way.from, way.to)], [MEASURES[measure], (read) => described(read, measure)]];
  if (listed.length) table(parent, "Links", columns, listed);
  const unsure = reads.filter((read) => read.value === null || read.partly).length;
  if (unsure) note(parent, `${whole(unsure)} of ${counted(reads.length, "direction")} of links ${unsure === 1 ? "is" : "are"} dashed, and may have more than is shown.`);
  const times = span ? { since: span[0], until: span[1] } : {};
  if (reads.some((read) => read.way[measure])) add(parent, "code", { class: "command" }, command(measure === "loss" ? "loss" : "ports", run, times));
}

function mapControls(parent) {
  const buttons = Object.keys(MEASURES).map((value) => make("button", { value }, value[0].toUpperCase() + value.slice(1)));
  const [play, slider] = [make("button", { id: "play" }, "Play"), make("input", { id: "time", type: "range", min: 0, max: 0, "aria-label": "Time" })];
  const legend = make("span", { id: "legend" }, "0", make("i", { style: `background: linear-gradient(to right, ${PALETTE.map((rgb) => `rgb(${rgb})`)})` }), make("span"));
  parent.before(make("div", { class: "controls" }, make("span", { role: "group", "aria-label": "Show on the links" }, buttons), play, slider, legend));
  for (const button of buttons) button.onclick = () => (location.hash = changed({ measure: button.value }));
  const goTo = (step) => (history.replaceState(null, "", changed({ step: step || null })), paintMaps());
  let playing = null;
  slider.oninput = () => goTo(slider.valueAsNumber);
  play.onclick = () => {
    clearInterval(playing);
    playing = playing ? null : setInterval(() => (play.isConnected ? goTo((slider.valueAsNumber % slider.max) + 1) : clearInterval(playing)), PLAY_MS);
    play.textContent = playing ? "Pause" : "Play";
  };
  return { buttons, slider, legend };
}

// `focusOf` takes a run and its fabric. The slider's first place is the whole run.
function fabricSection(view, runs, focusOf = () => ({ nodes: [] })) {
  const parent = section(view, "Fabric", ""), maps = new Map(), { buttons, slider, legend } = mapControls(parent);
  const hasLosses = () => [...maps.values()].some(({ fabric }) => fabric.shape === "path" || fabric.ways.some((way) => way.loss?.some(Boolean)));
  const chosenMeasure = () => (Object.hasOwn(MEASURES, here().get("measure")) ? here().get("measure") : hasLosses() ? "loss" : "load");
  paintMaps = () => {
    const measure = chosenMeasure(), step = Math.max(parseInt(here().get("step")) || 0, 0) - 1;
    for (const map of maps.values()) map.reads = readings(map.fabric, measure, step);
    const peak = ({ way, weight }) => (step < 0 ? weight : weightOf(way, measure, largest(way[measure] ?? [])));
    const reads = [...maps.values()].flatMap((map) => map.reads), isShare = measure === "load" && reads.some(({ way }) => way.rate);
    const top = largest(reads.filter(({ way }) => !isShare || way.rate).map(peak)), most = isShare ? Math.min(Math.ceil(10 * top) / 10, 1) : top;
    for (const [run, map] of maps) redraw(map.box, () => drawMap(map.box, run, map, measure, step, most || 1));
    for (const button of buttons) button.ariaPressed = button.value === measure;
    Object.assign(slider, { max: largest([...maps.values()].map(({ fabric }) => fabric.steps.length)), value: step + 1, ariaValueText: one(".when", parent)?.textContent ?? "" });
    legend.lastChild.textContent = isShare ? `${Math.round(100 * most)}%` : { load: rate(most), queue: size(most), loss: counted(most, "packet") }[measure];
  };
  for (const run of runs) {
    const box = make("div", { class: "map" });
    const load = async () => ({ fabric: await ask(run, "fabric"), focus: await focusOf(run, await ask(run, "fabric")) });
    const draw = (panel, map) => (map.fabric.nodes.length ? (panel.append(box), maps.set(run, { ...map, box }), paintMaps()) : note(panel, "This run has no links."));
    new Panel(parent, { run, heading: runs[1] && run, load, draw, isUrgent: true });
  }
  let width = parent.clientWidth;
  new ResizeObserver(() => parent.isConnected && width !== (width = parent.clientWidth) && requestAnimationFrame(() => paintMaps())).observe(parent);
  note(parent.parentNode, "Each half of a link shows what leaves that end, and is wider where that is more. A dashed half is unknown, not measured, or partly so. ", "A square box stands for several nodes, and its links for the worst of theirs.");
}
