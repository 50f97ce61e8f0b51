"""A program's tables, as the compiler's bfrt.json describes them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from hopscope.errors import TargetError

_PIPELINE = "pipe."
_WIDTHS = {"bool": 1, "uint8": 8, "uint16": 16, "uint32": 32, "uint64": 64}


class Field(NamedTuple):
    id: int
    bits: int
    match: str = ""  # Exact, Ternary or LPM, of a key's

    def encode(self, value: int) -> bytes:
        """The server takes no other length."""
        if value >> self.bits:
            raise ValueError(f"{value} does not fit in {self.bits} bits")
        return value.to_bytes((self.bits + 7) // 8)


class Action(NamedTuple):
    id: int
    params: Mapping[str, Field]


class Table(NamedTuple):
    name: str
    id: int
    size: int
    key: Mapping[str, Field]
    actions: Mapping[str, Action]  # by the last part of their names, as the data's fields are
    data: Mapping[str, Field]

    def shape(self) -> object:
        """What is the same in every compiler's output for one source."""

        def widths(fields: Mapping[str, Field]) -> dict[str, object]:
            return {name: field[1:] for name, field in fields.items()}

        actions = {name: widths(action.params) for name, action in self.actions.items()}
        return self.size, widths(self.key), actions, widths(self.data)


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _fields(described: Iterable[Mapping[str, Any]]) -> dict[str, Field]:
    return {
        _last(field["name"]): Field(
            field["id"],
            field["type"].get("width") or _WIDTHS.get(field["type"]["type"], 0),
            field.get("match_type", ""),
        )
        for field in described
        if "type" in field
    }


def _table(described: Mapping[str, Any]) -> Table:
    return Table(
        described["name"].removeprefix(_PIPELINE),
        described["id"],
        described["size"],
        _fields(described["key"]),
        {
            _last(action["name"]): Action(action["id"], _fields(action["data"]))
            for action in described.get("action_specs", ())
        },
        _fields(item["singleton"] for item in described.get("data", ()) if "singleton" in item),
    )


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise TargetError("its description of its tables is no bfrt.json") from None


class Schema:
    def __init__(self, text: bytes) -> None:
        with _reading():
            self._described = {
                table["name"].removeprefix(_PIPELINE): table for table in json.loads(text)["tables"]
            }
        self._tables: dict[str, Table] = {}

    def __getitem__(self, name: str) -> Table:
        if name not in self._described:
            raise TargetError(f"it has no table {name}")
        if name not in self._tables:
            with _reading():
                self._tables[name] = _table(self._described[name])
        return self._tables[name]

    def differences(self, ours: "Schema") -> list[str]:
        """The tables of `ours` that are missing here, or are not the same."""
        kinds = ("MatchAction_Direct", "Register", "Counter")
        names = [name for name, table in ours._described.items() if table["table_type"] in kinds]
        return [n for n in names if n not in self._described or self[n].shape() != ours[n].shape()]
