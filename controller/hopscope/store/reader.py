"""Opens a run's tables for SQL, as they were when it was opened."""

import glob
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from hopscope.errors import InputError
from hopscope.store.manifest import Manifest, part_path, read_manifest, segment_path
from hopscope.store.tables import TABLES, schema


def _map_segments(folder: Path) -> tuple[Manifest, dict[str, list[pa.Buffer]]]:
    """A live run's files are merged and deleted as it goes. A mapping outlives its file's name."""
    manifest = read_manifest(folder)
    files: dict[str, list[pa.Buffer]] = {}
    try:
        for segment in manifest.segments:
            for table in segment.tables:
                with pa.memory_map(str(segment_path(folder, table, segment.number))) as file:
                    files.setdefault(table, []).append(file.read_buffer())
    except OSError as error:
        if read_manifest(folder).segments != manifest.segments:
            return _map_segments(folder)
        raise _damaged(folder, error) from None
    return manifest, files


def _dataset(table: str, files: list[pa.Buffer]) -> Any:
    from pyarrow import dataset

    parquet = dataset.ParquetFileFormat()
    return dataset.FileSystemDataset(
        list(map(parquet.make_fragment, files)), schema(table), parquet
    )


def _damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"{folder}: a table is missing or damaged: {str(error).splitlines()[0]}")


class Reader:
    """Tables in memory. Those that it is not given are empty."""

    def __init__(self, folder: Path, manifest: Manifest, tables: Mapping[str, Any]) -> None:
        self.folder = folder
        self.manifest = manifest
        self.on_warning: Callable[[Warning], None] | None = None  # in place of Python's warnings
        self._database = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._database.execute("SET enable_progress_bar = false")
        for table in TABLES:
            self._open(table, tables)

    def _open(self, table: str, tables: Mapping[str, Any]) -> None:
        self._database.register(
            table, tables[table] if table in tables else schema(table).empty_table()
        )

    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> pa.Table:
        """Users' text goes in `parameters`. Those that the query does not name are ignored."""
        (statement,) = self._database.extract_statements(sql)
        named = {name: (parameters or {})[name] for name in statement.named_parameters}
        try:
            return self._database.sql(sql, params=named).to_arrow_table()
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            raise _damaged(self.folder, error) from None


class RunReader(Reader):
    def __init__(self, folder: Path) -> None:
        manifest, mapped = _map_segments(folder)
        datasets = {table: _dataset(table, files) for table, files in mapped.items()}
        super().__init__(folder, manifest, datasets)

    def _open(self, table: str, tables: Mapping[str, Any]) -> None:
        parts = range(0 if table in tables else self.manifest.parts.get(table, 0))
        if not parts:
            return super()._open(table, tables)
        # DuckDB takes a path for a pattern, and a folder called `key=value` for a column.
        patterns = [glob.escape(str(part_path(self.folder, table, n).absolute())) for n in parts]
        try:
            self._database.read_parquet(patterns, hive_partitioning=False).create_view(table)
        except duckdb.Error as error:
            raise _damaged(self.folder, error) from None
