"""Decodes a whole fabric, one epoch after another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hopscope.decode.flowsets import decode_flowset
from hopscope.decode.links import LinkDecoder
from hopscope.decode.network import Held, NetDecoder
from hopscope.decode.pool import Pool
from hopscope.model.records import UNKNOWN, Rows, Status
from hopscope.model.snapshot import PORT_COUNTERS, Snapshot


@dataclass
class Epoch:
    """Quiet switches, links and ports have no rows in it. Whatever is unknown has."""

    number: int
    start_ns: int
    stop_ns: int
    rows: list[Rows] = field(default_factory=list)  # all but those of `flowsets`
    flowsets: list[Held] = field(default_factory=list)
    problems: Mapping[str, str] = field(default_factory=dict)  # by device: why it is not being read

    def all_rows(self) -> Iterator[Rows]:
        span = {"epoch": self.number, "start_ns": self.start_ns, "stop_ns": self.stop_ns}
        yield Rows("epochs", span)
        yield from self.rows
        for own in self.flowsets:
            where, columns = {"switch": own.node, "epoch": self.number}, own.flows.columns
            counts = {"held": own.flows.held, "decoded": len(columns["src"])}
            yield Rows("flows", {**where, **columns})
            yield Rows("flowsets", where | counts | {"status": own.flows.status})

    def stalled(self) -> list[Held]:
        return [own for own in self.flowsets if not own.flows.counted]


def _port_rows(epoch: int, snapshots: Mapping[int, Snapshot]) -> Iterator[Rows]:
    for node, snapshot in snapshots.items():
        if snapshot.ports:
            counters = np.array(list(snapshot.ports.values()))
            columns = {name: counters[:, place] for name, place in PORT_COUNTERS.items()}
            where = {"switch": node, "epoch": epoch}
            yield Rows("ports", {**where, "port": list(snapshot.ports), **columns})


class FabricDecoder:
    """Without a `network` decoder, each flowset is decoded alone."""

    def __init__(
        self, links: LinkDecoder, switches: Sequence[int], network: NetDecoder | None, pool: Pool
    ) -> None:
        self.links = links
        self._switches = switches
        self._network = network
        self._pool = pool
        self._last: Epoch | None = None
        self._holds_last = False

    def _decode_alone(self, epoch: Epoch, snapshots: Mapping[int, Snapshot]) -> None:
        used = {}
        for node in self._switches:
            if node not in snapshots:
                unknown = {"held": UNKNOWN, "decoded": 0, "status": Status.MISSING}
                epoch.rows.append(
                    Rows("flowsets", {"switch": node, "epoch": epoch.number} | unknown)
                )
            elif (flowset := snapshots[node].flowset) is not None and len(flowset.table.indexes):
                used[node] = flowset
        cells = sum(len(flowset.table.indexes) for flowset in used.values())
        decoded = self._pool.map(decode_flowset, [(flowset,) for flowset in used.values()], cells)
        for (node, flowset), flows in zip(used.items(), decoded, strict=True):
            epoch.flowsets.append(Held(node, epoch.number, flowset, flows))

    def decode(self, epoch: Epoch, snapshots: Mapping[int, Snapshot]) -> list[Epoch]:
        """Fills in `epoch`. `snapshots` is by node, and lacks those that did not come.

        Gives the epochs that are now final. One with a stalled flowset waits for the next.
        """
        epoch.rows += self.links.decode(epoch.number, snapshots)
        epoch.rows += _port_rows(epoch.number, snapshots)
        self._decode_alone(epoch, snapshots)
        if self._network is None:
            return [epoch]

        held = self.finish()
        if stalled := [own for waiting in (*held, epoch) for own in waiting.stalled()]:
            flowsets = [*(self._last.flowsets if self._last else ()), *epoch.flowsets]
            self._network.decode(stalled, {(own.node, own.epoch): own for own in flowsets})
        self._last, self._holds_last = epoch, bool(epoch.stalled())
        return held if self._holds_last else [*held, epoch]

    def finish(self) -> list[Epoch]:
        """Gives the epoch that is waiting, if any."""
        held = [self._last] if self._last and self._holds_last else []
        self._holds_last = False
        return held
