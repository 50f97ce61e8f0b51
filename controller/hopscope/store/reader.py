"""Opens a run's tables for SQL, as they were when it was opened."""

import glob
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from hopscope.errors import InputError
from hopscope.store.manifest import part_path, read_manifest
from hopscope.store.tables import TABLES, schema


class RunReader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self._database = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._database.execute("SET enable_progress_bar = false")
        for table in TABLES:
            paths = [part_path(folder, table, n) for n in range(self.manifest.parts.get(table, 0))]
            if not paths:
                self._database.register(table, schema(table).empty_table())
                continue
            # DuckDB takes a path for a pattern, and a folder called `key=value` for a column.
            patterns = [glob.escape(str(path.absolute())) for path in paths]
            try:
                self._database.read_parquet(patterns, hive_partitioning=False).create_view(table)
            except duckdb.Error as error:
                raise self._damaged(error) from None

    def _damaged(self, error: duckdb.Error) -> InputError:
        return InputError(
            f"{self.folder}: a table is missing or damaged: {str(error).splitlines()[0]}"
        )

    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> pa.Table:
        """Users' text goes in `parameters`. Those that the query does not name are ignored."""
        (statement,) = self._database.extract_statements(sql)
        named = {name: (parameters or {})[name] for name in statement.named_parameters}
        try:
            return self._database.sql(sql, params=named).to_arrow_table()
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            raise self._damaged(error) from None
