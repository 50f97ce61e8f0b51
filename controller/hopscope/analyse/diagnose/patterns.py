"""What the headers of some packets have in common."""

from ipaddress import IPv4Network

import numpy as np

from hopscope.analyse.layout import Layout
from hopscope.model.acl_table import FIVE_TUPLE, Words, pack
from hopscope.model.snapshot import unpack

_PROTOCOLS = {1: "icmp", 6: "tcp", 17: "udp"}


def _prefix_length(addresses: list[int]) -> int:
    return 32 - (min(addresses) ^ max(addresses)).bit_length() if addresses else 0


class Pattern:
    """The fields that are the same in all, and the prefixes that not all hosts share."""

    def __init__(self, keys: Words, layout: Layout) -> None:
        trivial = _prefix_length(list(layout.addresses))
        masks = dict.fromkeys(FIVE_TUPLE, 0)
        self._words = []
        for name, column in unpack(keys, FIVE_TUPLE).items() if len(keys) else ():
            low, high, bits = int(column.min()), int(column.max()), FIVE_TUPLE[name][2]
            text: object = None
            if low == high:
                masks[name] = 2**bits - 1
                text = (
                    layout.name(low)
                    if bits == 32
                    else _PROTOCOLS.get(low, low)
                    if bits == 8
                    else low
                )
            elif bits == 32 and (length := _prefix_length([low, high])) > trivial:
                masks[name] = 2**32 - 2 ** (32 - length)
                text = IPv4Network((low & masks[name], length))
            self._words += [f"{name}={text}"] * (text is not None)
        self._mask = pack({name: [mask] for name, mask in masks.items()})
        self._value = keys[:1] & self._mask

    def __str__(self) -> str:
        return " ".join(self._words)

    def matches_any(self, keys: Words) -> bool:
        return bool(np.any(~((keys & self._mask) ^ self._value).any(axis=1)))
