"""A Dahu switch's control loop (Radhakrishnan, 2014, Figures 4.4 and 4.6), from its own counters.

The paper counts a group's bytes for each member, and takes its virtual ports to be alike. With a
few large flows they are not, so ours has a counter for each, and moves those that carry the load.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hopscope.model.balance import Dahu
from hopscope.model.topology import Port
from hopscope.plan.nodes import Rebalanced, Routes
from hopscope.plan.routing.dahu import PORTS

Counts = NDArray[np.uint64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_BUSIEST_PORTS = 16  # the paper's R
_LEAST_GAIN = 0.05  # of utilisation, for which a move is worth its reordering


class _Bitmaps:
    """A switch's distinct bitmaps, as arrays with a row for each and a column for each port."""

    def __init__(self, routes: Routes) -> None:
        self.routes = routes
        rows = list(dict.fromkeys(route[2:] for route in routes.prefixes if route.allowed))
        self.groups = [(first, size) for first, size, _ in rows]
        self.allowed = [allowed for *_, allowed in rows if allowed]
        self.numbers = np.array([allowed.number for allowed in self.allowed], np.int64)
        self.shortest = self._matrix([allowed.shortest for allowed in self.allowed])
        self.longer = self._matrix([allowed.longer for allowed in self.allowed])
        labels: dict[int, int] = {}
        self.alike = np.array(
            [labels.setdefault(a.shortest, len(labels)) for a in self.allowed], int
        )

    @staticmethod
    def _matrix(bitmaps: Sequence[int]) -> Mask:
        packed = np.frombuffer(
            b"".join(b.to_bytes(PORTS // 8, "little") for b in bitmaps), np.uint8
        )
        return np.unpackbits(packed, bitorder="little").reshape(-1, PORTS).astype(bool)

    def members(self, state: Rebalanced) -> dict[tuple[int, int], Mask]:
        """Of each group: the ports that any of its prefixes allows."""
        is_crowded = np.array(list(map(state.needs_longer, self.allowed)), bool)
        found: dict[tuple[int, int], Mask] = {}
        for group, ports in zip(
            self.groups, self.shortest ^ self.longer & is_crowded[:, None], strict=True
        ):
            found[group] = found.get(group, False) | ports
        return found


class Rebalancer:
    def __init__(self, settings: Dahu, numbers: Sequence[int], ports: Sequence[Port]) -> None:
        """`numbers` are the device's own for its `ports`."""
        rates_bps = {n: port.link.rate_bps for n, port in zip(numbers, ports, strict=True)}
        self._threshold = settings.threshold
        # A move may be onto a longer path, which is not worth it while the shorter has room.
        self._busy = settings.threshold if settings.deroutings else _LEAST_GAIN
        self._rates_bps = np.array([rates_bps.get(port, 1) for port in range(PORTS)], float)
        self._bitmaps = _Bitmaps(Routes())
        self._last: tuple[Counts, float] = np.zeros(0, np.uint64), 0

    def _crowded(self, ports_bps: Floats, derouted_bps: Floats) -> frozenset[int]:
        """What has been derouted counts too. Otherwise relief would end it in the next round."""
        bitmaps = self._bitmaps
        more_bps = np.bincount(bitmaps.alike, derouted_bps[bitmaps.numbers])[bitmaps.alike]
        is_full = bitmaps.shortest @ (ports_bps - self._threshold * self._rates_bps) + more_bps >= 0
        rows = np.flatnonzero(is_full & bitmaps.longer.any(axis=1))
        return frozenset(bitmaps.allowed[row].shortest for row in rows)

    def _moves(self, state: Rebalanced, ports_bps: Floats, virtual_bps: Floats) -> dict[int, int]:
        """The new port of each virtual port that moves."""
        load, rates_bps, moves = ports_bps / self._rates_bps, self._rates_bps, {}
        if load.max() < self._busy:
            return {}
        members = {
            index: np.flatnonzero(ports)
            for (first, size), ports in self._bitmaps.members(state).items()
            for index in (first + np.flatnonzero(virtual_bps[first : first + size])).tolist()
            if size > 1
        }
        installed = state.virtual_ports(self._bitmaps.routes)
        largest_first = sorted(members, key=lambda index: (-virtual_bps[index], index))
        busiest = np.argsort(-load, kind="stable")[:_BUSIEST_PORTS]
        for port in busiest[load[busiest] >= self._busy].tolist():
            for index in (n for n in largest_first if installed[n] == port):
                after = (load + virtual_bps[index] / rates_bps)[members[index]]
                if after.min() < load[port] - _LEAST_GAIN:
                    moves[index] = other = int(members[index][after.argmin()])
                    load[other] = after.min()
                    load[port] -= virtual_bps[index] / rates_bps[port]
        return moves

    def next(
        self, planned: Routes, state: Rebalanced, counts: Counts, seconds: float
    ) -> Rebalanced:
        """From the switch's counters, which are totals of bytes, and the time of that reading."""
        (earlier, then), self._last = self._last, (counts, seconds)
        if self._bitmaps.routes != planned:  # The counters have another meaning now.
            self._bitmaps = _Bitmaps(planned)
            return state
        if seconds <= then or counts.shape != earlier.shape or (counts < earlier).any():
            return state  # The switch has restarted.
        bps = (counts - earlier) * 8 / (seconds - then)
        ports_bps, virtual_bps, derouted_bps = np.split(
            bps, [PORTS, PORTS + len(planned.virtual_ports)]
        )
        moves = self._moves(state, ports_bps, virtual_bps)
        moved = {index: (planned.virtual_ports[index], port) for index, port in moves.items()}
        return Rebalanced({**state.moved, **moved}, self._crowded(ports_bps, derouted_bps))
