"""Reads and writes a Tofino's tables."""

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

from hopscope.errors import TargetError
from hopscope.model.tofino import ChipProfile
from hopscope.plan.nodes import NodePlan
from hopscope.targets.bfrt.entries import Call, Entry, Field as Value, Key, entry
from hopscope.targets.bfrt.routes import ChipRoutes
from hopscope.targets.bfrt.schema import Field, Schema, Table
from hopscope.targets.bfrt.session import Session
from hopscope.targets.bfrt.tables import ChipTables, keyed_tables
from hopscope.targets.reconciler import TAGGERS, Change, Reconciler


class Ledger(Protocol):
    """A word on the chip."""

    async def read(self) -> int: ...

    async def write(self, value: int) -> None: ...


def key_field(field: Field, value: Value) -> dict[str, Any]:
    if isinstance(value, int):
        return {"field_id": field.id, "exact": {"value": field.encode(value)}}
    encoded: dict[str, Any] = {"value": field.encode(value[0])}
    if field.match == "LPM":
        return {"field_id": field.id, "lpm": encoded | {"prefix_len": value[1]}}
    return {"field_id": field.id, "ternary": encoded | {"mask": field.encode(value[1])}}


def to_message(table: Table, key: Key, call: Call | None) -> dict[str, Any]:
    message: dict[str, Any] = {"table_id": table.id, "is_default_entry": key.match is None}
    if key.match is not None:
        message["key"] = {
            "fields": [key_field(table.key[name], matched) for name, matched in key.match]
        }
    if call is not None:
        action = table.actions[call.action]
        given = ((action.params[name], value) for name, value in call.params)
        fields = [{"field_id": field.id, "stream": field.encode(value)} for field, value in given]
        message["data"] = {"action_id": action.id, "fields": fields}
    return message


def _value(field: Any) -> Value:
    kind = field.WhichOneof("match_type")
    value = int.from_bytes(getattr(field, kind).value)
    if kind == "exact":
        return value
    return value, field.lpm.prefix_len if kind == "lpm" else int.from_bytes(field.ternary.mask)


def _from_message(table: Table, message: Any) -> tuple[Key, Call]:
    given = {field.field_id: _value(field) for field in message.key.fields}
    data = {field.field_id: int.from_bytes(field.stream) for field in message.data.fields}
    try:
        name, action = {described.id: (n, described) for n, described in table.actions.items()}[
            message.data.action_id
        ]
        match = {name: given[field.id] for name, field in table.key.items()}
        return entry(table.name, match, name, **{n: data[f.id] for n, f in action.params.items()})
    except KeyError:
        raise TargetError(f"it holds an entry of {table.name} that makes no sense") from None


def _checksum(entries: Mapping[Key, Call]) -> int:
    keyed = (entry for entry in entries.items() if entry[0].match is not None)
    return sum(zlib.crc32(repr(entry).encode()) for entry in keyed) % 2**32


class Installer(Reconciler[Key, Call]):
    """BfRt does not say whose an entry is. So a checksum of our entries is kept on the chip, and if
    those that it holds have another, only the ones that the plan has count as ours."""

    def __init__(
        self, session: Session, schema: Schema, profile: ChipProfile, ledger: Ledger
    ) -> None:
        super().__init__()
        self._session = session
        self._schema = schema
        self._ledger = ledger
        self._tables = keyed_tables(profile)
        self.ports: Mapping[int, int] = {}  # the device's, by the plan's
        self.routes: ChipRoutes | None = None  # the latest

    def _entries(self, planned: NodePlan) -> dict[Key, Call]:
        tables = ChipTables(planned, self.ports)
        wanted, self.routes = tables.entries(), tables.routes
        self._held |= {key: self._foreign.pop(key) for key in wanted.keys() & self._foreign.keys()}
        return wanted

    def _table(self, key: Key) -> str:
        return key.table

    def _is_default(self, key: Key) -> bool:
        return key.match is None

    async def _read(self) -> tuple[dict[Key, Call], Collection[Key]]:
        held: dict[Key, Call] = {}
        for table in (self._schema[name] for name in self._tables):
            found = await self._session.read([{"table_id": table.id}])
            held.update(
                _from_message(table, entry) for entry in found if not entry.is_default_entry
            )
        return held, [] if await self._ledger.read() == _checksum(held) else list(held)

    async def _write(self, changes: Sequence[Change[Key, Call]]) -> None:
        updates = []
        for kind, key, call in changes:
            if key.match is not None or call is not None:  # A default that is left does no harm.
                message = to_message(self._schema[key.table], key, call)
                updates.append({"type": kind, "entity": {"table_entry": message}})
        await self._session.write(updates)

    async def _make(self, changes: Sequence[Change[Key, Call]]) -> int:
        count = await super()._make(changes)
        if changes:
            await self._ledger.write(_checksum(self._held))
        return count

    def tagging_ports(self) -> set[int]:
        """Those that have an upstream meter now, by the plan's numbers."""
        keys = {n: Key(TAGGERS, (("port", port),)) for n, port in self.ports.items()}
        return {number for number, key in keys.items() if key in self._held}

    async def set_defaults(self, entries: Iterable[Entry]) -> None:
        """For those that change all the time."""
        await self._write([Change("MODIFY", *pair) for pair in entries])
