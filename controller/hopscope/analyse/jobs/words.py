"""Says in words what held a job up at one link, and names the flows that it met there."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hopscope.analyse.connection_losses import loss_words
from hopscope.analyse.jobs.traffic import Floats
from hopscope.analyse.jobs.waits import Wait, Waits
from hopscope.analyse.layout import Layout
from hopscope.model.graphs import depths

_LEAST_SHARE = 0.02  # of a link's traffic, for a job to be named
_WITHOUT_LINK = {
    "acknowledgements": "the ACKs of what its ranks receive take turns with their data",
    "rate-limit": "its connections have a `limit`",
    "loss": "no digest lists a packet of it",
    "unknown": "flowsets do not show all of its way",
}


class Words(NamedTuple):
    detail: str
    rivals: Sequence[str] = ()  # flows, the largest first
    rival_jobs: Sequence[str] = ()


class Describer:
    def __init__(self, layout: Layout, job: str, waits: Waits) -> None:
        self._layout, self._job, self._waits, self._traffic = layout, job, waits, waits.traffic

    @cached_property
    def _tiers(self) -> dict[str, int]:
        ports = self._layout.ports
        return depths(self._layout.hosts, ports, ports.__getitem__)

    def _name(self, link: int) -> str:
        return " -> ".join(self._traffic.links[link])

    def _load(self, link: int, weights: Floats) -> float:
        length_ns = np.diff(self._traffic.cuts_ns) @ weights
        return min(float(self._waits.busy_ns[link] @ weights / max(length_ns, 1)), 1)

    def _idler_link(self, link: int, weights: Floats) -> int | None:
        """One of its tier, at the same switch, that had at most half of its load."""
        (source, target), tiers, ports = self._traffic.links[link], self._tiers, self._layout.ports
        if not (tiers[source] and tiers[target]) or self._layout.spreading.is_per_packet:
            return None
        if tiers[source] <= tiers[target]:
            alike = [(source, peer) for peer in ports[source] if tiers[peer] == tiers[target]]
        else:
            alike = [(peer, target) for peer in ports[target] if tiers[peer] == tiers[source]]
        idlest = min(
            map(self._traffic.link_of.__getitem__, alike), key=lambda n: self._load(n, weights)
        )
        return idlest if 2 * self._load(idlest, weights) <= self._load(link, weights) else None

    def _sharing(self, link: int, wait: Wait, weights: Floats) -> Words:
        c, (senders, times_ns) = self._traffic.connections, self._traffic.senders_ns(link, weights)
        order = [n for n in np.argsort(-times_ns, kind="stable").tolist() if times_ns[n] >= 1]
        shares, rivals = Counter[str](), []
        for sender, time_ns in zip(senders[order].tolist(), times_ns[order].tolist(), strict=True):
            shares[c["job"][sender]] += time_ns / times_ns.sum()
            if wait.connections != {sender}:
                rivals.append(f"{c['src'][sender]}:{c['dst'][sender]}:{c['sport'][sender]}")
        others = {j: s for j, s in shares.most_common() if j != self._job and s >= _LEAST_SHARE}
        own = sum(c["job"][senders[order]] == self._job)
        who = [
            f"{f'job {job}' if job else 'flows of no job'} sent {share:.0%} of its bytes"
            for job, share in others.items()
        ]
        who += [f"{own:,} connections of this job shared it"] * bool(own > 1)
        return Words(" and ".join(who), rivals, [job for job in others if job])

    def _root_of_pause(self, link: int, weights: Floats) -> int | None:
        """The busiest link beyond it that was not paused itself."""
        seen, paused = set(), self._waits.paused_ns

        def fullness(onward: int) -> tuple[bool, float]:
            unusable_ns = self._waits.busy_ns[onward] + paused.get(onward, 0)
            return onward in self._waits.slow, float(unusable_ns @ weights)

        while link not in seen:
            seen.add(link)
            if not self._layout.is_managed_switch(switch := self._traffic.links[link][1]):
                break
            peers = self._layout.ports[switch]
            link = max((self._traffic.link_of[switch, peer] for peer in peers), key=fullness)
            if link not in paused or not paused[link] @ weights:
                return link
        return None

    def _pause(self, link: int, wait: Wait, weights: Floats) -> Words:
        if (root := self._root_of_pause(link, weights)) is None:
            return Words("the pauses go round in a circle, or come from a blackbox")
        sharing = self._sharing(root, wait, weights)
        detail = f"it spread from the full queue of {self._name(root)}"
        if root in self._waits.slow:
            detail += ", which is slow"
        elif sharing.detail:
            detail += f", where {sharing.detail}"
        return sharing._replace(detail=detail)

    def words(self, part: str, link: int | None, wait: Wait) -> Words:
        if link is None:
            return Words(_WITHOUT_LINK[part])
        weights = np.asarray(wait.weights)
        if part == "slow-link":
            return Words(f"it ran at no more than {self._waits.slow[link].share:.0%} of its rate")
        if part == "loss":
            if "congestion" not in wait.causes:
                return Words(loss_words(wait.causes))
            return self._sharing(link, wait, weights)._replace(detail=loss_words(wait.causes))
        if part == "pause":
            return self._pause(link, wait, weights)
        if part == "rate-control":
            queue_bytes = self._waits.queue_bytes.get(link, 0)
            queue = f", and its queue reached {queue_bytes / 1000:,.0f} KB" * (queue_bytes >= 1000)
            return Words(f"the link was {self._load(link, weights):.0%} busy{queue}")
        sharing = self._sharing(link, wait, weights)
        if (idler := self._idler_link(link, weights)) is None:
            return sharing
        beside = f"{self._name(idler)} was {self._load(idler, weights):.0%} busy"
        return sharing._replace(detail=f"a hash collision: {sharing.detail}, while {beside}")
