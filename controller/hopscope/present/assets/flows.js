// One run's flows, searched and sorted.

const SHOWN_FLOWS = 100;
const PROTOCOLS = { 1: "icmp", 6: "tcp", 17: "udp", 58: "icmpv6" };

const protocol = (flow) => PROTOCOLS[flow.proto] ?? String(flow.proto);
const bracketed = (address) => (address.includes(":") ? `[${address}]` : address);
// A tunnelled flow's hosts are the ends of its tunnel.
function endpoint(flow, end, port) {
  const host = flow[`${end}_host`], outer = flow[`outer_${end}`];
  return outer ? `${bracketed(flow[end])}:${port} via ${host ?? outer}` : `${host ?? bracketed(flow[end])}:${port}`;
}
const DETAILS = { vni: "vni", qp: "qp", icmp_type: "type", icmp_code: "code" };
const details = (flow) => Object.keys(DETAILS).filter((name) => name in flow).map((name) => `${DETAILS[name]}=${flow[name]}`);
const switches = (flow) => flow.path.flat().map(([name]) => name);
const atLeast = (flow) => (flow.exact ? "" : "≥ ");
const hop = ([name, packets]) => `${name} (${packets === null ? "?" : whole(packets)})`;

// A heading, the key by which it sorts, and a cell's text.
const FLOW_COLUMNS = [
  ["Source", null, (flow) => endpoint(flow, "src", flow.sport)],
  ["Destination", null, (flow) => endpoint(flow, "dst", flow.dport)],
  ["Protocol", null, (flow) => [protocol(flow), ...details(flow)].join(" ")],
  ["Bytes", "bytes", (flow) => atLeast(flow) + whole(flow.bytes)],
  ["Packets", "packets", (flow) => atLeast(flow) + whole(flow.packets)],
  ["Listed as lost", "lost", (flow) => whole(flow.lost)],
  ["Took", "fct_ns", (flow) => duration(flow.fct_ns)],
  ["Slowdown", "slowdown", (flow) => flow.slowdown.toFixed(2)],
  ["Path (packets)", null, (flow) => flow.path.map((step) => step.map(hop).join(" | ")).join(" → ")],
];

function searchWords(flow) {
  const words = [protocol(flow), ...details(flow), ...switches(flow)];
  for (const [end, port] of [["src", flow.sport], ["dst", flow.dport]]) {
    for (const name of [flow[end], flow[`outer_${end}`], flow[`${end}_host`]].filter(Boolean)) words.push(name, `${end}:${name}`, `${bracketed(name)}:${port}`);
    words.push(String(port));
  }
  return words.map((word) => word.toLowerCase());
}

class FlowTable {
  constructor(box, rows, onFlow) {
    Object.assign(this, { box, onFlow, order: "bytes", query: "" });
    this.rows = rows.map((flow) => ({ ...flow, words: searchWords(flow) }));
    this.known = new Set(this.rows.flatMap((flow) => flow.words));
    this.columns = FLOW_COLUMNS.filter(([, key]) => !key || rows.some((flow) => flow[key] !== null));
    this.search("");
  }

  // A whole word matches only itself, so that h1 is not h10. Any other is the start of one.
  matches(flow, word) {
    return this.known.has(word) ? flow.words.includes(word) : flow.words.some((known) => known.startsWith(word));
  }

  search(query) {
    this.query = query;
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const found = this.rows.filter((flow) => words.every((word) => this.matches(flow, word)));
    found.sort((a, b) => (b[this.order] ?? -1) - (a[this.order] ?? -1));
    const [head, body] = [one("thead", this.box), one("tbody", this.box)];
    head.replaceChildren();
    body.replaceChildren();
    const headings = add(head, "tr");
    for (const [heading, key] of this.columns) {
      const cell = add(headings, "th", key ? { class: "number", tabindex: 0 } : {}, heading);
      if (key === this.order) cell.setAttribute("aria-sort", "descending");
      if (key) onChoice(cell, () => ((this.order = key), this.search(this.query)));
    }
    for (const flow of found.slice(0, SHOWN_FLOWS)) {
      const row = add(body, "tr", { tabindex: 0 });
      for (const [, key, text] of this.columns) add(row, "td", key ? { class: "number" } : {}, key && flow[key] === null ? "–" : text(flow));
      onChoice(row, () => this.onFlow(row, [flow.src_host, ...switches(flow), flow.dst_host].filter(Boolean)));
    }
    const top = found.length > SHOWN_FLOWS ? `Showing only the top ${SHOWN_FLOWS} of ` : "";
    one(".count", this.box).textContent = `${top}${whole(found.length)} ${words.length ? "matching " : ""}flow${found.length === 1 ? "" : "s"}.`;
  }
}
