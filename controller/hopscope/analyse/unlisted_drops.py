"""The drops that switches counted, and that no digest accounts for.

A packet from a host without a meter is in no digest until its first switch has routed it, and an
epoch whose digest is missing has none. The ports' drop counters still prove that many losses.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hopscope.analyse.layout import Layout, Way
from hopscope.analyse.planned_denials import wrong_denials
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of
from hopscope.store.verdicts import LINK_VERDICTS, run_parameters

_COUNTED = """
    SELECT switch, port, peer, epoch, drop_no_route + drop_ttl AS arriving,
           coalesce(drop_buffer, 0) + drop_mtu AS leaving
    FROM ports JOIN switch_ports USING (switch, port) WHERE arriving + leaving > 0
"""
_METERED = f"""
    WITH {LINK_VERDICTS}
    SELECT "from", "to", port, epoch, lost FROM link_verdicts JOIN links USING (link)
    WHERE known AND lost > 0
"""


class UnlistedDrops(NamedTuple):
    way: Way
    epoch: int
    packets: int


def _beyond(counted: Counter[int], metered: Counter[int]) -> Iterator[tuple[int, int]]:
    """By epoch. A packet may have been metered in any epoch before the one of its drop, and by
    another clock in the next, so only a running total shows the drops that no digest has."""
    epochs = np.array(sorted(counted))
    ends = np.array(sorted(metered), np.int64)
    listed = np.cumsum([0, *(metered[epoch] for epoch in ends.tolist())])
    surplus = np.cumsum([counted[epoch] for epoch in epochs.tolist()])
    surplus -= listed[np.searchsorted(ends, epochs + 1, "right")]
    new = np.diff(np.maximum.accumulate(surplus.clip(0)), prepend=0)
    return zip(epochs[new > 0].tolist(), new[new > 0].tolist(), strict=True)


def unlisted_drops(reader: Reader, layout: Layout) -> list[UnlistedDrops]:
    counted: dict[Way, Counter[int]] = defaultdict(Counter)
    for switch, port, peer, epoch, arriving, leaving in rows_of(reader, _COUNTED):
        counted[layout.back(Way(switch, peer, port))][epoch] += arriving
        counted[Way(switch, peer, port)][epoch] += leaving
    for switch, port, peer, epoch, packets in wrong_denials(reader, layout):
        counted[layout.back(Way(switch, peer, port))][epoch] += packets
    if not counted:
        return []

    # What comes out of blackboxes may have gone into them by any link.
    metered: dict[Way | str, Counter[int]] = defaultdict(Counter)
    for source, target, port, epoch, lost in rows_of(reader, _METERED, run_parameters(reader)):
        metered[Way(source, target, port)][epoch] += lost
        if region := layout.region_of.get(target):
            metered[region[0]][epoch] += lost

    found: list[UnlistedDrops] = []
    for way, drops in counted.items():
        region = layout.region_of.get(way.source)
        if +drops:
            listed = metered[region[0] if region else way]
            found += (UnlistedDrops(way, *beyond) for beyond in _beyond(+drops, listed))
    return found
