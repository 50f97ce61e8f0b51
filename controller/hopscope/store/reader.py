"""Opens a run's tables for SQL, as they were when it was opened."""

import copy
import glob
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa

from hopscope.errors import InputError
from hopscope.model.records import Recording
from hopscope.store import eras
from hopscope.store.files import RunFiles
from hopscope.store.manifest import Manifest
from hopscope.store.migrations import added_tables, migrated
from hopscope.store.tables import TABLES, latest, no_rows

Database = duckdb.DuckDBPyConnection

_BATCH_ROWS = 100_000
# Planning a query on a small table's files takes longer than running it. So DuckDB gets a copy of
# such a table, and works on one thread until it meets a larger one.
_SMALL_BYTES = 250_000
_KEPT_ANSWERS = 200
_NUMBERS = itertools.count()
_NAMED = re.compile(r"\b(?:FROM|JOIN)\s+(\w+)")


def is_interrupted_query(error: Exception) -> bool:
    """DuckDB drops what a signal's handler raises during a query, and raises this in its place."""
    return isinstance(error, RuntimeError) and str(error) == "Query interrupted"


@contextmanager
def interruptible(database: Database) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_interrupted_query(error):
            raise
        database.interrupt()  # its threads would go on with the query
        raise KeyboardInterrupt from None


def connect(**config: Any) -> Database:
    database = duckdb.connect(config={"autoinstall_known_extensions": False} | config)
    return database.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")


def _used(sql: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: parameters[name] for name in re.findall(r"\$(\w+)", sql)}


class Reader:
    """Tables in memory. Those that it is not given are empty.

    A table is defined when a query first names it, which must be right after FROM or JOIN.
    """

    def __init__(self, folder: Path, manifest: Manifest, tables: Mapping[str, Any]) -> None:
        self.folder = folder
        self.manifest = manifest
        self.on_warning: Callable[[Warning], None] | None = None  # in place of Python's warnings
        self.held = tables  # Arrow's tables or datasets
        self._era: int | None = None
        self._connect()

    def _connect(self) -> None:
        self._database = connect(threads=1)
        self._defined: set[str] = set()
        self._answers: dict[tuple[str, str], pa.Table] = {}  # Many queries share small ones.

    def eras(self, wanted: Callable[[int, int], bool] = lambda *_: True) -> Iterator[Self]:
        """A reader for each era that is still kept, to which that era is the whole run. `wanted`
        takes the first epoch of one, and of the next."""
        listed, kept_from_ns = self.manifest.eras, self.manifest.kept_from_ns
        if len(listed) < 2:
            yield self
            return
        for number, (era, following) in enumerate(zip(listed, [*listed[1:], None], strict=True)):
            if following and following.start_ns <= max(kept_from_ns, era.start_ns):
                continue
            if wanted(era.first_epoch, following.first_epoch if following else 2**62):
                reader = copy.copy(self)
                cut = {"kept_from_ns": max(kept_from_ns, era.start_ns)}
                cut["drained"] = self.manifest.drained and not following
                reader.manifest, reader._era = self.manifest.model_copy(update=cut), number
                reader._connect()
                yield reader

    def as_seen(self, table: str, source: str) -> str:
        """SQL for a table, given that for its stored rows."""
        source = migrated(self.manifest, table, source)
        if self._era is None:
            return eras.whole(self.manifest, table, source)
        return eras.of_era(self.manifest, self._era, table, source)

    def stored_bytes(self, table: str) -> int:
        """Raises `DamagedFile`."""
        return self.held[table].nbytes if table in self.held else 0

    def source(self, table: str) -> str:
        """SQL for its rows, on a connection to which `hold` has given it."""
        return f"FROM held.{table}" if table in self.held else no_rows(table)

    def hold(self, database: Database, table: str) -> None:
        if table in self.held:
            database.execute("CREATE SCHEMA IF NOT EXISTS held; USE held")
            database.from_arrow(self.held[table]).create_view(table)
            database.execute("USE main")

    def _prepare(self, database: Database, defined: set[str], sql: str) -> None:
        for table in sorted(TABLES.keys() & _NAMED.findall(sql)):
            is_small = self.stored_bytes(table) <= _SMALL_BYTES
            if table not in defined:
                self.hold(database, table)
                rows = self.as_seen(table, self.source(table))
                kind = "TABLE" if is_small else "VIEW"
                if not is_small:
                    database.execute("RESET threads")
                database.execute(f"CREATE {kind} {table} AS {rows}")
                defined.add(table)

    @contextmanager
    def _asking(self, database: Database) -> Iterator[None]:
        try:
            with interruptible(database):
                yield
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{self.folder}: a table is missing or damaged: {cause}") from None

    @cached_property
    def recording(self) -> Recording:
        """A run that was killed before its first commit has only the defaults, and no rows."""
        rows = self.query(f"SELECT * EXCLUDE (time_ns) FROM {latest('recording')}").to_pylist()
        return Recording(**rows[0]) if rows else Recording()

    @property
    def has_external_routes(self) -> bool:
        """Whether another controller wrote the routes and the ACL, which the run then lacks."""
        return self.manifest.scenario.get("routes") == "external"

    @property
    def trims(self) -> bool:
        """A scenario stores that key as a section, and a fabric file as a flag."""
        trim = self.manifest.scenario.get("trim")
        return bool(trim["enabled"] if isinstance(trim, dict) else trim)

    def stream(self, sql: str, parameters: Mapping[str, Any]) -> pa.RecordBatchReader:
        """As `query`, for an answer that may be too large to hold."""
        with self._asking(database := connect()):
            self._prepare(database, set(), sql)
            return database.sql(sql, params=_used(sql, parameters)).to_arrow_reader(_BATCH_ROWS)

    @contextmanager
    def kept(self, sql: str, parameters: Mapping[str, Any]) -> Iterator[str]:
        """Gives the name of a table with that answer, which several queries can then share."""
        name = f"kept_{next(_NUMBERS)}"
        with self._asking(self._database):
            self._prepare(self._database, self._defined, sql)
            self._database.execute(f"CREATE TABLE {name} AS {sql}", _used(sql, parameters))
        try:
            yield name
        finally:
            self._database.execute(f"DROP TABLE {name}")

    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> pa.Table:
        """Users' text goes in `parameters`. Those that the query does not name are ignored."""
        used = _used(sql, parameters or {})
        with self._asking(self._database):
            self._prepare(self._database, self._defined, sql)
            if (answer := self._answers.get(asked := (sql, repr(used)))) is None:
                answer = self._database.sql(sql, params=used).to_arrow_table()
        if answer.nbytes <= _SMALL_BYTES and len(self._answers) < _KEPT_ANSWERS:
            self._answers[asked] = answer
        return answer


class RunReader(Reader):
    """A query has the files of its own tables checked, before any of them is opened."""

    def __init__(self, folder: Path) -> None:
        self.files = files = RunFiles(folder)
        super().__init__(folder, files.manifest, files.datasets() | added_tables(files))

    def stored_bytes(self, table: str) -> int:
        is_added = isinstance(self.held.get(table), pa.Table)
        return super().stored_bytes(table) if is_added else self.files.check(table)

    def source(self, table: str) -> str:
        if not (paths := self.files.parts(table)):
            return super().source(table)
        # DuckDB takes a path for a pattern, and a folder called `key=value` for a column.
        quoted = ("'" + glob.escape(path).replace("'", "''") + "'" for path in paths)
        # A run that was resumed may have parts from before they had that column.
        options = "hive_partitioning = false" + ", union_by_name = true" * ("era" in TABLES[table])
        return f"FROM read_parquet([{', '.join(quoted)}], {options})"
