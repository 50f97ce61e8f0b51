"""The controller's loop, on simulated or real time: end each epoch, read, decode and store it."""

import queue
from collections.abc import Callable, Collection, Iterable
from itertools import count
from typing import Protocol

from hopscope.decode.epochs import Epoch, FabricDecoder
from hopscope.model.records import Rows
from hopscope.model.snapshot import Snapshot
from hopscope.plan.description import route_rows
from hopscope.plan.nodes import Plan
from hopscope.store.writer import RunWriter


class Clock(Protocol):
    def wait_for_end(self) -> tuple[int, int] | None:
        """Of the live epoch. Gives its start and its stop, or None if the run is over."""

    def wait_for_arrivals(self, ended: Epoch) -> None:
        """Until the packets of that epoch have had time to reach their downstream meters."""

    def now_ns(self) -> int | None:
        """None once the fabric has stopped for good."""


class Devices(Protocol):
    def turn(self, ended: Epoch) -> None:
        """Starts the epoch after it."""

    def read_out(self, ended: Epoch) -> dict[int, Snapshot]:
        """Reads and clears its banks. Gives, by node, the snapshots that cover it whole."""

    def install_routes(self, switches: Collection[int]) -> None:
        """The plan's, which have changed."""


class Repairer(Protocol):
    def consider(self, epoch: Epoch, now_ns: int) -> tuple[Collection[int], list[Rows]]:
        """Changes the plan. Gives the switches with new routes, and rows for its log."""


class EpochLoop:
    def __init__(
        self, plan: Plan, decoder: FabricDecoder, writer: RunWriter, repairer: Repairer | None
    ) -> None:
        self._plan = plan
        self._decoder = decoder
        self._writer = writer
        self._repairer = repairer
        self.listeners: list[Callable[[Epoch], None]] = []  # called with each stored epoch
        self.more_rows: queue.SimpleQueue[Rows] = queue.SimpleQueue()  # from any thread

    def run(self, clock: Clock, devices: Devices, first_epoch: int = 0) -> None:
        """An epoch below 0 is only cleared away."""
        for number in count(first_epoch):
            if (span := clock.wait_for_end()) is None:
                break
            epoch = Epoch(number, *span)
            devices.turn(epoch)
            clock.wait_for_arrivals(epoch)
            snapshots = devices.read_out(epoch)
            if number >= 0:
                final = self._decoder.decode(epoch, snapshots)
                self._repair(clock, devices, epoch)
                self._store(final)
        self._store(self._decoder.finish())

    def _repair(self, clock: Clock, devices: Devices, epoch: Epoch) -> None:
        if self._repairer is None or (now_ns := clock.now_ns()) is None:
            return
        switches, log = self._repairer.consider(epoch, now_ns)
        if switches:
            devices.install_routes(switches)
            now_ns = clock.now_ns() or now_ns  # On real time, diagnosis takes a while.
            self._writer.describe(route_rows(self._plan.nodes, switches, now_ns))
        for rows in log:  # It goes with an epoch, and so is merged and deleted as epochs are.
            self.more_rows.put(Rows(rows.table, {**rows.columns, "time_ns": now_ns}))

    def _store(self, epochs: Iterable[Epoch]) -> None:
        for epoch in epochs:
            while not self.more_rows.empty():
                epoch.rows.append(self.more_rows.get())
            self._writer.add_epoch(epoch.number, epoch.start_ns, epoch.stop_ns, epoch.all_rows())
            for listener in self.listeners:
                listener(epoch)
