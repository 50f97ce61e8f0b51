"""Runs of lost packets with none delivered between them, and which are too long for chance."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.diagnose.evidence import Link, Mask
from hopscope.model.flows import Ints

_FALSE_ALARMS = 1e-4  # for one link
_FEWEST_PACKETS = 5
_MOST_CHANCE = 0.9


def _is_next(numbers: Ints) -> Mask:
    """Of 16-bit numbers: each from the second on follows the one before."""
    return np.asarray(np.diff(numbers) % 2**16 == 1)


@dataclass(frozen=True)
class Streaks:
    link: Link
    number: Ints  # each packet's streak; -1 for a packet that was left out
    goes_on: Mask  # by streak: a packet got through after it, since another streak follows

    @classmethod
    def _of(cls, link: Link, order: Ints, same_series: Mask, follows: Mask) -> "Streaks":
        starts = np.concatenate([[True], ~(same_series & follows)])[: len(order)]
        number = np.full(len(link.cause), -1)
        number[order] = np.cumsum(starts) - 1
        return cls(link, number, np.append(same_series[starts[1:]], False)[: starts.sum()])

    @classmethod
    def of_flows(cls, link: Link, among: Mask) -> "Streaks":
        """Many senders leave the IP id 0, so it is only one of three ways to tell."""
        places = np.flatnonzero(among)
        order = places[np.argsort(link.flow[places], kind="stable")]
        dark = link.dark[order]
        follows = _is_next(link.packets["ip_id"][order]) | _is_next(link.packets["serial"][order])
        return cls._of(
            link, order, np.diff(link.flow[order]) == 0, follows | (dark[1:] & dark[:-1])
        )

    @classmethod
    def of_link(cls, link: Link, among: Mask) -> "Streaks":
        """By the serial numbers that the upstream meter gives to all of a link's packets."""
        order = np.flatnonzero(among)
        rows = link.row[order]
        dead = (link.epochs["lost"] == link.epochs["sent"])[rows]
        follows = _is_next(link.packets["serial"][order]) | (dead[1:] & (np.diff(rows) == 0))
        return cls._of(link, order, np.ones_like(follows), follows)

    @property
    def count(self) -> int:
        return len(self.goes_on)

    def sums(self, values: NDArray[np.generic]) -> NDArray[np.float64]:
        """By streak, of a value for each packet."""
        return np.bincount(self.number + 1, values.astype(float), self.count + 1)[1:].astype(float)

    def spread(self, values: NDArray[np.generic]) -> NDArray[np.generic]:
        """For each packet, of a value for each streak."""
        return np.append(values, np.zeros(1, values.dtype))[self.number]

    @property
    def lengths(self) -> NDArray[np.float64]:
        return self.sums(np.ones(len(self.number)))

    def chance(self, queue_drops: Ints, doubt: float = 2) -> float:
        """That a packet is lost after a lost one, where that ends by itself and no queue is full.

        It is taken to be a tenth, with the weight of `doubt` streaks.
        """
        usual = self.goes_on & (self.sums(queue_drops[self.link.row]) == 0)
        longer = np.count_nonzero(self.lengths[usual] > 1)
        return float(min((longer + doubt / 10) / (np.count_nonzero(usual) + doubt), _MOST_CHANCE))

    def too_long(self, queue_drops: Ints) -> Mask:
        """By streak: neither chance nor the `queue_drops` of its epochs can account for it."""
        pair = (self.number + 1) * len(queue_drops) + self.link.row
        _, group, packets = np.unique(pair, return_inverse=True, return_counts=True)
        beyond = np.maximum(1 - queue_drops[self.link.row] / packets[group], 0)
        odds = math.log(_FALSE_ALARMS / max(self.count, 1), self.chance(queue_drops))
        return np.asarray(self.sums(beyond) + 1e-6 >= max(_FEWEST_PACKETS, 1 + odds))
