"""Runs of lost packets with none delivered between them, and how unlikely chance makes them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse import flow_keys
from hopscope.analyse.diagnose.links import Link, Mask
from hopscope.analyse.diagnose.sightings import as_rows
from hopscope.model.flows import Ints

_MOST_CHANCE = 0.9
_FURTHEST_OVERTAKING = 256  # packets
_USUAL_CHANCE, _WEIGHT_OF_USUAL = 0.1, 2  # in streaks


def _ahead(numbers: Ints) -> Ints:
    """Of 16-bit numbers: how far each from the second on is ahead of the one before."""
    return np.asarray(np.diff(numbers) % 2**16)


def _id_series(link: Link) -> NDArray[np.generic]:
    """For each packet: the flows that may have numbered their packets in one series with its own.

    RoCE counts by flow. Many other stacks count all packets of one protocol to one peer.
    """
    is_distinct = ~link.packets["may_share_ids"]
    ports = {end: link.packets[end] * is_distinct for end in ("sport", "dport")}
    return np.asarray(as_rows(flow_keys.pack(link.packets | ports)))


def _lost_elsewhere(link: Link, order: Ints, others: Sequence[Link]) -> Ints:
    """Between each two of these packets: the ids that did not get past the link either. Those are
    of its flow on an earlier link, or of a sibling flow on any link up to this one.

    A packet's TTL tells which of two links it would have crossed first.
    """
    found = np.zeros(max(len(order) - 1, 0), np.int64)
    ids = link.packets["sequence"][order]
    gaps = np.flatnonzero((np.diff(link.flow[order]) == 0) & (_ahead(ids) > 1))
    if not len(gaps):
        return found
    known, firsts, series = np.unique(_id_series(link), return_index=True, return_inverse=True)
    numbers = []
    for other in (member for member in dict.fromkeys([link, *others]) if len(member.cause)):
        keys = _id_series(other)
        at = np.searchsorted(known, keys).clip(max=len(known) - 1)
        ttl = other.packets["ttl"] + other.packets["may_share_ids"]
        chosen = (ttl > link.packets["ttl"][firsts[at]]) & (known[at] == keys)
        numbers.append(at[chosen] << 17 | other.packets["sequence"][chosen])
    lost = np.unique(np.concatenate([np.zeros(0, np.int64), *numbers]))
    lost = np.union1d(lost, lost + 2**16)  # for a gap in which the ids wrap
    low = series.ravel()[order][gaps] << 17 | ids[gaps]
    found[gaps] = np.searchsorted(lost, low + _ahead(ids)[gaps]) - np.searchsorted(lost, low + 1)
    return found


@dataclass(frozen=True)
class Streaks:
    """Some of a link's lost packets, as series: that of the whole link, or one for each flow."""

    link: Link
    order: Ints  # the packets, one series after another
    starts: Mask  # by place in `order`: a series starts with it
    follows: Mask  # Nothing of its series was delivered since the packet before it.
    recovered: Mask  # Something was. Where neither holds, it is not known.

    @classmethod
    def _of(cls, link: Link, order: Ints, same: Mask, follows: Mask, parted: Mask) -> "Streaks":
        def padded(values: Mask, first: bool) -> Mask:
            return np.concatenate([[first], values])[: len(order)].astype(bool)

        starts, recovered = padded(~same, True), padded(same & parted & ~follows, False)
        return cls(link, order, starts, padded(same & follows, False), recovered)

    @classmethod
    def of_link(cls, link: Link, among: Mask) -> "Streaks":
        """By the serial numbers that the upstream meter gives to all of a link's packets."""
        order, e = np.flatnonzero(among), link.epochs
        rows, skipped = link.row[order], (_ahead(link.packets["serial"][order]) - 1) % 2**16
        within = np.diff(rows) == 0
        # A digest may list only some, and those that the next switch counted were picked by a
        # guess. Then a run is whole if the rest can fill all of its holes.
        unlisted = e["lost"] - link.by_epoch(among)
        holes = np.bincount(rows[1:], skipped * within, len(unlisted)).astype(np.int64)
        is_whole = (holes <= unlisted) | (e["lost"] == e["sent"])
        spare = np.concatenate([[0], np.cumsum((unlisted - holes * is_whole).clip(0))])
        fits = np.where(
            within, is_whole[rows[1:]], skipped <= spare[rows[1:] + 1] - spare[rows[:-1]]
        )
        follows = (skipped == 0) | fits
        return cls._of(link, order, np.ones_like(follows), follows, skipped > unlisted[rows[1:]])

    @classmethod
    def of_flows(cls, link: Link, among: Mask, others: Sequence[Link] = ()) -> "Streaks":
        """Many senders leave the IP id 0, so it is only one of three ways to tell."""
        places = np.flatnonzero(among)
        order = places[np.argsort(link.flow[places], kind="stable")]
        dark, ahead = link.dark[order], _ahead(link.packets["sequence"][order])
        passed = ahead - 1 - _lost_elsewhere(link, order, others)
        rows = link.row[order]
        is_dark = dark[1:] & dark[:-1] & (np.diff(rows) <= 1)
        follows = (passed == 0) | (_ahead(link.packets["serial"][order]) == 1) | is_dark
        unlisted = np.cumsum(link.epochs["lost"] - link.by_epoch(among))
        hidden = unlisted[rows[1:]] - np.concatenate([[0], unlisted])[rows[:-1]]
        # Some hosts number all their packets to one peer in one series, whatever path each takes.
        is_shared = link.packets["has_siblings_elsewhere"][order] & link.ends_at_switch
        parted = (passed > hidden) & ~(dark[1:] & dark[:-1]) & ~(is_shared[1:] | is_shared[:-1])
        if link.reorders:
            bypassed = link.packets["bypassed"][order]
            bypassed = bypassed[1:] + bypassed[:-1] * (np.diff(rows) > 0)
            parted &= (passed > hidden + bypassed + _FURTHEST_OVERTAKING) & (ahead < 2**15)
        return cls._of(link, order, np.diff(link.flow[order]) == 0, follows, parted)

    @cached_property
    def number(self) -> Ints:
        """For each of the link's packets: its streak, or -1 if it was left out."""
        number = np.full(len(self.link.cause), -1)
        number[self.order] = np.cumsum(~self.follows) - 1
        return number

    @property
    def count(self) -> int:
        return int(np.count_nonzero(~self.follows))

    @cached_property
    def lengths(self) -> Ints:
        return np.bincount(self.number[self.order], minlength=self.count)

    def spread(self, values: NDArray[np.generic]) -> NDArray[np.generic]:
        """For each packet, of a value for each streak."""
        return np.append(values, np.zeros(1, values.dtype))[self.number]

    def surprise(self, queue_drops: Ints) -> float:
        """Minus the logarithm of the chance that a packet is lost after a lost one.

        That is judged by the streaks that ended by themselves, while no queue was full.
        """
        crowded = np.bincount(self.number[self.order], queue_drops[self.link.row[self.order]])
        usual = np.append(~self.starts[~self.follows][1:], False)[: self.count] & (crowded == 0)
        longer = np.count_nonzero(self.lengths[usual] > 1) + _USUAL_CHANCE * _WEIGHT_OF_USUAL
        return -math.log(min(longer / (np.count_nonzero(usual) + _WEIGHT_OF_USUAL), _MOST_CHANCE))
