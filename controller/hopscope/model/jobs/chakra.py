"""MLCommons Chakra's execution traces: a file PREFIX.RANK.et for each rank.

Their attributes mean what they do to ASTRA-sim. See docs/workload-files.md.
"""

import gzip
import heapq
import io
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from google.protobuf import proto
from google.protobuf.message import DecodeError

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.flows import MAX_FLOW_BYTES
from hopscope.model.jobs import chakra_pb2 as pb
from hopscope.model.jobs.traces import MAX_COMPUTE_PS, CollectiveCall, Kind, Operation, Trace

MAX_TRACE_BYTES = 10**9  # of one rank, unpacked

_METADATA, _SEND, _RECEIVE, _COLLECTIVE = 1, 5, 6, 7  # kinds of node
_CPU, _GPU = 0, 1
# By `comm_type`.
_COLLECTIVES = {
    0: "all-reduce",
    1: "reduce",
    2: "all-gather",
    3: "gather",
    4: "scatter",
    5: "broadcast",
    6: "all-to-all",
    7: "reduce-scatter",
    8: "reduce-scatter",
    9: "barrier",
}
_GROUP_SIZE = re.compile(r"""group_size\\?["']: *(\d{1,9})""")


@dataclass(frozen=True)
class Machine:
    """What a trace leaves to the system that it runs on."""

    dimensions: Sequence[int]
    flops: float | None
    memory_bps: int | None


class _Call(NamedTuple):
    """One rank's part in a collective."""

    operation: int
    collective: str
    size_bytes: int


def trace_files(prefix: Path) -> list[Path]:
    """By rank. One rank's file may stand for the prefix. Raises `InputError`."""
    stem = re.sub(r"\.\d+\.et$", "", str(prefix))
    folder, name = Path(stem).parent, Path(stem).name
    form = re.compile(rf"{re.escape(name)}\.(0|[1-9]\d*)\.et")
    ranks = {int(found[1]) for path in folder.glob("*.et") if (found := form.fullmatch(path.name))}
    if (missing := min({*range(len(ranks) + 1)} - ranks)) < max(len(ranks), 1):
        raise InputError(f"{stem}.{missing}.et: there is no such file, and each rank needs one")
    return [Path(f"{stem}.{rank}.et") for rank in range(len(ranks))]


def _nodes(path: Path) -> Iterator[pb.Node]:
    try:
        with path.open("rb") as file, gzip.open(file) as unpacked:
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            content = (unpacked if is_packed else file).read(MAX_TRACE_BYTES + 1)
        if len(content) > MAX_TRACE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_TRACE_BYTES // 10**6:,} MB")
        stream = io.BytesIO(content)
        if proto.parse_length_prefixed(pb.Header, stream) is None:
            raise InputError(f"{path}: the file is empty")
        while (node := proto.parse_length_prefixed(pb.Node, stream)) is not None:
            yield node
    except (DecodeError, ValueError, OverflowError, EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(
            f"{path}: cut short, or no Chakra trace in protobuf of version 0.0.4 or later"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


class _Attributes:
    def __init__(self, node: pb.Node) -> None:
        self.values: dict[str, Any] = {
            each.name: getattr(each, kind)
            for each in node.attributes
            if (kind := each.WhichOneof("value"))
        }

    def number(self, name: str, limit: float, usual: int | None = None) -> int:
        if (value := self.values.get(name, usual)) is None:
            raise ValueError(f"it has no `{name}`")
        if not isinstance(value, int | float) or not 0 <= value < limit:
            raise ValueError(f"its `{name}` is not a number from 0 to {limit - 1:,.0f}")
        return int(value)

    @property
    def tag(self) -> int:
        return self.number("comm_tag", 2**63, 0)


class _Reader:
    def __init__(self, ranks: int, machine: Machine) -> None:
        self.trace, self._machine = Trace(ranks), machine
        # By group and rank, in the order in which the rank calls them.
        self._calls: dict[str, dict[int, list[_Call]]] = defaultdict(dict)

    def _compute_ps(self, node: pb.Node, attributes: _Attributes) -> int:
        time_ps, machine = node.duration_us * units.MICROSECOND, self._machine
        operations, moved_bytes = (
            attributes.number(n, 2**64, 0) for n in ("num_ops", "tensor_size")
        )
        if operations and machine.flops:
            moving = 8 * moved_bytes / machine.memory_bps if machine.memory_bps else 0
            time_ps = round(max(operations / machine.flops, moving) * units.SECOND)
        elif operations and not time_ps:
            raise ValueError("it has `num_ops` and no duration, so give the GPU's `flops`")
        if time_ps > MAX_COMPUTE_PS:
            raise ValueError("its duration is over the limit of 24h")
        return time_ps

    def _group(self, rank: int, attributes: _Attributes) -> str:
        if (name := str(attributes.values.get("pg_name", ""))) not in ("", "0"):
            return f"process group {name}"
        involved = list(getattr(attributes.values.get("involved_dim"), "values", ()))
        if not (sizes := self._machine.dimensions) and not all(involved):
            raise ValueError("it has `involved_dim`, so give the ranks' `dimensions`")
        places = np.unravel_index(rank, sizes or [self.trace.ranks], order="F")
        involved += [not involved] * len(places)
        if all(involved[: len(places)]):
            return ""
        shared = ("*" if spans else str(n) for n, spans in zip(places, involved, strict=False))
        return f"the ranks at ({', '.join(shared)})"

    def _operation(self, rank: int, node: pb.Node) -> tuple[Operation, tuple[str, _Call] | None]:
        attributes, name = _Attributes(node), node.name or f"node {node.id}"
        on_cpu = bool(attributes.values.get("is_cpu_op"))
        if "process_group" in node.name:
            for size in map(int, _GROUP_SIZE.findall(node.inputs.values)):
                if size > self.trace.ranks:
                    raise ValueError(
                        f"its job has {size:,} ranks, and {self.trace.ranks:,} have a file"
                    )
        # PyTorch's converter gives the CPU's launch of a kernel the kernel's own kind.
        if node.type < _SEND or (on_cpu and "comm_size" not in attributes.values):
            time_ps = self._compute_ps(node, attributes) * (node.type > _METADATA)
            return Operation(rank, Kind.COMPUTE, name, time_ps, unit=_CPU if on_cpu else _GPU), None
        if node.type == _SEND:
            size_bytes = attributes.number("comm_size", MAX_FLOW_BYTES)
            peer = attributes.number("comm_dst", self.trace.ranks)
            return Operation(rank, Kind.SEND, name, size_bytes, peer, attributes.tag), None
        if node.type == _RECEIVE:
            peer = attributes.number("comm_src", self.trace.ranks)
            return Operation(rank, Kind.RECEIVE, name, 0, peer, attributes.tag), None
        if node.type != _COLLECTIVE:
            raise ValueError(f"its type, {node.type}, is unknown")
        if self.trace.ranks == 1:
            raise ValueError("it is a collective, and only rank 0 has a file")
        collective = _COLLECTIVES[attributes.number("comm_type", len(_COLLECTIVES))]
        limit = MAX_FLOW_BYTES / self.trace.ranks
        size_bytes = 0 if collective == "barrier" else attributes.number("comm_size", limit)
        call = _Call(len(self.trace.operations), collective, size_bytes)
        return Operation(rank, Kind.COLLECTIVE, name), (self._group(rank, attributes), call)

    def read(self, rank: int, path: Path) -> None:
        first, nodes = len(self.trace.operations), sorted(_nodes(path), key=lambda node: node.id)
        numbers = {node.id: first + place for place, node in enumerate(nodes)}
        if len(numbers) < len(nodes):
            raise InputError(f"{path}: two nodes have the same id")
        calls, earlier = [], []
        for node in nodes:
            try:
                operation, call = self._operation(rank, node)
                if missing := [other for other in node.data_dependencies if other not in numbers]:
                    raise ValueError(f"it depends on node {missing[0]}, which the file lacks")
                number = self.trace.add(operation)
            except ValueError as error:
                raise InputError(f"{path}: node {node.id} ({node.name[:60]}): {error}") from None
            calls += [call] if call else []
            # PyTorch's converter leaves out the roots that control dependencies name.
            named = {*node.data_dependencies, *node.control_dependencies} - {node.id}
            earlier.append([numbers[other] for other in sorted(named & numbers.keys())])
            self.trace.dependencies += ((number, other, False) for other in earlier[-1])
        order = self._order(first, earlier)
        for group, part in sorted(calls, key=lambda pair: order.get(pair[1].operation, 0)):
            self._calls[group].setdefault(rank, []).append(part)

    def _order(self, first: int, earlier: list[list[int]]) -> dict[int, int]:
        """In which one rank's operations become ready, if only computing takes time."""
        later = defaultdict(list)
        for number, others in enumerate(earlier, first):
            for other in others:
                later[other].append(number)
        left, ready_ps = list(map(len, earlier)), [0] * len(earlier)
        agenda = [(0, number) for number, count in enumerate(left, first) if not count]
        order: dict[int, int] = {}
        while agenda:
            time_ps, number = heapq.heappop(agenda)
            order[number], operation = len(order), self.trace.operations[number]
            time_ps += operation.amount * (operation.kind is Kind.COMPUTE)
            for place in (other - first for other in later[number]):
                left[place], ready_ps[place] = left[place] - 1, max(ready_ps[place], time_ps)
                if not left[place]:
                    heapq.heappush(agenda, (ready_ps[place], place + first))
        return order

    def join_collectives(self) -> None:
        """A group is the ranks that name it. Its collectives run in turn, as on a stream."""
        trace = self.trace
        for group, of_rank in self._calls.items():
            counts = {
                rank: len(of_rank.get(rank, ()))
                for rank in (of_rank if group else range(trace.ranks))
            }
            if len({*counts.values()}) > 1:
                few, many = (pick(counts, key=counts.__getitem__) for pick in (min, max))
                raise ValueError(
                    f"rank {many} has {counts[many]:,} collectives of {group or 'all ranks'}, "
                    f"and rank {few} has {counts[few]:,}"
                )
            for calls in of_rank.values():
                trace.dependencies += (
                    (b.operation, a.operation, False) for a, b in pairwise(calls)
                )
            for members in zip(*of_rank.values(), strict=True):
                self._join(members)

    def _join(self, members: Sequence[_Call]) -> None:
        trace, (_, collective, _) = self.trace, members[0]
        for call in members:
            operation = trace.operations[call.operation]
            if call.collective != collective:
                raise ValueError(
                    f"{operation.name!r} of rank {operation.rank} is {call.collective}, where "
                    f"rank {trace.operations[members[0].operation].rank} has {collective}"
                )
            trace.operations[call.operation] = operation._replace(peer=len(trace.collectives))
        sizes = [call.size_bytes for call in members]  # of each rank's input
        size_bytes = sum(sizes) if collective in ("all-gather", "gather") else max(sizes)
        if collective == "all-to-all":
            size_bytes = sum(sizes) // len(sizes)
        collective = "all-to-all" if collective == "barrier" else collective
        trace.collectives.append(
            CollectiveCall(collective, size_bytes, [call.operation for call in members])
        )


def read_chakra(prefix: Path, machine: Machine) -> Trace:
    """Raises `InputError`."""
    paths = trace_files(prefix)
    if machine.dimensions and (ranks := np.prod(machine.dimensions, dtype=float)) != len(paths):
        raise InputError(
            f"{prefix}: it has {len(paths):,} ranks, and `dimensions` has {ranks:,.0f}"
        )
    reader = _Reader(len(paths), machine)
    for rank, path in enumerate(paths):
        reader.read(rank, path)
    try:
        if not reader.trace.operations:
            raise ValueError("it has no nodes")
        reader.join_collectives()
        reader.trace.match()
    except ValueError as error:
        raise InputError(f"{prefix}: {error}") from None
    return reader.trace
