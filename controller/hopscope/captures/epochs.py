"""Turns what a replay read out from its switches into a run's rows, many epochs at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hopscope.decode.batches import LinkBatch, Numbers, Stack, SwitchBatch, decode_batch
from hopscope.decode.epochs import Epoch, FabricDecoder
from hopscope.model.flow_key import Words
from hopscope.model.records import Rows
from hopscope.model.snapshot import Cells
from hopscope.plan.nodes import Plan
from hopscope.store.writer import RunWriter
from hopscope.system import _native
from hopscope.targets.v1model.driver import BOOT
from hopscope.targets.v1model.native import NativeDevice
from hopscope.targets.v1model.registers import RegisterMap
from hopscope.targets.v1model.snapshots import (
    HAS_WIDE_DIGESTS,
    HAS_WIDE_FLOWS,
    LATEST_NS,
    UNMETERED_PACKETS,
    Registers,
    digest_rows,
    flow_rows,
    read_out,
)

_MOST_CELLS_OF_A_SMALL_EPOCH = 2_000
_NOTES = "latest_arrival", 0

Stacks = Mapping[tuple[str, int], Stack]  # of one switch, by register and first word


class _Watching:
    """Registers that have the replay read out, from now on, whatever is read of them."""

    def __init__(self, source: _native.Replay, device: NativeDevice) -> None:
        self._source, self._device = source, device
        self.ranges: list[tuple[str, int]] = []

    def read(self, register: str, first: int, words: int, words_per_row: int) -> Cells:
        self._source.watch(self._device.pipeline, register, first, words, words_per_row)
        self.ranges.append((register, first))
        if register == "latest_arrival":  # so that the wide sketches are asked for too
            marks = np.array([HAS_WIDE_FLOWS, HAS_WIDE_DIGESTS], np.uint32)
            return Cells(marks, np.ones((len(marks), 1), np.uint64))
        return self._device.read(register, first, words, words_per_row)

    def clear(self, register: str, first: int, words: int) -> None:
        self._device.clear(register, first, words)


class _Readout:
    """Registers as they were at the end of one epoch."""

    def __init__(self, stacks: Stacks, epoch: int) -> None:
        self._stacks, self._epoch = stacks, epoch

    def read(self, register: str, first: int, words: int, words_per_row: int) -> Cells:
        return self._stacks[register, first].of(self._epoch)

    def clear(self, register: str, first: int, words: int) -> None:
        """The replay has done that."""


def _switch(registers: RegisterMap, stacks: Stacks) -> SwitchBatch:
    tables = []
    for layout, banks in zip(registers.flowsets, registers.tables, strict=True):
        if layout is not None:
            bounds, indexes, limbs = stacks[banks[:2]]
            tables.append((layout, Stack(bounds, indexes, flow_rows(layout, limbs))))
    return SwitchBatch(tables, stacks["port_counters", 0])


def _link(registers: RegisterMap, first: Stacks, second: Stacks) -> LinkBatch:
    """Each switch has one meter, and nothing is written to the head that precedes its cells."""
    digests = []
    for layout, banks in zip(registers.digests, registers.pools, strict=True):
        if layout is not None:
            upstream, downstream = (
                Stack(bounds, indexes - np.uint32(1), digest_rows(layout, limbs))
                for bounds, indexes, limbs in (first[banks[:2]], second[banks[:2]])
            )
            digests.append((layout, upstream, downstream))
    notes = first[_NOTES]
    return LinkBatch(digests, notes.sums(notes.rows[:, 0] * (notes.indexes == LATEST_NS)))


class EpochWriter:
    """Small epochs that decode in full are decoded together, and the rest one by one.

    So are the neighbours of the rest, since a flowset that has stalled takes leads from them.
    """

    def __init__(
        self,
        plan: Plan,
        source: _native.Replay,
        devices: Sequence[NativeDevice],
        decoder: FabricDecoder,
        writer: RunWriter,
        epoch_ns: int,
        end_ns: int,
    ) -> None:
        """The last epoch stops with the capture, at `end_ns`."""
        self._plan = plan
        # A switch that only meters a link has no ports in the run.
        self._registers = [
            replace(RegisterMap.of(node), is_switch=not node.is_blackbox) for node in plan.nodes
        ]
        self._decoder, self._writer = decoder, writer
        self._epoch_ns, self._end_ns = epoch_ns, end_ns
        self._epochs = 0
        self._watched: list[tuple[int, tuple[str, int]]] = []
        for node, device in enumerate(devices):
            watching = _Watching(source, device)
            read_out(watching, self._registers[node], 0, BOOT, 0, 0)
            self._watched += ((node, name) for name in watching.ranges)

    def add(
        self, starts_ns: Numbers, ranges: Sequence[tuple[Words, NDArray[np.uint32], Words]]
    ) -> None:
        """Takes what `Replay.send` gives."""
        if not (count := len(starts_ns)):
            return
        stacks: list[dict[tuple[str, int], Stack]] = [{} for _ in self._registers]
        for (node, name), (bounds, indexes, limbs) in zip(self._watched, ranges, strict=True):
            stacks[node][name] = Stack(bounds.astype(np.int64), indexes, limbs)
        stops_ns = starts_ns + np.minimum(self._epoch_ns, self._end_ns - starts_ns)
        watched = [item for of_node in stacks for item in of_node.items()]
        cells = sum(
            stack.sizes for (name, _), stack in watched if name in ("flow_table", "digests")
        )
        is_small = np.asarray(cells <= _MOST_CELLS_OF_A_SMALL_EPOCH)
        for notes in (stacks[n][_NOTES] for n in self._plan.switches):  # A batch records no gaps.
            is_small[notes.epochs[notes.indexes >= UNMETERED_PACKETS]] = False
        together = np.zeros(count, bool)
        if is_small[1:-1].any():
            switches = [_switch(self._registers[n], stacks[n]) for n in self._plan.switches]
            links = [
                _link(
                    self._registers[0], stacks[link.upstream.node], stacks[link.downstream[0].node]
                )
                for link in self._plan.links
            ]
            batch = decode_batch(switches, links, is_small)
            together[1:-1] = batch.whole[:-2] & batch.whole[1:-1] & batch.whole[2:]

        changes = (np.flatnonzero(np.diff(together)) + 1).tolist()
        for first, end in pairwise([0, *changes, count]):
            if together[first]:
                numbers = np.arange(first, end) + self._epochs
                times = {"start_ns": starts_ns[first:end], "stop_ns": stops_ns[first:end]}
                self._writer.add(Rows("epochs", {"epoch": numbers, **times}))
                for rows in batch.rows(first, end, self._epochs):
                    self._writer.add(rows)
            else:
                for at in range(first, end):
                    epoch = Epoch(self._epochs + at, int(starts_ns[at]), int(stops_ns[at]))
                    self._decode(epoch, [_Readout(stack, at) for stack in stacks])
        self._epochs += count

    def finish(self) -> None:
        self._store(self._decoder.finish())
        self._writer.manifest.drained = True

    def _decode(self, epoch: Epoch, read: Sequence[Registers]) -> None:
        times = epoch.start_ns, epoch.stop_ns
        snapshots = {  # One bank serves all epochs.
            node: replace(
                read_out(of_node, self._registers[node], 0, BOOT, *times), epoch=epoch.number
            )
            for node, of_node in enumerate(read)
        }
        self._store(self._decoder.decode(epoch, snapshots))

    def _store(self, epochs: Iterable[Epoch]) -> None:
        for epoch in epochs:
            for rows in epoch.all_rows():
                self._writer.add(rows)
