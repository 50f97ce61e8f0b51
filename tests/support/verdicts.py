"""Holds a run's losses and its diagnosis against the planted faults and the simulator's drops."""

import re
from collections import Counter
from dataclasses import dataclass, field

from hopscope.model.units import parse_time
from support.truth import flow, packet, quietly

ENOUGH = 50  # lost packets, from which a fault must be found


@dataclass
class Planted:
    cause: str
    nodes: set
    data: dict
    lost: int = 0

    @property
    def causes(self):
        """A link that flaps may have lost packets in only one or two of its outages."""
        return {self.cause, "link-down"} if self.cause == "flapping" else {self.cause}

    def took(self, drop, address):
        """A drop's time is that at which it was last metered, so a little before the drop."""
        ends, data = {drop["from"], drop["to"]}, self.data
        if "stop" in data and "reroute" not in data:
            is_looping = self.cause == "loop"  # they go on for a while
            if 1000 * drop["time_ns"] > parse_time(data["stop"]) + 10**9 * is_looping:
                return False
        start_ps = parse_time(data["start"])
        is_for_host = drop["dst"] == address.get(data.get("dst"))
        return {
            "random": self.cause == "random" and ends == self.nodes,
            "down": self.cause.endswith(("-down", "flapping")) and self.nodes <= ends,
            "blackhole": self.cause == "blackhole" and drop["to"] in self.nodes and is_for_host,
            "pipeline": {
                "loop": is_for_host and self.nodes <= ends,
                "mtu": drop["to"] in self.nodes and 1000 * drop["time_ns"] > start_ps,
                "acl": drop["to"] in self.nodes and drop["dst"] == data.get("denies"),
            }.get(self.cause, False),
        }.get(drop["reason"], False)

    def may_refuse(self, drop):
        """As an MTU that was lowered while the packet was queued before it, or earlier."""
        is_in_time = 1000 * drop["time_ns"] > parse_time(self.data["start"]) - 10**8
        return self.cause == "mtu" and drop["to"] in self.nodes and is_in_time

    def had_taken(self, drop):
        """As a switch that was dead when the packet was metered."""
        has_begun = 1000 * drop["time_ns"] >= parse_time(self.data["start"])
        is_over = "stop" in self.data and 1000 * drop["time_ns"] > parse_time(self.data["stop"])
        is_its = self.cause == "switch-down" and self.nodes <= {drop["from"], drop["to"]}
        return is_its and has_begun and not is_over


def planted(scenario):
    for data in scenario["faults"]:
        cause = data["kind"]
        if cause == "down":
            cause = "link-down" if "link" in data else "switch-down"
        cause = {"flap": "flapping", "degrade": "degraded"}.get(cause, cause)
        if cause == "acl":
            third = int(scenario["acl"][data["rule"]]["dst"].split(".")[2])
            data = data | {"denies": f"11.0.{third ^ 1 << data['bit'] - 8}.1"}
        if cause != "clock":
            yield Planted(
                cause, set(data.get("link") or [data.get("switch") or data["node"]]), data
            )


@dataclass
class Verdict:
    wrong: list = field(default_factory=list)  # sentences
    counts: Counter = field(default_factory=Counter)
    missed: list = field(default_factory=list)


def _invented_losses(result, drops, has_digests, unclear):
    """On the links of `unclear` nodes, only the sum can be compared."""
    run = result.run
    of_flow = Counter(map(flow, drops))
    for key, lost in _sums(quietly(run.flow_loss)[0], flow).items():
        if lost > of_flow[key]:
            yield f"path --loss gives {key} {lost} losses of {of_flow[key]}"
    if not has_digests:
        return
    true = Counter(packet(row)[2:7] for row in drops)
    if false := Counter(packet(row)[2:7] for row in quietly(run.lost_packets)[0]) - true:
        yield f"{false.total()} listed packets were not lost"
    links = quietly(run.loss)[0]
    if sum(row["lost"] for row in links) > len(drops):
        yield "loss has more losses than there were"
    of_link = Counter((row["from"], row["to"]) for row in drops)
    for ends, lost in _sums(links, lambda row: (row["from"], row["to"])).items():
        is_complete = all(row["complete"] for row in links if (row["from"], row["to"]) == ends)
        if unclear.isdisjoint(ends) and (
            lost > of_link[ends] or is_complete > (lost == of_link[ends])
        ):
            yield f"loss gives {ends} {lost} losses of {of_link[ends]}"


def _sums(rows, key):
    sums = Counter()
    for row in rows:
        sums[key(row)] += row["lost"]
    return sums


def _names(row, fault, blackboxes):
    """A loop's second switch is not in its fault. Among blackboxes, several places may be given."""
    nodes = set(row["nodes"])
    named_host = re.search(r"dst=(h\d+)", row["pattern"])
    if fault.cause == "blackhole" and named_host and named_host[1] != fault.data["dst"]:
        return False
    if row["cause"] not in fault.causes or not fault.nodes <= nodes:
        return False
    return (
        nodes == fault.nodes or bool(nodes & blackboxes) or (fault.cause, len(nodes)) == ("loop", 2)
    )


def judge(result, scenario):
    topology, verdict = scenario["topology"], Verdict()
    blackboxes, has_digests = set(topology["blackboxes"]), scenario["telemetry"]["digests"]
    unmetered = blackboxes | {host["name"] for host in topology["hosts"] if not host["meter"]}
    address = {row["name"]: row["address"] for row in result.run.table("hosts").to_pylist()}
    denied = {(rule.get("switch"), address.get(rule["dst"])) for rule in scenario["acl"]}
    drops = [
        row
        for row in result.truth("drops")
        if row["reason"] != "pipeline" or (row["to"], row["dst"]) not in denied
    ]
    faults = list(planted(scenario))
    rows = quietly(result.run.diagnose)[0]
    # The simulator puts a packet that is too long on the link by which it came.
    unclear = blackboxes.union(*(fault.nodes for fault in faults if fault.cause == "mtu"))
    verdict.wrong += _invented_losses(result, drops, has_digests, unclear)

    if sum(row["packets"] for row in rows) > len(drops):
        verdict.wrong.append("diagnose has more losses than there were")

    full = Counter((row["from"], row["to"]) for row in drops if row["reason"] == "buffer")
    for row in rows:
        if row["cause"] == "congestion":
            full[tuple(row["nodes"])] -= row["packets"]
        elif row["fault"] and not any(_names(row, fault, blackboxes) for fault in faults):
            dead = {
                node for fault in faults if fault.cause == "switch-down" for node in fault.nodes
            }
            if row["cause"] == "link-down" and dead & set(row["nodes"]):
                verdict.counts["links named of a dead switch"] += 1
            else:
                verdict.wrong.append(f"{row['cause']} at {row['nodes']} was not planted")
    verdict.wrong += (f"more congestion on {ends} than there was" for ends in -full)

    for fault in faults:
        taken = [drop for drop in drops if fault.took(drop, address)]
        if "link-down" in fault.causes:  # It does nothing while a switch at its end is dead too.
            taken = [drop for drop in taken if not any(o.had_taken(drop) for o in faults)]
        if fault.cause in ("loop", "acl"):  # The record does not tell their drops from an MTU's.
            taken = [drop for drop in taken if not any(o.may_refuse(drop) for o in faults)]
        metered = sum(unmetered.isdisjoint((drop["from"], drop["to"])) for drop in taken)
        # On a link that flaps, another outage is one of its own.
        flaps = [o for o in faults if (o.cause, o.nodes) == ("flapping", fault.nodes)]
        alike = [fault, *flaps * (fault.cause == "link-down")]
        is_named = any(_names(row, named, blackboxes) for row in rows for named in alike)
        is_candidate = any(
            fault.causes & {*row["candidates"]} and fault.nodes <= set(row["nodes"]) for row in rows
        )
        group = "metered" if has_digests and metered >= ENOUGH else "elsewhere"
        group = group if len(taken) >= ENOUGH else "small"
        outcome = "named" if is_named else "candidate" if is_candidate else "missed"
        if fault.cause in ("flapping", "degraded"):
            verdict.counts[fault.cause, any(row["cause"] == fault.cause for row in rows)] += 1
        if taken:
            verdict.counts[group, outcome] += 1
            if outcome != "named" and (group == "metered" or outcome == "missed"):
                verdict.missed.append((group, outcome, len(taken), fault.data))
    return verdict
