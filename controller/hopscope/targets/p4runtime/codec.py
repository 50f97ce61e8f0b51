"""Table entries in one canonical form, and to and from P4Runtime's messages and the planner's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from finsy.proto import p4i, p4r
from grpc import StatusCode

from hopscope.model.flow_key import Words
from hopscope.targets.p4runtime.program import Program
from hopscope.targets.v1model.entries import Entries, Operation, entries

_KINDS = {
    p4i.MatchField.EXACT: "exact",
    p4i.MatchField.LPM: "lpm",
    p4i.MatchField.TERNARY: "ternary",
}


class Refusal(Exception):
    """A request, or one part of it, breaks P4Runtime's rules."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


class Key(NamedTuple):
    table: int
    match: tuple[tuple[int, int], ...] | None  # each field's value and mask; None: the default
    priority: int = 0


class Call(NamedTuple):
    action: int
    params: tuple[int, ...]


def invalid(message: str) -> Refusal:
    return Refusal(StatusCode.INVALID_ARGUMENT, message)


def _number(data: bytes, bits: int, name: str) -> int:
    """With any number of leading zeros."""
    if not data or (value := int.from_bytes(data)) >> bits:
        raise Refusal(StatusCode.OUT_OF_RANGE, f"{name} needs a value of at most {bits} bits")
    return value


def _shortest(value: int) -> bytes:
    return value.to_bytes(max(1, (value.bit_length() + 7) // 8))


def _field(field: p4i.MatchField, match: p4r.FieldMatch | None) -> tuple[int, int]:
    kind, bits, name = _KINDS[field.match_type], field.bitwidth, field.name
    if match is None and kind != "exact":
        return 0, 0
    if match is None or match.WhichOneof("field_match_type") != kind:
        raise invalid(f"{name} needs a match of the kind `{kind}`")
    value, mask = _number(getattr(match, kind).value, bits, name), (1 << bits) - 1
    if kind == "lpm":
        if not 0 <= match.lpm.prefix_len <= bits:
            raise invalid(f"the prefix of {name} has at most {bits} bits")
        mask ^= mask >> match.lpm.prefix_len
    elif kind == "ternary":
        mask = _number(match.ternary.mask, bits, f"the mask of {name}")
    if not mask:
        raise invalid(f"a match of {name} that takes everything must be left out")
    if value & ~mask:
        raise invalid(f"{name} has bits outside its mask")
    return value, mask


def find_table(program: Program, table_id: int) -> p4i.Table:
    if table_id not in program.tables:
        raise invalid(f"no table has the id {table_id}")
    return program.tables[table_id]


def parse_key(program: Program, entry: p4r.TableEntry) -> Key:
    table = find_table(program, entry.table_id)
    if entry.is_default_action:
        if entry.match or entry.priority:
            raise invalid("a default entry has no match and no priority")
        return Key(entry.table_id, None)
    if not table.match_fields:
        raise invalid(f"{table.preamble.name} has no key, and so only a default entry")
    given = {match.field_id: match for match in entry.match}
    if len(given) < len(entry.match) or given.keys() - {field.id for field in table.match_fields}:
        raise invalid("a match field is unknown, or given twice")
    ranked = any(field.match_type == p4i.MatchField.TERNARY for field in table.match_fields)
    if entry.priority < 0 or (entry.priority > 0) != ranked:
        raise invalid(f"the priority must be {'above 0' if ranked else '0'} in this table")
    match = tuple(_field(field, given.get(field.id)) for field in table.match_fields)
    return Key(entry.table_id, match, entry.priority)


def parse_call(program: Program, key: Key, given: p4r.TableAction) -> Call:
    table = program.tables[key.table]
    scopes = {reference.id: reference.scope for reference in table.action_refs}
    if not given.HasField("action") or given.action.action_id not in scopes:
        raise invalid(f"an entry needs one of the actions of {table.preamble.name}")
    action = program.actions[given.action.action_id]
    barred = p4i.ActionRef.TABLE_ONLY if key.match is None else p4i.ActionRef.DEFAULT_ONLY
    if scopes[action.preamble.id] == barred:
        cause = f"{action.preamble.name} is {p4i.ActionRef.Scope.Name(barred)}"
        raise Refusal(StatusCode.PERMISSION_DENIED, cause)
    if sorted(param.param_id for param in given.action.params) != [p.id for p in action.params]:
        raise invalid(f"{action.preamble.name} needs each of its {len(action.params)} parameters")
    values = {param.param_id: param.value for param in given.action.params}
    params = tuple(_number(values[p.id], p.bitwidth, p.name) for p in action.params)
    return Call(action.preamble.id, params)


def initial_call(program: Program, table_id: int) -> Call:
    """The default entry that the P4 program gives the table."""
    call = program.tables[table_id].initial_default_action
    return Call(call.action_id, tuple(int.from_bytes(a.value) for a in call.arguments))


def to_message(program: Program, key: Key, call: Call | None = None) -> p4r.TableEntry:
    entry = p4r.TableEntry(
        table_id=key.table, priority=key.priority, is_default_action=key.match is None
    )
    for field, (value, mask) in zip(
        program.tables[key.table].match_fields, key.match or (), strict=False
    ):
        if mask:
            match = entry.match.add(field_id=field.id)
            getattr(match, _KINDS[field.match_type]).value = _shortest(value)
            if match.HasField("lpm"):
                match.lpm.prefix_len = mask.bit_count()
            elif match.HasField("ternary"):
                match.ternary.mask = _shortest(mask)
    if call is not None:
        entry.action.action.action_id = call.action
        for param, value in zip(program.actions[call.action].params, call.params, strict=True):
            entry.action.action.params.add(param_id=param.id, value=_shortest(value))
    return entry


def _joined(words: Words) -> int:
    return int.from_bytes(words.astype("<u8").tobytes(), "little")


def _column(values: Sequence[int], bits: int) -> Words:
    split = [(value % 2**64, value >> 64) for value in values] if bits > 64 else values
    return np.array(split, np.uint64)


def from_plan(program: Program, planned: Entries) -> Iterator[tuple[Key, Call]]:
    table = program.tables[program.ids[planned.table]]
    action = program.actions[program.ids[planned.action]]
    for row in range(planned.count):
        params = tuple(_joined(planned.params[param.name][row]) for param in action.params)
        key = Key(table.preamble.id, None)
        if planned.operation != Operation.SET_DEFAULT:
            match = tuple(
                (
                    _joined(planned.keys[field.name][row]),
                    _joined(planned.masks[field.name][row])
                    if field.name in planned.masks
                    else (1 << field.bitwidth) - 1,
                )
                for field in table.match_fields
            )
            key = Key(key.table, match, int(planned.priority[row]) if len(planned.priority) else 0)
        yield key, Call(action.preamble.id, params)


def to_plan(program: Program, keys: Sequence[Key], calls: Sequence[Call] = ()) -> Entries:
    """Entries of one table and one action. Without calls they are to be erased."""
    table = program.tables[keys[0].table]
    action = program.actions[calls[0].action] if calls else p4i.Action()
    matches = [key.match for key in keys if key.match is not None]
    fields = list(enumerate(table.match_fields if matches else ()))
    operation = Operation.WRITE if calls else Operation.ERASE
    planned = entries(
        table.preamble.name,
        "",
        {f.name: _column([match[at][0] for match in matches], f.bitwidth) for at, f in fields},
        {
            p.name: _column([call.params[at] for call in calls], p.bitwidth)
            for at, p in enumerate(action.params)
        },
        masks={f.name: _column([m[at][1] for m in matches], f.bitwidth) for at, f in fields},
        priority=[key.priority for key in keys],
        operation=operation if matches else Operation.SET_DEFAULT,
    )
    return replace(planned, action=action.preamble.name)
