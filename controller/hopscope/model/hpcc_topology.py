"""Topologies in the text format of the HPCC authors' simulator.

Three counts (nodes, switches, links), the switches' ids, and then for each link its two nodes,
rate, delay and error rate. Line breaks mean nothing, and what follows the last link is ignored.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.documents import WrongAt
from hopscope.model.text_files import after_title
from hopscope.model.topology import Host, Link, Topology, check_counts, default_address

T = TypeVar("T")

_NUMBER_THEN_UNIT = re.compile(r"(?<=\d)[ \t]+(?=(?:[kmgt]?i?b(?:it)?(?:ps|/s)|[pnumµ]?s)\b)", re.I)


class _Tokens:
    def __init__(self, text: str) -> None:
        joined = _NUMBER_THEN_UNIT.sub("", text)
        self._tokens = ((line, field) for line, fields in after_title(joined) for field in fields)
        self.line = 1

    def take(self, what: str, parse: Callable[[str], T]) -> T:
        self.line, token = next(self._tokens, (self.line, ""))
        if not token:
            raise ValueError(f"the file ends before {what}")
        try:
            return parse(token)
        except ValueError as error:
            raise ValueError(f"{what}: {error}") from None


def _count(token: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", token):
        raise ValueError(f"{token!r} is not a whole number")
    return int(token)


def _share(token: str) -> float:
    if not re.fullmatch(r"[0-9.]+(e[-+]?[0-9]+)?", token, re.I):
        raise ValueError(f"{token!r} is not a number")
    return float(token)


def parse_hpcc_topology(path: Path, text: str) -> Topology:
    tokens = _Tokens(text)
    lines: list[int] = []
    try:
        nodes = tokens.take("the number of nodes", _count)
        switch_count = tokens.take("the number of switches", _count)
        link_count = tokens.take("the number of links", _count)
        check_counts(nodes - switch_count, switch_count, link_count)

        def node(token: str) -> int:
            if (number := _count(token)) >= nodes:
                raise ValueError(f"unknown node {number}: the file declares {nodes} nodes")
            return number

        switches = [tokens.take("a switch's id", node) for _ in range(switch_count)]
        names = {number: f"h{number}" for number in range(nodes)}
        names |= {number: f"s{number}" for number in switches}
        links = []
        for number in range(1, link_count + 1):
            which = f"link {number} of {link_count}"
            a = tokens.take(which, node)
            lines.append(tokens.line)
            b = tokens.take(which, node)
            rate = tokens.take(f"the rate of {which}", units.parse_rate)
            delay = tokens.take(f"the delay of {which}", units.parse_time)
            loss = tokens.take(f"the error rate of {which}", _share)
            links.append(Link(names[a], names[b], rate, delay, loss))
        hosts = [Host(name, default_address(n)) for n, name in names.items() if name[0] == "h"]
        return Topology(hosts, [names[number] for number in switches], links)
    except WrongAt as error:
        kind, index = error.place
        line = f":{lines[int(index)]}" if kind == "links" else ""
        raise InputError(f"{path}{line}: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}:{tokens.line}: {error}") from None
