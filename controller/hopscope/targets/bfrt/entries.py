"""An entry of one of a Tofino's tables."""

from collections.abc import Mapping
from typing import NamedTuple

Field = int | tuple[int, int]  # exact; or a value with its mask, or with its prefix's length


class Key(NamedTuple):
    table: str
    match: tuple[tuple[str, Field], ...] | None = None  # by name; None is the default entry


class Call(NamedTuple):
    action: str  # within the table's control
    params: tuple[tuple[str, int], ...] = ()  # by name


Entry = tuple[Key, Call]


def entry(table: str, match: Mapping[str, Field] | None, action: str, **params: int) -> Entry:
    key = Key(table, None if match is None else tuple(sorted(match.items())))
    return key, Call(action, tuple(sorted(params.items())))
