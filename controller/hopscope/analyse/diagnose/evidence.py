"""All that is known of each link that lost packets: its epochs, its counters, and those packets."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hopscope.analyse.layout import Layout
from hopscope.analyse.loss import VERDICTS
from hopscope.model.acl_table import Words, pack
from hopscope.model.flows import Ints
from hopscope.store.reader import Reader
from hopscope.store.verdicts import CLOCK_BOUNDS

Mask = NDArray[np.bool_]


class Cause(IntEnum):
    OPEN = -1  # not yet judged
    CONGESTION = 0
    PAUSE = 1
    UNKNOWN = 2
    RANDOM = 3
    BLACKHOLE = 4
    LOOP = 5
    LINK_DOWN = 6
    MTU = 7
    ACL = 8

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def is_fault(self) -> bool:
        return self >= Cause.RANDOM


def as_number(column: str) -> str:
    """SQL for an address."""
    return f"list_reduce(string_split({column}, '.')::BIGINT[], lambda a, b: a * 256 + b)"


_LOSSY = f"""
    {VERDICTS.format(packets="true")}
    SELECT DISTINCT link, "from", port, "to" FROM verdicts WHERE known AND lost > 0 ORDER BY link
"""

# A drop may be counted in an epoch in which the link carried nothing new. In one that is not
# known, the drops are that epoch's own, and explain nothing else.
_EPOCHS = f"""
    {VERDICTS.format(packets="true")},
    lossy AS (SELECT unnest($links) AS link, unnest($far_ports)::BIGINT AS far_port),
    ends AS (FROM lossy JOIN links USING (link)),
    near AS (
        SELECT link, epoch, tx_packets, tx_bytes, max_queue_bytes, drop_buffer, drop_mtu
        FROM ends JOIN ports ON switch = "from" AND ports.port = ends.port),
    far AS (
        SELECT link, epoch, drop_ttl, drop_no_route
        FROM ends JOIN ports ON switch = "to" AND ports.port = far_port),
    paused AS (
        SELECT link, epoch, paused_ns, watchdog_drops
        FROM ends JOIN port_pauses p ON node = "from" AND p.port = ends.port),
    denied AS (SELECT link, epoch, sum(packets) AS denied FROM denials GROUP BY ALL)
    SELECT link, epoch, start_ns, stop_ns, coalesce(known, true) AS known,
           coalesce(verdict, 'complete') = 'complete' AS complete,
           coalesce(confirmed, true) AS confirmed,
           coalesce(COLUMNS(['sent', 'lost', 'tx_packets', 'tx_bytes', 'max_queue_bytes',
                             'drop_buffer', 'drop_mtu', 'drop_ttl', 'drop_no_route', 'paused_ns',
                             'watchdog_drops', 'denied']), 0)::BIGINT
    FROM (FROM verdicts SEMI JOIN lossy USING (link))
    FULL JOIN near USING (link, epoch) FULL JOIN far USING (link, epoch)
    FULL JOIN paused USING (link, epoch) LEFT JOIN denied USING (link, epoch)
    JOIN epochs USING (epoch)
    ORDER BY link, epoch
"""

# With each packet, what the flowsets at both ends have of its flow in its epoch; -1 if unknown.
# Where their clocks may be over a hundredth of an epoch apart, the far one's epoch is another.
_PACKETS = f"""
    {VERDICTS.format(packets="true")},
    {CLOCK_BOUNDS},
    places AS (SELECT "from" AS switch, epoch, dst FROM packets
               UNION SELECT "to", epoch, dst FROM packets),
    seen AS (
        SELECT switch, epoch, src, dst, proto, sport, dport,
               sum(packets) AS packets, sum(bytes) // sum(packets) AS mean_bytes
        FROM flows SEMI JOIN places USING (switch, epoch, dst) GROUP BY ALL),
    gaps AS (SELECT switch, epoch FROM flowsets WHERE status <> 'complete'),
    skewed AS (
        SELECT link, epoch FROM (SELECT DISTINCT link, "from", "to", epoch FROM packets)
        JOIN epochs USING (epoch) JOIN clock_bounds USING (epoch) WHERE node IN ("from", "to")
        GROUP BY link, epoch, start_ns, stop_ns
        HAVING count(epsilon_ns) < count(*) OR 100 * sum(epsilon_ns) > stop_ns - start_ns),
    reached AS (SELECT DISTINCT switch, epoch, dst FROM seen)
    SELECT p.link, p.epoch, time_ns, {as_number("p.src")} AS src, {as_number("p.dst")} AS dst,
           p.proto, p.sport, p.dport, ip_id, ttl, serial, syn,
           coalesce(a.packets, -1)::BIGINT AS offered,
           coalesce(a.mean_bytes, 0)::BIGINT AS mean_bytes,
           CASE WHEN gaps.switch IS NULL AND skewed.link IS NULL THEN coalesce(b.packets, 0)
                ELSE -1 END::BIGINT AS arrived,
           arrived = -1 OR reached.switch IS NOT NULL AS dst_arrived
    FROM packets p
    LEFT JOIN seen a ON (a.switch, a.epoch, a.src, a.dst, a.proto, a.sport, a.dport)
                      = ("from", p.epoch, p.src, p.dst, p.proto, p.sport, p.dport)
    LEFT JOIN seen b ON (b.switch, b.epoch, b.src, b.dst, b.proto, b.sport, b.dport)
                      = ("to", p.epoch, p.src, p.dst, p.proto, p.sport, p.dport)
    LEFT JOIN gaps ON (gaps.switch, gaps.epoch) = ("to", p.epoch)
    LEFT JOIN reached ON (reached.switch, reached.epoch, reached.dst) = ("to", p.epoch, p.dst)
    LEFT JOIN skewed ON (skewed.link, skewed.epoch) = (p.link, p.epoch)
    ORDER BY p.link, p.epoch, time_ns, serial
"""

Columns = dict[str, NDArray[Any]]


@dataclass(eq=False)
class Link:
    """Each packet gets a `cause`. So do those that a full digest could only count."""

    number: int
    source: str
    port: int
    target: str
    region: list[str]  # the blackboxes that it leads into
    ends_at_switch: bool  # one of ours
    epochs: Columns
    packets: Columns  # in the order in which they were sent
    cause: Ints = field(init=False)
    # By cause and epoch: the packets that the switches counted, and that are still to be named.
    counted: dict[Cause, Ints] = field(default_factory=dict)
    unlisted: dict[Cause, Ints] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cause = np.full(len(self.packets["epoch"]), Cause.OPEN, np.int64)

    def __str__(self) -> str:
        return f"{self.source} -> {self.target}"

    @cached_property
    def row(self) -> Ints:
        """Each packet's place in `epochs`."""
        return np.searchsorted(self.epochs["epoch"], self.packets["epoch"])

    @cached_property
    def keys(self) -> Words:
        return pack(self.packets)

    @cached_property
    def flow(self) -> Ints:
        """A number for each packet's five-tuple."""
        return np.unique(self.keys, axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def dark(self) -> Mask:
        """For each packet: nothing of its flow crossed the link in its epoch."""
        _, group, lost = np.unique(
            self.flow * len(self.epochs["epoch"]) + self.row,
            return_inverse=True,
            return_counts=True,
        )
        offered, arrived = self.packets["offered"], self.packets["arrived"]
        if not self.ends_at_switch:
            return np.asarray((offered > 0) & (lost[group] >= offered))
        # What a switch drops by its tables is in its flowset all the same.
        by_tables = (self.epochs["denied"] + self.epochs["drop_no_route"])[self.row] > 0
        refused = (arrived == 0) | (by_tables & (arrived > 0) & (lost[group] >= arrived))
        return np.asarray(np.where(offered > 0, (lost[group] >= offered) | (arrived == 0), refused))

    @property
    def open(self) -> Mask:
        return np.asarray(self.cause == Cause.OPEN)

    def by_epoch(self, chosen: Mask) -> Ints:
        return np.bincount(self.row[chosen], minlength=len(self.epochs["epoch"]))

    @property
    def unexplained(self) -> Ints:
        """By epoch: the lost packets that have no cause yet, and that no counter stands for."""
        settled = sum((*self.counted.values(), *self.unlisted.values()), self.by_epoch(~self.open))
        return np.asarray(np.maximum(self.epochs["lost"] - settled, 0) * self.epochs["known"])

    def best(self, among: Mask, most: Ints, *scores: NDArray[Any]) -> Mask:
        """At `most` so many in each epoch, by the first score and then the next."""
        places = np.flatnonzero(among)
        order = places[
            np.lexsort([*(-s[places].astype(float) for s in scores[::-1]), self.row[places]])
        ]
        rank = np.arange(len(order)) - np.searchsorted(self.row[order], self.row[order])
        chosen = np.zeros_like(among)
        chosen[order[rank < most[self.row[order]]]] = True
        return chosen

    def add_unlisted(self, cause: Cause, packets: Ints) -> None:
        if packets.any():
            self.unlisted[cause] = self.unlisted.get(cause, 0) + packets


def _by_link(table: pa.Table, links: list[int]) -> Iterator[Columns]:
    columns = {name: table[name].to_numpy() for name in table.column_names}
    for low, high in pairwise([*np.searchsorted(columns["link"], links), len(table)]):
        yield {name: column[low:high] for name, column in columns.items()}


def gather(reader: Reader, layout: Layout, parameters: dict[str, Any]) -> list[Link]:
    """`parameters` are those of `VERDICTS`."""
    ends = [tuple(row.values()) for row in reader.query(_LOSSY, parameters).to_pylist()]
    if not ends:
        return []
    numbers = [own[0] for own in ends]
    far = {"links": numbers, "far_ports": [layout.far_port(*own[1:]) for own in ends]}
    epochs = _by_link(reader.query(_EPOCHS, parameters | far), numbers)
    packets = _by_link(reader.query(_PACKETS, parameters), numbers)
    return [
        Link(
            n,
            source,
            port,
            target,
            layout.region_of.get(target, []),
            layout.is_own_switch(target),
            e,
            p,
        )
        for (n, source, port, target), e, p in zip(ends, epochs, packets, strict=True)
    ]
