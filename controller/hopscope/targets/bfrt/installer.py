"""Reads and writes a Tofino's tables."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hopscope.errors import TargetError
from hopscope.plan.nodes import NodePlan
from hopscope.targets.bfrt.schema import Field, Schema, Table
from hopscope.targets.bfrt.session import Session
from hopscope.targets.bfrt.tables import Call, ChipTables, Field as Value, Key, entry, keyed_tables
from hopscope.targets.reconciler import Change, Reconciler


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


class Installer(Reconciler[Key, Call]):
    def __init__(
        self, session: Session, schema: Schema, planned: NodePlan, ports: Mapping[int, int]
    ) -> None:
        """`ports` has the device's, by the plan's."""
        assert planned.chip is not None
        self._session = session
        self._schema = schema
        self._ports = ports
        self._tables = keyed_tables(planned.chip)
        self.chip_tables = ChipTables(planned, ports)
        super().__init__(self.chip_tables.entries())

    def _route_entries(self) -> dict[Key, Call]:
        return dict(self.chip_tables.routes())

    def _epoch_entries(self, live: int, taken: tuple[int, int], boot: int) -> dict[Key, Call]:
        return dict(self.chip_tables.epochs(live, taken))

    def _table(self, key: Key) -> str:
        return key.table

    def _is_default(self, key: Key) -> bool:
        return key.match is None

    def _tags_on(self, key: Key, ports: Collection[int]) -> bool:
        return any(key.match == (("port", self._ports[port]),) for port in ports)

    async def _read(self) -> dict[Key, Call]:
        held: dict[Key, Call] = {}
        for table in (self._schema[name] for name in self._tables):
            found = await self._session.read([{"table_id": table.id}])
            held.update(
                _from_message(table, entry) for entry in found if not entry.is_default_entry
            )
        return held

    async def _write(self, changes: Sequence[Change[Key, Call]]) -> None:
        updates = []
        for kind, key, call in changes:
            message = to_message(self._schema[key.table], key, call)
            updates.append({"type": kind, "entity": {"table_entry": message}})
        await self._session.write(updates)
