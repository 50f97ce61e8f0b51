"""The objects of a compiled program, and the refusal of those that have no translation."""

import json
import re
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

MAX_FIELD_BITS = 128
MAX_HEADERS = 64  # their validity is one word

_UNTRANSLATED = {
    "header_unions": "header union",
    "header_union_stacks": "header union stack",
    "parse_vsets": "parser value set",
    "meter_arrays": "meter",
    "learn_lists": "digest extern",
    "checksums": "checksum extern",
    "extern_instances": "extern",
}


class Unsupported(Exception):
    """The program uses something that the translator does not cover."""

    def __init__(self, construct: str, node: Json | None = None) -> None:
        source = (node or {}).get("source_info")
        where = f"{source['filename']}:{source['line']}: " if source else ""
        super().__init__(f"{where}cannot translate {construct}")
        self.construct = construct


def identifier(name: str) -> str:
    return re.sub(r"\W", "_", name)


@dataclass(frozen=True)
class Field:
    header: str
    name: str
    bits: int
    offset: int
    signed: bool
    variable: str  # its C++ name, if it is metadata

    @property
    def word_bits(self) -> int:
        return 64 if self.bits <= 64 else 128


@dataclass(frozen=True)
class Header:
    name: str
    metadata: bool
    number: int  # its bit in the validity word
    fixed_bytes: int
    max_bytes: int
    has_varbit: bool
    fields: dict[str, Field]

    @property
    def storage(self) -> str:
        return f"h_{identifier(self.name)}"

    @property
    def bit(self) -> str:
        return f"(u64{{1}} << {self.number})"

    @property
    def size(self) -> str:
        """Its length in bytes, as a C++ expression."""
        return f"{self.storage}_bytes" if self.has_varbit else str(self.fixed_bytes)


@dataclass(frozen=True)
class Stack:
    """Varbits that the parser only steps over, and that come last. They stay in the frame."""

    members: tuple[str, ...]
    max_bytes: int  # of each


def _stack(source: Json, stack: Json) -> Stack:
    (kind,) = (kind for kind in source["header_types"] if kind["name"] == stack["header_type"])
    names = {header["id"]: header["name"] for header in source["headers"]}
    members = tuple(names[number] for number in stack["header_ids"])
    (deparser,) = source["deparsers"]
    is_last = tuple(deparser["order"][-len(members) :]) == members
    controls = json.dumps([source["actions"], source["pipelines"]])
    is_untouched = not re.search(rf'"{re.escape(stack["name"])}["\[]', controls)
    if [bits for _, bits, *_ in kind["fields"]] != ["*"] or not (is_last and is_untouched):
        raise Unsupported(f"the header stack `{stack['name']}`", stack)
    return Stack(members, kind["max_length"])


class Program:
    def __init__(self, source: Json) -> None:
        self.source = source
        for section, construct in _UNTRANSLATED.items():
            for item in source.get(section, []):
                raise Unsupported(f"the {construct} `{item['name']}`", item)
        for deparser in source["deparsers"]:
            if deparser.get("primitives"):
                raise Unsupported("a statement other than `emit` in the deparser", deparser)

        self.headers: dict[str, Header] = {}
        types = {kind["name"]: kind for kind in source["header_types"]}
        self.stacks = {stack["name"]: _stack(source, stack) for stack in source["header_stacks"]}
        stacked = {name for stack in self.stacks.values() for name in stack.members}
        for header in source["headers"]:
            if header["name"] not in stacked:
                self.headers[header["name"]] = self._header(header, types[header["header_type"]])
        if sum(not header.metadata for header in self.headers.values()) > MAX_HEADERS:
            raise Unsupported(f"more than {MAX_HEADERS} headers")

        self.actions: dict[int, Json] = {action["id"]: action for action in source["actions"]}
        self.registers: dict[str, Json] = {r["name"]: r for r in source["register_arrays"]}
        self.counters: dict[str, Json] = {c["name"]: c for c in source["counter_arrays"]}
        self.hashes: dict[str, Json] = {c["name"]: c for c in source.get("calculations", [])}
        self.errors: dict[str, int] = dict(source["errors"])
        for register in self.registers.values():
            if register["bitwidth"] > MAX_FIELD_BITS:
                raise Unsupported(
                    f"the register `{register['name']}`, wider than {MAX_FIELD_BITS} bits", register
                )

    def _header(self, header: Json, kind: Json) -> Header:
        fields: dict[str, Field] = {}
        offset = 0
        has_varbit = False
        for place, (name, bits, *signed) in enumerate(kind["fields"]):
            if has_varbit:
                raise Unsupported(f"the field `{header['name']}.{name}`, which follows a varbit")
            if bits == "*":
                has_varbit = True
                continue
            variable = f"{identifier(name)}_{len(self.headers)}_{place}".lstrip("_")
            fields[name] = Field(header["name"], name, bits, offset, any(signed), variable)
            offset += bits
        return Header(
            name=header["name"],
            metadata=header["metadata"],
            number=sum(not other.metadata for other in self.headers.values()),
            fixed_bytes=offset // 8,
            max_bytes=kind["max_length"] if has_varbit else offset // 8,
            has_varbit=has_varbit,
            fields=fields,
        )

    def field(self, header: str, name: str) -> Field:
        found = self.headers[header].fields.get(name) if header in self.headers else None
        if found is None:
            raise Unsupported(f"a use of the varbit `{header}.{name}`")
        if found.signed:
            raise Unsupported(f"the signed field `{header}.{name}`")
        spanned = found.bits + (0 if self.headers[header].metadata else found.offset % 8)
        if spanned > MAX_FIELD_BITS:
            raise Unsupported(f"a use of `{header}.{name}`, wider than {MAX_FIELD_BITS} bits")
        return found
