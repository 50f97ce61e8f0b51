"""Figures of connections and queues that were run again."""

from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa

from hopscope.errors import InputError
from hopscope.present.paper import add_legend, figure_file

MOST_CONNECTIONS = 4
MOST_QUEUES = 4

_PANEL_INCHES = 7, 2.4
_MOST_DRAWN_POINTS = 5000  # More of them become an image inside a PDF or an SVG.
_STYLES = {
    "Sent": {"marker": ".", "color": "C0", "markersize": 2},
    "ACKs": {"marker": "_", "color": "C2", "markersize": 3},
    "Marked": {"marker": "^", "color": "C4", "markersize": 2},
    "Sent again": {"marker": "o", "color": "C1", "markersize": 3, "fillstyle": "none"},
    "Lost": {"marker": "x", "color": "C3", "markersize": 4},
}


def _kinds(table: pa.Table) -> tuple[dict[str, Any], dict[str, tuple[Any, Any]]]:
    """Of the direction with more data: its first packet, and the points of each kind."""
    numbers = {
        n: table[n].fill_null(-1).to_numpy() for n in ("seq", "ack", "sport", "payload_bytes")
    }
    src = table["src"].to_numpy()
    is_first = (src == src[0]) & (numbers["sport"] == numbers["sport"][0])
    payload = numbers["payload_bytes"]
    forward = is_first if payload[is_first].sum() >= payload[~is_first].sum() else ~is_first
    data, acks = forward & (numbers["seq"] >= 0), ~forward & (numbers["ack"] >= 0)
    first = table.slice(int(np.argmax(data)), 1).to_pylist()[0]
    modulus = 2**32 if first["proto"] == 6 else 2**24
    places = np.zeros(len(table))
    for chosen, name in ((data, "seq"), (acks, "ack")):
        steps = np.diff(numbers[name][chosen], prepend=first["seq"] or 0)
        places[chosen] = np.cumsum((steps + modulus // 2) % modulus - modulus // 2)
    is_so = {
        n: table[n].fill_null(False).to_numpy() for n in ("marked", "resent", "lost", "trimmed")
    }
    kinds = (
        data,
        acks,
        data & is_so["marked"],
        data & is_so["resent"],
        is_so["lost"] | is_so["trimmed"],
    )
    times_ms = table["time_ns"].to_numpy() / 1e6
    drawn = (kind & (data | acks) for kind in kinds)
    return first, {name: (times_ms[k], places[k]) for name, k in zip(_STYLES, drawn, strict=True)}


def plot_packets(packets: pa.Table, out: str | PathLike[str]) -> None:
    """Draws sequence against time from an answer of `Run.rerun`: a panel for each connection."""
    numbers = packets["connection"].to_numpy()
    if not 1 <= len(found := np.unique(numbers)) <= MOST_CONNECTIONS:
        raise InputError(
            f"{out}: a figure has 1 to {MOST_CONNECTIONS} connections, and that is {len(found):,}; "
            "give the flow's id or its ports"
        )
    with figure_file(out, (_PANEL_INCHES[0], _PANEL_INCHES[1] * len(found))) as figure:
        panels = figure.subplots(len(found), squeeze=False)[:, 0]
        for panel, number in zip(panels, found, strict=True):
            first, kinds = _kinds(packets.filter(numbers == number))
            for name, points in kinds.items():
                is_many = len(points[0]) > _MOST_DRAWN_POINTS
                panel.plot(*points, linestyle="", rasterized=is_many, **_STYLES[name])
            src, dst = (first[f"{end}_host"] or first[end] for end in ("src", "dst"))
            unit = "bytes" if first["proto"] == 6 else "packets"
            panel.set(title=f"{src} to {dst}, source port {first['sport']}", xlabel="Time (ms)")
            panel.set_ylabel(f"Sequence ({unit})")
            panel.grid(alpha=0.3)
        add_legend(figure, panels[0].lines, list(_STYLES))


def plot_queues(queues: pa.Table, out: str | PathLike[str]) -> None:
    """Draws the longest queues of an answer of `Run.queues`, and their drops."""
    if "flows" not in queues.column_names or not len(queues):
        raise InputError(f"{out}: there are no samples of a queue to draw")
    keys = ["switch", "port", "peer"]
    deepest = queues.group_by(keys, use_threads=False).aggregate([("queue_bytes", "max")])
    chosen = deepest.sort_by([("queue_bytes_max", "descending")]).to_pylist()[:MOST_QUEUES]
    times = queues["time_ns"].to_numpy()
    every_ns = int(np.gcd.reduce(times)) or 1
    steps = (times - times.min()) // every_ns + 1  # An empty queue has no row.
    times_ms = (times.min() + (np.arange(steps.max() + 2) - 1) * every_ns) / 1e6
    with figure_file(out, (_PANEL_INCHES[0], 1.5 * _PANEL_INCHES[1])) as figure:
        lengths, drops = figure.subplots(2, sharex=True, height_ratios=(2, 1))
        for queue, dashes in zip(chosen, ("-", "--", "-.", ":"), strict=False):
            own = np.all([queues[key].to_numpy() == queue[key] for key in keys], axis=0)
            held, dropped = (
                np.bincount(steps[own], queues[name].to_numpy()[own], len(times_ms))
                for name in ("queue_bytes", "dropped")
            )
            lengths.plot(times_ms, held / 1000, dashes, linewidth=1)
            drops.plot(times_ms, np.cumsum(dropped), dashes, linewidth=1)
        lengths.set_ylabel("Queue (KB)")
        drops.set(xlabel="Time (ms)", ylabel="Drops so far")
        add_legend(figure, lengths.lines, [f"{q['switch']} → {q['peer']}" for q in chosen])
