"""What decoding hands to the store."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

UNKNOWN = -1  # a count that could not be checked; it is stored as null
NO_VALUES = np.int64(UNKNOWN)  # for a whole column
OUTCOMES = ("finished", "gave-up", "stopped")  # of a transfer


class Status(IntEnum):
    """Of one flowset, or one link, in one epoch. Its name is stored in lower case."""

    COMPLETE = 0
    PARTIAL = 1  # too much for the sketch: what is listed is true, and there is more
    MISSING = 2  # a snapshot did not come
    UNCOUNTABLE = 3  # too much for the digest, with packets that were copied or altered among it


class Rows(NamedTuple):
    """Rows for one table, by column. A single value stands for a whole column."""

    table: str
    columns: Mapping[str, ArrayLike]


def rows_from(table: str, records: Sequence[Mapping[str, Any]], **shared: int) -> Rows:
    """From a mapping for each row, and the columns that are the same in all."""
    columns = {name: [record[name] for record in records] for name in (records or [{}])[0]}
    return Rows(table, columns | shared if records else {"none": ()})


class Recording(NamedTuple):
    """How a run was made, as far as its answers depend on that. docs/runs.md has the columns."""

    time_base: str = "simulated"
    captures: int = 0
    starts_empty: bool = True
    keeps_order: bool = True
    payload_bytes: int = 0
    transport: str | None = None
    scheme: str | None = None
    clocks: str | None = None
    sync_interval_ns: float = 0
    sync_timeout_ns: float = 0
    has_pauses: bool = False
    has_port_series: bool = False
    has_flow_series: bool = False

    @property
    def is_live(self) -> bool:
        return self.time_base == "real"

    @property
    def is_simulated(self) -> bool:
        return self.time_base == "simulated"
