"""A switch's flows in one epoch, from the decoded flowsets of its pipes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.decode.network import Held
from hopscope.model.flow_key import FLOWSET_ENTRY, Words
from hopscope.model.records import UNKNOWN, Status
from hopscope.system import _native

Columns = dict[str, NDArray[Any]]


class SwitchFlows(NamedTuple):
    columns: Columns  # a row for each flow; its `packets` and `bytes` are true, or `UNKNOWN`
    held: int
    status: Status


def _unwrapped_bytes(pipe: Held, whole_bytes: Words) -> NDArray[np.int64]:
    """What a cell's flows lack of its whole bytes belongs to the one that can have wrapped."""
    layout, rows = pipe.flowset.layout, pipe.flows.rows
    wrap = 1 << layout.byte_bits
    packets, size = rows[:, 2].astype(np.int64), rows[:, 3].astype(np.int64) % wrap
    cells = _native.flow_places(layout, rows)[:, 0].astype(np.intp)
    lacking = whole_bytes.astype(np.int64)
    np.subtract.at(lacking, cells, size)
    may_wrap = packets * layout.max_packet_bytes >= size + wrap
    rivals, lacking = np.bincount(cells[may_wrap], minlength=len(lacking))[cells], lacking[cells]
    adds_up = (lacking == 0) | ((lacking > 0) & (lacking % wrap == 0) & (rivals > 0))
    known = adds_up & ((lacking == 0) | (rivals == 1) | ~may_wrap)
    return np.where(known, size + lacking * may_wrap, UNKNOWN)


def _without_counters(columns: Columns) -> Columns:
    return columns | {name: np.full_like(columns[name], UNKNOWN) for name in ("packets", "bytes")}


def _of_pipe(pipe: Held) -> SwitchFlows:
    flowset, flows, columns = pipe.flowset, pipe.flows, pipe.flows.columns
    if flows.counted and flowset.whole_bytes is not None:
        # Some flow's packets have wrapped, or the registers were cleared or copied too early.
        if flowset.least_packets > int(columns["packets"].sum()):
            return SwitchFlows(_without_counters(columns), flows.held, Status.PARTIAL)
        if flows.has_bytes:
            columns["bytes"] = _unwrapped_bytes(pipe, flowset.whole_bytes)
    return SwitchFlows(columns, flows.held, flows.status)


def switch_flows(pipes: Sequence[Held]) -> SwitchFlows:
    """A flow may come in by several pipes. So one that is not decoded leaves no counter known."""
    found = [_of_pipe(pipe) for pipe in pipes]
    if len(found) == 1:
        return found[0]
    joined = {
        name: np.concatenate([pipe.columns[name] for pipe in found]) for name in found[0].columns
    }
    keys, places = np.unique([joined[name] for name in FLOWSET_ENTRY], axis=1, return_inverse=True)
    columns: Columns = dict(zip(FLOWSET_ENTRY, keys, strict=True))
    for name in ("packets", "bytes"):
        columns[name] = np.zeros(keys.shape[1], np.int64)
        np.add.at(columns[name], places.ravel(), joined[name])
        columns[name][places.ravel()[joined[name] == UNKNOWN]] = UNKNOWN
    held = sum(pipe.held for pipe in found)
    if all(pipe.status is Status.COMPLETE for pipe in found):
        return SwitchFlows(columns, held, Status.COMPLETE)
    return SwitchFlows(_without_counters(columns), held, Status.PARTIAL)
