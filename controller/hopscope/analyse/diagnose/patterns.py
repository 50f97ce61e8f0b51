"""What the headers of some packets have in common."""

from collections.abc import Collection

import numpy as np

from hopscope.analyse.flow_keys import ENDS, INNER_ENDS, unpack
from hopscope.analyse.layout import Layout
from hopscope.model.addresses import address_bits, address_text, is_ipv6
from hopscope.model.flow_key import DETAILS, FIVE_TUPLE, PROTOCOLS, Words
from hopscope.model.records import UNKNOWN

# Hosts number their queue pairs alike, so one that flows share says nothing.
_NUMBERS = [n for n in (*FIVE_TUPLE, *DETAILS) if not n.endswith(ENDS) and n != "qp"]


def _host_bits(addresses: Collection[int]) -> int:
    """Below the prefix that they share. Two families share none, and give more than 128."""
    return (min(addresses) ^ max(addresses)).bit_length()


class Pattern:
    """The fields that are the same in all, and the prefixes that not all hosts share."""

    def __init__(self, keys: Words, layout: Layout) -> None:
        self._layout = layout
        self._ranges: dict[str, tuple[int, int]] = {}
        self._words: list[str] = []
        if not len(keys):
            return
        columns = unpack(keys)
        is_tunnelled = bool(np.all(columns["inner_src"] != UNKNOWN))
        for end, inner in zip(ENDS, INNER_ENDS, strict=True) if is_tunnelled else ():
            self._add_addresses(end, inner, np.unique(columns[inner]).tolist())
        for end in ENDS:
            self._add_addresses(
                "outer_" * is_tunnelled + end, end, np.unique(columns[end]).tolist()
            )
        for name in _NUMBERS:
            if (value := int(columns[name].min())) == columns[name].max() != UNKNOWN:
                self._ranges[name] = value, value
                self._words.append(
                    f"{name}={PROTOCOLS.get(value, value) if name == 'proto' else value}"
                )

    def _add_addresses(self, word: str, column: str, numbers: list[int]) -> None:
        layout = self._layout
        addresses = list(map(layout.keys.address, numbers))
        host_bits, bits = _host_bits(addresses), address_bits(addresses[0])
        hosts = map(layout.keys.address, layout.addresses if column in ENDS else ())
        alike = [host for host in hosts if is_ipv6(host) == is_ipv6(addresses[0])]
        if host_bits and host_bits >= (_host_bits(alike) if alike else bits):
            return
        first = addresses[0] >> host_bits << host_bits
        self._ranges[column] = first, first + 2**host_bits - 1
        text = address_text(first) + f"/{bits - host_bits}" * bool(host_bits)
        name = layout.name(text) if column in ENDS else text
        is_one_of_two = list(layout.host_at.values()).count(name) > 1
        self._words.append(f"{word}={text if is_one_of_two else name}")

    def __str__(self) -> str:
        return " ".join(self._words)

    def matches_any(self, keys: Words) -> bool:
        columns, matches = unpack(keys), np.ones(len(keys), bool)
        for name, (first, last) in self._ranges.items():
            values = columns[name]
            if name.endswith(ENDS):
                values = self._layout.keys.addresses(values).astype(object)
            matches &= (first <= values) & (values <= last)
        return bool(matches.any())
