"""The packets of each direction of a connection that was run again, and which of them were lost."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse import caveats
from hopscope.analyse.rerun.connections import Connection, End
from hopscope.analyse.rerun.holes import disagree
from hopscope.analyse.rerun.running import Ending, Trace, Trait, has, run_again
from hopscope.model.record_parts import LINUX_TCP, ROCE
from hopscope.store.key_columns import HOST_ADDRESSES
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of
from hopscope.system.builds import recorder_version

_LONGEST_WAY_NS = 10**9  # with the difference between two hosts' clocks
_SPANS = "SELECT host, start_ns, max(stop_ns) FROM recorders GROUP BY ALL"
_OWNERS = f"""
    SELECT address, min(name) FROM {HOST_ADDRESSES} GROUP BY ALL HAVING count(DISTINCT name) = 1
"""


class Hosts:
    """Which host has an address, and when each was recording."""

    def __init__(self, reader: Reader) -> None:
        self.owners: dict[str, str] = dict(rows_of(reader, _OWNERS))
        self._spans: dict[str | None, list[tuple[int, int]]] = defaultdict(list)
        for host, start_ns, stop_ns in sorted(rows_of(reader, _SPANS)):
            self._spans[host].append((start_ns, stop_ns))

    def span(self, host: str | None, time_ns: int) -> tuple[int, int]:
        """The last recording that had begun by then, or else an empty one."""
        begun = (span for span in reversed(self._spans[host]) if span[0] <= time_ns)
        return next(begun, (2**62, -(2**62)))


@dataclass
class Way:
    """It has the sender's trace, or else the receiver's, which shows only what arrived."""

    connection: int
    sender: Trace | None
    receiver: Trace | None
    hosts: Hosts
    is_sound: bool  # Its records have no hole, and agree with each other.

    @property
    def trace(self) -> Trace:
        trace = self.sender or self.receiver
        assert trace is not None
        return trace

    @cached_property
    def keys(self) -> dict[str, Any]:
        end = self.trace.end
        is_roce = end["transport"] == ROCE
        addresses, ports = (end["src"], end["dst"]), (end["sport"], end["dport"])
        step, other = 1 if self.sender else -1, self.hosts.owners.get(end["dst"])
        return {
            **dict(zip(("src", "dst"), addresses[::step], strict=True)),
            **dict(zip(("sport", "dport"), ports[:: 1 if is_roce else step], strict=True)),
            "proto": 17 if is_roce else 6,
            "src_host": self.sender.end["host"] if self.sender else other,
            "dst_host": self.receiver.end["host"] if self.receiver else other,
        }

    @cached_property
    def places(self) -> NDArray[Any]:
        """Of its packets, among the rows of its trace."""
        return np.flatnonzero(has(self.trace.rows, Trait.IS_ARRIVAL) == (self.sender is None))

    @cached_property
    def rows(self) -> NDArray[Any]:
        return np.asarray(self.trace.rows[self.places])

    @cached_property
    def arrived(self) -> NDArray[np.bool_]:
        return has(self.rows, Trait.HAS_ARRIVED) | (self.sender is None)

    def _is_watched(self, sender: End, receiver: End) -> NDArray[np.bool_]:
        """Whether the receiver's host was recording when each packet would have come."""
        is_opened = sender["part"] == receiver["part"] == 0
        margin_ns = _LONGEST_WAY_NS + is_opened * abs(sender["start_ns"] - receiver["start_ns"])
        start_ns, stop_ns = self.hosts.span(receiver["host"], receiver["start_ns"])
        if self.hosts.span(receiver["host"], receiver.stop_ns)[0] != start_ns:
            return self.arrived  # Its recorder was started again.
        times = self.rows["time_ns"]
        follows = np.maximum.accumulate(self.arrived) | (times >= start_ns + margin_ns)
        precedes = np.maximum.accumulate(self.arrived[::-1])[::-1] | (times <= stop_ns - margin_ns)
        return np.asarray((follows | is_opened) & precedes)

    @cached_property
    def is_known(self) -> NDArray[np.bool_]:
        """Whether each packet's fate is. Where the receiver's record has a hole, it is not."""
        sender, receiver = self.sender, self.receiver
        if sender and not receiver and len(self.rows) == len(sender.rows):  # It never heard back.
            times = self.rows["time_ns"]
            start_ns, stop_ns = self.hosts.span(self.keys["dst_host"], sender.end["start_ns"])
            return np.asarray(
                (times - _LONGEST_WAY_NS >= start_ns) & (times + _LONGEST_WAY_NS <= stop_ns)
            )
        if not (sender and receiver) or not self.is_sound:
            return self.arrived
        return self.arrived | self._is_watched(sender.end, receiver.end)

    @property
    def lost(self) -> NDArray[np.bool_]:
        """Of copies that are alike, it has the right number, but perhaps not the right ones."""
        return self.is_known & ~self.arrived


def _flaw(first: Trace, second: Trace | None) -> str | None:
    """A sentence, with {} for the connections that have it."""
    traces = [first, second] if second else [first]
    endings, is_linux = {trace.ending for trace in traces}, first.end["transport"] == LINUX_TCP
    if any(trace.end.has_overflowed for trace in traces):
        return (
            "packets are missing from {}: the record overflowed, or on Linux they were fragments "
            "or had IPv6 extension headers."
        )
    if Ending.DIFFERS in endings:
        return (
            "the packets of {} no longer match the record's hashes, so the answer stops at the "
            f"last block that does. hopscope {first.end['version']} recorded them, and this is "
            f"{recorder_version()}."
        )
    if second is None and is_linux:
        return (
            "only one end of {} is recorded, so it is not known which packets were lost. "
            "`hopscope merge` joins the runs of both hosts."
        )
    if Ending.LACKS_PEER in endings:
        return (
            "the answer stops early for {}: it needs packets that the other end has no record of."
        )
    if second and is_linux and disagree(first, second):
        return (
            "the two records of {} disagree, so it is not known which packets were lost. Either a "
            "middlebox rewrites their headers, or the kernel hid some from a recorder."
        )
    return None


def ways_of(
    reader: Reader, connections: Sequence[Connection], libraries: Sequence[Path] = ()
) -> list[Way]:
    """Two for each connection. It warns of those that did not come back whole."""
    hosts, ways = Hosts(reader), list[Way]()
    flawed: dict[str, list[str]] = defaultdict(list)
    for number, (first, second) in enumerate(run_again(reader, connections, libraries)):
        if flaw := _flaw(first, second):
            flawed[flaw].append(str(first.end))
        for sender, receiver in ((first, second), (second, first)):
            ways.append(Way(number, sender, receiver, hosts, not flaw))
    for sentence, names in flawed.items():
        caveats.warn(reader, sentence.replace("{}", caveats.listed(names), 1))
    return ways
