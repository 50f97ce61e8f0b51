"""A switch's flows in one epoch, from the decoded flowsets, narrow and wide, of its pipes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.decode.network import Held
from hopscope.model.flow_key import KEY_COLUMNS, Columns, Words, chosen_rows, joined_rows
from hopscope.model.records import UNKNOWN, Status
from hopscope.system import _native


class SwitchFlows(NamedTuple):
    columns: Columns  # a row for each flow; its `packets` and `bytes` are true, or `UNKNOWN`
    held: int
    status: Status


def _unwrapped_bytes(pipe: Held, whole_bytes: Words) -> NDArray[np.int64]:
    """What a cell's flows lack of its whole bytes belongs to the one that can have wrapped."""
    layout, rows = pipe.flowset.layout, pipe.flows.rows
    wrap = 1 << layout.byte_bits
    packets, size = rows[:, -2].astype(np.int64), rows[:, -1].astype(np.int64) % wrap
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


def _of_one_width(pipes: Sequence[Held]) -> SwitchFlows:
    """A flow may come in by several pipes. So one that is not decoded leaves no counter known."""
    found = [_of_pipe(pipe) for pipe in pipes]
    if len(found) == 1:
        return found[0]
    joined = joined_rows(pipe.columns for pipe in found)
    fields = [joined[name] for name in (*KEY_COLUMNS, "entered") if joined[name].ndim]
    ranks = [np.unique(field, return_inverse=True)[1] for field in fields]
    _, firsts, places = np.unique(ranks, axis=1, return_index=True, return_inverse=True)
    columns = chosen_rows(joined, firsts)
    for name in ("packets", "bytes"):
        columns[name] = np.zeros(len(firsts), np.int64)
        np.add.at(columns[name], places.ravel(), joined[name])
        columns[name][places.ravel()[joined[name] == UNKNOWN]] = UNKNOWN
    held = sum(pipe.held for pipe in found)
    if all(pipe.status is Status.COMPLETE for pipe in found):
        return SwitchFlows(columns, held, Status.COMPLETE)
    return SwitchFlows(_without_counters(columns), held, Status.PARTIAL)


def switch_flows(flowsets: Sequence[Held]) -> SwitchFlows:
    widths = ([held for held in flowsets if held.is_wide == wide] for wide in (False, True))
    found = [_of_one_width(pipes) for pipes in widths if pipes]
    if len(found) == 1:
        return found[0]
    columns, held, statuses = zip(*found, strict=True)
    return SwitchFlows(joined_rows(columns), sum(held), max(statuses))
