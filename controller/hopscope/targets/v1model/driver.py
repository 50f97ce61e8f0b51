"""Drives a device whose tables and registers are at hand: in this process, or in the simulator."""

from collections.abc import Iterable
from functools import lru_cache

from hopscope.model.snapshot import Snapshot
from hopscope.plan.nodes import NodePlan
from hopscope.targets.v1model import balancing, snapshots, tables
from hopscope.targets.v1model.entries import Entries, erased
from hopscope.targets.v1model.registers import RegisterMap

BOOT = 1  # Such a device never restarts.
_epoch_entries = lru_cache(maxsize=2)(tables.epoch_entries)  # of all hosts, and of all switches


class DirectDriver:
    """Making one programs the device."""

    def __init__(self, device: snapshots.Device, planned: NodePlan) -> None:
        self.device = device
        self._planned = planned
        self.registers = RegisterMap.of(planned)
        self._routes = planned.routes
        self.write(tables.node_entries(planned))

    def write(self, batches: Iterable[Entries]) -> None:
        for entries in batches:
            self.device.write(entries)

    def install_routes(self) -> None:
        """The plan's, which have changed."""
        old, self._routes = self._routes, self._planned.routes
        outdated = *tables.prefix_entries(old), *balancing.bitmap_entries(old)
        self.write([*map(erased, outdated), *tables.route_entries(self._planned)])

    def install_rebalanced(self) -> None:
        """Dahu's choices, which have changed within the same routes."""
        self.write(balancing.choice_entries(self._planned, self._planned.installed_routes))

    def turn(self, live: int, from_ns: int = 0) -> None:
        """Starts that epoch at this time on the node's clock. Tags of the last are taken too."""
        self.write(_epoch_entries(live, (live - 1, live), BOOT, self._planned.is_switch, from_ns))

    def read_out(self, epoch: int, start_ns: int, stop_ns: int) -> Snapshot:
        return snapshots.read_out(self.device, self.registers, epoch, BOOT, start_ns, stop_ns)
