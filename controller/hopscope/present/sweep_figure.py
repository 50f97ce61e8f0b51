"""A figure of one column of a sweep's table against one of its settings."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import cycle
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.suggestions import suggestion
from hopscope.present.paper import MARKERS, add_legend, figure_file

_ONE_COLUMN_INCHES = 3.4, 2.3
_WIDE_RANGE = 30  # from which an axis is logarithmic
_LONG_LABELS = 36  # letters in all, from which they are slanted
_NAMES = {
    "jct": "job time",
    "iteration": "iteration time",
    "busbw": "bus bandwidth",
    "algbw": "algorithm bandwidth",
}
# By a column's last word, the largest first.
_UNITS: dict[str, Sequence[tuple[float, str]]] = {
    "ns": ((1e9, "s"), (1e6, "ms"), (1e3, "µs")),
    "bps": ((8e9, "GB/s"),),
    "bytes": ((1e6, "MB"), (1e3, "KB")),
}
_PARSERS: Sequence[Callable[[str], float]] = (
    float,
    units.parse_time,
    units.parse_size,
    units.parse_rate,
)


def _numbers(labels: Sequence[str]) -> list[float] | None:
    for parse in _PARSERS:
        with suppress(ValueError):
            return list(map(parse, labels))
    return None


def _axis(column: str, largest: float) -> tuple[float, str]:
    """Its unit and its label."""
    job, _, figure = column.rpartition(":")
    name, _, last = figure.rpartition("_")
    if last not in _UNITS:
        return 1, figure.replace("_", " ")
    scale, unit = next((pair for pair in _UNITS[last] if largest >= pair[0]), _UNITS[last][-1])
    return scale, f"{job}{': ' * bool(job)}{_NAMES.get(name, name.replace('_', ' '))} ({unit})"


def _chosen(key: str, given: str | None, known: Sequence[str], usual: str) -> str:
    if given is not None and given not in known:
        hint = suggestion(given, known) or f"; it has {', '.join(known)}"
        raise InputError(f"{key}: the sweep has no {given!r}{hint}")
    return given or usual


def plot_sweep(
    table: pa.Table, out: str | PathLike[str], *, x: str | None = None, y: str | None = None
) -> None:
    """Draws the column `y` of a sweep's table against the setting `x`, with its 95% intervals.

    There is a curve for each combination of the other settings. `x` may also be "size".
    """
    names, rows = table.column_names, table.to_pylist()
    settings = names[: names.index("size") + 1]
    figures = [name for name in names[len(settings) :] if not name.endswith(("_low", "_high"))]
    varying = [name for name in settings if len({row[name] for row in rows}) > 1]
    x = _chosen("x", x, settings, (*varying, "size")[0])
    y = _chosen(
        "y", y, figures, next(n for n in ("iteration_ns", "jct_ns", "slowdown_p99") if n in names)
    )
    if not (
        rows := [
            row for row in rows if (row["size"] == "all") != (x == "size") and row[y] is not None
        ]
    ):
        raise InputError(
            f"{out}: the table has no {y} {'by size' if x == 'size' else 'for any run'}, so there is nothing to draw"
        )
    labels = list(dict.fromkeys(row[x] for row in rows))
    numbers = _numbers(labels)
    place_of = dict(zip(labels, numbers or range(len(labels)), strict=True))
    others = [name for name in varying if name not in (x, "size")]
    curves: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in rows:
        curves[", ".join(row[name] for name in others)].append(row)
    scale, y_label = _axis(y, max(row[y] for row in rows))

    with figure_file(out, _ONE_COLUMN_INCHES) as figure:
        axes, handles, width = figure.subplots(), [], 0.8 / len(curves)
        for number, (points, marker) in enumerate(zip(curves.values(), cycle(MARKERS))):
            points.sort(key=lambda row: place_of[row[x]])
            places = np.array([place_of[row[x]] for row in points], float)
            values, highs = (
                np.array([row.get(n) for row in points], float) / scale for n in (y, f"{y}_high")
            )
            margins = np.nan_to_num(highs - values)
            if numbers:
                style = {"marker": marker, "markersize": 3, "linewidth": 1}
                handles.append(axes.errorbar(places, values, margins, capsize=2, **style)[0])
            else:
                places += (number - (len(curves) - 1) / 2) * width
                hatch = ("", "///", "...", "xxx", "\\\\\\", "ooo", "+++")[number % 7]
                handles.append(
                    axes.bar(
                        places,
                        values,
                        width,
                        yerr=margins,
                        capsize=2,
                        hatch=hatch,
                        edgecolor="white",
                        linewidth=0,
                    )[0]
                )
        if numbers and 0 < _WIDE_RANGE * min(numbers) <= max(numbers):
            axes.set_xscale("log")
        is_long = sum(map(len, labels)) > _LONG_LABELS
        axes.set_xticks(
            list(place_of.values()),
            labels,
            rotation=30 * is_long,
            ha="right" if is_long else "center",
        )
        axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
        axes.set(xlabel=x, ylabel=y_label, axisbelow=True)
        axes.set_ylim(bottom=0)
        axes.grid(axis="y", alpha=0.3)
        if others:
            add_legend(figure, handles, list(curves), ", ".join(others))
