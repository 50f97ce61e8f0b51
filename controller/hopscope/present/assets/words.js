// Numbers as text, and elements. Whatever comes from a run is set as text, never as markup.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const whole = (number) => number.toLocaleString("en-US");
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);

// To three digits. Each unit is a thousand of the one before.
function scaled(value, units) {
  const rounded = Number(value.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), units.length - 1);
  return `${whole(rounded / 1000 ** power)} ${units[power]}`;
}
const size = (bytes) => scaled(bytes, ["B", "KB", "MB", "GB", "TB"]);
const rate = (bps) => scaled(bps, ["bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"]);
const duration = (ns) => scaled(ns, ["ns", "µs", "ms", "s"]);
const moment = (ns) => (ns < 1e9 ? `${whole(ns / 1e6)} ms` : `${whole(ns / 1e9)} s`);

function add(parent, tag, attributes = {}, text = "") {
  const child = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return parent.appendChild(child);
}

function onChoice(row, act) {
  row.onclick = act;
  row.onkeydown = (event) => event.key === "Enter" && act();
}
