// Numbers as text, and elements. Whatever comes from a run is set as text, never as markup.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const unique = (values) => [...new Set(values)];

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

const orDash = (write) => (value) => (value === null || value === undefined ? "–" : write(value));
const whole = orDash((number) => number.toLocaleString("en-US"));
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const atLeast = (number, isExact) => (isExact || number === null ? whole(number) : number ? `≥ ${whole(number)}` : "unknown");
const ratio = orDash((number) => number.toFixed(2));
const percent = orDash((share) => `${(100 * share).toFixed(share < 0.01 && share > 0 ? 2 : 1)}%`);
const milliseconds = orDash((ns) => (ns / 1e6).toLocaleString("en-US", { minimumFractionDigits: 3 }));
const microseconds = orDash((ns) => (ns / 1e3).toLocaleString("en-US", { minimumFractionDigits: 3 }));
const moment = (ns) => (ns < 1e9 ? `${whole(ns / 1e6)} ms` : `${whole(ns / 1e9)} s`);

// To three digits. Each unit is a thousand of the one before.
const scaled = (...units) =>
  orDash((value) => {
    const rounded = Number(value.toPrecision(3));
    const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), units.length - 1);
    return `${whole(rounded / 1000 ** power)} ${units[power]}`;
  });
const size = scaled("B", "KB", "MB", "GB", "TB");
const rate = scaled("bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s");
const duration = scaled("ns", "µs", "ms", "s");

// Each of `contents` is text, an element, or a list of those.
function make(tag, attributes = {}, ...contents) {
  const isDrawn = ["svg", "g", "path", "rect", "text", "title"].includes(tag);
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...contents.flat(Infinity).filter((item) => item !== null && item !== undefined));
  return element;
}
const add = (parent, ...description) => parent.appendChild(make(...description));
const note = (parent, ...contents) => add(parent, "p", { class: "note" }, contents);
const joined = (items, between) => items.flatMap((item, place) => (place ? [between, item] : [item]));
