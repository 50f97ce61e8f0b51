"""The users' own schemes and balancers that a record needs.

A run keeps their text, and a run may come from anyone. So that text is never compiled for it: it
must have been compiled on this machine before, or be given again as a file.
"""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from hopscope.errors import InputError
from hopscope.model.text_files import read_text
from hopscope.store.reader import Reader
from hopscope.system.plugins import library_of, library_path

Sources = Sequence[str | PathLike[str]]


def stored_sources(data: Any) -> Iterator[str]:
    if isinstance(data, dict) and isinstance(data.get("source"), str):
        yield data["source"]
    for item in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from stored_sources(item)


def libraries(reader: Reader, files: Sources) -> list[Path]:
    """Those of the files come first."""
    found = []
    for file in map(Path, [files] if isinstance(files, str | PathLike) else files):
        try:
            found.append(library_of(read_text(file), str(file)))
        except ValueError as error:
            raise InputError(f"{file}: {error}") from None
    kept = map(library_path, stored_sources(reader.manifest.scenario))
    return [*found, *filter(Path.exists, kept)]
