"""How decoded numbers become a table's columns, and a table becomes a Parquet file.

A name or an address is made into text once for each table, and its rows refer to that text.
"""

from collections.abc import Iterable, Sequence, Sized
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from hopscope.model.addresses import address_column, address_text
from hopscope.model.flows import Event
from hopscope.model.records import NO_VALUES, OUTCOMES, UNKNOWN, Rows, Status
from hopscope.store.manifest import Manifest
from hopscope.store.tables import TABLES, TYPES, Kind, schema

_LEAST_ROWS_LEFT_IN_PLACE = 16_384  # of a chunk. Smaller ones are copied together.
_MOST_TEXTS_ONE_BY_ONE = 64
_ROWS_PER_BATCH = 65_536
# A reader skips the files, and parts of them, whose ranges of these it has no use for.
_WITH_RANGES = {"epoch", "time_ns", "start_ns", "stop_ns", "id", "link"}


def count_rows(rows: Rows) -> int:
    columns = rows.columns.values()
    return max(
        (len(c) for c in columns if isinstance(c, Sized) and not isinstance(c, str)), default=1
    )


def _arrays(parts: Sequence[ArrayLike], sizes: Sequence[int], dtype: str) -> list[NDArray[Any]]:
    """A single value stands for a whole part."""
    if min(sizes) >= _LEAST_ROWS_LEFT_IN_PLACE:
        return [
            np.asarray(part, dtype) if np.ndim(part) else np.full(size, part, dtype)
            for part, size in zip(parts, sizes, strict=True)
        ]
    values, first = np.empty(sum(sizes), dtype), 0
    for part, size in zip(parts, sizes, strict=True):
        values[first : first + size] = part
        first += size
    return [values]


def _distinct(
    parts: Sequence[ArrayLike], sizes: Sequence[int]
) -> tuple[NDArray[Any], pa.ChunkedArray]:
    """The values, and the place of each row's among them."""
    if all(isinstance(part, int | np.integer) for part in parts):
        distinct, places = np.unique(np.array(parts, object), return_inverse=True)
        return address_column(distinct.tolist()), pa.chunked_array(
            [np.repeat(places.astype(np.int32), sizes)]
        )
    if any(np.asarray(part).dtype == object for part in parts):  # IPv6 addresses
        known: dict[int, int] = {}
        values = np.concatenate(_arrays(parts, sizes, "object")).tolist()
        listed = [known.setdefault(value, len(known)) for value in values]
        return address_column(list(known)), pa.chunked_array([listed], pa.int32())
    chunks = pa.chunked_array(_arrays(parts, sizes, "int64")).dictionary_encode().chunks
    return chunks[-1].dictionary.to_numpy(), pa.chunked_array(chunk.indices for chunk in chunks)


def _ipv4_texts(addresses: NDArray[Any]) -> pa.Array:
    import pyarrow.compute as pc  # It is slow to import, and no reader needs it.

    octets = (
        pa.array(addresses >> shift & 255, mask=addresses == UNKNOWN).cast("string")
        for shift in (24, 16, 8, 0)
    )
    return pc.binary_join_element_wise(*octets, ".")


def _column(
    kind: Kind, parts: Sequence[ArrayLike], sizes: Sequence[int], manifest: Manifest
) -> pa.ChunkedArray:
    if kind in (Kind.TEXT, Kind.BYTES):
        # NumPy would take a list of bytes for fixed strings, and cut the zeros off their ends.
        objects = [np.array(part, object) for part in parts]
        return pa.chunked_array(_arrays(objects, sizes, "object"), TYPES.get(kind, "string"))
    if kind in TYPES:
        chunks = []
        for values in _arrays(parts, sizes, TYPES[kind]):
            unknown = np.isnan(values) if kind is Kind.BOUND else None
            if kind is Kind.COUNT and values.min() <= UNKNOWN:
                unknown = values == UNKNOWN
            chunks.append(pa.array(values, mask=unknown))
        return pa.chunked_array(chunks)
    words = {
        Kind.NODE: manifest.nodes.__getitem__,
        Kind.JOB: manifest.jobs.__getitem__,
        Kind.STATUS: lambda number: Status(number).name.lower(),
        Kind.OUTCOME: OUTCOMES.__getitem__,
        Kind.EVENT: lambda number: Event(number).name.lower(),
        Kind.ADDRESS: address_text,
    }[kind]
    distinct, places = _distinct(parts, sizes)
    if kind is Kind.ADDRESS and distinct.dtype != object and len(distinct) > _MOST_TEXTS_ONE_BY_ONE:
        texts = _ipv4_texts(distinct)
    else:
        texts = pa.array([None if n == UNKNOWN else words(n) for n in distinct.tolist()], "string")
    if texts.null_count:
        return texts.take(places)
    return pa.chunked_array(
        pa.DictionaryArray.from_arrays(p, texts, safe=False) for p in places.chunks
    )


def _table(name: str, chunks: Sequence[Rows], manifest: Manifest) -> pa.Table:
    sizes = list(map(count_rows, chunks))
    columns, nulls = {}, cache(pa.nulls)  # Columns without values share their memory.
    for column, kind in TABLES[name].items():
        parts = [rows.columns[column] for rows in chunks]
        if kind in (Kind.COUNT, Kind.ADDRESS) and all(part is NO_VALUES for part in parts):
            columns[column] = nulls(sum(sizes), TYPES.get(kind, "string"))
        else:
            columns[column] = _column(kind, parts, sizes, manifest)
    return pa.table(columns)


def tables_to_store(rows: Iterable[Rows], manifest: Manifest) -> dict[str, pa.Table]:
    """For `parquet_file`. A column of text may be a dictionary here."""
    chunks: dict[str, list[Rows]] = {}
    for chunk in filter(count_rows, rows):
        chunks.setdefault(chunk.table, []).append(chunk)
    return {name: _table(name, chunks[name], manifest) for name in chunks}


def to_tables(rows: Iterable[Rows], manifest: Manifest) -> dict[str, pa.Table]:
    """As they would be read back."""
    return {name: t.cast(schema(name)) for name, t in tables_to_store(rows, manifest).items()}


def parquet_file(table: pa.Table) -> memoryview:
    import pyarrow.parquet as pq  # It is slow to import, and no reader needs it.

    numbers = [field.name for field in table.schema if field.type == pa.int64()]
    is_null = {name: table[name].null_count == len(table) for name in table.column_names}
    pq.write_table(
        table,
        sink := pa.BufferOutputStream(),
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in numbers],
        column_encoding=dict.fromkeys(numbers, "DELTA_BINARY_PACKED"),
        write_statistics=[name for name in is_null if name in _WITH_RANGES or is_null[name]],
        write_batch_size=_ROWS_PER_BATCH,
        store_schema=False,  # so that a dictionary is read as text
    )
    return memoryview(sink.getvalue())
