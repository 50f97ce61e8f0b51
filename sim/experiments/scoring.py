"""Holds a diagnosis against the simulator's own record of each drop."""

import csv
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

import hopscope

_CAUSES = {"buffer": "congestion", "down": "link-down", "deadlock": "pause"}
_KEY = ("src", "dst", "sport", "dport", "ip_id", "time_ns")


def _drops(folder: Path) -> Iterator[tuple[tuple[Any, ...], str]]:
    with (folder / "drops.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            src, dst, *rest = (int(row[name]) for name in _KEY)
            key = str(IPv4Address(src)), str(IPv4Address(dst)), *rest
            yield key, _CAUSES.get(row["reason"], row["reason"])


def _is_found(fault: Mapping[str, Any], incidents: list[dict[str, Any]]) -> bool:
    nodes = set(fault.get("link") or [fault["switch"]])
    pattern = {f"dst={fault['dst']}"} if "dst" in fault else set()
    return any(
        (row["cause"], set(row["nodes"])) == (fault["kind"], nodes)
        and pattern <= set(row["pattern"].split())
        for row in incidents
    )


@dataclass
class Score:
    packets: Counter[tuple[str, str]] = field(default_factory=Counter)  # by true and named cause
    planted: int = 0
    found: int = 0
    false_faults: int = 0  # incidents that match no planted fault

    def add(self, run: hopscope.Run, truth: Path, baseline: bool = False) -> None:
        rows = run.diagnose(each="packet", baseline=baseline).to_pylist()
        named = {tuple(row[name] for name in _KEY): row["cause"] for row in rows}
        self.packets.update((cause, named.get(key, "unlisted")) for key, cause in _drops(truth))
        incidents = [row for row in run.diagnose(baseline=baseline).to_pylist() if row["fault"]]
        faults = run.manifest.scenario["faults"]
        self.planted += len(faults)
        self.found += sum(_is_found(fault, incidents) for fault in faults)
        self.false_faults += sum(not any(_is_found(f, [row]) for f in faults) for row in incidents)

    def precision(self, cause: str) -> float:
        named = sum(count for (_, given), count in self.packets.items() if given == cause)
        return self.packets[cause, cause] / named if named else float("nan")

    def recall(self, cause: str) -> float:
        true = sum(count for (planted, _), count in self.packets.items() if planted == cause)
        return self.packets[cause, cause] / true if true else float("nan")
