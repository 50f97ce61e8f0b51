"""The names in a sweep's folder."""

import re
from collections.abc import Iterable
from pathlib import Path

TABLE = "table.csv"
INDEX = "runs.csv"  # the settings, the seed and the name of each run behind the table
RUNS = "runs"


def settings_words(labels: Iterable[str]) -> str:
    """With which the name of a run begins."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", "-".join(labels)).strip("-.")[:80] or "run"


def is_sweep(folder: Path) -> bool:
    return (folder / RUNS).is_dir() and not (folder / "manifest.json").exists()
