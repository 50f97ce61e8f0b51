"""What the headers of some packets have in common."""

from ipaddress import IPv4Network

import numpy as np

from hopscope.analyse.layout import Layout
from hopscope.model.flow_key import ADDRESS_FIELDS, FLOW_KEY, Words

_PROTOCOLS = {1: "icmp", 6: "tcp", 17: "udp"}


def _prefix_length(addresses: list[int]) -> int:
    return 32 - (min(addresses) ^ max(addresses)).bit_length() if addresses else 0


class Pattern:
    """The fields that are the same in all, and the prefixes that not all hosts share."""

    def __init__(self, keys: Words, layout: Layout) -> None:
        trivial = _prefix_length(list(layout.addresses))
        masks = dict.fromkeys(FLOW_KEY, 0)
        self._words = []
        for name, column in FLOW_KEY.unpack(keys).items() if len(keys) else ():
            low, high, bits = int(column.min()), int(column.max()), FLOW_KEY[name].bits
            text: object = None
            if low == high:
                masks[name] = 2**bits - 1
                text = _PROTOCOLS.get(low, low) if name == "proto" else low
                text = layout.name(low) if name in ADDRESS_FIELDS else text
            elif name in ADDRESS_FIELDS and (length := _prefix_length([low, high])) > trivial:
                masks[name] = 2**32 - 2 ** (32 - length)
                text = IPv4Network((low & masks[name], length))
            self._words += [f"{name}={text}"] * (text is not None)
        self._mask = FLOW_KEY.pack({name: [mask] for name, mask in masks.items()})
        self._value = keys[:1] & self._mask

    def __str__(self) -> str:
        return " ".join(self._words)

    def matches_any(self, keys: Words) -> bool:
        return bool(np.any(~((keys & self._mask) ^ self._value).any(axis=1)))
