"""What a wire lost, from the frames that the ports at its ends counted. It needs no digests."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hopscope.analyse.layout import Layout, Way
from hopscope.analyse.running_totals import certain_losses, stretches
from hopscope.analyse.unlisted_drops import UnlistedDrops
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of

_FRAMES = """
    SELECT switch, port, peer, list(epoch), list(tx_packets), list(rx_packets)
    FROM ports JOIN switch_ports USING (switch, port) GROUP BY ALL ORDER BY ALL
"""
_UNREAD = "SELECT switch, list(epoch) FROM flowsets WHERE status = 'missing' GROUP BY switch"


def silent_losses(reader: Reader, layout: Layout) -> Iterator[UnlistedDrops]:
    """Between our switches. A group of blackboxes with no hosts counts as one wire, and its losses
    go to the way by which the most went in."""
    first, last = rows_of(reader, "SELECT min(epoch), max(epoch) FROM epochs")[0]
    if first is None:
        return
    frames: dict[Way | str, np.ndarray] = defaultdict(lambda: np.zeros((2, last - first + 1), int))
    ends: dict[Way | str, set[str]] = defaultdict(set)
    entries: dict[Way | str, list[tuple[int, Way]]] = defaultdict(list)
    for switch, port, peer, epochs, sent, received in rows_of(reader, _FRAMES):
        way, region = Way(switch, peer, port), layout.region_of.get(peer, [])
        near = {node for box in region for node in layout.ports[box]} - set(region) | {switch, peer}
        if near.isdisjoint(layout.hosts):
            out, back = (region[0], region[0]) if region else (way, layout.back(way))
            frames[out][0, np.array(epochs) - first] += sent
            frames[back][1, np.array(epochs) - first] += received
            ends[out] |= near
            entries[out].append((sum(sent), way))

    unread = dict(rows_of(reader, _UNREAD))
    for place, ways in entries.items():
        gaps = {epoch for node in ends[place] for epoch in unread.get(node, ())}
        for stretch in stretches(reader, first, last, gaps):
            sent, received = frames[place][:, stretch.first - first : stretch.last - first + 1]
            lost = certain_losses(sent, received, stretch)
            for row in np.flatnonzero(lost).tolist():
                yield UnlistedDrops(max(ways)[1], stretch.first + row, int(lost[row]))
