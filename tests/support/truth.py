"""Holds a run's answers against the simulator's own record."""

import csv
import warnings
from collections import Counter
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

import hopscope


def quietly(question, **arguments):
    """The rows of an answer, and its warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rows = question(**arguments).to_pylist()
    return rows, "\n".join(str(warning.message) for warning in caught)


@dataclass
class Simulated:
    run: hopscope.Run
    folder: Path

    def truth(self, name):
        with (self.folder / f"{name}.csv").open() as file:
            rows = list(csv.DictReader(file))
        nodes = self.run.manifest.nodes
        convert = dict.fromkeys(("switch", "from", "to", "node"), lambda value: nodes[int(value)])
        convert |= dict.fromkeys(
            ("src", "dst"), lambda a: a if ":" in a else str(IPv4Address(int(a)))
        )
        convert |= {
            "reason": str,
            **dict.fromkeys(("excess_ps", "ip_id"), lambda n: int(n) if n else None),
        }
        return [{key: convert.get(key, int)(value) for key, value in row.items()} for row in rows]

    def true_flows(self):
        return {
            (row["switch"], row["start_ns"], *flow(row)): (row["packets"], row["bytes"])
            for row in self.truth("flows")
        }

    def stored_flows(self):
        """As `true_flows`, with None for counters that are unknown."""
        starts = {row["epoch"]: row["start_ns"] for row in self.run.table("epochs").to_pylist()}
        found = {}
        for row in self.run.table("flows").to_pylist():
            key = (row["switch"], starts[row["epoch"]], *flow(row))
            packets, size = found.get(key, (0, 0))
            known = row["packets"] is not None
            found[key] = (packets + row["packets"], size + row["bytes"]) if known else (None, None)
        return found

    def true_losses(self):
        return Counter(map(packet, self.truth("drops")))

    def beyond_their_bounds(self):
        """The periods and nodes in which a clock was further from its root than it said."""
        rows = self.truth("clocks")
        assert rows
        return {(row["time_ns"], row["node"]) for row in rows if (row["excess_ps"] or 0) > 0}

    def check_exact(self):
        """Each flow in each epoch at each switch, and each lost packet on its link."""
        assert self.stored_flows() == self.true_flows()
        totals = Counter()
        for (switch, _, *key), (packets, _) in self.true_flows().items():
            totals[switch, *key] += packets
        rows = self.run.flows().to_pylist()
        assert {(row["switch"], *flow(row)): row["packets"] for row in rows} == totals
        assert all(row["complete"] and row["proto"] == 17 for row in rows)

        lost = self.true_losses()
        assert Counter(map(packet, quietly(self.run.lost_packets)[0])) == lost
        by_link = Counter()
        unmetered = {row["name"] for row in self.run.table("hosts").to_pylist() if not row["meter"]}
        for row in quietly(self.run.loss)[0]:
            assert row["complete"] == (row["to"] not in unmetered)  # its wire may have lost more
            assert row["lost"] == row["decoded"] > 0
            by_link[row["from"], row["to"]] += row["lost"]
        assert by_link == Counter(key[:2] for key in lost.elements())


def flow(row):
    return row["src"], row["dst"], row["sport"], row["dport"]


def packet(row):
    return row["from"], row["to"], *flow(row), row["ip_id"], row["time_ns"]
