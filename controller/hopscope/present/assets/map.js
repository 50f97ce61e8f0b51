// One run's fabric, with each link in two halves.

const UNKNOWN = -1;
const PALETTE = [[205, 212, 222], [250, 190, 70], [225, 85, 40], [120, 10, 70]];

function colour(share) {
  const at = Math.min(Math.max(share, 0), 1) * (PALETTE.length - 1);
  const low = Math.min(Math.floor(at), PALETTE.length - 2);
  const mixed = PALETTE[low].map((channel, n) => channel + (PALETTE[low + 1][n] - channel) * (at - low));
  return `rgb(${mixed.map(Math.round)})`;
}

// In one step, or with -1 in all. `partly` says that some of that time is unknown.
function reading(fabric, way, measure, step) {
  if (!way[measure]) return { value: null };
  const steps = step < 0 ? [...fabric.steps.keys()] : [step];
  const known = steps.filter((n) => way[measure][n] !== UNKNOWN);
  const values = known.map((n) => way[measure][n]);
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  if (measure === "loss") {
    const partly = step < 0 ? way.doubts.length > 0 : way.doubts.includes(step);
    return { value: partly && !sum(values) ? null : sum(values), partly };
  }
  if (!known.length) return { value: null };
  const lengths = known.map((n) => fabric.steps[n][1] - fabric.steps[n][0]);
  const mean = sum(values.map((value, n) => value * lengths[n])) / sum(lengths);
  return { value: measure === "load" ? mean : largest(values), partly: known.length < steps.length };
}

function described(way, measure, { value, partly }) {
  if (value === null) return way[measure] ? "unknown" : "not measured";
  const share = way.rate ? `, ${Math.round((100 * value) / way.rate)}% of the link` : "";
  const texts = { load: rate(value) + share, queue: size(value), loss: `${whole(value)} lost` };
  return texts[measure] + (partly ? ", and partly unknown" : "");
}

class FabricMap {
  constructor(box, fabric, onWay, onNode) {
    Object.assign(this, { box, fabric, svg: one("svg", box) });
    const tiers = 1 + largest(fabric.nodes.map((node) => node.tier));
    const counts = Array.from({ length: tiers }, (_, n) => fabric.nodes.filter((node) => node.tier === n).length);
    const width = Math.max(box.clientWidth, 320), gap = Math.min(100, 520 / tiers);
    const height = gap * (tiers - 0.5) + 20;
    this.svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.thin = fabric.ways.length > 400 ? 1 : 2;
    const place = new Map(fabric.nodes.map((node) => [node.name, [node.x * width, height - 16 - node.tier * gap]]));

    this.halves = fabric.ways.map((way) => {
      const [[x, y], [farX, farY]] = [place.get(way.from), place.get(way.to)];
      // A link within a tier is an arc, so that it passes over the nodes between.
      const lift = y === farY ? gap * (0.15 + (0.3 * Math.abs(x - farX)) / width) : 0;
      const [midX, midY] = [(x + farX) / 2, (y + farY) / 2 - lift];
      const d = `M${x},${y}Q${(x + midX) / 2},${lift ? midY : (y + midY) / 2} ${midX},${midY}`;
      const path = add(this.svg, "path", { d, "data-from": way.from, "data-to": way.to });
      path.onclick = () => onWay(way);
      return { way, path, title: add(path, "title") };
    });
    this.nodes = fabric.nodes.map((node) => {
      const [x, y] = place.get(node.name), room = width / counts[node.tier];
      const wanted = 7.5 * node.name.length + 8, named = wanted < room - 2;
      const [w, h] = named ? [wanted, 20] : [Math.min(room * 0.7, 14), 10];
      const group = add(this.svg, "g", { class: node.kind, "data-name": node.name });
      add(group, "rect", { x: x - w / 2, y: y - h / 2, width: w, height: h, rx: named ? 4 : 0 });
      add(group, "title", {}, node.name);
      if (named) add(group, "text", { x, y }, node.name);
      group.onclick = () => onNode(node.name);
      return { node, group };
    });
    this.svg.onclick = (event) => event.target === this.svg && this.focus([]);
  }

  // The top of the scale: for loads as `shares` of their links' rates, or for all else.
  most(measure, step, shares) {
    const ways = this.fabric.ways.filter((way) => (measure === "load" && way.rate > 0) === shares);
    const peak = (way) => (step < 0 ? reading(this.fabric, way, measure, step).value ?? 0 : largest(way[measure] ?? []));
    return largest(ways.map((way) => peak(way) / (shares ? way.rate : 1)));
  }

  paint(measure, step, most, fullest) {
    const span = step < 0 ? null : this.fabric.steps[step];
    const what = { load: "Mean load", queue: "Deepest queue", loss: "Packets lost" }[measure];
    const when = step < 0 ? "over the whole run" : span ? `from ${moment(span[0])} to ${moment(span[1])}` : "after its end";
    one(".when", this.box).textContent = `${what} ${when}`;
    for (const { way, path, title } of this.halves) {
      const read = step >= 0 && !span ? { value: null } : reading(this.fabric, way, measure, step);
      let share = read.value / ((measure === "load" && way.rate * fullest) || most || 1);
      if (measure === "loss" && read.value) share = 0.3 + 0.7 * share; // a single one must show
      path.classList.toggle("unknown", read.value === null);
      path.setAttribute("stroke", colour(share));
      path.setAttribute("stroke-width", this.thin + 3 * Math.min(share, 1));
      title.textContent = `${way.from} → ${way.to}: ${described(way, measure, read)}`;
    }
  }

  focus(names) {
    const chosen = new Set(names);
    this.svg.classList.toggle("focused", chosen.size > 0);
    for (const { node, group } of this.nodes) group.classList.toggle("chosen", chosen.has(node.name));
    for (const { way, path } of this.halves) {
      const ends = chosen.has(way.from) + chosen.has(way.to);
      path.classList.toggle("chosen", ends >= Math.min(chosen.size, 2) && ends > 0);
    }
  }
}
