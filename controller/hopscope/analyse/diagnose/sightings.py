"""What the flowsets say of the flows that lost packets, and of those that got through."""

from ipaddress import IPv4Address
from typing import Any

import numpy as np

from hopscope.model.flow_key import ADDRESS_FIELDS, FLOW_KEY, Words
from hopscope.model.flows import Ints
from hopscope.store.key_columns import key_as_numbers
from hopscope.store.reader import Reader

_SEEN = f"""
    SELECT epoch, {key_as_numbers("flows")}
    FROM flows WHERE switch = $switch AND epoch BETWEEN $first AND $last AND ({{which}})
"""


def as_rows(keys: Words) -> Any:
    """One value for each key, which can be sorted and compared."""
    return np.ascontiguousarray(keys).view(f"V{keys.itemsize * keys.shape[1]}").ravel()


def is_among(keys: Words, others: Words) -> Any:
    return np.isin(as_rows(keys), as_rows(others))


def key_fields(key: Words) -> dict[str, Any]:
    """With its addresses as text."""
    fields: dict[str, Any] = {
        name: int(column[0]) for name, column in FLOW_KEY.unpack(key[None]).items()
    }
    return fields | {end: str(IPv4Address(fields[end])) for end in ADDRESS_FIELDS}


class Sightings:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def at(
        self, switch: str, first: int, last: int, like: Words | None = None
    ) -> tuple[Ints, Words]:
        """The epochs and keys of the flows there, or of those to the same hosts as `like`."""
        parameters: dict[str, Any] = {"switch": switch, "first": first, "last": last}
        if like is not None:
            hosts = np.unique(FLOW_KEY.unpack(like)["dst"]).tolist()
            parameters["hosts"] = [str(IPv4Address(host)) for host in hosts]
        which = "true" if like is None else "list_contains($hosts::VARCHAR[], dst)"
        seen = self._reader.query(_SEEN.format(which=which), parameters)
        return seen["epoch"].to_numpy(), FLOW_KEY.pack(seen)

    def episodes(self, switch: str, epochs: Ints, witnesses: Words) -> list[Ints]:
        """Places in `epochs`, cut wherever one of `witnesses` passed for a whole epoch unharmed."""
        distinct = np.unique(epochs)
        number = np.zeros(len(distinct), int)
        if np.any(np.diff(distinct) > 1):
            seen, keys = self.at(switch, int(distinct[0]), int(distinct[-1]), witnesses)
            passed = np.setdiff1d(
                seen[is_among(keys, witnesses)], np.union1d(distinct, distinct + 1)
            )
            number = np.unique(np.searchsorted(passed, distinct), return_inverse=True)[1]
        labels = number[np.searchsorted(distinct, epochs)]
        return [np.flatnonzero(labels == label) for label in range(labels.max(initial=-1) + 1)]
