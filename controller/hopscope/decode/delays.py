"""One-way delays, and how far the two clocks that measured them can be trusted."""

import math
from collections.abc import Iterator, Mapping, Sequence

from hopscope.model.records import Rows
from hopscope.model.snapshot import Delays, Meter, MeteredLink, Snapshot

_COLUMNS = ("link", "receiver", "packets", "least_ns", "mean_ns", "most_ns", "bound_ns")
_MOST_SKEW = 2**30  # in a tag's units. Past this, a delay below 0 would wrap.


def _bound_ns(sender: Snapshot | None, receiver: Snapshot, delays: Delays) -> int | None:
    if sender is None or sender.clock is None or receiver.clock is None:
        return None
    skew_ns, unit_ns = sender.clock.epsilon_ns + receiver.clock.epsilon_ns, delays.unit_ns
    if skew_ns >= (_MOST_SKEW - 1) * unit_ns:
        return None
    # Each of the two times is rounded down to a unit.
    longest_ns = delays.most_ns + skew_ns + unit_ns
    return skew_ns + unit_ns + math.ceil(receiver.clock.drift * max(longest_ns, 0))


def delay_rows(
    epoch: int,
    links: Sequence[MeteredLink],
    link_of: Mapping[Meter, int],
    snapshots: Mapping[int, Snapshot],
) -> Iterator[Rows]:
    """A delay without a bound says nothing, so only its packets are kept."""
    rows = []
    for node, snapshot in snapshots.items():
        for meter, delays in snapshot.delays.items():
            link = link_of[Meter(node, meter)]
            bound = _bound_ns(snapshots.get(links[link].upstream.node), snapshot, delays)
            times = (
                (math.nan,) * 4
                if bound is None
                else (delays.least_ns, delays.mean_ns, delays.most_ns, bound)
            )
            rows.append((link, node, delays.packets, *times))
    if rows:
        columns = dict(zip(_COLUMNS, zip(*rows, strict=True), strict=True))
        yield Rows("link_delays", {"epoch": epoch, **columns})
