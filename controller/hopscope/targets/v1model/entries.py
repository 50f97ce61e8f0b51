"""Table entries, as arrays that any target can take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from hopscope.model.addresses import address_column, to_words
from hopscope.model.flow_key import Words


class Operation(IntEnum):
    WRITE = 0  # insert or modify
    ERASE = 1
    SET_DEFAULT = 2


@dataclass(frozen=True)
class Entries:
    """Entries of one table with one action: a column for each field, by its name in the P4Info.

    A field of over 64 bits has two words a row, the low one first.
    """

    table: str
    action: str
    operation: Operation
    count: int
    keys: Mapping[str, Words]
    masks: Mapping[str, Words]  # of LPM and ternary keys
    priority: Words  # of a ternary table's entries; the highest wins
    params: Mapping[str, Words]


def entries(
    table: str,
    action: str,
    keys: Mapping[str, ArrayLike],
    params: Mapping[str, ArrayLike] | None = None,
    *,
    masks: Mapping[str, ArrayLike] | None = None,
    priority: ArrayLike = (),
    operation: Operation = Operation.WRITE,
) -> Entries:
    """`action` is named within the table's control. A single number stands for a whole column."""
    count = max((len(np.atleast_1d(column)) for column in keys.values()), default=1)

    def whole(column: ArrayLike) -> Words:
        words = np.array(column, np.uint64, ndmin=1, order="C")
        return words if len(words) == count else np.repeat(words, count, axis=0)

    def columns(values: Mapping[str, ArrayLike] | None) -> dict[str, Words]:
        return {name: whole(column) for name, column in (values or {}).items()}

    action = f"{table.rpartition('.')[0]}.{action}"
    order = np.array(priority, np.uint64, ndmin=1)
    return Entries(
        table, action, operation, count, columns(keys), columns(masks), order, columns(params)
    )


def erased(written: Entries) -> Entries:
    return replace(written, operation=Operation.ERASE)


def default_entry(table: str, action: str, params: Mapping[str, ArrayLike]) -> Entries:
    return entries(table, action, {}, params, operation=Operation.SET_DEFAULT)


def by_port(table: str, action: str, rows: Mapping[int, Mapping[str, int]]) -> list[Entries]:
    params = {name: [row[name] for row in rows.values()] for name in next(iter(rows.values()), ())}
    return [entries(table, action, {"port": list(rows)}, params)] if rows else []


def address_words(addresses: Sequence[int], ipv6: bool) -> Words:
    return to_words(address_column(addresses))[0] if ipv6 else np.array(addresses, np.uint64)
