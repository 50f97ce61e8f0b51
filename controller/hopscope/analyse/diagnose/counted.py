"""The losses that a switch counted: how many of each epoch's, and then which ones."""

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.diagnose.links import Cause, Link, Mask
from hopscope.analyse.diagnose.streaks import Streaks
from hopscope.model.flows import Ints
from hopscope.model.wire import FRAMING

_SATURATED = 0.98
_NEIGHBOURS = 3  # whose distance says how crowded a loss is


def _backdated(link: Link, drops: Ints, room: Ints, *, queued: bool) -> Ints:
    """A drop is counted in the epoch in which it happens, and its packet may be of an earlier one:
    of the one before, or of any if it was `queued`."""
    placed, carried = np.zeros_like(drops), 0
    epochs = link.epochs["epoch"]
    for row in np.flatnonzero(drops + room)[::-1].tolist():
        if not queued and not (row + 1 < len(epochs) and placed[row + 1] + drops[row + 1] > 0):
            carried = 0
        placed[row] = min(carried + drops[row], room[row])
        carried += drops[row] - placed[row]
    return placed


def _postdated(link: Link, drops: Ints, placed: Ints, room: Ints) -> Ints:
    """A far switch whose clock is behind counts a drop in the epoch before its packet's."""
    spare = max(int(drops.sum() - placed.sum()), 0)
    is_next = np.diff(link.epochs["epoch"], prepend=-2) == 1
    wanted = np.minimum(np.roll((drops - placed).clip(0), 1) * is_next, room - placed)
    return np.asarray(np.diff(np.minimum(np.cumsum(wanted), spare), prepend=0))


def _still_queued(link: Link, rate_bps: int | None) -> tuple[Cause, Ints]:
    """In a run that has not drained, what a paused or saturated port has yet to send."""
    e = link.epochs
    wire_bits = 8 * (e["tx_bytes"][-1] + FRAMING * e["tx_packets"][-1])
    seconds = (e["stop_ns"][-1] - e["start_ns"][-1]) / 1e9
    waiting = np.zeros_like(e["lost"])
    if e["paused_ns"][-1] or (rate_bps and wire_bits >= _SATURATED * rate_bps * seconds):
        unsent = e["sent"] - e["tx_packets"] - e["drop_buffer"] - e["drop_mtu"]
        waiting[-1] = np.cumsum(unsent[::-1]).max(initial=0)
    return Cause.PAUSE if e["paused_ns"][-1] else Cause.QUEUED, waiting


def _overflows(link: Link) -> Ints:
    """The queue's drops but for the watchdog's, which a drifting clock may put an epoch off."""
    drops = link.epochs["drop_buffer"] - link.epochs["watchdog_drops"]
    for row in np.flatnonzero(drops < 0).tolist():
        for near in (neighbour for neighbour in (row - 1, row + 1) if 0 <= neighbour < len(drops)):
            moved = min(-drops[row], max(drops[near], 0))
            drops[near] -= moved
            drops[row] += moved
    return np.asarray(drops)


def count_drops(link: Link, *, queue_rate_bps: int | None) -> None:
    """Fills in `link.counted`. `queue_rate_bps` is None unless a switch may still hold packets."""
    e = link.epochs
    room = e["lost"].copy()  # an epoch with late packets takes its own drops too
    expired = (link.packets["ttl"] <= 1) & link.ends_at_switch
    drops = [
        (Cause.ACL, e["denied"], False),
        (Cause.MTU, e["drop_mtu"], False),
        (Cause.CONGESTION, _overflows(link), True),
        (Cause.PAUSE, e["watchdog_drops"], True),
        (Cause.LOOP, e["drop_ttl"], False),
        (Cause.BLACKHOLE, e["drop_no_route"], False),
    ]
    if link.number is None:  # Its losses are these counts, so no queue's may take a table's place.
        drops.sort(key=lambda drop: drop[2])
    # In an epoch that is not known, only a queue's drops beyond its losses are surely of others.
    drops = [
        (cause, dropped * (e["known"] | (queued & ((room > 0) | (cause is Cause.PAUSE)))), queued)
        for cause, dropped, queued in drops
    ]
    if queue_rate_bps:
        drops.append((*_still_queued(link, queue_rate_bps), True))
    paused = e["paused_ns"] > 0
    was_stuck = e["known"] & (paused | np.append(paused[1:], False))
    # A pause may hold packets until the far switch has other routes, and refuses them.
    refused = {Cause.LOOP: e["drop_ttl"], Cause.BLACKHOLE: e["drop_no_route"]}
    is_after_pause = paused & np.append(False, paused[:-1])
    for cause, dropped, queued in drops:
        held = refused.get(cause, 0) * is_after_pause * ~e["known"]
        fits = room * (was_stuck if cause is Cause.PAUSE else held == 0)
        placed = _backdated(link, np.maximum(dropped, 0) + held, fits, queued=queued)
        if cause in refused:
            placed += _postdated(link, dropped, placed, room)
        if cause is Cause.LOOP:
            placed = np.maximum(placed, np.minimum(link.by_epoch(expired), room))
        room -= placed
        link.counted[cause] = link.counted.get(cause, 0) + placed * e["known"]


def _name(link: Link, cause: Cause, *scores: NDArray[np.generic]) -> None:
    """Where a full digest lists only some of an epoch's losses, they are a fair sample."""
    counted = link.counted.pop(cause, None)
    if counted is None or not counted.any():
        return
    listed = link.by_epoch(link.open)
    left = sum(link.counted.values(), link.unexplained)
    chosen = link.best(
        link.open, np.rint(counted * listed / np.maximum(left, 1)).astype(int), *scores
    )
    link.cause[chosen] = cause
    link.add_unlisted(cause, counted - link.by_epoch(chosen))


def _refusable(link: Link, cause: Cause) -> list[Mask]:
    """Scores for the packets that the next switch dropped by its tables, which are in its flowset.

    They are: that it has enough of the flow for this packet and the later ones of its epoch; that
    the host is one whose packets it dropped in an epoch with no other losses; and that it has
    enough for all that the flow lost in the epoch.
    """
    if not link.ends_at_switch:
        return []
    hosts, is_pure = link.packets["dst"], link.counted[cause] >= link.epochs["lost"]
    order = np.argsort(link.flow_epoch, kind="stable")
    later = np.empty_like(order)
    later[order] = np.searchsorted(link.flow_epoch[order], link.flow_epoch[order], "right")
    later[order] -= np.arange(len(order))
    arrived = link.packets["most_arrived"]
    was_refused = np.isin(hosts, hosts[is_pure[link.row]])
    return [arrived >= later, was_refused, arrived >= link.packets["lost_of_flow"]]


def name_table_drops(link: Link) -> None:
    """A table drops every packet of a flow, or every large one."""
    _name(link, Cause.LOOP, link.packets["ttl"] <= 1)
    if any(link.counted[cause].any() for cause in (Cause.ACL, Cause.MTU, Cause.BLACKHOLE)):
        streaks = Streaks.of_flows(link, link.open)
        lengths = streaks.spread(streaks.lengths)
        _name(link, Cause.ACL, *_refusable(link, Cause.ACL), link.dark, lengths)
        _name(link, Cause.MTU, link.dark, link.packets["mean_bytes"], lengths)
        times = link.packets["time_ns"]
        # Routes are withdrawn after an outage has begun.
        _name(link, Cause.BLACKHOLE, *_refusable(link, Cause.BLACKHOLE), link.dark, times)


def queue_drops(link: Link) -> Ints:
    """By epoch: those that are counted and still to be named."""
    return np.asarray(sum(link.counted.values(), np.zeros_like(link.epochs["lost"])))


def name_queue_drops(link: Link) -> None:
    """A full queue drops in bursts, so those are the packets closest to other lost ones."""
    crowding = np.zeros(len(link.cause))
    times = link.packets["time_ns"][link.open]
    for step in range(1, min(_NEIGHBOURS + 1, len(times))):
        closeness = 1 / (times[step:] - times[:-step] + 1.0).clip(1)
        crowding[link.open] += np.pad(closeness, (step, 0)) + np.pad(closeness, (0, step))
    _name(link, Cause.CONGESTION, crowding)
    for cause in (Cause.PAUSE, Cause.QUEUED):  # what was stuck came last
        _name(link, cause, link.packets["time_ns"])
