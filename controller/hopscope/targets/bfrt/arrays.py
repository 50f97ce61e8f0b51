"""Reads and writes a Tofino's registers and counters in bulk.

BfRt can read or clear a whole register, but not one bank of it. So each request has thousands of
entries, which are copies of one with other indexes.
"""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopscope.errors import TargetError
from hopscope.model.flow_key import Words
from hopscope.targets.bfrt.installer import key_field
from hopscope.targets.bfrt.schema import Schema, Table
from hopscope.targets.bfrt.session import Session

_ENTRIES_PER_REQUEST = 8192
_MARK = 0xFFFE_FDFC  # an index that is found nowhere else in a request
# The server waits 5 s for a copy of the chip's memory. It then says OK, and serves the last copy.
SYNC_SECONDS = 4.9

PACKETS, BYTES = "$COUNTER_SPEC_PKTS", "$COUNTER_SPEC_BYTES"


def _copies(template: bytes, indexes: NDArray[np.int64]) -> bytes:
    at = template.index(_MARK.to_bytes(4))
    rows = np.tile(np.frombuffer(template, np.uint8), (len(indexes), 1))
    rows[:, at : at + 4] = indexes.astype(">u4").view(np.uint8).reshape(-1, 4)
    return rows.tobytes()


def _batches(indexes: ArrayLike) -> list[NDArray[np.int64]]:
    flat = np.asarray(indexes, np.int64).ravel()
    return [
        flat[at : at + _ENTRIES_PER_REQUEST] for at in range(0, len(flat), _ENTRIES_PER_REQUEST)
    ]


def _entry(table: Table) -> dict[str, Any]:
    (index,) = table.key.values()
    return {"table_id": table.id, "key": {"fields": [key_field(index, _MARK)]}}


class Arrays:
    def __init__(self, session: Session, schema: Schema) -> None:
        self._session = session
        self._schema = schema
        self._stubs = session.stubs

    async def _sync(self, table: Table) -> None:
        operation = {"table_id": table.id, "table_operations_type": "Sync"}
        started = time.monotonic()
        await self._session.write([{"type": "INSERT", "entity": {"table_operation": operation}}])
        if time.monotonic() - started >= SYNC_SECONDS:
            raise TargetError(f"its driver was too slow in copying {table.name} from the chip")

    def _columns(
        self, table: Table, fields: Sequence[str], indexes: NDArray[np.int64], answer: bytes
    ) -> Words:
        entries = self._stubs.Columns.FromString(answer).entities.table_entry
        data, size = entries.data.fields, (table.data[fields[0]].bits + 7) // 8
        values, ids = b"".join(data.stream), np.array(data.field_id)
        if (
            b"".join(entries.key.fields.exact.value) == indexes.astype(">u4").tobytes()
            and len(values) == size * len(ids)
            and len(ids) % len(indexes) == 0
        ):
            ids = ids.reshape(len(indexes), -1)
            numbers = np.frombuffer(values, f">u{size}").reshape(ids.shape)
            columns = [numbers[:, ids[0] == table.data[name].id] for name in fields]
            if (ids == ids[0]).all() and all(
                c.shape == columns[0].shape and c.size for c in columns
            ):
                return np.stack(columns).astype(np.uint64)
        raise TargetError(f"its answer is not the entries of {table.name} that were asked for")

    async def read(
        self, name: str, fields: Sequence[str], indexes: ArrayLike, *, few: bool = False
    ) -> Words:
        """By field, index and pipe. A counter has one value for all pipes.

        A `few` are read from the chip one by one, and others from a copy of the whole table.
        """
        table = self._schema[name]
        if not few:
            await self._sync(table)
        entry = _entry(table) | {"table_flags": {"from_hw": few}}
        template = self._stubs.ReadRequest(entities=[{"table_entry": entry}]).SerializeToString()
        parts = [
            self._columns(
                table, fields, batch, await self._session.read_part(_copies(template, batch))
            )
            for batch in _batches(indexes)
        ]
        return np.concatenate(parts, axis=1).reshape(len(fields), *np.shape(indexes), -1)

    async def write(self, name: str, indexes: ArrayLike, value: int = 0) -> None:
        """Into each field of a register, in every pipe."""
        table = self._schema[name]
        fields = [
            {"field_id": field.id, "stream": field.encode(value)} for field in table.data.values()
        ]
        entity = {"table_entry": _entry(table) | {"data": {"fields": fields}}}
        request = self._stubs.WriteRequest(updates=[{"type": "MODIFY", "entity": entity}])
        for batch in _batches(indexes):
            await self._session.write_part(_copies(request.SerializeToString(), batch))

    async def take(self, name: str, fields: Sequence[str], indexes: ArrayLike) -> Words:
        """Reads a register, and clears the entries that were not zero."""
        values = await self.read(name, fields, indexes)
        await self.write(name, np.asarray(indexes)[values.any(axis=(0, -1))])
        return values
