"""What every kind of table has: fields from the schema, and a refusal for each thing it lacks."""

from typing import NamedTuple

from support.tofino.bfrt import ALL_PIPES
from support.tofino.bfrt.status import INVALID, NOT_FOUND, NOT_SUPPORTED, Refusal, failing_as


class Field(NamedTuple):
    id: int
    name: str
    width: int | None  # None for a string
    match: str

    @classmethod
    def by_id(cls, specs):
        fields = {}
        for spec in (spec.get("singleton", spec) for spec in specs):
            kind = spec["type"]["type"]
            width = int(kind[4:]) if kind.startswith("uint") else spec["type"].get("width")
            match = spec.get("match_type", "").lower()
            fields[spec["id"]] = cls(spec["id"], spec["name"], width, match)
        return fields

    @property
    def size(self):
        return -(-self.width // 8)

    def decode(self, data):
        """Unlike P4Runtime, BfRt takes a value only at its field's full size."""
        if self.width is None:
            return data.decode(errors="replace")
        value = int.from_bytes(data)
        if len(data) != self.size or value >> self.width:
            raise Refusal(INVALID)
        return value

    def encode(self, value):
        return value.encode() if self.width is None else value.to_bytes(self.size)


class Access(NamedTuple):
    pipe: int = ALL_PIPES
    from_hw: bool = False
    undo: list | None = None  # in a transaction, the functions that take its changes back


class Served:
    unknown_data_field = NOT_FOUND

    def __init__(self, spec):
        self.id, self.name, self.size = spec["id"], spec["name"], spec["size"]
        self.short_name = self.name.partition(".")[2]  # without the pipeline's
        self.keys, self.data = Field.by_id(spec["key"]), Field.by_id(spec["data"])

    def parse_key(self, key):
        """By field id, as `Chip.write` takes them. The server does not mind a missing field."""
        values = {}
        for given in key.fields:
            field, match = self.keys.get(given.field_id), given.WhichOneof("match_type")
            if match is None:
                raise Refusal(INVALID, f"Invalid match type table:{self.name}")
            if field is None and match == "exact":
                what = f"ERROR getting Field data type for field {given.field_id}"
                raise Refusal(NOT_FOUND, f"{what} table:{self.name}")
            with failing_as(f"Failed to create key for field:{given.field_id} table:{self.name}"):
                if field is None or field.match != match:
                    raise Refusal(INVALID if field else NOT_FOUND)
                values[field.id] = _parse_match(field, getattr(given, match))
        return values

    def fill_key(self, key, values):
        key.SetInParent()
        for number, field in sorted(self.keys.items()):
            match, value = getattr(key.fields.add(field_id=number), field.match), values[number]
            if field.match == "exact":
                match.value = field.encode(value)
            elif field.match == "lpm":
                match.value, match.prefix_len = field.encode(value[0]), value[1]
            elif field.match == "ternary":
                match.value, match.mask = map(field.encode, value)
            else:
                match.low, match.high = map(field.encode, value)

    def data_fields(self, action_id):
        if action_id:
            raise Refusal(NOT_SUPPORTED, f"Table data allocation failed for table : {self.name}")
        return self.data

    def parse_data(self, data):
        """The action's id, and the values by field id."""
        fields, values = self.data_fields(data.action_id), {}
        for given in data.fields:
            if not (kind := given.WhichOneof("value")):
                continue
            with failing_as(f"SetValue failed for field:{given.field_id} table:{self.name}"):
                if given.field_id not in fields:
                    raise Refusal(self.unknown_data_field)
                if kind != "stream":
                    raise Refusal(NOT_SUPPORTED)
                values[given.field_id] = fields[given.field_id].decode(given.stream)
        return data.action_id, values

    def read_default(self, request, access):
        """Each way to read returns a serialised ReadResponse."""
        return b""

    def _lacks(self, *_):
        raise Refusal(NOT_SUPPORTED)

    insert = modify = insert_or_modify = delete = clear = _lacks
    set_default = reset_default = usage = _lacks

    def add_entry(self, response, request, keyed):
        entry = response.entities.add().table_entry
        entry.table_id = self.id
        if keyed:
            entry.table_read_flag.SetInParent()
            entry.table_flags.SetInParent()
        if request.HasField("entry_tgt"):
            entry.entry_tgt.CopyFrom(request.entry_tgt)
        return entry


def _parse_match(field, match):
    if field.match == "exact":
        return field.decode(match.value)
    if field.match == "ternary":
        return field.decode(match.value), field.decode(match.mask)
    if field.match == "range":
        return field.decode(match.low), field.decode(match.high)
    if not 0 <= match.prefix_len <= field.width:
        raise Refusal(INVALID)
    return field.decode(match.value), match.prefix_len
