"""A figure of one column of a sweep's table against one of its settings."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from hopscope.analyse.caveats import listed
from hopscope.errors import IncompleteWarning, InputError
from hopscope.model import units
from hopscope.model.suggestions import suggestion
from hopscope.present.paper import MARKERS, add_legend, figure_file

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_ONE_COLUMN_INCHES = 3.4, 2.3
_WIDE_RANGE = 30  # from which an axis is logarithmic
_LONG_LABELS = 36  # letters in all, from which they are slanted
_HATCHES = "", "///", "...", "xxx", "\\\\\\", "ooo", "+++"
_USUAL_FIGURES = "iteration_ns", "jct_ns", "slowdown_p99"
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


def _draw(axes: "Axes", curves: Sequence[np.ndarray], as_lines: bool) -> list["Artist"]:
    """Each curve has rows of places, values and the ends of their intervals."""
    handles, width = [], 0.8 / len(curves)
    for number, (places, values, highs) in enumerate(curves):
        style: dict[str, Any] = {"yerr": highs - values, "capsize": 2}
        if as_lines:
            style |= {"marker": MARKERS[number % len(MARKERS)], "markersize": 3, "linewidth": 1}
            handles.append(axes.errorbar(places, values, **style)[0])
        else:
            style |= {"hatch": _HATCHES[number % len(_HATCHES)], "edgecolor": "white"}
            offset = (number - (len(curves) - 1) / 2) * width
            handles.append(axes.bar(places + offset, values, width, linewidth=0, **style)[0])
    return handles


def _mark(axes: "Axes", place_of: dict[str, float], are_numbers: bool) -> None:
    places, labels = list(place_of.values()), list(place_of)
    if are_numbers and 0 < _WIDE_RANGE * min(places) <= max(places):
        axes.set_xscale("log")
    is_long = sum(map(len, labels)) > _LONG_LABELS
    axes.set_xticks(places, labels, rotation=30 * is_long, ha="right" if is_long else "center")
    axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)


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
    y = _chosen("y", y, figures, next(name for name in _USUAL_FIGURES if name in names))
    rows = [row for row in rows if (row["size"] == "all") != (x == "size")]
    lacking = [" ".join(row[name] for name in varying) for row in rows if row[y] is None]
    if not (rows := [row for row in rows if row[y] is not None]):
        which = "by size" if x == "size" else "for any run"
        raise InputError(f"{out}: the table has no {y} {which}, so there is nothing to draw")
    if lacking:
        cause = f"{out} lacks {listed(lacking)}, for which the table has no {y}."
        warnings.warn(cause, IncompleteWarning, 2)
    labels = list(dict.fromkeys(row[x] for row in rows))
    numbers = _numbers(labels)
    place_of: dict[str, float] = dict(zip(labels, numbers or range(len(labels)), strict=True))
    others = [name for name in varying if name not in (x, "size")]
    scale, y_label = _axis(y, max(row[y] for row in rows))
    points = defaultdict(list)
    for row in sorted(rows, key=lambda row: place_of[row[x]]):
        name = ", ".join(row[other] for other in others)
        points[name].append((place_of[row[x]], row[y], row.get(f"{y}_high")))
    curves = [(np.array(of_curve, float) / (1, scale, scale)).T for of_curve in points.values()]

    with figure_file(out, _ONE_COLUMN_INCHES) as figure:
        handles = _draw(axes := figure.subplots(), curves, as_lines=bool(numbers))
        _mark(axes, place_of, bool(numbers))
        axes.set(xlabel=x, ylabel=y_label, axisbelow=True)
        axes.set_ylim(bottom=0)
        axes.grid(axis="y", alpha=0.3)
        if others:
            add_legend(figure, handles, list(points), ", ".join(others))
