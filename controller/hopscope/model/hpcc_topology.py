"""Topologies in the text format of the HPCC authors' simulator, and of its forks.

Three counts (nodes, switches, links), the switches' ids, and then for each link its two nodes,
rate, delay and error rate. Line breaks mean nothing, and what follows the last link is ignored.
The forks have more in their first line: see docs/hpcc-files.md.
"""

import re
from pathlib import Path

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.documents import WrongAt
from hopscope.model.text_files import after_title
from hopscope.model.tokens import Tokens, count, decimal
from hopscope.model.topology import (
    MAX_SWITCHES,
    Host,
    Link,
    Topology,
    check_counts,
    default_address,
)

_NUMBER_THEN_UNIT = re.compile(r"(?<=\d)[ \t]+(?=(?:[kmgt]?i?b(?:it)?(?:ps|/s)|[pnumµ]?s)\b)", re.I)
_NODES, _SWITCHES, _LINKS = (f"the number of {what}" for what in ("nodes", "switches", "links"))
_OTHER = "the first line"


def _header(tokens: Tokens) -> list[str]:
    """What each word ahead of the switches' ids is."""
    ahead = tokens.peek(8)
    words = [word for line, word in ahead if line == ahead[0][0]]
    if len(words) in (6, 7) and words[5][0].isalpha():  # SimAI, which counts NVSwitches apart
        return [_NODES, _OTHER, _SWITCHES, _SWITCHES, _LINKS] + [_OTHER] * (len(words) - 5)
    if len(words) in (4, 6) and words[1].isdecimal():
        # ns3-datacenter, if the first link's delay is where that would have it.
        _, delay = tokens.peek(len(words) + min(int(words[1][:9]), MAX_SWITCHES) + 4)[-1]
        if delay.endswith("s"):
            return [_NODES, _SWITCHES, _OTHER, _LINKS] + [_OTHER] * (len(words) - 4)
    return [_NODES, _SWITCHES, _LINKS]


def parse_hpcc_topology(path: Path, text: str, *, skip_unlinked: bool = False) -> Topology:
    """`skip_unlinked` leaves out the nodes that have no link, which are otherwise an error."""
    tokens = Tokens(after_title(_NUMBER_THEN_UNIT.sub("", text)))
    lines: list[int] = []
    try:
        counts = dict.fromkeys((_NODES, _SWITCHES, _LINKS, _OTHER), 0)
        for what in _header(tokens):
            counts[what] += tokens.take(what, len if what == _OTHER else count)
        nodes, switch_count, link_count, _ = counts.values()
        check_counts(nodes - switch_count, switch_count, link_count)

        def node(token: str) -> int:
            if (number := count(token)) >= nodes:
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
            loss = tokens.take(f"the error rate of {which}", decimal)
            links.append(Link(names[a], names[b], rate, delay, loss))
        if skip_unlinked:
            linked = {end for link in links for end in (link.a, link.b)}
            names = {number: name for number, name in names.items() if name in linked}
        hosts = [Host(name, (default_address(n),)) for n, name in names.items() if name[0] == "h"]
        return Topology(hosts, [names[number] for number in switches if number in names], links)
    except WrongAt as error:
        kind, index = error.place
        line = f":{lines[int(index)]}" if kind == "links" else ""
        raise InputError(f"{path}{line}: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}:{tokens.line}: {error}") from None
