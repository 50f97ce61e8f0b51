"""Decodes the digests of a live fabric, whose nodes have their own clocks, and come and go."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hopscope.decode.links import LinkDecoder
from hopscope.decode.pool import Pool
from hopscope.model.records import Rows, Status
from hopscope.model.snapshot import Meter, MeteredLink, Snapshot


class LiveDecoder(LinkDecoder):
    def __init__(self, links: Sequence[MeteredLink], pool: Pool, tick_ns: int) -> None:
        super().__init__(links, pool, tick_ns)
        # By link, since its last gap: the earliest epoch that a packet still under way may be of.
        self._unsettled: dict[int, int] = {}
        self._new_strays: dict[int, int] = {}

    def note_strays(self, node: int, snapshot: Snapshot) -> None:
        """For a snapshot that is not decoded, so that its strays are not taken for new ones."""
        self._strays = {meter: n for meter, n in self._strays.items() if meter.node != node}
        self._strays |= {Meter(node, number): s.packets for number, s in snapshot.strays.items()}

    def _late(self, epoch: int, node: int, snapshot: Snapshot) -> Iterator[Rows]:
        """A meter never forgets how late its worst was, so `decode` dates them by the link."""
        for meter, new in self._count_strays(node, snapshot):
            if (link := self._link_of.get(meter)) is not None:
                self._new_strays[link] = self._new_strays.get(link, 0) + new
        return iter(())

    def decode(self, epoch: int, snapshots: Mapping[int, Snapshot]) -> Iterator[Rows]:
        self._new_strays = {}
        missing, arrived = set(), set()
        for rows in super().decode(epoch, snapshots):
            yield rows
            if rows.table == "link_epochs":
                c = {name: np.asarray(column) for name, column in rows.columns.items()}
                missing = set(c["link"][c["status"] == Status.MISSING].tolist())
                arrived = set(c["link"][(c["sent"] > c["lost"]) & (c["lost"] >= 0)].tolist())
        for link in range(len(self._links)):
            if link in missing:
                self._unsettled.pop(link, None)
                continue
            first = self._unsettled.setdefault(link, epoch)
            if packets := self._new_strays.get(link):
                span = {"first_epoch": first, "last_epoch": epoch}
                yield Rows("late", {"link": link, "packets": packets, **span})
            if link in arrived:
                self._unsettled[link] = epoch
