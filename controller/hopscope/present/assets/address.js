// The view is in the address, after its #, so that Back works and a link can be shared.

const site = JSON.parse(one("#site").textContent);
const folders = new Map(site.folders);

// A change to one of these only paints the maps again.
const MAP_KEYS = ["measure", "step", "open"];

const here = () => new URLSearchParams(location.hash.slice(1));

// A list stands for a key that is repeated, and null for one that is left out.
function query(keys) {
  const pairs = Object.entries(keys).flatMap(([key, values]) => [values ?? []].flat().map((value) => [key, value]));
  return new URLSearchParams(pairs).toString();
}
const addressOf = (keys) => `#${query(keys).replaceAll("%3A", ":")}`;

function changed(keys) {
  const now = here();
  return addressOf({ ...Object.fromEntries([...now.keys()].map((key) => [key, now.getAll(key)])), ...keys });
}

// A page of one run does not name it.
const named = (runs) => (folders.size === 1 && !site.sweep ? null : runs);
const viewAddress = (view, runs, keys) => addressOf({ view, run: named(runs), ...keys });
const anchor = (href, ...contents) => make("a", { href }, contents);

const toFlows = (runs, q, ...contents) => anchor(viewAddress("flows", runs, { q }), contents);
const toNode = (run, name) => toFlows(run, name, name);
const toLink = (run, a, b) => anchor(viewAddress("link", run, { from: a, to: b }), `${a} → ${b}`);
const toJob = (run, job) => anchor(viewAddress("job", run, { job }), job);
const toIncident = (run, row) => anchor(viewAddress("incident", run, { incident: row.incident }), `${row.incident}. ${row.cause}`);

// As a shell takes it. An option whose value is empty is left out.
function command(name, run, options = {}) {
  const quoted = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  const given = Object.entries(options).filter(([, value]) => value || value === 0);
  const words = given.flatMap(([key, value]) => (value === true ? [`--${key}`] : [`--${key}`, String(value)]));
  return ["hopscope", name, ...[folders.get(run).replace(/^-/, "./-"), ...words].map(quoted)].join(" ");
}
