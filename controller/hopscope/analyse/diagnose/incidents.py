"""An incident: the lost packets of one cause, one place and one time."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.diagnose.links import Cause, Link, Mask
from hopscope.model.flow_key import Words
from hopscope.model.flows import Ints


class Part(NamedTuple):
    """Of one link."""

    link: Link
    chosen: Mask  # of its packets
    unlisted: Ints  # by epoch

    @property
    def lost(self) -> Ints:
        return self.link.by_epoch(self.chosen) + self.unlisted

    def within(self, rows: Ints) -> "Part":
        kept = np.isin(np.arange(len(self.unlisted)), rows)
        return Part(self.link, self.chosen & kept[self.link.row], self.unlisted * kept)

    @property
    def rate(self) -> float:
        """Of all that the link carried from the epoch of its first loss to that of its last."""
        rows, e = np.flatnonzero(self.lost), self.link.epochs
        return float(self.lost.sum() / (e["sent"] * e["known"])[rows[0] : rows[-1] + 1].sum())

    def total(self, counter: str) -> int:
        """Over the epochs in which it lost anything."""
        return int(self.link.epochs[counter][self.lost > 0].sum())


@dataclass(eq=False)
class Incident:
    cause: Cause
    nodes: list[str]
    parts: list[Part]
    candidates: list[Cause] = field(default_factory=list)  # of an unknown one
    is_tie: bool = False  # Its candidates explain it equally well.
    followers: list[Part] = field(default_factory=list)  # those of `parts` from queues behind it
    rules: list[int] = field(default_factory=list)
    routeless: int = 0  # of its packets, those for which a switch counted that it had no route
    strays: Words | None = None  # the flows of a blackhole that is only for addresses of no host
    outages: int = 0  # of a link that flaps: so many at the least
    expired: bool = False  # of an unknown one: TTLs ran out, and no loop was seen

    def column(self, name: str) -> NDArray[Any]:
        return np.concatenate([part.link.packets[name][part.chosen] for part in self.parts])

    @property
    def keys(self) -> Words:
        return np.concatenate([part.link.keys[part.chosen] for part in self.parts])

    @property
    def packets(self) -> int:
        return sum(int(part.lost.sum()) for part in self.parts)

    @property
    def epochs(self) -> Ints:
        return np.unique(np.concatenate([p.link.epochs["epoch"][p.lost > 0] for p in self.parts]))

    @property
    def span_ns(self) -> tuple[int, int]:
        """Of its packets. One that is not listed may be anywhere in its epoch."""
        edges = (
            p.link.epochs[end][p.unlisted > 0]
            for p in self.parts
            for end in ("start_ns", "stop_ns")
        )
        times = np.concatenate([self.column("time_ns"), *edges])
        return int(times.min()), int(times.max())

    def doubt(self, *rivals: Cause) -> None:
        """It becomes an unknown one, which its cause and these explain equally well."""
        self.candidates = [self.cause, *rivals]
        self.cause, self.is_tie = Cause.UNKNOWN, True

    def add_ends_of_links(self) -> None:
        """To its nodes, for a rival cause that lies on a link."""
        ends = (node for part in self.parts for node in part.link.way[:2])
        self.nodes = list(dict.fromkeys([*self.nodes, *ends]))

    def overlaps(self, other: "Incident", apart: int = 1) -> bool:
        """Whether no more than so many epochs lie from the end of one to the other's start."""
        epochs, others = self.epochs, other.epochs
        return bool(epochs[0] <= others[-1] + apart and others[0] <= epochs[-1] + apart)


def part_of(link: Link, cause: Cause) -> Part:
    return Part(
        link, link.cause == cause, link.unlisted.get(cause, np.zeros_like(link.epochs["lost"]))
    )


def consecutive(part: Part) -> list[Part]:
    """It is cut wherever an epoch passed without a loss."""
    rows = np.flatnonzero(part.lost)
    cuts = np.flatnonzero(np.diff(part.link.epochs["epoch"][rows]) > 1) + 1
    return [part.within(piece) for piece in np.split(rows, cuts) if len(piece)]


def joined(incidents: Iterable[Incident]) -> list[Incident]:
    """Those of one cause, at the same nodes, at the same time."""
    found: dict[tuple[Any, ...], list[Incident]] = {}
    for incident in sorted(incidents, key=lambda incident: incident.span_ns):
        key = incident.cause, frozenset(incident.nodes), frozenset(incident.candidates)
        alike = found.setdefault(key, [])
        if alike and alike[-1].overlaps(incident):
            alike[-1].parts += incident.parts
        else:
            alike.append(incident)
    return [incident for alike in found.values() for incident in alike]
