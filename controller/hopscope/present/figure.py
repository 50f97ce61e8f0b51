"""A figure of slowdown by flow size, for a paper."""

from collections.abc import Mapping
from itertools import cycle
from os import PathLike

import pyarrow as pa

from hopscope.errors import InputError
from hopscope.present.paper import MARKERS, add_legend, figure_file
from hopscope.present.site import short_names

_PANELS = {
    "slowdown_p50": "Median",
    "slowdown_p95": "95th percentile",
    "slowdown_p99": "99th percentile",
}
_TWO_COLUMNS_INCHES = 7, 2


def plot_slowdowns(tables: Mapping[str, pa.Table], out: str | PathLike[str]) -> None:
    """`tables` has, by each curve's name, an answer of `Run.fct` or of `slowdowns`."""
    groups = [table.to_pylist()[:-1] for table in tables.values()]
    if all(row["slowdown_p50"] is None for group in groups for row in group):
        raise InputError(f"{out}: no flow finished, so there is nothing to draw")
    from matplotlib.ticker import EngFormatter, LogFormatter

    with figure_file(out, _TWO_COLUMNS_INCHES) as figure:
        panels = figure.subplots(1, len(_PANELS), sharey=True)
        names = short_names(list(tables))
        for panel, (key, title) in zip(panels, _PANELS.items(), strict=True):
            for of_run, marker in zip(groups, cycle(MARKERS)):
                rows = [row for row in of_run if row[key] is not None]
                sizes, values = ([row[column] for row in rows] for column in ("largest_bytes", key))
                panel.plot(sizes, values, marker=marker, markersize=3, linewidth=1)
            panel.set(title=title, xlabel="Flow size (bytes)", xscale="log", yscale="log")
            panel.xaxis.set_major_formatter(EngFormatter(sep=""))
            panel.xaxis.set_minor_formatter("")
            panel.yaxis.set_major_formatter("{x:g}")
            panel.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
            panel.grid(alpha=0.3)
        panels[0].set_ylabel("FCT slowdown")
        add_legend(figure, panels[0].lines, names)
