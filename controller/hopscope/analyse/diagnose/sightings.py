"""What the flowsets say of the flows that lost packets, and of those that got through."""

from ipaddress import IPv4Address
from typing import Any

import numpy as np

from hopscope.analyse.diagnose.evidence import as_number
from hopscope.analyse.layout import Layout
from hopscope.analyse.selection import Selection
from hopscope.analyse.trails import Coverage, loops, trails
from hopscope.model.acl_table import FIVE_TUPLE, Words, pack
from hopscope.model.flows import Ints
from hopscope.model.snapshot import unpack
from hopscope.store.reader import Reader

_SEEN = f"""
    SELECT epoch, {as_number("src")} AS src, {as_number("dst")} AS dst, proto, sport, dport
    FROM flows WHERE switch = $switch AND epoch BETWEEN $first AND $last AND ({{which}})
"""
_MOST_LOOPING_FLOWS = 16


def _as_rows(keys: Words) -> Any:
    return np.ascontiguousarray(keys).view("V16").ravel()


def is_among(keys: Words, others: Words) -> Any:
    return np.isin(_as_rows(keys), _as_rows(others))


def five_tuple(key: Words) -> dict[str, Any]:
    """With its addresses as text."""
    fields: dict[str, Any] = {
        name: int(own[0]) for name, own in unpack(key[None], FIVE_TUPLE).items()
    }
    return fields | {end: str(IPv4Address(fields[end])) for end in ("src", "dst")}


class Sightings:
    def __init__(self, reader: Reader, layout: Layout) -> None:
        self._reader = reader
        self._layout = layout

    def at(
        self, switch: str, first: int, last: int, like: Words | None = None
    ) -> tuple[Ints, Words]:
        """The epochs and keys of the flows there, or of those to the same hosts as `like`."""
        parameters: dict[str, Any] = {"switch": switch, "first": first, "last": last}
        if like is not None:
            hosts = np.unique(unpack(like, FIVE_TUPLE)["dst"]).tolist()
            parameters["hosts"] = [str(IPv4Address(host)) for host in hosts]
        which = "true" if like is None else "list_contains($hosts::VARCHAR[], dst)"
        seen = self._reader.query(_SEEN.format(which=which), parameters)
        return seen["epoch"].to_numpy(), pack({name: seen[name].to_numpy() for name in FIVE_TUPLE})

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

    def loop(self, ends: list[str], keys: Words, epochs: Ints) -> list[str]:
        """The switches of a loop through `ends` that some of these packets' flows were on."""
        coverage = Coverage(self._reader)
        found: list[str] = []
        for key in np.unique(keys, axis=0)[:_MOST_LOOPING_FLOWS]:
            fields = five_tuple(key)
            selection = Selection(fields, [f"{name} = ${name}" for name in fields])
            own = np.unique(epochs[is_among(keys, key[None])]).tolist()
            for trail in trails(self._reader, selection):
                for epoch in (e for last in own for e in (last, last - 1) if e in trail.epochs):
                    for loop in loops(self._layout, coverage, trail, epoch):
                        if set(loop) & set(ends) and len(loop) > len(found):
                            found = loop
        return found
