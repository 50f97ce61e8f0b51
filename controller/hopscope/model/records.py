"""What decoding hands to the store."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from numpy.typing import ArrayLike

UNKNOWN = -1  # a count that could not be checked; it is stored as null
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
