"""A user's own SQL on a run's tables. It can read those, and nothing else."""

import re
from contextlib import suppress

import duckdb
import pyarrow as pa

from hopscope.analyse import coverage, judged
from hopscope.errors import InputError
from hopscope.model.gaps import Subject
from hopscope.store.reader import RunReader
from hopscope.store.sealed import sealed
from hopscope.store.verdicts import run_parameters

MAX_QUERY_BYTES = 1_000_000
_SUBJECTS = {
    "flows": Subject.FLOWS,
    "lost_packets": Subject.LOSSES,
    "link_epochs": Subject.LOSSES,
    "ports": Subject.PORTS,
}


def _plain(answer: pa.Table) -> pa.Table:
    """DuckDB's sums of integers are decimals in Arrow, and its columns may share a name."""
    names: list[str] = []
    columns = []
    for name, column in zip(answer.column_names, answer.columns, strict=True):
        if pa.types.is_decimal(column.type):
            with suppress(pa.ArrowInvalid):
                column = column.cast("string").cast("float64" if column.type.scale else "int64")
        while name in names:
            name += "_"
        names.append(name)
        columns.append(column)
    return pa.table(columns, names)


def _with_intervals_as_text(relation: duckdb.DuckDBPyRelation) -> pa.Table:
    """Arrow's intervals have no readable form, and pandas and polars do not take them."""
    casts = ["::VARCHAR" * (str(kind) == "INTERVAL") for kind in relation.types]
    if not any(casts):
        return relation.to_arrow_table()
    columns = ", ".join(f"#{place}{cast}" for place, cast in enumerate(casts, 1))
    return relation.project(columns).to_arrow_table().rename_columns(relation.columns)


def _warn_of_gaps(reader: RunReader, words: set[str]) -> None:
    asked = (subject for table, subject in _SUBJECTS.items() if words & {table, f"raw_{table}"})
    coverage.warn(reader, {}, Subject.TRANSFERS, *asked)


def table(reader: RunReader, name: str) -> pa.Table:
    if name not in (queries := judged.queries(reader)):
        raise InputError(f"a run has no table {name!r}; it has {', '.join(queries)}")
    return reader.query(queries[name], run_parameters(reader))


def sql(reader: RunReader, query: str) -> pa.Table:
    if len(query) > MAX_QUERY_BYTES:
        raise InputError(f"query: it is longer than the limit of {MAX_QUERY_BYTES:,} characters")
    try:
        with sealed(reader, list(judged.view_statements(reader))) as database:
            statements = database.extract_statements(query.encode(errors="replace").decode())
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise InputError("query: give one SELECT, and nothing else; a run is read-only")
            answer = _with_intervals_as_text(database.sql(statements[0]))
    except duckdb.PermissionException:
        raise InputError("query: it may read the run's tables, and no other file") from None
    except (duckdb.Error, OSError) as error:
        raise InputError(f"query: {error}") from None
    words = set(re.findall(r"\w+", query.lower()))
    _warn_of_gaps(reader, words)
    return _plain(answer)
