"""Decodes many small epochs at once, with the rows that `FabricDecoder` would give for each.

An epoch of a few packets costs next to nothing to peel, and far more to wrap in arrays of its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.decode.digests import packet_columns
from hopscope.decode.flowsets import DecodedFlows
from hopscope.model.flow_key import Columns, Words, chosen_rows, joined_rows
from hopscope.model.records import Rows, Status
from hopscope.model.snapshot import PORT_COUNTERS, Cells, DigestLayout, FlowsetLayout, packets_in
from hopscope.system import _native

Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Only a flowset that stalls needs its filter, and that is decoded again, alone.
_NO_FILTER = Cells(np.zeros(0, np.uint32), np.zeros((0, 1), np.uint64))


class Stack(NamedTuple):
    """One array's cells in consecutive epochs. Those of epoch n begin at `bounds[n]`."""

    bounds: Numbers
    indexes: NDArray[np.uint32]
    rows: Words

    @property
    def sizes(self) -> Numbers:
        return np.diff(self.bounds)

    @property
    def epochs(self) -> Numbers:
        """Of each cell."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def of(self, epoch: int) -> Cells:
        of_epoch = slice(*self.bounds[epoch : epoch + 2])
        return Cells(self.indexes[of_epoch], self.rows[of_epoch])

    def each(self, epochs: Numbers) -> Iterator[Any]:
        """As `of`, in plain pairs, which are quicker to make."""
        _, indexes, rows = self
        ends = zip(self.bounds[epochs].tolist(), self.bounds[epochs + 1].tolist(), strict=True)
        return ((indexes[first:end], rows[first:end]) for first, end in ends)

    def equals(self, other: "Stack") -> Mask:
        """For each epoch."""
        same = self.sizes == other.sizes
        ours, theirs = same.repeat(self.sizes), same.repeat(other.sizes)
        differs = self.indexes[ours] != other.indexes[theirs]
        differs |= (self.rows[ours] != other.rows[theirs]).any(axis=1)
        same[self.epochs[ours][differs]] = False
        return np.asarray(same)

    def sums(self, values: NDArray[Any]) -> Numbers:
        """For each epoch, of a value for each cell."""
        return np.diff(np.append(0, values.astype(np.int64)).cumsum()[self.bounds])


class SwitchBatch(NamedTuple):
    tables: Sequence[tuple[FlowsetLayout, Stack]]  # of its narrow flowset, and of any wide one
    ports: Stack


class LinkBatch(NamedTuple):
    """Of a link that has one downstream meter, with no ACL ahead of it."""

    digests: Sequence[tuple[DigestLayout, Stack, Stack]]  # for each width: upstream, downstream
    latest_ns: Numbers  # the upstream node's latest arrival in each epoch


@dataclass(frozen=True)
class DecodedBatch:
    whole: Mask  # the epochs that were decoded in full. The rows of the others mean nothing.
    tables: Mapping[str, Columns]  # by epoch, counted from the batch's first

    def rows(self, first: int, end: int, numbered_from: int) -> Iterator[Rows]:
        for table, columns in self.tables.items():
            within = slice(*np.searchsorted(columns["epoch"], (first, end)))
            chosen = chosen_rows(columns, within)
            yield Rows(table, chosen | {"epoch": chosen["epoch"] + numbered_from})


def _numbers(values: Sequence[Any]) -> Numbers:
    return np.array(values, np.int64)


def _flows(node: int, switch: SwitchBatch, chosen: Mask, whole: Mask) -> Iterator[Rows]:
    held, decoded = np.zeros((2, len(chosen)), np.int64)
    used = np.zeros(len(chosen), bool)
    for layout, stack in switch.tables:
        if not len(epochs := np.flatnonzero(chosen & (stack.sizes > 0))):
            continue
        found = (_native.decode_flowset(layout, table, _NO_FILTER) for table in stack.each(epochs))
        rows, counts, _, balanced = zip(*found, strict=True)
        sizes = _numbers(list(map(len, rows)))
        whole[epochs] &= np.array(balanced)
        held[epochs] += counts
        decoded[epochs] += sizes
        used[epochs] = True
        flows = DecodedFlows(layout, np.concatenate(rows), sum(counts), True, True)
        yield Rows("flows", {"switch": node, "epoch": epochs.repeat(sizes), **flows.columns})
    summary = {"epoch": np.flatnonzero(used), "held": held[used], "decoded": decoded[used]}
    yield Rows("flowsets", {"switch": node, **summary, "status": Status.COMPLETE})


def _ports(node: int, ports: Stack) -> Rows:
    counters = {name: ports.rows[:, place] for name, place in PORT_COUNTERS.items()}
    return Rows("ports", {"switch": node, "epoch": ports.epochs, "port": ports.indexes, **counters})


def _losses(number: int, link: LinkBatch, chosen: Mask, whole: Mask) -> Iterator[Rows]:
    sent, lost, extra, used = np.zeros((4, len(chosen)), np.int64)
    for layout, upstream, downstream in link.digests:
        sent += upstream.sums(packets_in(upstream.rows) * (upstream.indexes < layout.part_cells))
        used += upstream.sizes + downstream.sizes
        if not len(epochs := np.flatnonzero(chosen & ~upstream.equals(downstream))):
            continue
        cells = zip(upstream.each(epochs), downstream.each(epochs), strict=True)
        found = (_native.decode_digests(layout, left, [came]) for left, came in cells)
        rows, copies, _, peeled, _ = zip(*found, strict=True)
        sizes = _numbers(list(map(len, rows)))
        whole[epochs] &= np.array(peeled)
        lost[epochs] += sizes
        extra[epochs] += copies
        epochs = epochs.repeat(sizes)
        packets = packet_columns(layout, np.concatenate(rows), link.latest_ns[epochs])
        yield Rows("lost_packets", {"link": number, "epoch": epochs, **packets})

    epochs = np.flatnonzero(used)
    counts = {"sent": sent, "lost": lost, "decoded": lost, "extra": extra}
    columns = {name: column[epochs] for name, column in counts.items()}
    columns["epoch"] = epochs
    yield Rows("link_epochs", {"link": number, **columns, "intended": 0, "status": Status.COMPLETE})


def _by_epoch(parts: Sequence[Rows]) -> Columns:
    joined = joined_rows((part.columns for part in parts), counted_by="epoch")
    return chosen_rows(joined, np.argsort(joined["epoch"], kind="stable"))


def decode_batch(
    switches: Sequence[SwitchBatch], links: Sequence[LinkBatch], chosen: Mask
) -> DecodedBatch:
    """Decodes the `chosen` epochs, each flowset alone."""
    whole, parts = chosen.copy(), list[Rows]()
    for node, switch in enumerate(switches):
        parts += *_flows(node, switch, chosen, whole), _ports(node, switch.ports)
    for number, link in enumerate(links):
        parts += _losses(number, link, chosen, whole)
    tables = dict.fromkeys(part.table for part in parts)
    return DecodedBatch(
        whole, {table: _by_epoch([p for p in parts if p.table == table]) for table in tables}
    )
