"""Random filters, each with a plain test of a flow's row that says what it means."""

from ipaddress import ip_address, ip_network

from hopscope.model.flow_key import KEY_COLUMNS

# It has a job, and a link that loses packets.
MIXED = {
    "topology": {"leaf-spine": {"leaves": 3, "spines": 2, "hosts": 2}, "rate": "10Gbps"},
    "duration": "2ms",
    "telemetry": {"epoch": "500us"},
    "traffic": [
        {"workload": "storage", "load": 0.3},
        {"all-reduce": 4, "size": "100KB", "job": "ring"},
    ],
    "faults": [{"kind": "random", "link": ["s6", "s9"], "rate": 0.02}],
}


def key(row):
    return tuple(row[name] for name in KEY_COLUMNS)


def _bracketed(address):
    return f"[{address}]" if ":" in address else address


def _random_word(random, flow, switches):
    end = random.choice(["src", "dst"])
    host, address, port = flow[f"{end}_host"], flow[end], flow["sport"]
    prefix = ip_network((address, ip_address(address).max_prefixlen - random.randrange(12)), False)
    switch = random.choice(sorted(switches[key(flow)]))

    def is_within(row, *ends):
        columns = (f"{outer}{end}" for end in ends for outer in ("", "outer_"))
        return any(row[name] and ip_address(row[name]) in prefix for name in columns)

    def has_both(row):
        return (row["src_host"], row["dst_host"]) == (flow["src_host"], flow["dst_host"])

    words = {
        f"{_bracketed(flow['src'])}:{_bracketed(flow['dst'])}": lambda row: all(
            flow[end] in (row[end], row[f"outer_{end}"]) for end in ("src", "dst")
        ),
        str(prefix): lambda row: is_within(row, "src", "dst"),
        f"{end}={prefix}": lambda row: is_within(row, end),
        str(port): lambda row: port in (row["sport"], row["dport"]),
        f"qp={'-' if flow['qp'] is None else flow['qp']}": lambda row: row["qp"] == flow["qp"],
        f"vni={'-' if flow['vni'] is None else flow['vni']}": lambda row: row["vni"] == flow["vni"],
        "UDP": lambda row: row["proto"] == 17,
        "proto=tcp": lambda row: row["proto"] == 6,
        switch: lambda row: switch in switches[key(row)],
    }
    if host:
        words |= {
            host: lambda row: host in (row["src_host"], row["dst_host"]),
            f"{end}={host}": lambda row: row[f"{end}_host"] == host,
            f"{end}:{host}": lambda row: row[f"{end}_host"] == host,
            "{src_host}:{dst_host}".format(**flow): has_both,
            "{src_host}:{dst_host}:{sport}".format(**flow): lambda r: (
                has_both(r) and r["sport"] == port
            ),
        }
    return random.choice(list(words.items()))


def random_filters(run, random, count):
    """Each is its text, and the keys of the flows that it should find."""
    switches, flows = {}, {}
    for row in run.flows().to_pylist():
        switches.setdefault(key(row), set()).add(row["switch"])
        flows[key(row)] = row
    for _ in range(count):
        flow = random.choice(list(flows.values()))
        words = dict(_random_word(random, flow, switches) for _ in range(random.randint(1, 3)))
        found = {key(row) for row in flows.values() if all(test(row) for test in words.values())}
        yield " ".join(words), found
