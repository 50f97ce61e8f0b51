"""Reads fct files, whether they are ours or that simulator's."""

from array import array
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from warnings import warn

import numpy as np
import pyarrow as pa

from hopscope.errors import IncompleteWarning, InputError
from hopscope.formats.hpcc_sim.files import unfinished_path
from hopscope.model.text_files import read_lines, rows
from hopscope.model.tokens import count

MAX_FCT_FILE_BYTES = 2 * 10**9
_NUMBERS = ("sport", "dport", "size_bytes", "start_ns", "fct_ns", "ideal_fct_ns")


def _node(word: str) -> int:
    """From its address, or its number as conweave-ns3 writes it."""
    if len(word) == 8 and word.lower().startswith("0b"):
        return int(word, 16) >> 8 & 0xFFFF
    return count(word)


def _records(path: Path, finished: bool) -> Iterator[int]:
    """Eight numbers for each flow. One that did not finish has 0 for the last two."""
    is_title = True
    for line, words in rows(read_lines(path, MAX_FCT_FILE_BYTES)):
        if is_title := is_title and not words[0][0].isdecimal() and not words[-1].isdecimal():
            continue
        try:
            if len(words) < 8 or (finished and len(words) > 8):
                raise ValueError(f"it has {len(words)} fields, and an fct file has 8")
            numbers = [*map(_node, words[:2]), *map(count, words[2:8] if finished else words[2:6])]
            if finished and not numbers[-1]:
                raise ValueError("its standalone completion time is 0")
        except ValueError as error:
            raise InputError(f"{path}:{line}: {error}") from None
        yield from numbers + [0] * (8 - len(numbers))


def read_fct(path: str | PathLike[str], *, dport: int | None = None) -> pa.Table:
    """A row for each flow of an fct file, and of the list of unfinished flows beside it.

    A slowdown under 1 is raised to 1, as in the paper. `dport` chooses among the flows: 100 is
    background traffic, and 200 incast. Raises `InputError`.
    """
    path = Path(path)
    records = array("q", _records(path, finished=True))
    if (listed := unfinished_path(path)).is_file():
        records.extend(_records(listed, finished=False))
    table = np.frombuffer(records, np.int64).reshape(-1, 8)
    src, dst, *numbers = (table if dport is None else table[table[:, 3] == dport]).T
    columns = dict(zip(_NUMBERS, numbers, strict=True))
    ideal_ns = columns.pop("ideal_fct_ns")
    if (unfinished := ideal_ns == 0).any():
        cause = f"{unfinished.sum():,} flows have no completion time: see {listed}"
        warn(f"{path}: {cause}", IncompleteWarning, stacklevel=2)
    slowdown = np.maximum(columns["fct_ns"] / np.maximum(ideal_ns, 1), 1)
    return pa.table(
        {"src": np.char.add("h", src.astype(str)), "dst": np.char.add("h", dst.astype(str))}
        | columns
        | {
            "fct_ns": pa.array(columns["fct_ns"], mask=unfinished),
            "slowdown": pa.array(slowdown, mask=unfinished),
            "outcome": np.where(unfinished, "unfinished", "finished"),
        }
    )
