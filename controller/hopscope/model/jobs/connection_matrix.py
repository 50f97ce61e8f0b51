"""htsim's connection matrices: flows, the triggers that start them, and failed links.

A `start` counts microseconds, as it does for htsim_uec. Node n is the topology's nth host.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.faults import LinkDown
from hopscope.model.flows import MAX_FLOW_BYTES, NONE, Drawn, Event
from hopscope.model.graphs import depths
from hopscope.model.jobs.graphs import GraphBuilder, check_size
from hopscope.model.tokens import count, decimal
from hopscope.model.topology import Topology

HEADINGS = ("nodes", "connections", "triggers", "failures")

_FIRINGS = {"send_done_trigger": Event.ACK, "recv_done_trigger": Event.ARRIVAL}
_TRIGGERS = ("oneshot", "multishot", "barrier")
_TIERS = ("TOR", "AGG", "CORE")
_LATEST_START_US = 86_400 * 10**6


class Matrix(NamedTuple):
    flows: Drawn
    failures: list[LinkDown]


@dataclass
class _Trigger:
    line: int
    kind: str | None = None
    needed: int = 1
    firings: list[tuple[Event, int]] = field(default_factory=list)  # with their flows
    started: list[int] = field(default_factory=list)


def _settings(words: list[str], keys: Iterable[str], flags: Iterable[str] = ()) -> dict[str, str]:
    """A flag may have a number behind it."""
    found, left = {}, words[::-1]
    while left:
        if (key := left.pop()) in flags:
            found[key] = left.pop() if left and left[-1].isdecimal() else ""
        elif key not in keys:
            raise ValueError(f"unknown word {key[:60]!r}")
        elif not left:
            raise ValueError(f"`{key}` has no value")
        else:
            found[key] = left.pop()
    return found


def _number(settings: dict[str, str], key: str) -> int:
    if key not in settings:
        raise ValueError(f"`{key}` is missing")
    return count(settings[key])


class _Reader:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self.line = 1
        self._declared: dict[str, tuple[int, int]] = {}  # a count, and its line
        self._counts = Counter[str]()
        self._flows: list[tuple[int, int, int, int, int]] = []  # src, dst, size, channel and start
        self._channels: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)
        self._triggers: dict[int, _Trigger] = {}
        self._failures: list[LinkDown] = []

    def _trigger(self, word: str) -> _Trigger:
        return self._triggers.setdefault(count(word), _Trigger(self.line))

    def _take_flow(self, words: list[str]) -> None:
        src, dst = (count(end) for end in words[0].split("->", 1))
        if max(src, dst) >= (hosts := len(self._topology.hosts)):
            raise ValueError(f"there is no node {max(src, dst)}: the topology has {hosts:,} hosts")
        if src == dst:
            raise ValueError(f"it is from node {src} to itself")
        given = _settings(words[1:], ("id", "start", "size", "trigger", "prio", *_FIRINGS), ["msg"])
        if ("start" in given) == ("trigger" in given):
            raise ValueError("a flow needs either `start` or `trigger`")
        if not 1 <= (size_bytes := _number(given, "size")) <= MAX_FLOW_BYTES:
            raise ValueError("its size is not between 1 byte and 1,000 TB")
        if (start_us := decimal(given.get("start", "0"))) > _LATEST_START_US:
            raise ValueError(f"its start, {given['start']} us, is over the limit of 24h")
        channel, known = NONE, self._channels[src, dst] if "msg" in given else {}
        if "msg" in given:
            channel = known.setdefault(given.get("id", ""), len(known))
        if "trigger" in given:
            self._trigger(given["trigger"]).started.append(len(self._flows))
        for key in _FIRINGS.keys() & given:
            self._trigger(given[key]).firings.append((_FIRINGS[key], len(self._flows)))
        self._flows.append(
            (src, dst, size_bytes, channel, round(start_us * 1000) * units.NANOSECOND)
        )
        check_size(len(self._flows))

    def _take_trigger(self, words: list[str]) -> None:
        given = _settings(words, ("id", "count"), _TRIGGERS)
        trigger = self._trigger(str(_number(given, "id")))
        if trigger.kind or len(kinds := [kind for kind in _TRIGGERS if kind in given]) != 1:
            raise ValueError(f"a trigger is declared once, as one of {', '.join(_TRIGGERS)}")
        trigger.kind, trigger.line = kinds[0], self.line
        trigger.needed = max(_number(given, "count"), 1) if trigger.kind == "barrier" else 1

    def _take_failure(self, words: list[str]) -> None:
        given, topology = _settings(words, ("switch_type", "switch_id", "link_id")), self._topology
        if (kind := given.get("switch_type")) not in _TIERS[:2]:
            raise ValueError("`switch_type` is neither TOR nor AGG, whose links lead up")
        nodes = range(len(topology.names))
        tiers = depths(
            nodes[: len(topology.hosts)], nodes, lambda n: (p.peer for p in topology.ports[n])
        )
        switches = [node for node in nodes if tiers[node] == 1 + _TIERS.index(str(kind))]
        if (number := _number(given, "switch_id")) >= len(switches):
            raise ValueError(
                f"there is no {kind} switch {number}: the topology has {len(switches):,}"
            )
        peers = [port.peer for port in topology.ports[switches[number]]]
        above = [peer for peer in dict.fromkeys(peers) if tiers[peer] > tiers[switches[number]]]
        if (link := _number(given, "link_id")) >= len(above):
            raise ValueError(
                f"there is no link {link}: that switch leads up to {len(above):,} others"
            )
        ends = [topology.names[node] for node in (switches[number], above[link])]
        self._failures.append(
            LinkDown.model_validate({"kind": "down", "link": ends, "index": 0, "reroute": 0})
        )

    def take(self, words: list[str]) -> None:
        if (heading := words[0].lower()) in HEADINGS and len(words) == 2:
            self._declared[heading] = count(words[1]), self.line
        elif "->" in words[0]:
            self._take_flow(words)
            self._counts["connections"] += 1
        elif words[0] in ("trigger", "failure"):
            (self._take_trigger if words[0] == "trigger" else self._take_failure)(words[1:])
            self._counts[f"{words[0]}s"] += 1
        else:
            raise ValueError(f"{' '.join(words)[:60]!r} is no flow, trigger or failure")

    def matrix(self) -> Matrix:
        for heading in HEADINGS[1:]:
            declared, self.line = self._declared.get(heading, (0, 1))
            if declared != self._counts[heading]:
                raise ValueError(
                    f"it declares {declared:,} {heading}, and has {self._counts[heading]:,}"
                )
        builder = GraphBuilder()
        src, dst, size_bytes, channel, start_ps = np.array(self._flows, np.int64).reshape(-1, 5).T
        steps = np.full(len(src), NONE)
        for number, trigger in self._triggers.items():
            self.line = trigger.line
            if not trigger.kind:
                raise ValueError(f"trigger {number} is not declared")
            if not trigger.started:
                continue
            needed = (
                np.arange(1, len(trigger.started) + 1)
                if trigger.kind == "multishot"
                else np.array([trigger.needed])
            )
            if needed[-1] > len(trigger.firings):
                fired = (
                    f"is fired {len(trigger.firings):,} times of the {needed[-1]:,} that it needs"
                )
                raise ValueError(f"trigger {number} {fired}, so flows would never start")
            check_size(0, len(needed) * len(trigger.firings))
            events, flows = np.array(trigger.firings).T
            hosts = {*np.where(events == Event.ACK, src[flows], dst[flows]), *src[trigger.started]}
            added = builder.steps(
                hosts.pop() if len(hosts) == 1 else NONE,
                needed=needed,
                name=builder.names([f"trigger {number}"]),
            )
            builder.wait(added[:, None], events, flows)
            steps[trigger.started] = added
        builder.messages(src, dst, size_bytes, channel, steps, start_ps)
        return Matrix(builder.build(0), self._failures)


def read_matrix(path: Path, rows: Iterable[tuple[int, list[str]]], topology: Topology) -> Matrix:
    """Raises `InputError`."""
    reader = _Reader(topology)
    try:
        for reader.line, words in rows:
            reader.take(words)
        return reader.matrix()
    except ValueError as error:
        raise InputError(f"{path}:{reader.line}: {error}") from None
