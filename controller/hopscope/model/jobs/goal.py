"""GOAL schedules in text, as LogGOPSim and ATLAHS use them. A `calc` counts nanoseconds."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.flows import MAX_FLOW_BYTES, NONE
from hopscope.model.jobs.items import MAX_CHANNELS
from hopscope.model.jobs.traces import ANY, MAX_COMPUTE_PS, Kind, Operation, Trace
from hopscope.model.text_files import read_lines
from hopscope.model.topology import MAX_HOSTS

MAX_GOAL_BYTES = 10**9

_LABEL, _NUMBER = r"[a-zA-Z]\w*", r"\d{1,20}"
_OPERATION = re.compile(
    rf"""(?:(?P<label>{_LABEL})\s*:\s*)?
    (?: calc\s*(?P<time>{_NUMBER})
      | (?:send\s*(?P<sent>{_NUMBER})\s*b\s*to | recv\s*{_NUMBER}\s*b\s*from)
        \s*(?P<peer>-1|{_NUMBER}) (?:\s*tag\s*(?P<tag>-1|{_NUMBER}))? )
    (?:\s*cpu\s*(?P<cpu>\d{{1,9}}))? (?:\s*nic\s*(?P<nic>\d{{1,9}}))?""",
    re.ASCII | re.VERBOSE,
)
_DEPENDENCY = re.compile(rf"({_LABEL})\s+(i?)requires\s+({_LABEL})", re.ASCII)
_HEAD = re.compile(r"(num_ranks|rank)\s*(\d{1,9})", re.ASCII)
_COMMENT = re.compile(r"//.*|/\*.*?\*/|(/\*.*)")


def _statements(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each with its line. A brace is a statement by itself."""
    in_comment = False
    for number, line in enumerate(lines, 1):
        text = "/*" * in_comment + line
        if "/" in text:
            in_comment = any(_COMMENT.findall(text))
            text = _COMMENT.sub(" ", text)
        for part in re.split("([{}])", text) if "{" in text or "}" in text else [text]:
            if statement := part.strip():
                yield number, statement


class _Reader:
    def __init__(self) -> None:
        self.trace = Trace(0)
        self.line = 1
        self._seen: set[int] = set()

    def _rank(self, text: str) -> int:
        if not 0 <= (rank := int(text)) < self.trace.ranks:
            raise ValueError(f"there is no rank {rank}: num_ranks is {self.trace.ranks}")
        return rank

    def _operation(self, rank: int, found: re.Match[str]) -> Operation:
        name, time, sent, peer, tag, cpu, nic = found.groups()
        name = name or f"line {self.line}"
        if time:
            if (time_ps := int(time) * units.NANOSECOND) > MAX_COMPUTE_PS:
                raise ValueError(f"{time} ns are over the limit of 24h")
            return Operation(rank, Kind.COMPUTE, name, time_ps, unit=int(cpu or 0))
        if not sent:
            source = ANY if peer == "-1" else self._rank(peer)
            return Operation(rank, Kind.RECEIVE, name, 0, source, int(tag or 0))
        if int(sent) > MAX_FLOW_BYTES:
            raise ValueError(f"{sent} bytes are over the limit of 1,000 TB")
        channel = NONE if nic is None else int(nic) % MAX_CHANNELS
        return Operation(rank, Kind.SEND, name, int(sent), self._rank(peer), int(tag or 0), channel)

    def _block(self, rank: int, statements: Iterator[tuple[int, str]]) -> None:
        labels: dict[str, int] = {}
        dependencies = []
        for self.line, text in statements:
            if found := _DEPENDENCY.fullmatch(text):
                dependencies.append((self.line, found.groups()))
            elif found := _OPERATION.fullmatch(text):
                number = self.trace.add(self._operation(rank, found))
                if found["label"] and labels.setdefault(found["label"], number) != number:
                    raise ValueError(f"rank {rank} has two operations called {found['label']}")
            elif text == "}":
                break
            else:
                raise ValueError(f"{text[:60]!r} is no send, recv, calc, requires or irequires")
        else:
            raise ValueError(f"the file ends within rank {rank}")
        for line, (later, at_start, earlier) in dependencies:
            if later not in labels or earlier not in labels:
                self.line, unknown = line, earlier if later in labels else later
                raise ValueError(f"rank {rank} has no operation called {unknown}")
            self.trace.dependencies.append((labels[later], labels[earlier], bool(at_start)))

    def read(self, statements: Iterator[tuple[int, str]]) -> None:
        for self.line, text in statements:
            expected = "rank" if self.trace.ranks else "num_ranks"
            if not (found := _HEAD.fullmatch(text)) or found[1] != expected:
                raise ValueError(f"expected `{expected}` and a number, not {text[:60]!r}")
            if expected == "num_ranks":
                self.trace.ranks = int(found[2])
                if not 1 <= self.trace.ranks <= MAX_HOSTS:
                    raise ValueError(f"num_ranks is not between 1 and {MAX_HOSTS:,}")
            elif (rank := self._rank(found[2])) in self._seen:
                raise ValueError(f"rank {rank} is given twice")
            elif next(statements, (0, ""))[1] != "{":
                raise ValueError(f"a brace must follow `rank {rank}`")
            else:
                self._seen.add(rank)
                self._block(rank, statements)
        if not self.trace.operations:
            raise ValueError("it has no operations")
        if len(self._seen) < self.trace.ranks:
            missing = min({*range(self.trace.ranks)} - self._seen)
            raise ValueError(f"the file ends without rank {missing} of its {self.trace.ranks:,}")


def read_goal(path: Path) -> Trace:
    """Raises `InputError`."""
    if path.suffix == ".bin":
        raise InputError(f"{path}: give the schedule's text, from which txt2bin made this file")
    reader = _Reader()
    try:
        reader.read(_statements(read_lines(path, MAX_GOAL_BYTES)))
    except ValueError as error:
        raise InputError(f"{path}:{reader.line}: {error}") from None
    try:
        reader.trace.match()
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return reader.trace
