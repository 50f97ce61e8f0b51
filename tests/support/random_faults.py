"""Seeded scenarios with none to three faults of any kind, on fabrics of every kind."""

import math
import random

import hopscope

KINDS = ("random", "blackhole", "loop", "link-down", "switch-down", "mtu", "acl", "clock")


def _between(draw, low, high):
    """As often in each power of ten."""
    return math.exp(draw.uniform(math.log(low), math.log(high)))


def _topology(draw, rate):
    shapes = [
        {"leaf-spine": {"leaves": 4, "spines": 2, "hosts": 3}},
        {"leaf-spine": {"leaves": draw.randint(2, 4), "spines": draw.randint(1, 3), "hosts": 2}},
        {"fat-tree": 4},
        {"dumbbell": draw.randint(2, 4)},
    ]
    (shape,) = draw.choices(shapes, (4, 3, 3, 1))
    built = hopscope.parse_scenario({"topology": shape, "duration": "1ms"}).topology
    names = built.names
    hosts, switches = names[: len(built.hosts)], names[len(built.hosts) :]
    links = [[names[a], names[b]] for a, b in built.link_ends]
    blackboxes, unmetered = [], []
    if draw.random() < 0.25:
        blackboxes = draw.sample(switches, draw.randint(1, max(len(switches) // 3, 1)))
    elif draw.random() < 0.1:
        unmetered = draw.sample(hosts, 2)
    if draw.random() < 0.1:
        links.append(draw.choice([link for link in links if set(link) <= set(switches)]))
    return {
        "hosts": [{"name": name, "meter": name not in unmetered} for name in hosts],
        "switches": switches,
        "links": links,
        "blackboxes": blackboxes,
        "rate": f"{rate}Gbps",
    }


def _fault(draw, kind, scenario, duration_us):
    topology = scenario["topology"]
    hosts, switches = [host["name"] for host in topology["hosts"]], topology["switches"]
    trunks = [link for link in topology["links"] if set(link) <= set(switches)]
    link = draw.sample(draw.choice(trunks if draw.random() < 0.6 else topology["links"]), 2)
    wire = {"link": link, "one-way": draw.random() < 0.25}
    managed = [name for name in switches if name not in topology["blackboxes"]]
    reroute = {"reroute": f"{draw.choice([20, 200, 1000])}us"} if draw.random() < 0.4 else {}
    if kind == "random":
        fault = wire | {"rate": round(_between(draw, 0.003, 0.4), 4)}
    elif kind in ("blackhole", "loop"):
        fault = {"switch": draw.choice(switches), "dst": draw.choice(hosts)}
    elif kind == "link-down":
        fault = wire | reroute | {"kind": "down"}
    elif kind == "switch-down":
        fault = {"kind": "down", "node": draw.choice(switches)} | reroute
    elif kind == "flap":
        every_us = round(_between(draw, 50, duration_us / 4))
        fault = wire | {
            "every": f"{every_us}us",
            "down": f"{draw.uniform(0.1, 0.7) * every_us:.0f}us",
        }
    elif kind == "degrade":
        gbps = int(topology["rate"].removesuffix("Gbps"))
        fault = wire | {"rate": f"{gbps * draw.choice([100, 250, 500])}Mbps"}
    elif kind == "mtu":
        fault = {"link": link, "mtu": draw.choice([300, 900])}
    elif kind == "acl":
        # The last rule denies an address that is one bit from a host's.
        rule, bit = len(scenario["acl"]), draw.randint(13, 15)
        third = draw.randrange(len(hosts)) | 1 << bit - 8
        scenario["acl"].append({"dst": f"11.0.{third}.1"})
        fault = {"switch": draw.choice(managed), "rule": rule, "field": "dst", "bit": bit}
    else:
        scenario["clocks"] = "sundial"
        fault = {"node": draw.choice(managed), "drift": f"{draw.choice([-2000, 500, 5000])}ppm"}
    start_us = draw.randint(100, int(0.7 * duration_us))
    when = {"start": f"{start_us}us"}
    if draw.random() < 0.75:
        when["stop"] = f"{start_us + round(_between(draw, 20, duration_us))}us"
    return {"kind": kind} | fault | when


def _draw(draw):
    rate = draw.choice([10, 10, 25, 100])
    duration_us = {10: 8000, 25: 4000, 100: 1500}[rate]
    topology = _topology(draw, rate)
    hosts = [host["name"] for host in topology["hosts"]]
    traffic = [{"workload": draw.choice(["storage", "hadoop"]), "load": draw.uniform(0.05, 0.3)}]
    if draw.random() < 0.4:
        senders = min(8, len(hosts) - 1)
        traffic.append({"incast": senders, "size": "60KB", "every": f"{duration_us // 3}us"})
    for _ in range(draw.choice([0, 0, 1, 3])):
        src, dst = draw.sample(hosts, 2)
        traffic.append({"src": src, "dst": dst, "size": "2MB", "priority": draw.choice([0, 0, 3])})
    scenario = {
        "topology": topology,
        "duration": f"{duration_us}us",
        "grace": f"{duration_us}us",
        "seed": draw.randrange(2**31),
        "cc": draw.choice(["hpcc", "hpcc", "dcqcn", "dctcp", "none"]),
        "recovery": draw.choice(["go-back-n", "go-back-n", "irn"]),
        "traffic": traffic,
        "telemetry": {
            "epoch": f"{duration_us // draw.choice([1, 4, 8, 8, 16])}us",
            "digests": draw.random() < 0.8,
            "losses": draw.choice([8192] * 9 + [64]),
        },
        "acl": [],
    }
    if draw.random() < 0.5:
        scenario |= {"pfc": False, "buffer": draw.choice(["150KB", "600KB"])}
    if draw.random() < 0.3:
        scenario["clocks"] = draw.choice(["free-running", "free-running", "sundial"])
    if draw.random() < 0.25:
        managed = [name for name in topology["switches"] if name not in topology["blackboxes"]]
        denial = {"dst": draw.choice(hosts), "bypass": draw.random() < 0.3}
        scenario["acl"].append(denial | {"switch": draw.choice(managed)})
    kinds = draw.choices(
        KINDS, (4, 4, 2, 4, 2, 1.5, 1.5, 0.5), k=draw.choice([0, 1, 1, 1, 2, 2, 3])
    )
    scenario["faults"] = [_fault(draw, kind, scenario, duration_us) for kind in kinds]
    # TCP hosts report nothing, so only meters can show a fault on their wires.
    is_metered = scenario["telemetry"]["digests"] and all(h["meter"] for h in topology["hosts"])
    if rate < 100 and draw.random() < 0.15 and is_metered:
        del scenario["cc"], scenario["recovery"]
        scenario["tcp"] = draw.choice(["cubic", "dctcp"])
        for item in traffic:
            item.pop("priority", None)
    return scenario


def _spread(draw, scenario):
    """Adds `balance`, trimming, and links that flap or are slow."""
    duration_us = int(scenario["duration"].removesuffix("us"))
    balances = ["dahu", "flowlet", "adaptive", {"name": "dahu", "deroutings": 2, "every": "200us"}]
    balances += ["spray", "spray", "reps"] * ("tcp" not in scenario)
    if draw.random() < 0.6:
        scenario["balance"] = draw.choice(balances)
        scenario.pop("recovery", None)
    if draw.random() < 0.25 and "tcp" not in scenario:
        scenario |= {"trim": True, "recovery": "sack", "cc": draw.choice(["nscc", scenario["cc"]])}
    for kind in draw.choices(["flap", "degrade"], k=draw.choice([0, 0, 0, 1])):
        scenario["faults"].append(_fault(draw, kind, scenario, duration_us))
    return scenario


def scenario(seed, spread=True):
    """The first of this seed's draws that is valid: a clock tree cannot cross a blackbox, say."""
    draw = random.Random(seed)
    while True:
        try:
            hopscope.parse_scenario(data := _draw(draw))
            hopscope.parse_scenario(_spread(draw, data) if spread else data)
        except hopscope.InputError:
            continue
        return data
