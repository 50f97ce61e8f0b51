"""Runs what a sweep's folder lacks, and writes its table."""

import shutil
from collections.abc import Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv

from hopscope.api.sweeps.grid import as_sweep
from hopscope.api.sweeps.summary import summarise
from hopscope.api.sweeps.workers import Files, run_cells
from hopscope.errors import InputError, TargetError
from hopscope.model.sweep_names import INDEX, RUNS, TABLE
from hopscope.store.drafts import sync_folder, writing_errors
from hopscope.store.manifest import check_files
from hopscope.store.outputs import save
from hopscope.store.writer import write_file
from hopscope.system.interruption import deferred_interrupt, terminable
from hopscope.system.progress import Progress, quiet


def _open(out: Path) -> Path:
    if (out / TABLE).exists() and not (out / RUNS).is_dir():
        raise InputError(f"{out}: it holds a {TABLE}, and no sweep; choose another output folder")
    try:
        (out / RUNS).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot write a sweep there: {error.strerror}") from None
    return out / RUNS


def _store(folder: Path, files: Files) -> None:
    """It appears by rename, so a run's folder is there only when it is whole."""
    draft = folder.with_name(f".{folder.name}")
    shutil.rmtree(draft, ignore_errors=True)  # which a killed sweep has left
    try:
        for name, content in files.items():
            write_file(draft / name, content)
        with writing_errors(folder):
            draft.rename(folder)
            sync_folder(folder.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _is_stored(folder: Path) -> bool:
    """Raises `InputError` for any damaged file, also one that the sweep's table does not use."""
    if not folder.exists():
        return False
    try:
        check_files(folder)
    except InputError as error:
        raise InputError(f"{error}. Delete {folder}, and the sweep makes it again") from None
    return True


@terminable()
def sweep(
    grid: Mapping[str, Any] | str | PathLike[str],
    out: str | PathLike[str],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Progress = quiet,
) -> pa.Table:
    """Runs a sweep's file, or what such a file would hold, and gives its table.

    The runs go into `out`, and those that are already there are not made again. `scheduler` is the
    address of a Dask cluster. Without one, `workers` processes start here, by default one a core,
    so a script must call this under `if __name__ == "__main__"`.
    """
    if workers is not None and (workers < 1 or scheduler):
        raise InputError("workers: give a positive number, and no scheduler")
    planned = as_sweep(grid)
    cells, folder = planned.cells, _open(Path(out))
    missing = [cell for cell in cells if not _is_stored(folder / cell.name)]
    done, failures = len(cells) - len(missing), []
    progress(done / len(cells), f"{done:,} of {len(cells):,} runs")
    with closing(run_cells(missing, scheduler, workers)) as results:
        for cell, result in results:
            if isinstance(result, BaseException):
                failures.append((cell, result))
                continue
            with deferred_interrupt():
                _store(folder / cell.name, result)
            done += 1
            progress(done / len(cells), f"{done:,} of {len(cells):,} runs")

    if failures:
        cell, error = failures[0]
        kind = InputError if isinstance(error, InputError) else TargetError
        raise kind(
            f"{len(failures):,} of {len(cells):,} runs failed, and {out} keeps the others. "
            f"The first was {cell.name}: {error}"
        )
    table = summarise(((cell, folder / cell.name) for cell in cells), planned.edges)
    listed = ({**cell.settings, "seed": str(cell.seed), "run": cell.name} for cell in cells)
    save(Path(out) / INDEX, lambda file: csv.write_csv(pa.Table.from_pylist(list(listed)), file))
    save(Path(out) / TABLE, lambda file: csv.write_csv(table, file))
    return table
