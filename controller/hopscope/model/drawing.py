"""Draws each item of traffic, and joins them into one list of flows with their dependencies."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hopscope.model.documents import WrongAt, suggestion
from hopscope.model.flows import NONE, Drawn, Flows, Gates, Ints
from hopscope.model.profile import Profile
from hopscope.model.topology import Topology
from hopscope.model.traffic import Item

_SEED_STREAM = 1
_FIRST_PORT = 10_000


def job_names(traffic: Sequence[Item]) -> list[str | None]:
    """Of each item. Raises `WrongAt` for an `after` that names no job which is wholly above it."""
    names = [item.job_name(number) for number, item in enumerate(traffic)]
    last = {name: number for number, name in enumerate(names) if name is not None}
    for number, item in enumerate(traffic):
        for name in item.after:
            if name not in last:
                raise WrongAt((number, "after"), f"unknown job {name!r}{suggestion(name, last)}")
            if last[name] >= number:
                cause = f"all of job {name!r} must come above what waits for it"
                raise WrongAt((number, "after"), cause)
    return names


def _count_within(groups: Ints) -> Ints:
    """For each item, how many before it are in its group."""
    order = np.argsort(groups, kind="stable")
    counts = np.empty_like(groups)
    counts[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return counts


def _source_ports(src: Ints, dst: Ints, profile: Profile, tcp: bool) -> Ints:
    if tcp:  # a socket has its port to itself
        return _FIRST_PORT + _count_within(src) % (65_536 - _FIRST_PORT)
    if profile.counts_ports_one_way:
        return (_FIRST_PORT + _count_within(src << 32 | dst)) % 65_536
    # Counted for both directions of a pair at once, so that no flow looks like another's ACKs.
    pair = np.minimum(src, dst) << 32 | np.maximum(src, dst)
    return _FIRST_PORT + _count_within(pair) % (65_536 - _FIRST_PORT)


def _joined(parts: Iterable[ArrayLike], kind: DTypeLike = np.int64) -> NDArray[Any]:
    return np.concatenate([np.zeros(0, kind), *parts], dtype=kind, casting="unsafe")


def _gates(
    traffic: Sequence[Item], drawn: Sequence[Drawn], names: Sequence[str | None]
) -> tuple[list[Ints], Gates]:
    """What each item's flows wait for. Flows are numbered here as they were drawn."""
    members: dict[str | None, list[Ints]] = {}
    waits, counted, counting = [], [], []
    delays: list[int] = []
    planned: list[int] = []
    first = 0
    for item, flows, name in zip(traffic, drawn, names, strict=True):
        gate = np.full(len(flows.src), len(delays) if item.after else NONE)
        if item.after:
            counted.append(_joined(ids for job in set(item.after) for ids in members[job]))
            counting.append(np.full(len(counted[-1]), len(delays)))
            delays.append(item.delay_ps)
        if flows.awaits is not None:
            later = np.flatnonzero(flows.awaits[:, 0] != NONE)
            gate[later] = len(delays) + np.arange(len(later))
            counted.append(first + flows.awaits[later].ravel())
            counting.append(np.repeat(gate[later], flows.awaits.shape[1]))
            delays += [0] * len(later)
        planned += [item.start_ps] * (len(delays) - len(planned))
        waits.append(gate)
        if name is not None:
            members.setdefault(name, []).append(first + np.arange(len(gate)))
        first += len(gate)
    return waits, Gates(_joined([delays]), _joined([planned]), _joined(counted), _joined(counting))


def draw_flows(
    traffic: Sequence[Item],
    topology: Topology,
    duration_ps: int,
    seed: int,
    profile: Profile,
    tcp: bool = False,
) -> Flows:
    """Each item has its own random stream, so adding one leaves the others' flows as they were."""
    drawn = [
        item.draw(topology, duration_ps, np.random.default_rng([seed, _SEED_STREAM, number]))
        for number, item in enumerate(traffic)
    ]
    order = np.argsort(_joined(flows.start_ps for flows in drawn), kind="stable")

    def column(parts: Iterable[ArrayLike], kind: DTypeLike = np.int64) -> NDArray[Any]:
        whole = (np.broadcast_to(p, flows.src.shape) for p, flows in zip(parts, drawn, strict=True))
        return _joined(whole, kind)[order]

    names = job_names(traffic)
    jobs = {name: n for n, name in enumerate(dict.fromkeys(filter(None, names)))}
    waits, gates = _gates(traffic, drawn, names)
    counted = np.argsort(order)[gates.flow]
    pairs = np.argsort(counted, kind="stable")
    priorities = (
        next(p for p in (item.priority, flows.priority, profile.usual_priority) if p is not None)
        for item, flows in zip(traffic, drawn, strict=True)
    )
    limits = [item.limit_bps or 0 for item in traffic]
    src, dst = column(flows.src for flows in drawn), column(flows.dst for flows in drawn)
    return Flows(
        column(flows.start_ps for flows in drawn),
        src,
        dst,
        column(flows.size_bytes for flows in drawn),
        _source_ports(src, dst, profile, tcp),
        column((flows.dport for flows in drawn), np.uint16),
        column(priorities, np.uint8),
        column(limits) if any(limits) else np.broadcast_to(np.int64(0), src.shape),
        column((NONE if name is None else jobs[name] for name in names), np.int32),
        column(waits, np.int32),
        tuple(jobs),
        gates._replace(flow=counted[pairs], gate=gates.gate[pairs]),
    )
