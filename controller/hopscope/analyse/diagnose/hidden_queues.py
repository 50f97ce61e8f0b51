"""Losses past a queue whose drops nobody counts: in blackboxes, or at a port without counters.

No counter rules out a full queue there. What does is a flow that is shut out again and again, while
the way is not busy and no other flow loses a packet here and there.
"""

from collections.abc import Sequence

import numpy as np

from hopscope.analyse.diagnose import baseline
from hopscope.analyse.diagnose.clues import Floats
from hopscope.analyse.diagnose.links import Link, Mask
from hopscope.analyse.diagnose.streaks import Streaks
from hopscope.analyse.layout import Layout
from hopscope.model.flows import Ints
from hopscope.store.reader import Reader

_PAPERS_RATE_BPS = 10**10
_BUSY_SHARE = 0.7
_USUAL_FRAME_BYTES = 1500
_QUIET_GAPS = 5
_LIVE_TRIES_AN_EPOCH = 4  # The rate of a live link is only what its fabric file says.
# Three lost retries name a fault, and so do two epochs in which nothing was delivered.
_RETRY_SURPRISE, _DEAD_EPOCH_SURPRISE = 6.0, 9.0
# The path between two captures is open to traffic that neither has. A burst of that may shut a thin
# flow out for this long.
_BURST_NS, _RETRIES_A_BURST = 10**9, 5

# The epochs in which the way was busy, or blackboxes paused a port of ours for most of the time.
_BUSY = """
    WITH loads AS (
        SELECT epoch, rx_bytes AS bytes FROM ports JOIN switch_ports USING (switch, port)
        WHERE list_contains($senders::VARCHAR[], peer) AND coalesce(switch = $target, true)
        UNION ALL
        SELECT epoch, sum(sent - lost) * $frame_bytes FROM link_epochs JOIN links USING (link)
        WHERE $unseen AND if($target IS NULL, list_contains($senders::VARCHAR[], "to"),
                             "to" = $target AND list_contains($senders::VARCHAR[], "from"))
        GROUP BY epoch)
    SELECT DISTINCT epoch FROM loads JOIN epochs USING (epoch)
    WHERE bytes >= $bytes_per_ns * (stop_ns - start_ns)
    UNION
    SELECT epoch FROM port_pauses p JOIN switch_ports s ON (switch, s.port) = (node, p.port)
    JOIN epochs USING (epoch)
    WHERE $target IS NULL AND list_contains($senders::VARCHAR[], peer)
          AND 2 * paused_ns > stop_ns - start_ns
"""
_UNPROVED = "SELECT epoch FROM epochs WHERE stop_ns > (SELECT min(start_ns) FROM unproved_flows)"


class HiddenQueue:
    def __init__(self, reader: Reader, layout: Layout, flows: Sequence[Streaks]) -> None:
        """`flows` are of one link, or of all that lead into one group of blackboxes."""
        self._is_live = not reader.recording.is_simulated
        links = [flow.link for flow in flows]
        region, (source, target, _) = links[0].region, links[0].way
        wires = [(box, peer) for box in region for peer in layout.ports[box]] or [(source, target)]
        rate_bps = min(layout.rate_bps(*wire) or _PAPERS_RATE_BPS for wire in wires)
        self._gap_ns = baseline.GAP_NS * _PAPERS_RATE_BPS / rate_bps

        # Our ports count what comes out to them. Any other wire may have carried all that went in.
        parameters = {
            "senders": region or [source],
            "target": None if region else target,
            "unseen": not all(layout.is_managed_switch(peer) for _, peer in wires),
            "frame_bytes": max(reader.recording.payload_bytes, _USUAL_FRAME_BYTES),
            "bytes_per_ns": _BUSY_SHARE * rate_bps / 8e9,
        }
        busy: Ints = reader.query(_BUSY, parameters)["epoch"].to_numpy()
        scattered = (flow.link.packets["epoch"][flow.order[flow.recovered]] for flow in flows)
        unproved = reader.query(_UNPROVED)[0].to_numpy()
        self._doubtful = np.concatenate([busy, unproved, *scattered])
        self._is_open = reader.recording.captures > 1
        if self._is_open:
            (e,) = (link.epochs for link in links)
            starts = e["start_ns"][np.isin(e["epoch"], self._doubtful)]
            near = np.searchsorted(starts, [e["start_ns"] + n * _BURST_NS for n in (-1, 1)])
            self._doubtful = e["epoch"][near[1] > near[0]]
        self._crowded = dict(zip(links, self._near_other_flows(links), strict=True))

    def _near_other_flows(self, links: Sequence[Link]) -> list[Mask]:
        times = np.concatenate([link.packets["time_ns"] for link in links])
        keys = np.concatenate([link.keys for link in links])
        order = np.argsort(times, kind="stable")
        close = (np.diff(times[order]) < self._gap_ns) & np.diff(keys[order], axis=0).any(axis=1)
        crowded = np.zeros(len(times), bool)
        crowded[order] = (np.pad(close, (1, 0)) | np.pad(close, (0, 1)))[: len(times)]
        return np.split(crowded, np.cumsum([len(link.cause) for link in links])[:-1])

    def of_packets(self, flows: Streaks) -> Floats:
        """The surprise of each: some if its flow sent it after a wait, and lost the one before."""
        link, e = flows.link, flows.link.epochs
        wait_ns = np.full(len(e["epoch"]), _QUIET_GAPS * self._gap_ns)
        if self._is_live:
            wait_ns = np.maximum(wait_ns, (e["stop_ns"] - e["start_ns"]) / _LIVE_TRIES_AN_EPOCH)
        if self._is_open:
            wait_ns = np.maximum(wait_ns, _BURST_NS / _RETRIES_A_BURST)
        waited = np.diff(link.packets["time_ns"][flows.order], prepend=0)
        retried = np.zeros(len(link.cause), bool)
        retried[flows.order] = flows.follows & (waited > wait_ns[link.row[flows.order]])
        is_whole = e["lost"] == link.by_epoch(np.ones_like(retried))
        calm = (is_whole & ~np.isin(e["epoch"], self._doubtful))[link.row]
        found = (retried & calm & ~self._crowded[link]) * _RETRY_SURPRISE
        # The packets of an epoch that delivered nothing share its surprise.
        shares = (self.of_epochs(link) / e["lost"].clip(1))[link.row]
        return np.asarray(np.maximum(found, shares))

    def of_epochs(self, link: Link) -> Floats:
        """A full queue goes on delivering, so it explains no epoch in which nothing came out."""
        e = link.epochs
        times = link.packets["time_ns"]
        first, last = np.full(len(e["epoch"]), np.inf), np.full(len(e["epoch"]), -np.inf)
        np.minimum.at(first, link.row, times)
        np.maximum.at(last, link.row, times)
        is_spread = (last - first > _QUIET_GAPS * self._gap_ns) | (last < first)
        is_dead = (e["lost"] == e["sent"]) & (e["lost"] > 1) & ~np.isin(e["epoch"], self._doubtful)
        share = np.minimum((e["stop_ns"] - e["start_ns"]) / _BURST_NS, 1) if self._is_open else 1
        return np.asarray((is_dead & is_spread) * _DEAD_EPOCH_SURPRISE * share)
