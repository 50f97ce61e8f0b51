"""What the flowsets say of the flows that lost packets, and of those that got through."""

from typing import Any

import numpy as np

from hopscope.analyse import flow_keys
from hopscope.model.flow_key import Words
from hopscope.model.flows import Ints
from hopscope.store.key_columns import KEY, ROUTED_DST
from hopscope.store.reader import Reader

_SEEN = f"""
    SELECT epoch, {KEY}
    FROM flows WHERE switch = $switch AND epoch BETWEEN $first AND $last AND ({{which}})
"""


def as_rows(keys: Words) -> Any:
    """One value for each key, which can be sorted and compared."""
    return np.ascontiguousarray(keys).view(f"V{keys.itemsize * keys.shape[1]}").ravel()


def is_among(keys: Words, others: Words) -> Any:
    return np.isin(as_rows(keys), as_rows(others))


class Sightings:
    def __init__(self, reader: Reader, keys: flow_keys.FlowKeys) -> None:
        self._reader, self._keys = reader, keys

    def at(
        self, switch: str, first: int, last: int, like: Words | None = None
    ) -> tuple[Ints, Words]:
        """The epochs and keys of the flows there, or of those to the same hosts as `like`."""
        parameters: dict[str, Any] = {"switch": switch, "first": first, "last": last}
        if like is not None:
            hosts = np.unique(flow_keys.unpack(like)["dst"]).tolist()
            parameters["hosts"] = list(map(self._keys.text, hosts))
        which = "true" if like is None else f"list_contains($hosts::VARCHAR[], {ROUTED_DST})"
        seen = self._reader.query(_SEEN.format(which=which), parameters)
        return seen["epoch"].to_numpy(), flow_keys.pack(self._keys.columns(seen))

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
