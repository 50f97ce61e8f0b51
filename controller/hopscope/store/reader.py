"""Opens a run's tables for SQL, as they were when it was opened."""

import glob
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from hopscope.errors import InputError
from hopscope.model.records import Recording
from hopscope.store.files import RunFiles
from hopscope.store.manifest import Manifest
from hopscope.store.migrations import added_tables, migrated
from hopscope.store.tables import TABLES, latest, schema

Database = duckdb.DuckDBPyConnection

_BATCH_ROWS = 100_000
_SQL_TYPES = {"int64": "BIGINT", "double": "DOUBLE", "bool": "BOOLEAN", "string": "VARCHAR"}


def is_interrupted_query(error: Exception) -> bool:
    """DuckDB drops what a signal's handler raises during a query, and raises this in its place."""
    return isinstance(error, RuntimeError) and str(error) == "Query interrupted"


class Reader:
    """Tables in memory. Those that it is not given are empty."""

    def __init__(self, folder: Path, manifest: Manifest, tables: Mapping[str, Any]) -> None:
        self.folder = folder
        self.manifest = manifest
        self.on_warning: Callable[[Warning], None] | None = None  # in place of Python's warnings
        self._tables = tables
        self._failures: list[BaseException] = []  # of our own code that DuckDB has called
        self._database = self._connect()

    def _connect(self, statements: Iterable[str] = ()) -> Database:
        database = duckdb.connect(config={"autoinstall_known_extensions": False})
        database.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
        self._open(database, statements)
        return database

    def _open(self, database: Database, statements: Iterable[str]) -> None:
        tables = self._tables
        for table in TABLES:
            database.register(
                table, tables[table] if table in tables else schema(table).empty_table()
            )
        for statement in statements:
            database.execute(statement)

    def _named(self, sql: str, parameters: Mapping[str, Any] | None) -> dict[str, Any]:
        (statement,) = self._database.extract_statements(sql)
        return {name: (parameters or {})[name] for name in statement.named_parameters}

    @contextmanager
    def naming_damaged_files(self, database: Database) -> Iterator[None]:
        """Around a query: a damaged file, or Ctrl-C, is raised as itself, not as DuckDB's error."""
        self._failures.clear()
        try:
            yield
        except (duckdb.Error, RuntimeError) as error:
            if self._failures:
                raise self._failures.pop() from None
            if is_interrupted_query(error):
                database.interrupt()  # its threads would go on with the query
                raise KeyboardInterrupt from None
            raise

    @contextmanager
    def _asking(self, database: Database) -> Iterator[None]:
        try:
            with self.naming_damaged_files(database):
                yield
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{self.folder}: a table is missing or damaged: {cause}") from None

    @cached_property
    def recording(self) -> Recording:
        """A run that was killed before its first commit has only the defaults, and no rows."""
        rows = self.query(f"SELECT * EXCLUDE (time_ns) FROM {latest('recording')}").to_pylist()
        return Recording(**rows[0]) if rows else Recording()

    def stream(self, sql: str, parameters: Mapping[str, Any]) -> pa.RecordBatchReader:
        """As `query`, for an answer that may be too large to hold."""
        with self._asking(database := self._connect()):
            answer = database.sql(sql, params=self._named(sql, parameters))
            return answer.to_arrow_reader(_BATCH_ROWS)

    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> pa.Table:
        """Users' text goes in `parameters`. Those that the query does not name are ignored."""
        with self._asking(self._database):
            return self._database.sql(sql, params=self._named(sql, parameters)).to_arrow_table()


def _no_rows(table: str) -> str:
    columns = (f'NULL::{_SQL_TYPES[str(field.type)]} AS "{field.name}"' for field in schema(table))
    return f"SELECT {', '.join(columns)} WHERE false"


class _Sources:
    """Gives DuckDB the SQL behind a table's view, each time that it plans a query on that view.

    So a query has the files of exactly its own tables checked, before any of them is opened.
    """

    def __init__(self, files: RunFiles, failures: list[BaseException]) -> None:
        self._files = files
        self._failures = failures
        self.ready = False  # while the views are being defined, DuckDB needs only their columns

    def sql(self, table: str) -> str:
        try:
            if not self.ready:
                return _no_rows(table)
            self._files.check(table)
            if not (paths := self._files.parts(table)):
                return f"FROM segments.{table}"
            # DuckDB takes a path for a pattern, and a folder called `key=value` for a column.
            quoted = ("'" + glob.escape(path).replace("'", "''") + "'" for path in paths)
            return f"FROM read_parquet([{', '.join(quoted)}], hive_partitioning = false)"
        except BaseException as error:
            self._failures.append(error)
            raise


class RunReader(Reader):
    def __init__(self, folder: Path) -> None:
        self._files = RunFiles(folder)
        manifest = self._files.manifest
        super().__init__(folder, manifest, self._files.datasets() | added_tables(self._files))

    def sealed(self, views: Iterable[str] = ()) -> Database:
        """A connection for a user's own SQL, which can open no other file.

        `views` are statements that define further views. They read and check no file.
        """
        database = self._connect(views)
        files = [file for table in TABLES for file in self._files.parts(table)]
        database.execute("SET allowed_paths = ?", [[*files, *map(glob.escape, files)]])
        for setting in ("python_enable_replacements", "enable_external_access"):
            database.execute(f"SET {setting} = false")
        return database.execute("SET lock_configuration = true")

    def _open(self, database: Database, statements: Iterable[str]) -> None:
        sources = _Sources(self._files, self._failures)
        text = database.sqltype("VARCHAR")
        database.create_function("table_source", sources.sql, [text], text)
        database.execute("CREATE SCHEMA segments; USE segments")
        for table, dataset in self._tables.items():
            database.from_arrow(dataset).create_view(table)
        database.execute("USE main")
        for table in TABLES:
            has_rows = table in self._tables or self.manifest.parts.get(table)
            source = f"FROM query(table_source('{table}'))" if has_rows else _no_rows(table)
            database.execute(f"CREATE VIEW {table} AS {migrated(self.manifest, table, source)}")
        for statement in statements:
            database.execute(statement)
        sources.ready = True
