"""A match table. Its entries are the chip's, and it has the same ones in every pipe."""

from typing import NamedTuple

from support.tofino.bfrt import ALL_PIPES
from support.tofino.bfrt.protocol import messages
from support.tofino.bfrt.status import (
    EXISTS,
    INVALID,
    NO_SPACE,
    NOT_FOUND,
    NOT_SUPPORTED,
    Refusal,
)
from support.tofino.bfrt.tables import Access, Field, Served


class Action(NamedTuple):
    name: str
    scope: str
    fields: dict


class MatchTable(Served):
    unknown_data_field = INVALID

    def __init__(self, spec, chip):
        super().__init__(spec)
        self._table, self._pipes = chip.tables[self.short_name], chip.pipes
        self._const_default = spec["has_const_default_action"]
        self._actions = {
            action["id"]: Action(
                action["name"], action["action_scope"], Field.by_id(action["data"])
            )
            for action in spec["action_specs"]
        }
        self._priority = next(
            (n for n, f in self.keys.items() if f.name == "$MATCH_PRIORITY"), None
        )
        # The compiler renames keys that have no @name, but keeps their order.
        numbers = [number for number in self.keys if number != self._priority]
        self._chip_keys = dict(zip(numbers, self._table.layout.keys, strict=True))

    def data_fields(self, action_id):
        if action_id and action_id not in self._actions:
            raise Refusal(NOT_FOUND, f"ERROR Unable to get data field list for table : {self.name}")
        return self._actions[action_id].fields if action_id else {}

    def _key(self, values):
        key = {
            field.name: values.get(number, 0 if field.kind == "exact" else (0, 0))
            for number, field in self._chip_keys.items()
        }
        return key, values.get(self._priority, 0)

    def _call(self, data, barred_scope):
        action = self._actions.get(data[0])
        if action is None or action.scope == barred_scope:
            raise Refusal(INVALID)
        return action.name, {field.name: data[1].get(n, 0) for n, field in action.fields.items()}

    def _held(self, values, access):
        """The entry that a write is about to change, if there is one."""
        if self._table.layout.fixed or access.pipe != ALL_PIPES:
            raise Refusal(INVALID)
        return self._table.entries.get(self._table.identify(*self._key(values)))

    def _change(self, key, priority, old, call, access):
        if access.undo is not None:
            was = old and (old.action, old.params)
            access.undo.append(lambda: self._change(key, priority, None, was, Access()))
        self._table.write(key, *call, priority) if call else self._table.erase(key, priority)

    def insert_or_modify(self, values, data, access, may_exist=True):
        """Returns whether the entry was there."""
        call, old = self._call(data, "DefaultOnly"), self._held(values, access)
        if not self._chip_keys:
            raise Refusal(NOT_SUPPORTED)
        if old and not may_exist:
            raise Refusal(EXISTS)
        if not old and len(self._table.entries) >= self.size:
            raise Refusal(NO_SPACE)
        self._change(*self._key(values), old, call, access)
        return bool(old)

    def insert(self, values, data, access):
        self.insert_or_modify(values, data, access, may_exist=False)

    def modify(self, values, data, access):
        if not self._held(values, access):
            raise Refusal(NOT_FOUND)
        if data[0]:
            self.insert_or_modify(values, data, access)

    def delete(self, values, access):
        if not (old := self._held(values, access)):
            raise Refusal(NOT_FOUND)
        self._change(old.key, old.priority, old, None, access)

    def clear(self, access):
        if self._table.layout.fixed:
            raise Refusal(INVALID)
        self.reset_default(access)
        for old in list(self._table.entries.values()):
            self._change(old.key, old.priority, old, None, access)

    def set_default(self, data, access):
        if not data[0]:
            return
        call, old = self._call(data, "TableOnly"), self._table.default
        if access.pipe != ALL_PIPES or (self._const_default and call[0] != old.action):
            raise Refusal(INVALID)
        if self._const_default and call[1] != old.params:
            raise Refusal(NOT_SUPPORTED)
        self._change(None, 0, old, call, access)

    def reset_default(self, access):
        if access.pipe != ALL_PIPES:
            raise Refusal(INVALID)
        self._change(None, 0, self._table.default, None, access)

    def _entries(self):
        fixed = enumerate(self._table.layout.fixed)
        return self._table.entries or {(tuple(key), rank): entry for rank, (key, entry) in fixed}

    def usage(self):
        return len(self._entries())

    def read(self, request, values, access):
        identity = self._table.identify(*self._key(values))
        if access.pipe != ALL_PIPES and access.pipe >= self._pipes:
            raise Refusal(INVALID)
        if identity not in (entries := self._entries()):
            raise Refusal(NOT_FOUND)
        return self._respond(request, {identity: entries[identity]}, keyed=True)

    def read_all(self, request, access):
        return self._respond(request, self._entries())

    def read_default(self, request, access):
        return self._respond(request, {None: self._table.default})

    def _respond(self, request, entries, keyed=False):
        response = messages().ReadResponse()
        numbers = {action.name: number for number, action in self._actions.items()}
        wanted = [field.field_id for field in request.data.fields]
        for identity, held in entries.items():
            number = numbers[held.action]
            if request.data.action_id not in (0, number):
                continue
            entry = self.add_entry(response, request, keyed)
            if identity:
                self.fill_key(entry.key, self._values(*identity))
            entry.is_default_entry, entry.data.action_id = identity is None, number
            fields = self._actions[number].fields
            for field in filter(None, map(fields.get, wanted or sorted(fields))):
                stream = field.encode(held.params[field.name])
                entry.data.fields.add(field_id=field.id, stream=stream)
        return response.SerializeToString()

    def _values(self, matches, priority):
        """A key reads back with the bits outside its mask or prefix cleared."""
        values = {self._priority: priority}
        for (number, field), match in zip(self._chip_keys.items(), matches, strict=True):
            if field.kind == "range":
                values[number] = (match[0], match[-1]) if isinstance(match, range) else match
            elif field.kind == "lpm":
                values[number] = match[0], match[1].bit_count()
            else:
                values[number] = match[0] if field.kind == "exact" else match
        return values
