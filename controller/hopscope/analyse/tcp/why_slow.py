"""Splits a TCP transfer's time above its ideal into what its sender was waiting for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hopscope.analyse.connection_losses import loss_words, lost_by_connection
from hopscope.analyse.layout import Layout
from hopscope.analyse.rerun.connections import connections
from hopscope.analyse.rerun.queues import Fabric, stays_around
from hopscope.analyse.rerun.running import Trait, has
from hopscope.analyse.rerun.ways import Way, ways_of
from hopscope.analyse.selection import Selection
from hopscope.analyse.tcp.segments import RESET, SYN, View
from hopscope.analyse.tcp.shared_buffers import Squeeze, squeezes
from hopscope.analyse.tcp.waits import LATE, RECOVERY, TIMEOUT, Wait, waits_of
from hopscope.errors import InputError
from hopscope.model.record_parts import ROCE
from hopscope.store.reader import Reader, connect

Row = dict[str, Any]

_OF_LOSS = TIMEOUT, LATE, RECOVERY
# The ideal time is taken from the parts in this order, so that the stalls stay whole.
_SENDING = "queueing", "congestion-control", RECOVERY, LATE
_WORKING = *_SENDING, "rate-limit", "receive-window", "idle-application"
_WORDS = {
    "queueing": "its packets were under way, and no window held it back",
    "congestion-control": "its congestion window was full",
    "receive-window": "the receiver's window was closed, or full",
    "idle-application": "the application had given it nothing to send",
    "rate-limit": "its own host held its data back with both windows open, as pacing does",
    "delayed-ack": "the receiver held an ACK back",
    RECOVERY: "it was sending lost packets again",
}
_RATE_SHARES = 16  # The best rate is the upper quartile of so many parts of the data.


@dataclass
class _Transfer:
    way: Way
    waits: list[Wait]
    flow: Row  # the columns that all rows of the answer share


def _views(way: Way) -> tuple[View, View | None] | None:
    """None unless its sender's record is whole."""
    if (
        way.sender is None
        or way.sender.end.has_overflowed
        or way.sender.ending
        or not len(way.rows)
    ):
        return None
    origin = int(way.rows["seq"][0])
    is_whole = way.receiver is not None and way.is_known[way.rows["payload_bytes"] > 0].all()
    receiver = View.of(way.receiver, False, origin) if way.receiver and is_whole else None
    return View.of(way.sender, True, origin), receiver


def _real_ideal_ns(view: View, waits: Sequence[Wait], acked_bytes: int) -> int:
    """No link's rate is known, so it is the connection's own shortest round trip, and its best rate
    in the time in which neither end held it up."""
    acks = np.flatnonzero(view.is_ack)
    acked, times = np.maximum.accumulate(view.ack[acks]), view.time_ns[acks]
    fresh = np.flatnonzero(view.is_data & ~has(view.rows, Trait.RESENT))
    answers = np.searchsorted(acked, view.end[fresh])
    trips = times[answers[answers < len(acks)]] - view.time_ns[fresh[answers < len(acks)]]
    if not len(trips := trips[trips > 0]) or not waits:  # The others are below the times' error.
        return 0
    busy_ns = np.cumsum([(w.stop_ns - w.start_ns) * (w.part in _SENDING) for w in waits])
    progress = np.cumsum([wait.acked_bytes for wait in waits])
    marks = np.unique(np.searchsorted(progress, np.linspace(1, progress[-1], _RATE_SHARES + 1)))
    marks = marks[marks < len(waits)]
    byte_ns = np.diff(busy_ns[marks]) / np.maximum(np.diff(progress[marks]), 1)
    sending_ns = acked_bytes * np.quantile(byte_ns, 0.25) if len(byte_ns) else 0
    round_trips = 1 + bool(view.rows["flags"][fresh[0]] & SYN)
    return int(min(round_trips * trips.min() + sending_ns, busy_ns[-1]))


def _real_transfer(way: Way, sender: View, waits: list[Wait]) -> _Transfer:
    """From its first packet until its last byte has an ACK."""
    payload = sender.is_data & (sender.rows["payload_bytes"] > 0)
    first = int(sender.seq[payload].min())
    size_bytes = int((sender.seq + sender.rows["payload_bytes"])[payload].max()) - first
    done = np.flatnonzero(sender.is_ack & (sender.ack >= first + size_bytes))
    start_ns, stop_ns = (int(sender.time_ns[at]) for at in (0, done[0] if len(done) else -1))
    acked_bytes = int(np.clip(sender.ack.max() - first, 0, size_bytes))
    ideal_ns = _real_ideal_ns(sender, _within(waits, start_ns, stop_ns), acked_bytes)
    keys, is_reset = way.keys, (sender.rows["flags"] & RESET).any()
    flow = {
        "id": None,
        "src": keys["src_host"],
        "dst": keys["dst_host"] or keys["dst"],
        "sport": keys["sport"],
        "dport": keys["dport"],
        "outcome": "finished" if len(done) else "reset" if is_reset else "stopped",
        "size_bytes": size_bytes,
        "acked_bytes": acked_bytes,
        "start_ns": start_ns,
        "stop_ns": stop_ns,
        "elapsed_ns": stop_ns - start_ns,
        "ideal_ns": ideal_ns,
    }
    return _Transfer(way, waits, flow)


def _within(waits: Iterable[Wait], start_ns: int, stop_ns: int) -> list[Wait]:
    return [
        Wait(w.part, w.reason, max(w.start_ns, start_ns), min(w.stop_ns, stop_ns), w.acked_bytes)
        for w in waits
        if w.stop_ns > start_ns and w.start_ns < stop_ns
    ]


def _times(transfer: _Transfer, squeezed: Sequence[Squeeze]) -> dict[tuple[Any, ...], float]:
    """By part, reason and squeeze: the time, less what its bytes would have taken anyway."""
    flow, times = transfer.flow, defaultdict[tuple[Any, ...], float](float)
    work = defaultdict[tuple[Any, ...], float](float)
    waits = _within(transfer.waits, flow["start_ns"], flow["stop_ns"])
    pending, squeeze, was_loss = list(squeezed), None, False
    for wait in waits:
        if wait.part in _OF_LOSS and not was_loss:
            squeeze = None
        was_loss = wait.part in _OF_LOSS
        while was_loss and pending and pending[0].time_ns <= wait.stop_ns:
            squeeze = pending.pop(0)[1:]
        key = wait.part, wait.reason, squeeze if was_loss else None
        times[key] += wait.stop_ns - wait.start_ns
        work[key] += wait.acked_bytes * flow["ideal_ns"] / max(flow["acked_bytes"], 1)
    # Its first packet may have waited in its host.
    times["queueing", (None, ""), None] += max(flow["elapsed_ns"] - sum(times.values()), 0)
    over = sum(times.values()) - max(flow["elapsed_ns"] - flow["ideal_ns"], 0)
    order = sorted(times, key=lambda k: _WORKING.index(k[0]) if k[0] in _WORKING else len(_WORKING))
    for limit in (work, times):
        for key in order:
            spared = min(
                max(over, 0), times[key], limit[key] * (key[0] in _WORKING or limit is times)
            )
            times[key], over = times[key] - spared, over - spared
    return times


def _chosen_ways(reader: Reader, flow: int | str | None, ways: Sequence[Way]) -> list[Way]:
    """The flow's source is the sender. If that sent no data, its peer is taken."""
    selection = Selection.of(reader, flow=flow)
    sending = [way for way in ways if way.rows["payload_bytes"].any()]
    sql = f"""SELECT {selection.packets}
              FROM (SELECT $s AS src, $d AS dst, $sp AS sport, $dp AS dport,
                           NULL::VARCHAR AS outer_src, NULL::VARCHAR AS outer_dst)"""
    if flow is None:
        return sending
    database = connect()
    used = {name: value for name, value in selection.parameters.items() if f"${name}" in sql}

    def matches(way: Way) -> bool:
        keys = dict(
            zip(
                ("s", "d", "sp", "dp"),
                map(way.keys.get, ("src", "dst", "sport", "dport")),
                strict=True,
            )
        )
        return bool(database.execute(sql, used | keys).fetchall()[0][0])

    return list(filter(matches, sending)) or sending


def _stalled_ns(transfer: _Transfer) -> float:
    return sum(time for key, time in _times(transfer, ()).items() if key[0] != "idle-application")


def _slowest(reader: Reader, chosen: int | str | None, simulated: Row | None) -> _Transfer:
    flow = simulated["id"] if simulated else chosen
    found = [ends for ends in connections(reader, flow) if ends[0]["transport"] != ROCE]
    transfers = []
    ways = ways_of(reader, found)
    if simulated:
        stop_ns = None if simulated["outcome"] == "finished" else simulated["stop_ns"]
        for way in ways:
            if way.keys["src_host"] == simulated["src"] and (views := _views(way)):
                transfers.append(_Transfer(way, waits_of(*views, stop_ns), simulated))
    else:
        for way in _chosen_ways(reader, flow, ways):
            if views := _views(way):
                transfers.append(_real_transfer(way, views[0], waits_of(*views, None)))
    if not transfers:
        which = "any TCP connection" if flow is None else str(flow)
        raise InputError(f"{reader.folder}: it has no whole record of a sender of data in {which}")
    return max(transfers, key=_stalled_ns)


def _follows_hashes(reader: Reader) -> bool:
    """Otherwise the switches chose the packets' paths, and the queues cannot be made again."""
    return reader.manifest.scenario.get("balance", {}).get("name") not in ("adaptive", "flowlet")


def _squeezes(reader: Reader, transfer: _Transfer, fabric: Fabric) -> list[Squeeze]:
    flow, way = transfer.flow, transfer.way
    times = way.rows["time_ns"][way.lost]
    if not len(times := times[(times >= flow["start_ns"]) & (times <= flow["stop_ns"])]):
        return []
    stays = stays_around(reader, fabric, int(times.min()), flow["stop_ns"])
    return squeezes(stays, [f"{flow['src']}:{flow['dst']}:{flow['sport']}:{way.keys['dport']}"])


def _losses(reader: Reader, flow: Row) -> tuple[tuple[str | None, str | None], str]:
    """The link that lost its packets, if it was only one, and what the digests say of them."""
    if reader.manifest.loss_capacity is None:
        return (None, None), ""
    lost = lost_by_connection(reader, Layout(reader), flow["start_ns"], flow["stop_ns"])
    links = lost.get((frozenset((flow["src"], flow["dst"])), flow["sport"]), {})
    if len(links) == 1:
        return next((ends, loss_words(causes)) for ends, causes in links.items())
    return (None, None), "; ".join(f"{loss_words(c)} on {a} -> {b}" for (a, b), c in links.items())


def tcp_parts(
    reader: Reader,
    chosen: int | str | None,
    simulated: Row | None,
    own_fabric: Callable[[], Fabric | None],
) -> list[Row]:
    """`simulated` is the flow's row of `transfers`, with its times, if the run has one."""
    transfer = _slowest(reader, chosen, simulated)
    can_play = transfer.way.lost.any() and bool(simulated) and _follows_hashes(reader)
    fabric = own_fabric() if can_play else None
    times = _times(transfer, _squeezes(reader, transfer, fabric) if fabric else ())
    keys = sorted(times, key=lambda key: -times[key])
    # Rounding the running sum keeps the total.
    whole_ns = np.diff(np.rint(np.cumsum([times[key] for key in keys])), prepend=0).astype(int)
    link, lost_words = _losses(reader, transfer.flow)
    rows = []
    for (part, (reason, words), squeeze), time_ns in zip(keys, whole_ns.tolist(), strict=True):
        ends: Sequence[str | None] = None, None
        details = [words or _WORDS[part]]
        if squeeze:
            taken = f"the queue toward {squeeze[2]} had taken the shared buffer, and then"
            ends, details = squeeze[:2], [f"{taken} {details[0]}"]
        elif part in _OF_LOSS and reason not in ("delayed-ack", "late-ack"):
            ends, details = link, [*details, lost_words]
        rows += [
            transfer.flow
            | {"part": "shared-buffer" if squeeze else part, "from": ends[0], "to": ends[1]}
            | {"time_ns": time_ns, "share": time_ns / max(whole_ns.sum(), 1), "basis": "record"}
            | {"detail": "; ".join(filter(None, details)), "reason": reason}
            | {"rivals": 0, "top_rivals": []}
        ] * int(time_ns > 0)
    return rows
