"""The words of a filter, which `--where` and the page's search take. See docs/queries.md.

A report's file has no server to ask, so present/assets/filter.js reads the same words.
"""

import re
from collections.abc import Collection

from hopscope.errors import InputError
from hopscope.model.flow_key import PROTOCOLS
from hopscope.model.suggestions import suggestion

ADDRESS_KEYS = "src", "dst", "host", "inner_src", "inner_dst", "outer_src", "outer_dst"
NUMBER_KEYS = "proto", "sport", "dport", "port", "qp", "icmp_type", "icmp_code", "vni"
KEYS = *ADDRESS_KEYS, *NUMBER_KEYS, "flow", "job", "switch", "link", "since", "until"
NONE = "-"  # as a value: the flow's key has no such field
MOST_WORDS = 50

FIELDS = re.compile(r":(?![^\[]*\])")  # the colons that are not in brackets
_ADDRESS = re.compile(
    r"(\d+(\.\d+){3}|\[[^\]]*\]|[\da-f:.]*::[\da-f:.]*|(\w+:){7}\w+)(/\d+)?", re.I
)


def is_number(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) <= 18


def number_of(key: str, text: str) -> int:
    named = {name: number for number, name in PROTOCOLS.items() if key == "proto"}
    if text.lower() not in named and not is_number(text):
        raise InputError(f"{key}: {text!r} is not a number" + " or a protocol" * bool(named))
    return named.get(text.lower()) or int(text)


def _term(word: str, hosts: Collection[str], nodes: Collection[str]) -> tuple[str, str]:
    if word in nodes:
        return "host" if word in hosts else "switch", word
    key, sign, value = (*re.split("([=:])", word, maxsplit=1), "", "")[:3]
    if sign and key in KEYS and (sign == "=" or key not in nodes):
        return key, value
    if sign == "=":
        hint = suggestion(key, KEYS) or f"; the keys are {', '.join(KEYS)}"
        raise InputError(f"where: there is no key {key!r}{hint}")
    if word.lower() in (*PROTOCOLS.values(), "syn"):  # An incident's pattern may end in `syn`.
        return "proto", word.lower().replace("syn", "tcp")
    if is_number(word):
        return "port", word
    if _ADDRESS.fullmatch(word):
        return "host", word
    if sign:
        return "flow", word
    cause = "is not a node of this run, an address, a prefix, a port, SRC:DST or KEY=VALUE"
    raise InputError(f"where: {word!r} {cause}")


def terms(text: str, hosts: Collection[str], nodes: Collection[str]) -> list[tuple[str, str]]:
    """Each word as a key and its value."""
    if len(words := text.split()) > MOST_WORDS:
        raise InputError(f"where: {len(words):,} words are over the limit of {MOST_WORDS}")
    return [_term(word, hosts, nodes) for word in words]
