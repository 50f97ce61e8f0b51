"""The losses that no counter saw: dead links, blackholes, and links that lose at random."""

import math
from collections.abc import Sequence

import numpy as np

from hopscope.analyse.diagnose.counted import queue_drops
from hopscope.analyse.diagnose.evidence import Cause, Link, Mask
from hopscope.analyse.diagnose.sightings import Sightings
from hopscope.analyse.diagnose.streaks import Streaks
from hopscope.model.flows import Ints

_FEWEST_EVENTS = 3  # apart from each other, before a link is called lossy
_FEWEST_OF_DEAD_EPOCH = 10
_COINCIDENCE = 1e-6
_LONGEST_LULL = 12  # in losses that were to be expected. After it, a lossy link has been sound.


def _suspects(link: Link) -> Mask:
    return np.asarray(link.open & (link.unexplained > 0)[link.row])


def name_dead_link(link: Link, to_host: bool) -> None:
    """Everything vanishes, one packet after the other, whatever host it is for."""
    streaks = Streaks.of_link(link, _suspects(link))
    for number in np.flatnonzero(streaks.too_long(queue_drops(link))):
        own = streaks.number == number
        hosts = np.unique(link.packets["dst"][own], return_counts=True)[1]
        if to_host or hosts.sum() - hosts.max() >= 2:
            link.cause[link.best(own, link.unexplained, link.packets["time_ns"])] = Cause.LINK_DOWN

    # A full digest lists too few for streaks. Where those are all for one host, they are left open.
    unlisted = link.unexplained - link.by_epoch(link.open)
    dead = (link.epochs["lost"] == link.epochs["sent"]) & (unlisted >= _FEWEST_OF_DEAD_EPOCH)
    listed = link.open & dead[link.row]
    if to_host or len(np.unique(link.packets["dst"][listed])) != 1 or listed.sum() < _FEWEST_EVENTS:
        link.cause[listed] = Cause.LINK_DOWN
        link.add_unlisted(Cause.LINK_DOWN, unlisted * dead)


def _surprise(link: Link, streaks: Streaks) -> Ints:
    """For each packet to a host that nothing at all reached the switch for in its epoch: minus the
    logarithm of the chance that the link's random losses would take it. Otherwise 0."""
    drops = queue_drops(link)
    rate = np.maximum(
        link.unexplained / link.epochs["sent"].clip(1),
        streaks.chance(drops, 0.1) * (streaks.goes_on.any()),
    )
    alone = (streaks.number >= 0) & ~link.packets["dst_arrived"] & (drops == 0)[link.row]
    return np.asarray(-np.log(rate.clip(1e-9, 1))[link.row] * (alone & link.ends_at_switch))


def name_blackholes(links: Sequence[Link], sightings: Sightings) -> None:
    """`links` lead to one node. A blackhole there takes each packet of a flow, by any of them."""
    streaks = [Streaks.of_flows(link, _suspects(link)) for link in links]
    pairs = list(zip(links, streaks, strict=True))
    sure = np.concatenate([s.spread(s.too_long(queue_drops(link))) for link, s in pairs]).astype(
        bool
    )
    surprise = np.concatenate([_surprise(link, s) for link, s in pairs])
    sure |= np.concatenate([link.cause == Cause.BLACKHOLE for link in links])
    suspect = sure | np.concatenate([s.number >= 0 for s in streaks])
    dst, time_ns, epoch = (
        np.concatenate([link.packets[key] for link in links]) for key in ("dst", "time_ns", "epoch")
    )
    dark, keys = (
        np.concatenate([link.dark for link in links]),
        np.concatenate([link.keys for link in links]),
    )
    of_link = np.repeat(np.arange(len(links)), [len(link.cause) for link in links])

    taken = np.zeros_like(sure)
    for address in np.unique(dst[sure | (surprise > 0)]):
        own = np.flatnonzero(suspect & (dst == address))
        others = np.bincount(
            of_link[suspect & ~sure & ~dark & (dst != address)], minlength=len(links)
        )
        lossy = others >= _FEWEST_EVENTS
        witnesses = keys[own[sure[own] | (surprise[own] > 0)]]
        for episode in sightings.episodes(links[0].target, epoch[own], witnesses):
            places = own[episode]
            seeds = places[sure[places]]
            lonely = places[surprise[places] > 0]
            if len(lonely) > 1 and surprise[lonely].sum() > -math.log(_COINCIDENCE):
                seeds = np.union1d(seeds, lonely)
            if len(seeds):
                during = (time_ns[places] >= time_ns[seeds].min()) & (
                    time_ns[places] <= time_ns[seeds].max()
                )
                near = (epoch[places] >= epoch[seeds].min() - 1) & (
                    epoch[places] <= epoch[seeds].max() + 1
                )
                taken[places] = during | dark[places] | (near & ~lossy[of_link[places]])

    for number, (link, runs) in enumerate(pairs):
        chosen, seeds = taken[of_link == number] & link.open, sure[of_link == number]
        scores = seeds, link.dark, runs.spread(runs.lengths)
        link.cause[link.best(chosen, link.unexplained, *scores)] = Cause.BLACKHOLE


def lossy_spells(link: Link, lost: Ints) -> list[Ints]:
    """The rows of `link.epochs` that have any of `lost`, cut where the link was sound for long."""
    rows = np.flatnonzero(lost)
    if not len(rows):
        return []
    sent = link.epochs["sent"] * link.epochs["known"]
    total = np.cumsum(sent)
    between = total[rows[1:] - 1] - total[rows[:-1]]
    rate = max(lost.sum() - len(rows), 0) / sent[rows].sum() or lost.sum() / total[-1]
    return np.split(rows, np.flatnonzero(between * rate > _LONGEST_LULL) + 1)


def name_random(link: Link, back: Link | None) -> None:
    """What is left, if it is scattered. `back` is the other direction, which may be judged."""
    streaks = Streaks.of_flows(link, link.open)
    events = Streaks.of_link(link, link.open)
    known_lossy = back.packets["epoch"][back.cause == Cause.RANDOM] if back else np.zeros(0, int)
    for rows in lossy_spells(link, link.by_epoch(link.open)):
        own = link.open & np.isin(link.row, rows)
        count = min(len(np.unique(s.number[own])) for s in (streaks, events))
        # Chance makes streaks only as often as it loses packets.
        bursty = count < own.sum() / 4 and 2 * own.sum() < link.epochs["sent"][rows].sum()
        first, last = link.epochs["epoch"][rows[[0, -1]]]
        shared = (
            len(known_lossy) and first <= known_lossy.max() + 1 and last >= known_lossy.min() - 1
        )
        if not bursty and (count >= _FEWEST_EVENTS or shared):
            link.cause[own] = Cause.RANDOM


def name_rest(link: Link) -> None:
    """What a full digest only counted goes with the one silent cause around it, if there is one."""
    left = link.unexplained - link.by_epoch(link.open)
    link.cause[link.open] = Cause.UNKNOWN
    if not left.any():
        return
    near = {}
    for cause in (Cause.RANDOM, Cause.BLACKHOLE, Cause.LINK_DOWN):
        found = link.by_epoch(link.cause == cause) + link.unlisted.get(cause, 0) > 0
        # It reaches along a run of full digests.
        run = np.cumsum(np.diff(left > 0, prepend=False) != 0)
        touched = np.convolve(np.pad(found, 1), [1, 1, 1], "valid") > 0
        near[cause] = np.isin(run, run[touched & (left > 0)])
    alone = sum(near.values(), np.zeros_like(left)) == 1
    for cause, rows in near.items():
        link.add_unlisted(cause, left.clip(0) * (rows & alone))
    link.add_unlisted(Cause.UNKNOWN, left.clip(0) * ~alone)
