"""A query's answer as Python's own tuples, for the few rows that code walks through."""

from collections.abc import Mapping
from typing import Any

from hopscope.store.reader import Reader


def rows_of(reader: Reader, sql: str, parameters: Mapping[str, Any] | None = None) -> list[Any]:
    columns = reader.query(sql, parameters).columns
    return list(zip(*(column.to_pylist() for column in columns), strict=True))
