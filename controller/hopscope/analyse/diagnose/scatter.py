"""The silent losses that no fault of one time takes: lossy links, and what cannot be told."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from hopscope.analyse.diagnose.deliveries import Deliveries
from hopscope.analyse.diagnose.incidents import Incident, Part, joined
from hopscope.analyse.diagnose.links import Cause, Link, Mask
from hopscope.analyse.diagnose.places import ANY_HOST, Places
from hopscope.analyse.diagnose.sizes import LARGEST_ACK_BYTES
from hopscope.analyse.diagnose.streaks import Streaks
from hopscope.model.flows import Ints

_FEWEST_FAULTS = 3  # that it would take in its place, before a link is called lossy
_LONGEST_LULL = 12  # in losses that were to be expected. After it, a lossy link has been sound.
_COUNTED = (Cause.CONGESTION, Cause.PAUSE, Cause.ACL, Cause.MTU)
_FEWEST_BY_SIZE = 10
_FEWEST_GAPS = 60
_LEAST_MEAN_GAP = 8  # where much is lost, chance and a full queue look alike
_LARGEST_DEVIATION = 1.63  # Kolmogorov and Smirnov's, at 1%, times the root of the sample's size


def rest_of(link: Link) -> Part:
    """All that has no cause yet."""
    return Part(link, link.open, (link.unexplained - link.by_epoch(link.open)).clip(0))


def spells(part: Part) -> list[Part]:
    """It is cut where the link was sound for long."""
    lost, e = part.lost, part.link.epochs
    if not len(rows := np.flatnonzero(lost)):
        return []
    sent = e["sent"] * e["known"]
    total = np.cumsum(sent)
    between = total[rows[1:] - 1] - total[rows[:-1]]
    rate = max(lost.sum() - len(rows), 0) / sent[rows].sum() or lost.sum() / total[-1]
    cuts = np.flatnonzero(between * rate > _LONGEST_LULL) + 1
    return [part.within(piece) for piece in np.split(rows, cuts)]


def _fewest_to_take(packets: int, room: Ints) -> int:
    """Of faults that have room for so many each."""
    return int(np.searchsorted(np.cumsum(np.sort(room)[::-1]), packets)) + (packets > 0)


def _spell_numbers(streaks: Streaks) -> Ints:
    """For each of the link's packets. Something was delivered between any two spells."""
    numbers = np.zeros(len(streaks.link.cause), np.int64)
    numbers[streaks.order] = np.cumsum(streaks.starts | streaks.recovered)
    return numbers


def _room_of_blackholes(link: Link, among: Mask, spell: Ints) -> Ints:
    """One takes a spell of each flow for its host: the first the longest, and so on."""
    _, firsts, lengths = np.unique(spell[among], return_index=True, return_counts=True)
    flows, hosts = link.flow[among][firsts], link.packets["dst"][among][firsts]
    order = np.lexsort([-lengths, flows])
    rank = np.arange(len(order)) - np.searchsorted(flows[order], flows[order])
    hole = np.unique(hosts[order].astype(np.int64) << 30 | rank, return_inverse=True)[1]
    return np.bincount(hole, lengths[order]).astype(np.int64)


def _holes_by_count(link: Link, among: Mask, deliveries: Deliveries) -> int:
    """The ids of a flow that takes many paths do not show what this link delivered. But packets for
    other hosts can fill only so many of the gaps between one host's losses."""
    p = link.packets
    if not (link.reorders and link.ends_at_switch and among.any()):
        return 0
    hosts, counts = np.unique(p["dst"][among], return_counts=True)
    places = np.flatnonzero(among & (p["dst"] == (dst := int(hosts[counts.argmax()]))))
    gaps = np.diff(p["serial"][places]) % 2**16 - np.diff(places)
    first, last = p["epoch"][places[[0, -1]]].tolist()
    room = deliveries.most_for_others(link.way, dst, first, last)
    room += int(link.epochs["lost"].sum()) - len(link.cause)  # those that no digest lists
    return 1 + int(np.count_nonzero(np.cumsum(np.sort(gaps[gaps > 0])) > room))


def _fewest_faults(part: Part, runs: Streaks, flows: Streaks, deliveries: Deliveries) -> int:
    """The outages, or else the blackholes, that it would take to lose these packets."""
    link, p = part.link, part.link.packets
    # Where a switch counted drops too, it is not known which packets those were.
    crowded = link.by_epoch(np.isin(link.cause, _COUNTED)) > 0
    sure = part.chosen & ~crowded[link.row]
    run, spell = _spell_numbers(runs), _spell_numbers(flows)
    outages = max(len(np.unique(run[sure])), 1)
    holes = len(_room_of_blackholes(link, sure, spell))
    if holes < _FEWEST_FAULTS:
        holes = max(holes, _holes_by_count(link, sure, deliveries))
    is_listed = (part.unlisted == 0) & (link.by_epoch(run > 0) == link.epochs["lost"])
    for row in np.flatnonzero(crowded & (part.lost > 0) & is_listed).tolist():
        among, silent = link.row == row, int(part.lost[row])
        outages += _fewest_to_take(silent, np.unique(run[among], return_counts=True)[1]) - 1
        holes = max(holes, _fewest_to_take(silent, _room_of_blackholes(link, among, spell)))
    # An outage may reach from one epoch into the next, and no further while those deliver.
    delivers = link.epochs["epoch"][(part.lost > 0) & (link.epochs["sent"] > link.epochs["lost"])]
    outages = max(outages, (len(delivers) + 1) // 2)
    if not link.ends_at_switch:
        return outages
    reached = part.chosen & p["dst_arrived"] & (p["arrived"] >= 0)
    return min(outages, max(holes, (len(np.unique(p["epoch"][reached])) + 1) // 2))


def _is_memoryless(gaps: Ints) -> bool:
    """Whether these are the gaps between packets that are each lost with the same chance. A full
    queue takes several together, and then none until the senders have sped up again."""
    if len(gaps) < _FEWEST_GAPS or not gaps.all() or gaps.mean() < _LEAST_MEAN_GAP:
        return False
    values, counts = np.unique(gaps, return_counts=True)
    seen, kept = np.cumsum(counts) / len(gaps), 1 - 1 / gaps.mean()
    above, below = seen - (1 - kept**values), 1 - kept ** (values - 1) - (seen - counts / len(gaps))
    return bool(max(above.max(), below.max()) * np.sqrt(min(len(gaps), 400)) < _LARGEST_DEVIATION)


def _gaps(link: Link) -> Ints:
    """Among blackboxes a link's packets part ways, so the gaps are those within each flow."""
    places = np.flatnonzero(link.open)
    order = places[np.argsort(link.flow[places], kind="stable")]
    gaps: Ints = np.diff(link.packets["sequence"][order]) % 2**16
    return gaps[np.flatnonzero(np.diff(link.flow[order]) == 0)]


class Scatter:
    def __init__(self, places: Places, deliveries: Deliveries) -> None:
        self._places, self._deliveries, self._sizes = places, deliveries, deliveries.sizes

    def _spares_small_packets(self, part: Part) -> bool:
        """Then an MTU would do as well as chance."""
        sizes = part.link.packets["mean_bytes"][part.chosen]
        if not len(sizes) or sizes.min() <= LARGEST_ACK_BYTES:
            return False
        only_small = self._sizes.through(part.link.way, int(np.median(sizes)))[1]
        return bool(
            2 * part.lost[np.isin(part.link.epochs["epoch"], only_small)].sum() > part.lost.sum()
        )

    def _is_mtu(self, part: Part) -> bool:
        """Whether flows of mixed sizes lost their large packets, and delivered their small ones."""
        by_size = np.count_nonzero(part.link.packets["is_by_size"][part.chosen])
        is_most = 2 * by_size > part.lost.sum()
        return bool(by_size >= _FEWEST_BY_SIZE and is_most and self._spares_small_packets(part))

    def lossy(self, streaks: Sequence[tuple[Streaks, Streaks]]) -> Iterator[Incident]:
        """Of links without a hidden queue, given by their runs and their flows' streaks."""
        named: dict[frozenset[str], list[Incident]] = {}
        others = []
        for runs, flows in streaks:
            for spell in spells(rest_of(runs.link)):
                found = Incident(Cause.RANDOM, list(runs.link.way[:2]), [spell])
                is_scattered = (
                    _fewest_faults(spell, runs, flows, self._deliveries) >= _FEWEST_FAULTS
                )
                if self._is_mtu(spell):
                    yield Incident(Cause.MTU, found.nodes, [spell])
                elif is_scattered and not self._spares_small_packets(spell):
                    named.setdefault(frozenset(found.nodes), []).append(found)
                else:
                    others.append(found)
        for alike in named.values():
            yield from alike
        # A wire that is lossy one way explains a few losses of the other way too.
        yield from (o for o in others if any(map(o.overlaps, named.get(frozenset(o.nodes), ()))))

    def _wires(self, part: Part) -> Iterator[set[frozenset[str]]]:
        """For each host that lost packets: the wires that they may have crossed."""
        link = part.link
        for dst in np.unique(link.packets["dst"][part.chosen]).tolist() or [ANY_HOST]:
            yield {frozenset(way[:2]) for way in (link.way, *self._places.onward(link.target, dst))}

    def lossy_among_blackboxes(self, links: Sequence[Link]) -> Iterator[Incident]:
        """`links` lead into one group of blackboxes, and carry all of its traffic. Where other
        traffic may fill a queue unseen, a thin flow's losses look like chance too."""
        is_lossy = {link: _is_memoryless(_gaps(link)) for link in links}
        together = _is_memoryless(np.concatenate(list(map(_gaps, links))))
        parts = [rest_of(link) for link in links if together or is_lossy[link]]
        if parts := [part for part in parts if part.lost.any()]:
            shared = set.intersection(*(wire for part in parts for wire in self._wires(part)))
            ends = set().union(
                *(shared or [w for p in parts for wire in self._wires(p) for w in wire])
            )
            nodes = sorted(ends.union(links[0].region))
            yield from (Incident(Cause.RANDOM, nodes, [s]) for part in parts for s in spells(part))

    def _undecided(self, parts: list[Part]) -> Incident:
        """They are too few or too blurred to rule out any cause that their way allows. The places
        that the most of them passed come first."""
        causes, passed = {Cause.RANDOM}, Counter[str]()
        for part in parts:
            link = part.link
            hosts = Counter(link.packets["dst"][part.chosen].tolist())
            hosts[ANY_HOST] = int(part.unlisted.sum())
            for dst, packets in (+hosts).items():
                sites = [*self._places.of_outage(link.way), *self._places.of_flow(link.way, dst)]
                causes.update(site.cause for site in sites)
                nodes = [*link.way[:2], *(node for site in sites for node in site.nodes)]
                passed.update(dict.fromkeys(nodes, packets))
            causes |= {Cause.CONGESTION} if link.has_hidden_queue else set()
            causes |= {Cause.MTU} if link.region or self._spares_small_packets(part) else set()
        nodes = [node for node, _ in passed.most_common()]
        return Incident(Cause.UNKNOWN, nodes, parts, sorted(causes))

    def undecided(self, links: Sequence[Link]) -> Iterator[Incident]:
        """One for each wire or group of blackboxes, and each time."""
        places = (
            Incident(Cause.UNKNOWN, link.region or list(link.way[:2]), [part])
            for link in links
            for part in spells(rest_of(link))
        )
        return (self._undecided(joint.parts) for joint in joined(places))
