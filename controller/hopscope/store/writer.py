"""Writes a run so that it opens at any moment: while it grows, and after `kill -9`."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Self

import pyarrow as pa
import pyarrow.parquet as pq

from hopscope.errors import InputError, TargetError
from hopscope.model.records import Rows
from hopscope.store.manifest import FILE_NAME, Manifest, part_path, status_after
from hopscope.store.tables import count_rows, to_table

CAPTURES = "captures"


def check_free(folder: Path) -> None:
    """Other files may be in the folder, and are left alone."""
    if (folder / FILE_NAME).exists():
        raise InputError(f"{folder}: it already holds a run; choose another output folder")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: it is a file, and the output must be a folder")
    for name in ("tables", CAPTURES):
        if (folder / name).exists():
            raise InputError(f"{folder}: it already holds `{name}`; choose another output folder")


def publish(path: Path, write: Callable[[BinaryIO], object]) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(exist_ok=True)
        with draft.open("wb") as file:
            write(file)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise TargetError(f"cannot write {path}: {error.strerror or error}") from None


def write_table(path: Path, table: pa.Table) -> None:
    publish(path, partial(pq.write_table, table, compression="zstd"))


class RunWriter:
    """Rows wait in memory until `commit`. Leaving the context records how the run ended."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self.waiting_rows = 0
        self._waiting: dict[str, list[Rows]] = {}
        try:
            self._claim()
        except OSError as error:
            raise InputError(f"{folder}: cannot write a run there: {error.strerror}") from None
        self._write_manifest()

    def _claim(self) -> None:
        check_free(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "tables").mkdir()  # of two runs that start at once, one fails here

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        if kind is None:
            if self.manifest.status == "running":
                self.manifest.status = "finished"
            self.commit()
        else:
            # The waiting rows may be half an epoch, so they are dropped.
            self.manifest.status = status_after(kind)
            self.manifest.drained = False
            self._write_manifest()

    def add(self, rows: Rows) -> None:
        if count := count_rows(rows):
            self._waiting.setdefault(rows.table, []).append(rows)
            self.waiting_rows += count

    def _take_waiting(self) -> Iterator[tuple[str, pa.Table]]:
        waiting, self._waiting, self.waiting_rows = self._waiting, {}, 0
        for name, chunks in waiting.items():
            yield name, to_table(name, chunks, self.manifest)

    def commit(self) -> None:
        """Call it between epochs: readers see all of these rows, or none."""
        parts = dict(self.manifest.parts)
        for name, table in self._take_waiting():
            write_table(part_path(self.folder, name, parts.get(name, 0)), table)
            parts[name] = parts.get(name, 0) + 1
        self.manifest.parts = parts
        self._write_manifest()

    def _write_manifest(self) -> None:
        text = self.manifest.model_dump_json(indent=1)
        publish(self.folder / FILE_NAME, lambda file: file.write(text.encode()))
