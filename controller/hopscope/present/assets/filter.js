// A report's file has no server to ask, so this reads the words of analyse/filters.py, and tests rows
// as analyse/selection.py does. A test in the browser holds the two together.

const PROTOCOLS = { 1: "icmp", 6: "tcp", 17: "udp", 58: "icmpv6" };
const DETAILS = ["qp", "icmp_type", "icmp_code", "vni", "outer_src", "outer_dst"];
const KEY = ["src", "dst", "proto", "sport", "dport", ...DETAILS];
const ADDRESS_KEYS = ["src", "dst", "host", "inner_src", "inner_dst", "outer_src", "outer_dst"];
const KEYS = [...ADDRESS_KEYS, "proto", "sport", "dport", "port", "qp", "icmp_type", "icmp_code", "vni", "flow", "job", "switch", "link", "since", "until"];
const ADDRESS = /^(\d+(\.\d+){3}|\[[^\]]*\]|[\da-f:.]*::[\da-f:.]*|(\w+:){7}\w+)(\/\d+)?$/i;

// The question is wrong, or the run cannot answer it.
class Refusal extends Error {}
// Only `hopscope serve` answers it.
class NotHeld extends Error {}

const refuse = (message) => {
  throw new Refusal(message);
};
const isNumber = (text) => /^\d{1,18}$/.test(text);
const keyText = (flow) => KEY.map((name) => flow[name]).join(" ");

function term(text, { hosts, nodes }) {
  if (nodes.has(text)) return [hosts.has(text) ? "host" : "switch", text];
  const [, key, sign, value] = /^([^=:]*)([=:]?)(.*)$/s.exec(text), lower = text.toLowerCase();
  if (sign && KEYS.includes(key) && (sign === "=" || !nodes.has(key))) return [key, value];
  if (sign === "=") refuse(`where: there is no key '${key}'; the keys are ${KEYS.join(", ")}`);
  if ([...Object.values(PROTOCOLS), "syn"].includes(lower)) return ["proto", lower.replace("syn", "tcp")];
  if (isNumber(text)) return ["port", text];
  if (ADDRESS.test(text)) return ["host", text];
  return sign ? ["flow", text] : refuse(`where: '${text}' is not a node of this run, an address, a prefix, a port, SRC:DST or KEY=VALUE`);
}
const terms = (text, contents) => (text.match(/\S+/g) ?? []).map((word) => term(word, contents));

// As a string of 32 or 128 binary digits, or null.
function addressBits(text) {
  const digits = (parts, base, width) => parts.map((part) => parseInt(part, base).toString(2).padStart(width, "0")).join("");
  if (!text.includes(":")) return /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?=.)|$)){4}$/.test(text) ? digits(text.split("."), 10, 8) : null;
  if (!/^[\da-f:.]+$/i.test(text) || !URL.canParse(`http://[${text}]`)) return null;
  const halves = new URL(`http://[${text}]`).hostname.slice(1, -1).split("::");
  const [head, tail = ""] = halves.map((half) => digits(half.split(":").filter(Boolean), 16, 16));
  return head.padEnd(128 - tail.length, "0") + tail;
}

function addressTest(key, text, { hosts }) {
  const ends = key === "host" ? ["src", "dst"] : [key.slice(-3)];
  const columns = key.includes("_") ? [key.replace("inner_", "")] : ends.flatMap((end) => [end, `outer_${end}`]);
  if (hosts.has(text)) {
    const isThere = (flow, end) => !key.includes("_") || key.startsWith("outer") === (flow[`outer_${end}`] !== null);
    return (flow) => ends.some((end) => flow[`${end}_host`] === text && isThere(flow, end));
  }
  const [, address, length] = /^(.*?)(?:\/(\d+))?$/s.exec(text), bits = addressBits(address.replace(/^\[(.*)\]$/, "$1"));
  if (!bits || length > bits.length) refuse(`${key}: '${text}' is neither a host of this run, nor an IP address or prefix`);
  const prefix = bits.slice(0, length), known = new Map([[null, false]]);
  const isWithin = (own) => own.length === bits.length && own.startsWith(prefix);
  const test = (own) => known.get(own) ?? known.set(own, isWithin(addressBits(own))).get(own);
  return (flow) => columns.some((column) => test(flow[column]));
}

function flowTerms(text) {
  const [, name, vni] = /^(.*?)(?:@(\d+))?$/s.exec(text), fields = name.split(/:(?![^[]*\])/);
  if (isNumber(name)) throw new NotHeld();
  if (fields.length < 2 || fields.length > 4 || !fields.slice(2).every(isNumber)) refuse(`flow: '${text}' is neither an id nor SRC:DST[:SPORT[:DPORT]]`);
  return [...fields.map((field, place) => [["src", "dst", "sport", "dport"][place], field]), ...(vni ? [["vni", vni]] : [])];
}

function keyTest([key, text], contents) {
  if (key === "job") return contents.jobs.includes(text) ? (flow) => flow.jobs.includes(text) : refuse(`job: this run has no job '${text}'`);
  if (text === "-" && DETAILS.includes(key)) return (flow) => flow[key] === null;
  if (ADDRESS_KEYS.includes(key)) return addressTest(key, text, contents);
  const name = key === "proto" && Object.keys(PROTOCOLS).find((number) => PROTOCOLS[number] === text.toLowerCase());
  const number = name || isNumber(text) ? Number(name || text) : refuse(`${key}: '${text}' is not a number`);
  return key === "port" ? (flow) => flow.sport === number || flow.dport === number : (flow) => flow[key] === number;
}

// Gives a test of a flow's key, the switches that must have counted it, and its link.
function parsedFilter(text, contents) {
  const found = terms(text, contents).flatMap(([key, value]) => (key === "flow" ? flowTerms(value) : [[key, value]]));
  const values = (wanted) => found.filter(([key]) => key === wanted).map(([, value]) => value);
  const [switches, links] = [values("switch"), values("link")];
  if (values("since").length || values("until").length) throw new NotHeld();
  for (const name of switches) if (!contents.nodes.has(name) || contents.hosts.has(name)) refuse(`switch: this run has no switch '${name}'`);
  if (links.length > 1) refuse("link: it is given twice");
  const tests = found.filter(([key]) => !["switch", "link"].includes(key)).map((pair) => keyTest(pair, contents));
  return { test: (flow) => tests.every((test) => test(flow)), switches, link: links[0]?.split(":") };
}

// As analyse/link_sides.py: a flow went from `a` to `b` unless its hosts' places say the opposite.
function linkTest([a, b, ...more], fabric, { hosts }) {
  const from = grouped(fabric.ways, (way) => way.from);
  if (more.length || !from.get(a)?.some((way) => way.reaches.includes(b))) refuse(`link: this run has no link between ${a} and ${b}`);
  for (const { name, kind } of fabric.nodes) if (kind === "blackbox" && [a, b].includes(name)) refuse(`link: ${name} is a blackbox, so no flowset shows who used it`);
  if (hosts.has(a) || hosts.has(b)) return (flow) => (!hosts.has(a) || flow.src_host === a) && (!hosts.has(b) || flow.dst_host === b);
  const [toA, toB] = [a, b].map((end) => {
    const depths = new Map([[end, 0]]);
    for (const [node, depth] of depths) for (const { to } of hosts.has(node) ? [] : (from.get(node) ?? [])) if (!depths.has(to)) depths.set(to, depth + 1);
    return depths;
  });
  const lean = (host) => Math.sign((toB.get(host) ?? 0) - (toA.get(host) ?? 0));
  return (flow) => lean(flow.src_host) >= lean(flow.dst_host);
}
