"""The flow key and the digests' signature, as the compiled switch program lays them out.

p4src/v1model/flow_key.p4 declares their fields. A packed key is a row of 64-bit words, with the
least significant first.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.system import resources

Words = NDArray[np.uint64]

ADDRESS_FIELDS = ("src", "dst")
_FIRST_COLUMNS = (*ADDRESS_FIELDS, "proto", "sport", "dport")


class Field(NamedTuple):
    offset: int  # of its lowest bit
    bits: int


class KeyLayout(Mapping[str, Field]):
    """Its fields are in the order of a table's columns: the five-tuple, and then any others."""

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self._fields = {name: fields[name] for name in (*_FIRST_COLUMNS, *fields)}
        self.bits = max(field.offset + field.bits for field in fields.values())

    def __getitem__(self, name: str) -> Field:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def only(self, names: Iterable[str]) -> "KeyLayout":
        return KeyLayout({name: self[name] for name in names})

    def pack(self, columns: Mapping[str, Any]) -> Words:
        """Columns that are no field of it are ignored."""
        keys = np.zeros((len(columns["src"]), -(-self.bits // 64)), np.uint64)
        for name, (offset, bits) in self.items():
            (word, shift), values = divmod(offset, 64), np.asarray(columns[name]).astype(np.uint64)
            keys[:, word] |= values << np.uint64(shift)
            if shift + bits > 64:
                keys[:, word + 1] |= values >> np.uint64(64 - shift)
        return keys

    def unpack(self, keys: Words) -> dict[str, Words]:
        columns = {}
        for name, (offset, bits) in self.items():
            word, shift = divmod(offset, 64)
            values = keys[:, word] >> np.uint64(shift)
            if shift + bits > 64:
                values |= keys[:, word + 1] << np.uint64(64 - shift)
            columns[name] = values & np.uint64((1 << bits) - 1)
        return columns


def _declared(annotation: str) -> KeyLayout:
    """An annotation lists each field's name and width, from the most significant on."""
    p4info = (resources.COMPILED / "switch.p4info.txtpb").read_text()
    (listed,) = re.findall(rf'"@{annotation}\((.*)\)"', p4info)
    fields, offset = {}, 0
    for name, bits in reversed(re.findall(r"(\w+) (\d+)", listed)):
        fields[name] = Field(offset, int(bits))
        offset += int(bits)
    return KeyLayout(fields)


FLOWSET_ENTRY = _declared("flowset_entry")  # the key, below the bit `entered`
SIGNATURE = _declared("signature")
FLOW_KEY = FLOWSET_ENTRY.only(name for name in FLOWSET_ENTRY if name != "entered")
FIVE_TUPLE = FLOW_KEY.only(_FIRST_COLUMNS)  # what an ACL matches, and what names a connection
