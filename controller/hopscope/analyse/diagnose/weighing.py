"""From the losses that no counter explains to incidents, by weighing whole explanations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from hopscope.analyse.diagnose.clues import Clue, Cutter, Floats
from hopscope.analyse.diagnose.cover import Verdict, verdicts
from hopscope.analyse.diagnose.deliveries import Deliveries
from hopscope.analyse.diagnose.hidden_queues import HiddenQueue
from hopscope.analyse.diagnose.hypotheses import Grower
from hopscope.analyse.diagnose.incidents import Incident, Part
from hopscope.analyse.diagnose.links import Cause, Link, Mask
from hopscope.analyse.diagnose.places import Places
from hopscope.analyse.diagnose.sizes import LARGEST_ACK_BYTES
from hopscope.analyse.diagnose.streaks import Streaks
from hopscope.analyse.skew import MOST_ERROR
from hopscope.store.reader import Reader
from hopscope.store.verdicts import CLOCK_BOUNDS

_ERRORS = f"""
    WITH {CLOCK_BOUNDS}
    SELECT epoch, max({MOST_ERROR}) FROM clock_bounds JOIN epochs USING (epoch)
    WHERE list_contains($nodes, node) GROUP BY epoch ORDER BY epoch
"""
_LONGEST_FRAME_BYTES = 9200
_DEEP_QUEUE_BYTES = 50_000
_LIVE_ERROR = 0.25  # of an epoch: how far apart live devices may turn theirs
_FEWEST_STRAYS = 3


def hidden_groups(links: Sequence[Link]) -> list[list[Link]]:
    """The links that pass a hidden queue, joined where it may be the same one."""
    groups = defaultdict(list)
    for link in (link for link in links if link.has_hidden_queue):
        groups[link.region[0] if link.region else link].append(link)
    return list(groups.values())


class Weigher:
    def __init__(
        self, reader: Reader, places: Places, deliveries: Deliveries, links: Sequence[Link]
    ) -> None:
        """The links' counted drops must have been counted, and those by tables named."""
        self._reader, self._places, self._deliveries = reader, places, deliveries
        self._links = [
            link
            for link in links
            if link.unexplained.any() or Cause.BLACKHOLE in (*link.cause, *link.unlisted)
        ]
        # A packet that the next switch refused had crossed the wire.
        vanished = {link: link.open | (link.cause == Cause.MTU) for link in self._links}
        self.runs = {link: Streaks.of_link(link, gone) for link, gone in vanished.items()}
        self.flows = {link: Streaks.of_flows(link, gone, links) for link, gone in vanished.items()}
        self._queues = {
            link: queue
            for group in hidden_groups(self._links)
            for queue in [
                HiddenQueue(reader, places.layout, [self.flows[member] for member in group])
            ]
            for link in group
        }
        self._pending: list[tuple[Incident, Link, Mask]] = []

    def _may_be_overtaken(self, link: Link) -> bool:
        """A flow keeps its own order, so its scattered losses are not a starved priority's."""
        is_scattered = self.flows[link].recovered.sum() >= _FEWEST_STRAYS
        return not (self._reader.recording.keeps_order or is_scattered)

    def _timing(self, link: Link) -> tuple[Floats, Floats]:
        """See `Cutter`."""
        e, layout = link.epochs, self._places.layout
        length_ns = (e["stop_ns"] - e["start_ns"]).astype(float)
        rate_bps = layout.rate_bps(link.source, link.target) or np.inf
        queued_ns = (e["max_queue_bytes"] + _LONGEST_FRAME_BYTES) * 8e9 / rate_bps
        queued_ns = queued_ns * (1 + layout.trims) + e["paused_ns"]  # Headers may take half of it.
        if self._may_be_overtaken(link) and not self._reader.recording.is_live:
            # Behind a deep queue of a higher priority, it waits for as long as the port is busy.
            busy_ns = (e["tx_bytes"] * 8e9 / rate_bps + e["paused_ns"]) * (
                e["max_queue_bytes"] > _DEEP_QUEUE_BYTES
            )
            queued_ns = np.maximum(queued_ns, busy_ns + np.append(busy_ns[1:], 0))
        # A packet may still be waiting in the next epoch.
        wait_ns = np.maximum(queued_ns, np.append(queued_ns[1:], 0)) + layout.delay_ns(
            *link.way[:2]
        )
        if link.has_hidden_queue:
            wait_ns += length_ns * _LIVE_ERROR
        error_ns = length_ns * _LIVE_ERROR * self._reader.recording.is_live
        bounds = self._reader.query(_ERRORS, {"nodes": [link.source, link.target]})
        if len(bounds):
            error_ns = 2 * np.interp(e["epoch"], *(column.to_numpy() for column in bounds.columns))
        return wait_ns, error_ns

    def _clues(self, link: Link) -> Iterator[Clue]:
        cutter = Cutter(link, self._places, *self._timing(link))
        runs, flows = self.runs[link], self.flows[link]
        if queue := self._queues.get(link):
            of_runs = of_flows = queue.of_packets(flows)
            of_epochs = queue.of_epochs(link)
        else:
            of_runs, of_flows = (
                cutter.surprise(runs),
                np.maximum(cutter.surprise(flows), cutter.shut_out(flows)),
            )
            of_epochs = cutter.dead_epochs()
        may_be_overtaken = self._may_be_overtaken(link)
        for clue in cutter.of_link(runs, of_runs):
            clue.may_be_overtaken = may_be_overtaken
            yield clue
        may_starve = may_be_overtaken and link.epochs["max_queue_bytes"].max() > _DEEP_QUEUE_BYTES
        for clue in cutter.of_flows(flows, of_flows):
            if may_starve:
                clue.sites = [*clue.sites, *cutter.sender_if_starved(clue, runs)]
            yield clue
        yield from cutter.of_epochs(of_epochs)
        yield from cutter.of_missing_routes(self._deliveries.hosts_sought)

    def _take(
        self, verdict: Verdict, link: Link, clues: Sequence[Clue], is_lossy: bool
    ) -> tuple[Part, int]:
        """On a link that also loses at random, it takes only what lies amid its telling losses.
        It also gives how many of those that it took had no route."""
        count, p = len(link.cause), link.packets
        items, routeless = np.zeros((2, count + len(link.epochs["epoch"])), bool)
        surprise = np.zeros(len(items))
        for clue in clues:
            (routeless if clue.is_route else items)[clue.items] = True
            surprise[clue.items] = clue.total
        chosen, surprise = items[:count] & link.open, surprise[:count]
        if is_lossy:
            telling = [c for hypothesis in verdict.chosen for c in hypothesis.clues if c.total > 0]
            first, last = min(c.first_ns for c in telling), max(c.last_ns for c in telling)
            chosen &= link.dark | ((p["time_ns"] >= first) & (p["time_ns"] <= last))
        chosen = link.best(chosen, link.unexplained, surprise, link.dark)
        chosen |= (refused := routeless[:count] & (link.cause == Cause.BLACKHOLE))
        link.cause[chosen] = Cause.UNKNOWN  # It has been judged, and its incident has the cause.
        counted = link.unlisted.get(Cause.BLACKHOLE, 0) * routeless[count:]
        link.add_unlisted(Cause.BLACKHOLE, -counted)
        link.add_unlisted(Cause.UNKNOWN, counted)
        return Part(link, chosen, counted), int(refused.sum() + counted.sum())

    def _incident(self, verdict: Verdict, strays: dict[Link, Mask]) -> Incident:
        clues: dict[Link, list[Clue]] = defaultdict(list)
        for clue in (clue for hypothesis in verdict.chosen for clue in hypothesis.clues):
            clues[clue.link].append(clue)
        sites = [hypothesis.site for hypothesis in verdict.level]
        nodes = dict.fromkeys(node for site in sites for node in site.nodes)
        if verdict.cause is Cause.LINK_DOWN and len(nodes) == 2:  # from where it lost the most
            nodes = dict.fromkeys(
                next((k.way[:2] for k in clues if {*k.way[:2]} == {*nodes}), nodes)
            )
        found = Incident(verdict.cause, list(nodes), [])
        lossy = []  # Weightier incidents may have taken all of another link's losses.
        has_surprise = any(clue.total for of_link in clues.values() for clue in of_link)
        for link, of_link in clues.items():
            is_lossy = has_surprise and strays[link].sum() >= _FEWEST_STRAYS
            part, routeless = self._take(verdict, link, of_link, is_lossy)
            found.parts.append(part)
            found.routeless += routeless
            epochs = np.zeros(len(link.epochs["epoch"]), bool)
            for clue in (clue for clue in of_link if not clue.is_route):
                epochs[clue.items[clue.items >= len(link.cause)] - len(link.cause)] = True
            self._pending.append((found, link, epochs))
            lossy += [link] * bool(part.lost.any() or epochs.any())
        if verdict.cause is Cause.UNKNOWN:
            causes = {site.cause for site in sites}
            if verdict.by_chance:
                is_hidden = any(link.has_hidden_queue for link in lossy)
                causes |= {Cause.RANDOM, Cause.CONGESTION} if is_hidden else {Cause.RANDOM}
                ends = (node for link in lossy for node in link.way[:2])
                found.nodes = list(dict.fromkeys([*nodes, *ends]))
            sizes = found.column("mean_bytes")
            if self._reader.recording.is_live and len(sizes) and sizes.min() > LARGEST_ACK_BYTES:
                causes.add(Cause.MTU)  # of a wire, which no port of ours would count
            found.candidates, found.is_tie = sorted(causes), True
        return found

    def incidents(self) -> list[Incident]:
        """They lack the losses that were only counted, until `add_unlisted`."""
        clues = [clue for link in self._links for clue in self._clues(link)]
        hypotheses = Grower(clues, self._deliveries).hypotheses()
        found = list(verdicts(hypotheses, clues))
        strays = {link: link.open & (link.unexplained > 0)[link.row] for link in self._links}
        for clue in (
            clue for verdict in found for hypothesis in verdict.chosen for clue in hypothesis.clues
        ):
            strays[clue.link][clue.items[clue.items < len(clue.link.cause)]] = False

        def weight(verdict: Verdict) -> tuple[bool, int]:
            items = sum(
                len(clue.items) for hypothesis in verdict.chosen for clue in hypothesis.clues
            )
            return verdict.cause is Cause.UNKNOWN, -items

        return [self._incident(verdict, strays) for verdict in sorted(found, key=weight)]

    def add_unlisted(self) -> None:
        """Call it when the queues' drops have been named. An epoch's unlisted losses go with the
        fault around them, unless the listed ones show another cause beside it."""
        for incident, link, epochs in self._pending:
            others = link.by_epoch(link.open)
            left = (link.unexplained - others).clip(0) * (epochs & (others == 0))
            link.add_unlisted(Cause.UNKNOWN, left)
            incident.parts = [
                part._replace(unlisted=part.unlisted + left) if part.link is link else part
                for part in incident.parts
            ]
