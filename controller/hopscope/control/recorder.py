"""Programs a target, turns its epochs, and stores what their snapshots decode to."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any, Protocol

from hopscope.decode.epochs import Epoch, FabricDecoder
from hopscope.decode.links import LinkDecoder
from hopscope.decode.network import NetDecoder
from hopscope.decode.pool import Pool
from hopscope.errors import TargetError
from hopscope.model.records import UNKNOWN, Rows
from hopscope.model.snapshot import PERFECT, ClockBound, Snapshot
from hopscope.model.topology import Topology
from hopscope.plan.routes import ROUTING_TABLES
from hopscope.plan.sketches import Plan
from hopscope.store.manifest import Manifest
from hopscope.store.writer import RunWriter
from hopscope.targets.v1model.entries import Entries, erased
from hopscope.targets.v1model.snapshots import Device, sweep

# Counts, not wall-clock time, decide when files are written, so that a seed gives the same files.
_COMMIT_ROWS = 250_000
_COMMIT_EPOCHS = 2_000


class Repairer(Protocol):
    """Routes around faults. See hopscope.repair."""

    def consider(
        self, epoch: Epoch, now_ns: int
    ) -> tuple[Mapping[int, Sequence[Entries]], list[Rows]]:
        """Changes the plan. Gives the routes that it replaced, by switch, and rows for its log."""

    def restore(self) -> None:
        """The next `consider` puts all links back. Any thread may call this."""


class DriftingClocks(Protocol):
    """Those of a target whose nodes do not all have the run's time."""

    def read(self) -> None:
        """At each turn, and at the end."""

    def agreed_ns(self, run_ns: int) -> int: ...

    def offset_ns(self) -> int: ...

    def bound(self, node: int) -> ClockBound | None: ...


def new_manifest(
    plan: Plan, target: str, start_unix_ns: int, seed: int, scenario: dict[str, Any]
) -> Manifest:
    digest = plan.nodes[0].registers.digest
    return Manifest(
        target=target,
        versions={name: version(name) for name in ("hopscope", "numpy")},
        start_unix_ns=start_unix_ns,
        seed=seed,
        scenario=scenario,
        nodes=[node.name for node in plan.nodes],
        flow_capacity=plan.capacity.flows if plan.capacity else None,
        loss_capacity=plan.capacity.losses or None if plan.capacity else None,
        time_unit_ns=1 << digest.time_shift if digest else 1,
    )


def link_rows(plan: Plan) -> Rows:
    links = {
        "link": range(len(plan.links)),
        "from": [link.source for link in plan.links],
        "port": [link.port for link in plan.links],
        "to": [link.target for link in plan.links],
    }
    return Rows("links", links)


def topology_rows(topology: Topology, numbers: Sequence[Collection[int]] = ()) -> Iterator[Rows]:
    """`numbers` has each node's own for its ports. By default they count from 0."""
    hosts = {
        "name": range(len(topology.hosts)),
        "address": [host.address for host in topology.hosts],
        "meter": [host.meter for host in topology.hosts],
    }
    yield Rows("hosts", hosts)
    yield Rows("blackboxes", {"switch": sorted(topology.blackboxes)})
    for node in topology.switch_nodes:
        peers = [port.peer for port in topology.ports[node]]
        ports = list(numbers[node] if numbers else range(len(peers)))
        yield Rows("switch_ports", {"switch": node, "port": ports, "peer": peers})


def _clock_rows(epoch: int, snapshots: Mapping[int, Snapshot]) -> Rows:
    bounds = [own.clock for own in snapshots.values()]
    columns = {
        name: [getattr(own, name) if own else UNKNOWN for own in bounds]
        for name in ("epsilon_ns", "run_error_ns")
    }
    return Rows("clock_epochs", {"node": list(snapshots), "epoch": epoch, **columns})


def fabric_decoder(plan: Plan, links: LinkDecoder, network_wide: bool, pool: Pool) -> FabricDecoder:
    network = NetDecoder(plan.neighbours, plan.edges, pool) if network_wide else None
    return FabricDecoder(links, plan.switches, network, pool, plan.blind)


class Recorder:
    """For a target that stands still while it is swept.

    An epoch is swept a whole epoch after its end, just before its bank is needed again, which
    gives its packets as long as there is to reach their downstream meters. Epochs are numbered in
    sequence, and a time in which nothing moved needs none.

    With `clocks`, turn a little early: each node then goes on until the agreed time on its own.
    """

    def __init__(
        self,
        plan: Plan,
        devices: Sequence[Device],
        writer: RunWriter,
        pool: Pool | None = None,
        network_wide: bool = True,
        repairer: Repairer | None = None,
        clocks: DriftingClocks | None = None,
    ) -> None:
        self._plan = plan
        self._devices = {n: device for n, device in enumerate(devices) if plan.nodes[n].ours}
        self._writer = writer
        pool = pool or Pool()
        tick_ns = writer.manifest.time_unit_ns if clocks else None
        links = LinkDecoder(plan.links, pool, tick_ns)
        self._decoder = fabric_decoder(plan, links, network_wide, pool)
        self._clocks = clocks
        self._repairer = repairer
        self.live = 0  # the epoch that is being recorded
        self._uncleared: set[tuple[int, int]] = set()  # by node and bank
        self._unswept: Epoch | None = None

        for device, planned in zip(devices, plan.nodes, strict=True):
            for entries in planned.entries:
                device.write(entries)
        self._open(0)
        writer.add(link_rows(plan))

    def turn(self, start_ns: int, stop_ns: int, rows: Sequence[Rows] = ()) -> None:
        """Ends the live epoch, which covered this time and also has these rows."""
        swept = self._sweep()
        if swept and self._repairer:
            self._repair(self._repairer, swept, stop_ns)
        self._unswept = Epoch(self.live, start_ns, stop_ns, list(rows))
        self.live += 1
        self._open(self._clocks.agreed_ns(stop_ns) if self._clocks else 0)
        if self._writer.waiting_rows >= _COMMIT_ROWS or self.live % _COMMIT_EPOCHS == 0:
            self._writer.commit()

    def finish(self) -> None:
        """Call it after the last turn, when nothing is in flight."""
        self._sweep()
        self._store(self._decoder.finish())
        self._writer.manifest.drained = True

    def _repair(self, repairer: Repairer, epoch: Epoch, now_ns: int) -> None:
        replaced, log = repairer.consider(epoch, now_ns)
        for node, old in replaced.items():
            new = (e for e in self._plan.nodes[node].entries if e.table in ROUTING_TABLES)
            for entries in (*map(erased, old), *new):
                self._devices[node].write(entries)
        for rows in log:
            self._writer.add(rows)

    def _open(self, from_ns: int) -> None:
        kinds = {node.registers.is_switch for node in self._plan.nodes}
        turns = {kind: self._plan.turn(self.live, kind, from_ns) for kind in kinds}
        for node, device in self._devices.items():
            for entries in turns[self._plan.nodes[node].registers.is_switch]:
                device.write(entries)

    def _store(self, epochs: Sequence[Epoch]) -> None:
        for epoch in epochs:
            for rows in epoch.all_rows():
                self._writer.add(rows)

    def _sweep(self) -> Epoch | None:
        epoch, self._unswept = self._unswept, None
        if self._clocks:
            self._clocks.read()
        if epoch is not None:
            taken = ((node, self._snapshot(node, epoch)) for node in self._devices)
            snapshots = {node: own for node, own in taken if own is not None}
            if self._clocks:
                epoch.rows.append(_clock_rows(epoch.number, snapshots))
            self._store(self._decoder.decode(epoch, snapshots))
        return epoch

    def _snapshot(self, node: int, epoch: Epoch) -> Snapshot | None:
        """None if the node does not answer. Its bank then stays full, which spoils its next use."""
        bank = node, epoch.number % 2
        registers = self._plan.nodes[node].registers
        try:
            snapshot = sweep(
                self._devices[node],
                registers,
                epoch.number,
                self._plan.boot,
                epoch.start_ns,
                epoch.stop_ns,
            )
        except TargetError:
            self._uncleared.add(bank)
            return None
        if bank in self._uncleared:
            self._uncleared.remove(bank)
            return None
        if self._clocks is None:
            return replace(snapshot, clock=PERFECT)
        offset_ns, bound = self._clocks.offset_ns(), self._clocks.bound(node)
        return replace(snapshot, clock_offset_ns=offset_ns, clock=bound)
