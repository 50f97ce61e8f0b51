// Answers the questions of present/questions.py: from the server, or from what the file holds.

const held = JSON.parse(one("#held").textContent);
const SORTS = { bytes: "min_bytes", packets: "min_packets", lost: "lost", fct: "fct_ns", slowdown: "slowdown" };
const MOST_ROWS = 10000;
const KEPT_ANSWERS = 200;

const isUnfinished = (flow) => Boolean(flow.outcome) && flow.outcome !== "finished";
// The file has one set of warnings for a table, whichever rows are chosen.
const ofWholeRun = ({ warnings }, where) => warnings.map((text) => (where ? `Of the whole run, and perhaps not of these rows: ${text}` : text));

function rowsOf(columns) {
  const names = Object.keys(columns), rows = (columns[names[0]] ?? []).map(() => ({}));
  for (const name of names) columns[name].forEach((value, place) => (rows[place][name] = value));
  return rows;
}

function read({ columns, error, ...answer }) {
  if (error) refuse(error);
  if (answer.hosts) [answer.hosts, answer.nodes] = [new Set(answer.hosts), new Set(answer.nodes)];
  return columns ? { ...answer, rows: rowsOf(columns) } : answer;
}

// Keeps what `work` gives for each list of arguments, unless it fails.
function remembering(work, most = Infinity) {
  const known = new Map();
  const remembered = (...given) => {
    const key = JSON.stringify(given);
    if (!known.has(key)) known.set(key, work(...given)).get(key).catch(() => known.delete(key));
    if (known.size > most) known.delete(known.keys().next().value);
    return known.get(key);
  };
  return Object.assign(remembered, { forget: () => known.clear() });
}

async function askServer(run, name, parameters) {
  const reply = await fetch(`${name}?${query({ run, ...parameters })}`).catch(() => refuse("The server does not answer."));
  if (!reply.ok) refuse(`The server could not answer (status ${reply.status}). Its terminal may say why.`);
  return read(await reply.json());
}

const unpacked = remembering(async (...key) => {
  if (!Object.hasOwn(held, JSON.stringify(key))) throw new NotHeld();
  const text = atob(held[JSON.stringify(key)]), bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  return read(await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
});
const countsBySwitch = remembering(async (run) => grouped((await unpacked(run, "counts")).rows, (row) => row.switch));

// With a switch in the filter, a flow's counters are those of that switch.
async function heldFlows(run, { where, sort }) {
  const [contents, flows] = await Promise.all([unpacked(run, "contents"), unpacked(run, "flows")]);
  const { test, switches, link } = parsedFilter(where, contents);
  const isOnLink = link ? linkTest(link, await unpacked(run, "fabric"), contents) : () => true;
  const crossed = [...switches, ...(link ?? []).filter((node) => !contents.hosts.has(node))];
  let rows = flows.rows;
  if (crossed.length) {
    const counts = await countsBySwitch(run), [first, ...others] = crossed.map((name) => counts.get(name) ?? []);
    const elsewhere = others.map((of) => new Set(of.map((count) => count.flow)));
    rows = first.filter((count) => elsewhere.every((seen) => seen.has(count.flow))).map((count) => ({ ...flows.rows[count.flow], ...count }));
  }
  const valueOf = (flow) => (["fct", "slowdown"].includes(sort) && isUnfinished(flow) ? Number.MAX_VALUE : (flow[SORTS[sort]] ?? -1));
  rows = rows.filter((flow) => test(flow) && isOnLink(flow)).sort((a, b) => valueOf(b) - valueOf(a));
  const jobs = Object.fromEntries([...grouped(rows.flatMap((flow) => flow.jobs), String)].map(([job, of]) => [job, of.length]));
  return { ...flows, warnings: ofWholeRun(flows, where), rows, jobs, count: rows.length, among: flows.rows.length < flows.count && [flows.rows.length, flows.count, "flows"] };
}

// The views ask these only for one flow, or for one link.
async function heldByFlow(run, name, { where }) {
  const [table, { test, link }] = [await unpacked(run, name), parsedFilter(where, await unpacked(run, "contents"))];
  const isOnLink = (row) => !link || ([row.from].flat().includes(link[0]) && [row.to].flat().includes(link[1]));
  const rows = table.rows.filter((row) => test(row) && isOnLink(row));
  if (name === "paths" && !rows.length) throw new NotHeld();
  return { ...table, warnings: ofWholeRun(table, where), rows, count: rows.length, among: table.rows.length < table.count && [table.rows.length, table.count, "lost packets"] };
}

async function askFile(run, name, { limit, ...parameters }) {
  if (name === "comparison" && run.length < folders.size) throw new NotHeld();
  const search = name === "flows" ? heldFlows(run, parameters) : "where" in parameters && heldByFlow(run, name, parameters);
  const answer = await (search || unpacked(name === "comparison" ? "" : run, name, ...Object.values(parameters)));
  return answer.rows ? { ...answer, rows: answer.rows.slice(0, limit) } : answer;
}

const ask = remembering((run, name, parameters = {}) => (held ? askFile : askServer)(run, name, parameters), KEPT_ANSWERS);
