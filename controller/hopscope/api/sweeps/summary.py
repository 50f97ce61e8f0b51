"""One table of a sweep's runs: each figure's mean over the seeds, and its confidence interval."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import stats

from hopscope.analyse.run import Run
from hopscope.analyse.slowdowns import USUAL_EDGES, size_edges, size_labels
from hopscope.api.sweeps.figures import Figures, run_figures
from hopscope.api.sweeps.grid import Cell
from hopscope.errors import HopscopeWarning, IncompleteWarning

_FIGURES = ("slowdown_p50", "slowdown_p95", "slowdown_p99")
_CONFIDENCE = 0.95
_MOST_NOTES = 5


def interval(values: Sequence[float]) -> tuple[float | None, float | None, float | None]:
    """The mean, and the ends of Student's interval around it. One value has no interval."""
    if len(values) < 2:
        return next(iter(values), None), None, None
    mean = float(np.mean(values))
    margin = float(stats.t.ppf((1 + _CONFIDENCE) / 2, len(values) - 1) * stats.sem(values))
    return mean, mean - margin, mean + margin


def _joined(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    joined: dict[str, Any] = {"seeds": sum(row[_FIGURES[0]] is not None for row in rows)}
    joined |= {key: sum(row[key] for row in rows) for key in ("flows", "unfinished")}
    for figure in _FIGURES:
        values = [row[figure] for row in rows if row[figure] is not None]
        joined |= zip((figure, f"{figure}_low", f"{figure}_high"), interval(values), strict=True)
    return joined


def _of_whole_runs(runs: Sequence[Figures], names: Iterable[str]) -> dict[str, Any]:
    """A figure that one seed lacks, as of a job that did not finish, has no mean."""
    joined: dict[str, Any] = {}
    for name in names:
        values = [value for figures in runs if (value := figures.get(name)) is not None]
        ends = interval(values if len(values) == len(runs) else [])
        joined |= zip(
            (name, f"{name}_low", f"{name}_high"),
            (e if e is None else float(e) for e in ends),
            strict=True,
        )
    return joined


def summarise(runs: Iterable[tuple[Cell, Path]], edges: Sequence[int]) -> pa.Table:
    edges = size_edges(edges or USUAL_EDGES)
    sizes = [*size_labels(edges), "all"]
    groups: dict[tuple[tuple[str, str], ...], dict[str, list[Mapping[str, Any]]]] = {}
    whole: dict[tuple[tuple[str, str], ...], list[Figures]] = {}
    unfinished, bounded, notes = 0, 0, []
    for cell, folder in runs:
        of_settings = groups.setdefault(tuple(cell.settings.items()), {size: [] for size in sizes})
        run = Run(folder, on_warning=lambda _: None)
        rows = run.fct(edges=edges).to_pylist()
        figures, is_bound = run_figures(run)
        whole.setdefault(tuple(cell.settings.items()), []).append(figures)
        bounded += is_bound
        in_jobs = sum(run.table("jobs")["flows"].to_pylist())
        unstarted = in_jobs - len(run.table("job_transfers"))
        rows[-1] |= {key: rows[-1][key] + unstarted for key in ("flows", "unfinished")}
        for row in rows:
            of_settings[row["size"]].append(row)
        unfinished += rows[-1]["unfinished"]
        notes += [f"{folder}: {note}" for note in run.manifest.notes]
    for note in notes[:_MOST_NOTES]:
        warnings.warn(note, HopscopeWarning, 3)
    if more := notes[_MOST_NOTES:]:
        warnings.warn(f"The runs' manifests have {len(more):,} more notes.", HopscopeWarning, 3)
    if unfinished:
        cause = f"{unfinished:,} flows did not finish, and are not in the percentiles."
        warnings.warn(f"{cause} A longer `grace` gives them more time.", IncompleteWarning, 3)
    if bounded:
        cause = f"{bounded:,} runs lost packets that their digests could not count"
        warnings.warn(f"{cause}, so `lost_packets` is a lower bound.", IncompleteWarning, 3)
    names = dict.fromkeys(name for runs in whole.values() for figures in runs for name in figures)
    return pa.Table.from_pylist(
        [
            dict(settings)
            | {"size": size}
            | _joined(rows)
            | _of_whole_runs(whole[settings] * (size == "all"), names)
            for settings, by_size in groups.items()
            for size, rows in by_size.items()
            if rows
        ]
    )
