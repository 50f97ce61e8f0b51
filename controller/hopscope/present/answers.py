"""The form in which the page gets an answer."""

import json
from typing import Any

import pyarrow as pa

Answer = dict[str, Any]


def of_table(table: pa.Table, limit: int | None = None) -> Answer:
    """`count` is that of the whole table, and `columns` has its first rows."""
    return {"count": len(table), "columns": table[:limit].to_pydict()}


def encoded(answer: Answer) -> bytes:
    return json.dumps(answer, separators=(",", ":"), allow_nan=False).encode()
