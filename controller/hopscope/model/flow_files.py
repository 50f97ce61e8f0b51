"""Flow files in the text format of the HPCC authors' simulator, and of its forks.

A count, and then for each flow its source, destination, priority, destination port, size in bytes
and start in seconds. conweave-ns3 has no port. What follows the last flow is ignored.
The same item also takes htsim's connection matrices.
"""

from array import array
from collections.abc import Callable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field, PrivateAttr

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.documents import Time, WrongAt
from hopscope.model.faults import LinkDown
from hopscope.model.file_items import FromFiles, RelativePath
from hopscope.model.flows import (
    BACKGROUND_PORT,
    MAX_FLOW_BYTES,
    MAX_LISTED_FLOWS,
    NONE,
    Drawn,
    Ints,
)
from hopscope.model.jobs.connection_matrix import HEADINGS, read_matrix
from hopscope.model.text_files import after_title, read_lines, rows
from hopscope.model.tokens import Tokens, count, decimal
from hopscope.model.topology import Topology
from hopscope.model.traffic import Item

MAX_FLOW_FILE_BYTES = 10**9
_LATEST_START_SECONDS = 86_400


class FlowList(NamedTuple):
    flows: Drawn  # in the file's order
    goes_on: bool  # more records follow those that it declares
    failures: Sequence[LinkDown] = ()


def _between(least: int, most: int) -> Callable[[str], int]:
    def parse(word: str) -> int:
        if not least <= (number := count(word)) <= most:
            raise ValueError(f"{word} is not between {least} and {most:,}")
        return number

    return parse


def _start_ps(word: str) -> int:
    if (seconds := decimal(word)) > _LATEST_START_SECONDS:
        raise ValueError(f"{word} seconds are over the limit of 24h")
    return round(seconds * 1e9) * units.NANOSECOND


def _lacks_ports(tokens: Tokens, declared: int) -> bool:
    """True if the first records have five words to a line."""
    lines = [line for line, _ in tokens.peek(11)]
    return bool(lines) and all(lines.count(line) == 5 for line in lines[: 5 * min(declared, 2)])


def read_flow_file(path: Path, topology: Topology) -> FlowList:
    """Host `n` is the one called `h<n>`. Raises `InputError`."""
    hosts = {host.name: node for node, host in enumerate(topology.hosts)}

    def host(word: str) -> int:
        if (name := f"h{count(word)}") not in hosts:
            is_switch = f"s{name[1:]}" in topology.switches
            raise ValueError(
                f"node {word} is {'a switch' if is_switch else 'no host of the topology'}"
            )
        return hosts[name]

    tokens = Tokens(after_title(read_lines(path, MAX_FLOW_FILE_BYTES)))
    take, records = tokens.take, array("q")
    which = ""
    try:
        declared = take("the number of flows", _between(0, MAX_LISTED_FLOWS))
        count_line, portless = tokens.line, _lacks_ports(tokens, declared)
        priority, port, size = (
            _between(0, 7),
            _between(0, 65_535),
            _between(1 - portless, MAX_FLOW_BYTES),
        )
        for number in range(1, declared + 1):
            which = f"flow {number:,} of the {declared:,} that line {count_line} declares: "
            src, dst = take("its source", host), take("its destination", host)
            if src == dst:
                raise ValueError(f"it is from {topology.names[src]} to itself")
            records.extend(
                (
                    src,
                    dst,
                    take("its priority", priority),
                    BACKGROUND_PORT if portless else take("its port", port),
                    take("its size", size) or 1,
                    take("its start", _start_ps),
                )
            )
    except ValueError as error:
        raise InputError(f"{path}:{tokens.line}: {which}{error}") from None
    columns = np.frombuffer(records, np.int64).reshape(-1, 6).T
    flows = Drawn(*(columns[place] for place in (5, 0, 1, 4, 3, 2)))
    return FlowList(flows, any(word.isdecimal() for _, word in tokens.peek(1)))


def _read(path: Path, topology: Topology) -> FlowList:
    lines = rows(read_lines(path, MAX_FLOW_FILE_BYTES))
    # A title may come first.
    for number, words in islice(lines, 2):
        if words[0].lower() in HEADINGS and words[1:] and words[1].isdecimal():
            flows, failures = read_matrix(path, chain([(number, words)], lines), topology)
            return FlowList(flows, False, failures)
    return read_flow_file(path, topology)


class FlowFile(FromFiles, Item):
    """The file's time `origin` is the item's `start`. By default that is the whole second in which
    its first flow starts."""

    path: RelativePath = Field(alias="flows")
    """The path of a flow file in the HPCC simulator's format, or of htsim's connection matrix."""
    origin_ps: Time | None = Field(None, alias="origin")
    """The time in the file that becomes the item's `start`. By default it is the whole second of
    the first flow."""

    _listed: FlowList = PrivateAttr()

    @property
    def failures(self) -> Sequence[LinkDown]:
        return self._listed.failures

    def job_name(self, number: int) -> str | None:
        """A connection matrix is a job by itself."""
        return self.job or (self._listed.flows.graph and f"flows-{number}")

    @property
    def goes_on(self) -> bool:
        return self._listed.goes_on

    def check(self, topology: Topology) -> None:
        self._listed = _read(self.path, topology)
        self.check_digest()
        if np.any(self._timed_starts_ps() < (self.origin_ps or 0)):
            raise WrongAt(("origin",), f"{self.path} has flows that start before it")

    def _timed_starts_ps(self) -> Ints:
        flows = self._listed.flows
        return flows.start_ps[flows.graph.step_of_flow == NONE] if flows.graph else flows.start_ps

    def expected_flows(self, topology: Topology, duration_ps: int) -> float:
        return len(self._listed.flows.src)

    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> Drawn:
        flows = self._listed.flows
        origin_ps = self.origin_ps
        if origin_ps is None:
            origin_ps = int(min(self._timed_starts_ps(), default=0)) // units.SECOND * units.SECOND
        return flows._replace(start_ps=self.start_ps + np.maximum(flows.start_ps - origin_ps, 0))
