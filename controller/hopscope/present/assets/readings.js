// What a link did, from the steps of present/fabric_map.py, and how that is said.

const UNKNOWN = -1;
const MEASURES = { load: "Mean load", queue: "Deepest queue", loss: "Packets lost" };

// In one step, or with -1 in all. `partly` says that some of that time is unknown.
function reading(fabric, way, measure, step) {
  if (!way[measure] || step >= fabric.steps.length || !fabric.steps.length) return { value: null };
  const steps = step < 0 ? [...fabric.steps.keys()] : [step];
  const known = steps.filter((n) => way[measure][n] !== UNKNOWN), values = known.map((n) => way[measure][n]);
  if (measure === "loss") {
    const doubts = step < 0 ? way.doubts.length : Number(way.doubts.includes(step));
    return { value: doubts === steps.length && !sum(values) ? null : sum(values), partly: doubts > 0 };
  }
  if (!known.length) return { value: null };
  const lengths = known.map((n) => fabric.steps[n][1] - fabric.steps[n][0]);
  const mean = sum(values.map((value, n) => value * lengths[n])) / sum(lengths);
  return { value: measure === "load" ? mean : largest(values), partly: known.length < steps.length };
}

// A load counts as a share of its link's rate, where that is known.
const weightOf = (way, measure, value) => (measure === "load" && way.rate ? value / way.rate : value);

function readings(fabric, measure, step) {
  return fabric.ways.map((way) => {
    const read = reading(fabric, way, measure, step);
    return { way, ...read, weight: read.value === null ? -1 : weightOf(way, measure, read.value) };
  });
}

// Of links that are drawn as one: the worst of them, with the losses of all.
function together(reads, measure) {
  const worst = reads.reduce((a, b) => (b.weight > a.weight ? b : a)), partly = reads.some((read) => read.partly || read.value === null);
  const lost = sum(reads.map((read) => read.value ?? 0));
  return { ...worst, partly, ...(measure === "loss" && worst.value !== null && { value: lost, weight: lost }) };
}

function described({ way, value, partly }, measure) {
  if (value === null) return way[measure] ? "unknown" : "not measured";
  const share = way.rate ? `, ${Math.round((100 * value) / way.rate)}% of the link` : "";
  return { load: rate(value) + share, queue: size(value), loss: `${whole(value)} lost` }[measure] + (partly ? ", and partly unknown" : "");
}
