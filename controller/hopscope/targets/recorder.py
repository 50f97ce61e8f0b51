"""Programs a target, turns its epochs, and stores what their snapshots decode to."""

from collections.abc import Collection, Iterator, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

from hopscope.decode.epochs import EpochDecoder
from hopscope.errors import TargetError
from hopscope.model.records import Rows
from hopscope.model.snapshot import Snapshot
from hopscope.model.topology import Topology
from hopscope.plan.sketches import Plan
from hopscope.store.manifest import Manifest
from hopscope.store.writer import RunWriter
from hopscope.targets.device import Device, sweep

# Counts, not wall-clock time, decide when files are written, so that a seed gives the same files.
_COMMIT_ROWS = 250_000
_COMMIT_EPOCHS = 2_000


class _Epoch(NamedTuple):
    number: int
    start_ns: int
    stop_ns: int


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
        loss_capacity=plan.capacity.losses if plan.capacity else None,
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
    for node in topology.switch_nodes:
        peers = [port.peer for port in topology.ports[node]]
        ports = list(numbers[node] if numbers else range(len(peers)))
        yield Rows("switch_ports", {"switch": node, "port": ports, "peer": peers})


class Recorder:
    """For a target that stands still while it is swept.

    An epoch is swept a whole epoch after its end, just before its bank is needed again, which
    gives its packets as long as there is to reach their downstream meters. Epochs are numbered in
    sequence, and a time in which nothing moved needs none.
    """

    def __init__(self, plan: Plan, devices: Sequence[Device], writer: RunWriter) -> None:
        self._plan = plan
        self._devices = devices
        self._writer = writer
        switches = [node for node, planned in enumerate(plan.nodes) if planned.registers.is_switch]
        self._decoder = EpochDecoder(plan.links, switches)
        self._live = 0
        self._uncleared: set[tuple[int, int]] = set()  # by node and bank
        self._unswept: _Epoch | None = None

        for device, planned in zip(devices, plan.nodes, strict=True):
            for entries in planned.entries:
                device.write(entries)
        self._open()
        writer.add(link_rows(plan))

    def turn(self, start_ns: int, stop_ns: int) -> None:
        """Ends the live epoch, which covered this time, and starts the next."""
        self._sweep()
        self._unswept = _Epoch(self._live, start_ns, stop_ns)
        self._live += 1
        self._open()
        if self._writer.waiting_rows >= _COMMIT_ROWS or self._live % _COMMIT_EPOCHS == 0:
            self._writer.commit()

    def finish(self) -> None:
        """Call it after the last turn, when nothing is in flight."""
        self._sweep()
        self._writer.manifest.drained = True

    def _open(self) -> None:
        kinds = {node.registers.is_switch for node in self._plan.nodes}
        turns = {kind: self._plan.turn(self._live, kind) for kind in kinds}
        for device, planned in zip(self._devices, self._plan.nodes, strict=True):
            for entries in turns[planned.registers.is_switch]:
                device.write(entries)

    def _sweep(self) -> None:
        if (epoch := self._unswept) is None:
            return
        self._unswept = None
        snapshots = {
            node: snapshot
            for node in range(len(self._devices))
            if (snapshot := self._snapshot(node, epoch)) is not None
        }
        self._writer.add(
            Rows("epochs", dict(zip(("epoch", "start_ns", "stop_ns"), epoch, strict=True)))
        )
        for rows in self._decoder.decode(epoch.number, snapshots):
            self._writer.add(rows)

    def _snapshot(self, node: int, epoch: _Epoch) -> Snapshot | None:
        """None if the node does not answer. Its bank then stays full, which spoils its next use."""
        bank = node, epoch.number % 2
        registers = self._plan.nodes[node].registers
        try:
            snapshot = sweep(
                self._devices[node], registers, epoch.number, self._plan.boot, *epoch[1:]
            )
        except TargetError:
            self._uncleared.add(bank)
            return None
        if bank in self._uncleared:
            self._uncleared.remove(bank)
            return None
        return snapshot
