"""The flow key and the digests' signature, as the compiled switch program lays them out.

p4src/v1model/flow_key.p4 declares their fields. A packed key is a row of 64-bit words, with the
least significant first. A narrow key is of IPv4 without a tunnel, and a wide one of all else.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.model.addresses import from_words
from hopscope.model.records import NO_VALUES, UNKNOWN
from hopscope.system import resources

Words = NDArray[np.uint64]
Columns = dict[str, Any]  # arrays, and single values that stand for a whole column
Tunnels = Literal["inner", "outer"]

ROCE_PORTS = (4791, 14791)  # without INT, and with it
_UDP = 17
_FORM_ROCE, _FORM_ROCE_WITH_INT, _FORM_ICMP = 1, 2, 3

# The `address_words` of a sketch: of narrow keys, of wide ones without tunnels, and with them.
NARROW, WITH_IPV6, WITH_TUNNELS = 0, 2, 4
# What stands for the first IPv6 address in a Tofino's keys: 127.0.0.1.
FIRST_NUMBER = 127 << 24 | 1


class Field(NamedTuple):
    offset: int  # of its lowest bit
    bits: int


class KeyLayout(Mapping[str, Field]):
    """A field of over 64 bits has 128, starts a word, and has two words a row in its column."""

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self._fields = dict(fields)
        self.bits = max(field.offset + field.bits for field in fields.values())
        self.words = -(-self.bits // 64)

    @classmethod
    def of(cls, widths: Iterable[tuple[str, int]]) -> "KeyLayout":
        """From names and widths, the least significant first."""
        fields, offset = {}, 0
        for name, bits in widths:
            fields[name] = Field(offset, bits)
            offset += bits
        return cls(fields)

    def __getitem__(self, name: str) -> Field:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def only(self, names: Iterable[str]) -> "KeyLayout":
        return KeyLayout({name: self[name] for name in names})

    def with_addresses(self, names: Iterable[str]) -> "KeyLayout":
        """They follow it, from the next multiple of 128 bits on."""
        first = -(-self.bits // 128)
        more = {name: Field(128 * place, 128) for place, name in enumerate(names, first)}
        return KeyLayout(self._fields | more)

    def pack(self, columns: Mapping[str, Any]) -> Words:
        """Columns that are no field of it are ignored."""
        keys = np.zeros((len(columns["src"]), self.words), np.uint64)
        for name, (offset, bits) in self.items():
            (word, shift), values = divmod(offset, 64), np.asarray(columns[name]).astype(np.uint64)
            if bits > 64:
                keys[:, word : word + 2] = values
                continue
            keys[:, word] |= values << np.uint64(shift)
            if shift + bits > 64:
                keys[:, word + 1] |= values >> np.uint64(64 - shift)
        return keys

    def unpack(self, keys: Words) -> dict[str, Words]:
        columns = {}
        for name, (offset, bits) in self.items():
            word, shift = divmod(offset, 64)
            if bits > 64:
                columns[name] = keys[:, word : word + 2]
                continue
            values = columns[name] = keys[:, word] >> np.uint64(shift)
            if shift + bits > 64:
                values |= keys[:, word + 1] << np.uint64(64 - shift)
            values &= np.uint64((1 << bits) - 1)
        return columns


@cache
def _p4info() -> str:
    return (resources.COMPILED / "switch.p4info.txtpb").read_text()


def _annotation(name: str) -> str:
    (listed,) = re.findall(rf'"@{name}\((.*)\)"', _p4info())
    return str(listed)


def register_words(name: str) -> int:
    """Its compiled size, which a live switch has."""
    (size,) = re.findall(rf'name: "{name}".*?size: (\d+)', _p4info(), re.DOTALL)
    return int(size)


def _declared(kind: str, address_words: int) -> KeyLayout:
    """An annotation lists each field's name and width, from the most significant on."""
    listed = _annotation(f"{'wide' if address_words else 'narrow'}_{kind}")
    fields = reversed(re.findall(r"(\w+) (\d+)", listed))
    first_words = KeyLayout.of((name, int(bits)) for name, bits in fields)
    return first_words.with_addresses(_annotation("address_words").split()[:address_words])


# By `address_words`. An entry also has the bit `entered`.
FLOWSET_ENTRIES = {n: _declared("entry", n) for n in (NARROW, WITH_IPV6, WITH_TUNNELS)}
SIGNATURES = {n: _declared("signature", n) for n in FLOWSET_ENTRIES}
PROTOCOLS = {1: "icmp", 6: "tcp", 17: "udp", 58: "icmpv6"}
FIVE_TUPLE = FLOWSET_ENTRIES[NARROW].only(("src", "dst", "proto", "sport", "dport"))

# Those of p4src/tna/. The serial and the SYN bit come out of a cell's tally.
TOFINO_ENTRY = FLOWSET_ENTRIES[NARROW].only((*FIVE_TUPLE, "entered"))
TOFINO_SIGNATURE = KeyLayout.of(
    [
        *(("dst", 32), ("src", 32), ("dport", 16), ("sport", 16), ("proto", 8)),
        *(("ip_id", 16), ("ttl", 8), ("time", 32), ("serial", 16), ("syn", 1)),
    ]
)

ADDRESS_COLUMNS = ("src", "dst", "outer_src", "outer_dst")
# Those that a user has added to the program's key, each with its bits.
ADDED_FIELDS = {
    name: field.bits
    for name, field in FLOWSET_ENTRIES[NARROW].items()
    if name not in (*TOFINO_ENTRY, "form")
}
# The columns of a flow's key beyond the five-tuple. Most may be null.
DETAILS = {"qp": 24, "icmp_type": 8, "icmp_code": 8, "vni": 32, "outer_src": 32, "outer_dst": 32}
DETAILS |= ADDED_FIELDS
KEY_COLUMNS = (*FIVE_TUPLE, *DETAILS)


def _by_form(form: NDArray[np.int64], fields: Columns) -> Columns:
    """The columns that RoCE and ICMP have in place of the protocol and the ports."""
    proto, sport, dport = fields["proto"], fields["sport"], fields["dport"]
    found: Columns = {"qp": NO_VALUES, "icmp_type": NO_VALUES, "icmp_code": NO_VALUES}
    if (is_roce := (form == _FORM_ROCE) | (form == _FORM_ROCE_WITH_INT)).any():
        found["qp"] = np.where(is_roce, proto << 16 | dport, UNKNOWN)
        proto = np.where(is_roce, _UDP, proto)
        dport = np.where(is_roce, np.take(ROCE_PORTS, form == _FORM_ROCE_WITH_INT), dport)
    if (is_icmp := form == _FORM_ICMP).any():
        found["icmp_type"] = np.where(is_icmp, sport, UNKNOWN)
        found["icmp_code"] = np.where(is_icmp, dport, UNKNOWN)
        sport, dport = sport * ~is_icmp, dport * ~is_icmp
    if "time" in fields:
        found["psn"] = np.where(is_roce, fields["psn"], UNKNOWN) if is_roce.any() else NO_VALUES
    return found | {"proto": proto, "sport": sport, "dport": dport}


def _of_wide_keys(fields: Columns) -> Columns:
    """It takes the flags out of `fields`."""
    del fields["unused"]
    is_ipv6, has_outer = fields.pop("is_ipv6") > 0, fields.pop("has_outer") > 0
    outer_is_ipv6 = fields.pop("outer_is_ipv6") > 0
    found = {end: from_words(fields[end].view(np.uint64), is_ipv6) for end in ("src", "dst")}
    found["vni"] = np.where(fields.pop("has_vni"), fields["vni"], UNKNOWN)
    for end in fields.keys() & {"outer_src", "outer_dst"}:
        found[end] = from_words(fields[end].view(np.uint64), outer_is_ipv6, has_outer)
    if "ip_id" in fields:
        found["ip_id"] = np.where(is_ipv6, UNKNOWN, fields["ip_id"])
    return found


def _of_numbered_keys(fields: Columns, numbered: Sequence[int]) -> Columns:
    places = {end: fields[end] - FIRST_NUMBER for end in ("src", "dst")}
    is_ipv6 = np.all([(place >= 0) & (place < len(numbered)) for place in places.values()], axis=0)
    if not is_ipv6.any():
        return {}
    addresses = np.array(numbered, object)
    found = {
        end: np.where(is_ipv6, addresses[place * is_ipv6], fields[end])
        for end, place in places.items()
    }
    if "ip_id" in fields:
        found["ip_id"] = np.where(is_ipv6, UNKNOWN, fields["ip_id"])
    return found


def key_columns(layout: KeyLayout, keys: Words, numbered: Sequence[int] = ()) -> Columns:
    """`KEY_COLUMNS`, and the layout's other fields. What does not apply is `UNKNOWN`.

    `numbered` are the IPv6 addresses for which narrow keys have numbers.
    """
    fields: Columns = {name: c.view(np.int64) for name, c in layout.unpack(keys).items()}
    found = _by_form(fields.pop("form", np.array(0)), fields)
    if "is_ipv6" in fields:
        found |= _of_wide_keys(fields)
    elif numbered:
        found |= _of_numbered_keys(fields, numbered)
    return dict.fromkeys(DETAILS, NO_VALUES) | fields | found


def chosen_rows(columns: Columns, chosen: Any) -> Columns:
    return {name: column[chosen] if np.ndim(column) else column for name, column in columns.items()}


def joined_rows(parts: Iterable[Mapping[str, Any]], counted_by: str = "src") -> Columns:
    """One after another. A column stays a single value if it is the same one in all."""
    parts = list(parts)
    sizes = [np.size(part[counted_by]) for part in parts]
    joined = {}
    for name in parts[0]:
        columns = [part[name] for part in parts]
        if name != counted_by and all(not np.ndim(c) and c == columns[0] for c in columns):
            joined[name] = columns[0]
        else:
            joined[name] = np.concatenate(list(map(np.broadcast_to, columns, sizes)))
    return joined
