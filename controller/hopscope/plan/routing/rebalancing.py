"""A Dahu switch's control loop (Radhakrishnan, 2014, Figures 4.4 and 4.6), from its own counters.

The paper counts a group's bytes for each member, and takes its virtual ports to be alike. With a
few large flows they are not, so ours has a counter for each, and moves those that carry the load.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hopscope.model.balance import Dahu
from hopscope.model.topology import Port
from hopscope.plan.nodes import Rebalanced, Routes, ports_in
from hopscope.plan.routing.dahu import PORTS

Counts = NDArray[np.uint64]
Floats = NDArray[np.float64]

_BUSIEST_PORTS = 16  # the paper's R
_LEAST_GAIN = 0.05  # of utilisation, for which a move is worth its reordering


class Rebalancer:
    def __init__(self, settings: Dahu, numbers: Sequence[int], ports: Sequence[Port]) -> None:
        """`numbers` are the device's own for its `ports`."""
        rates_bps = {n: port.link.rate_bps for n, port in zip(numbers, ports, strict=True)}
        self._threshold = settings.threshold
        self._rates_bps = np.array([rates_bps.get(port, 1) for port in range(PORTS)], float)
        self._last: tuple[Routes | None, Counts, float] = None, np.zeros(0, np.uint64), 0

    def _crowded(self, routes: Routes, ports_bps: Floats, derouted_bps: Floats) -> frozenset[int]:
        """What has been derouted counts too. Otherwise relief would end it in the next round."""
        demands_bps: dict[int, float] = defaultdict(float)
        for allowed in {route.allowed for route in routes.prefixes}:
            if allowed and allowed.longer:
                demands_bps[allowed.shortest] += derouted_bps[allowed.number]
        return frozenset(
            bitmap
            for bitmap, more_bps in demands_bps.items()
            if ports_bps[ports := ports_in(bitmap)].sum() + more_bps
            >= self._threshold * self._rates_bps[ports].sum()
        )

    def _moves(self, routes: Routes, ports_bps: Floats, virtual_bps: Floats) -> dict[int, int]:
        """The new port of each virtual port that moves. `routes` are as they are installed."""
        usable: dict[tuple[int, int], int] = defaultdict(int)  # a bitmap for each group
        for *_, first, size, allowed in routes.prefixes:
            usable[first, size] |= allowed.shortest | allowed.longer if allowed and size > 1 else 0
        members = {
            index: ports
            for (first, size), bitmap in usable.items()
            if (ports := ports_in(bitmap))
            for index in (first + np.flatnonzero(virtual_bps[first : first + size])).tolist()
        }
        load, rates_bps, moves = ports_bps / self._rates_bps, self._rates_bps, {}
        largest_first = sorted(members, key=lambda index: -virtual_bps[index])
        busiest = np.argsort(-load, kind="stable")[:_BUSIEST_PORTS]
        for port in busiest[load[busiest] >= self._threshold].tolist():
            for index in (n for n in largest_first if routes.virtual_ports[n] == port):
                after = (load + virtual_bps[index] / rates_bps)[members[index]]
                if after.min() < load[port] - _LEAST_GAIN:
                    moves[index] = other = members[index][int(after.argmin())]
                    load[other] = after.min()
                    load[port] -= virtual_bps[index] / rates_bps[port]
        return moves

    def next(
        self, planned: Routes, state: Rebalanced, counts: Counts, seconds: float
    ) -> Rebalanced:
        """From the switch's counters, which are totals of bytes, and the time of that reading."""
        (before, earlier, then), self._last = self._last, (planned, counts, seconds)
        if before != planned or seconds <= then or (counts < earlier).any():
            return state  # The counters have another meaning now, or the switch has restarted.
        bps = (counts - earlier) * 8 / (seconds - then)
        ports_bps, virtual_bps, derouted_bps = np.split(
            bps, [PORTS, PORTS + len(planned.virtual_ports)]
        )
        moves = self._moves(state.over(planned), ports_bps, virtual_bps)
        moved = {index: (planned.virtual_ports[index], port) for index, port in moves.items()}
        return Rebalanced({**state.moved, **moved}, self._crowded(planned, ports_bps, derouted_bps))
