"""A sweep's folder, as the page shows it: its table, and the runs behind each row."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv

from hopscope.errors import InputError
from hopscope.model.sweep_names import INDEX, RUNS, TABLE, settings_words


def _read(path: Path, last_label: str) -> pa.Table:
    """The columns up to `last_label` are text, even if they look like numbers. The rest are
    numbers."""
    try:
        names = csv.open_csv(path).schema.names
        labels = names[: names.index(last_label) + 1]
        types = dict.fromkeys(names, "float64") | dict.fromkeys(labels, "string")
        table = csv.read_csv(path, convert_options=csv.ConvertOptions(column_types=types))
        if "" in table[last_label].to_pylist() or "seeds" in labels or "" in names:
            raise ValueError
    except FileNotFoundError:
        cause = f"it has no {path.name}; run `hopscope sweep` again to finish it"
        raise InputError(f"{path.parent}: {cause}") from None
    except ValueError:
        cause = "it is not as `hopscope sweep` wrote it; that command writes it again from the runs"
        raise InputError(f"{path}: {cause}") from None
    return table


def _runs_by_name(folder: Path, table: pa.Table, settings: list[str]) -> list[dict[str, Any]]:
    """For a sweep without an index. A run's name is its settings, a digest and its seed."""
    rows = {settings_words(row[key] for key in settings): row for row in table.to_pylist()}
    found = ((path.name, path.name.rsplit("-", 2)) for path in sorted((folder / RUNS).iterdir()))
    return [
        {key: rows[words[0]][key] for key in settings} | {"run": name, "seed": words[2][4:]}
        for name, words in found
        if len(words) == 3 and words[0] in rows
    ]


def sweep_contents(folder: Path) -> dict[str, Any]:
    table = _read(folder / TABLE, "size")
    settings = table.column_names[: table.column_names.index("size")]
    has_index = (folder / INDEX).exists()
    runs = (
        _read(folder / INDEX, "run").to_pylist()
        if has_index
        else _runs_by_name(folder, table, settings)
    )
    stored = {path.name for path in (folder / RUNS).iterdir()}
    return {
        "settings": settings,
        "columns": table.to_pydict(),
        "count": len(table),
        "runs": [run for run in runs if run["run"] in stored],
    }
