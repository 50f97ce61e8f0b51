"""The snapshots that the registers and counters of p4src/tna/ give."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopscope.errors import TargetError
from hopscope.model.flow_key import Words
from hopscope.model.snapshot import (
    PORT_COUNTER_WORDS,
    PORT_COUNTERS,
    Cells,
    Digest,
    Flowset,
    Snapshot,
    Strays,
)
from hopscope.model.wire import FRAMING
from hopscope.plan.nodes import MeterKind, NodePlan
from hopscope.targets.bfrt.arrays import BYTES, PACKETS, Arrays
from hopscope.targets.bfrt.tables import PIPE_SHIFT, Place

_PAIR, _WORD = ("first", "second"), ("f1",)
_PORT_BITS = 9
_FCS_BYTES = 4
_LEAST_FULL_QUEUE_BYTES = 32_000
_RECORDED, _DENIED, _STRAY = 1, 2, 3
_RECORDERS = {
    MeterKind.UPSTREAM: "ingress.record_upstream",
    MeterKind.DOWNSTREAM: "ingress.downstream",
    MeterKind.LINK_END: "egress.link_end",
}
_DEEPEST = "egress.count_departure.deepest"
_UNMETERED = "ingress.count_unmetered.packets"
_LOW_HALF = np.uint64(0xFFFF_FFFF)


def _whole(pair: Words) -> Words:
    """See sums.p4."""
    return np.asarray(pair[0] + (pair[1] << 30))


def _sparse(columns: Sequence[Any]) -> Cells:
    rows = np.stack(columns, axis=-1).reshape(-1, len(columns))
    indexes = np.flatnonzero(rows.any(axis=1))
    return Cells(indexes.astype(np.uint32), rows[indexes])


class ChipReadout:
    def __init__(
        self,
        arrays: Arrays,
        planned: NodePlan,
        ports: Mapping[int, int],
        meters: Sequence[Place],
        pipes: Sequence[int],
    ) -> None:
        """`ports` has the device's, by the plan's. `pipes` are those that run the program."""
        assert planned.chip is not None
        self._arrays = arrays
        self._profile = planned.chip
        self._planned = planned
        self._ports = ports
        self._meters = meters
        self._pipes = list(pipes)
        self._totals: dict[tuple[str, int], Words] = {}

    def _growth(self, name: str, bank: int, totals: Words) -> NDArray[np.int64]:
        """Since this bank's last readout. A session's first readout of each only clears it."""
        before, self._totals[name, bank] = self._totals.get((name, bank), totals), totals
        if (totals < before).any():
            raise TargetError(f"another client has cleared {name}")
        return (totals - before).astype(np.int64)

    async def _counted(
        self, name: str, bank: int, indexes: ArrayLike, fields: Sequence[str] = (PACKETS,)
    ) -> NDArray[np.int64]:
        return self._growth(name, bank, (await self._arrays.read(name, fields, indexes))[..., 0])

    def _port_indexes(self, bank: int) -> NDArray[np.int64]:
        return np.array([bank << _PORT_BITS | port for port in self._ports.values()])

    async def deepest_queues(self, bank: int) -> dict[int, int]:
        (deepest,) = await self._arrays.read(_DEEPEST, _WORD, self._port_indexes(bank), few=True)
        return dict(zip(self._ports, deepest.max(axis=1).tolist(), strict=True))

    async def _port_rows(self, bank: int) -> dict[int, Words]:
        at = self._port_indexes(bank)
        arrivals = await self._counted("ingress.count_arrival.arrivals", bank, at, (PACKETS, BYTES))
        (drops,) = await self._counted(
            "ingress.count_arrival.drops", bank, np.add.outer(at << 3, range(8))
        )
        (routed,) = await self._counted(
            "ingress.count_routed.packets", bank, np.add.outer(at << 1, range(2))
        )
        (left,) = await self._counted("egress.count_departure.packets", bank, at)
        name = "egress.count_departure.bytes"
        wire = self._growth(
            name, bank, _whole(await self._arrays.read(name, _PAIR, at)).sum(axis=1)
        )
        deepest = (await self._arrays.take(_DEEPEST, _WORD, at))[0].max(axis=1)

        columns = {
            "rx_packets": arrivals[0],
            "rx_bytes": arrivals[1] - _FCS_BYTES * arrivals[0],
            "tx_packets": left,
            "tx_bytes": wire - FRAMING * left,
            "max_queue_bytes": deepest,
            "drop_mtu": routed[:, 1],
            # A port whose queue was short lost its packets for another reason, as by going down.
            "drop_buffer": (routed[:, 0] - left) * (deepest >= _LEAST_FULL_QUEUE_BYTES),
        }
        rows = np.zeros((len(at), PORT_COUNTER_WORDS), np.uint64)
        for name, place in PORT_COUNTERS.items():
            rows[:, place] = np.maximum(
                columns[name] if name in columns else drops[:, place % 8], 0
            )
        return {port: row for port, row in zip(self._ports, rows, strict=True) if row.any()}

    async def _take_parts(
        self, control: str, parts: int, register: str, fields: Sequence[str], indexes: ArrayLike
    ) -> Words:
        """By field, part, index and pipe."""
        names = (f"{control}_{part}.{register}" for part in range(parts))
        return np.stack([await self._arrays.take(name, fields, indexes) for name in names], axis=1)

    def _place_of(self, device_port: int) -> int:
        """Of its pipe, among a register's values."""
        return self._pipes.index(device_port >> PIPE_SHIFT)

    async def _flowsets(
        self, bank: int, ports: Mapping[int, Words], unmetered: Mapping[int, int]
    ) -> list[Flowset]:
        """One for each pipe. `ports` and `unmetered` have the same bank's counters."""
        if (layout := self._planned.flowset) is None:
            return []
        cells = np.arange(layout.part_cells) + bank * layout.part_cells
        words = np.arange(layout.filter_part_words) + bank * layout.filter_part_words
        (src, dst), (both_ports, tally), (packets, size) = [
            await self._take_parts(f"ingress.flowset.{control}", layout.parts, name, _PAIR, cells)
            for control, name in (("keys", "addresses"), ("keys", "tallies"), ("counts", "totals"))
        ]
        whole = _whole(await self._arrays.take("ingress.flowset.whole_bytes", _PAIR, cells))
        (bits,) = await self._take_parts(
            "ingress.flowset.filter", layout.filter_parts, "words", _WORD, words
        )
        kind = tally >> 16 & 0x1FF
        columns = src << 32 | dst, kind << 32 | both_ports, tally & 0xFFFF, packets, size

        least = [0] * len(self._pipes)
        for port, row in ports.items():
            unsound = (int(row[PORT_COUNTERS[f"drop_{why}"]]) for why in ("not_ipv4", "malformed"))
            arrived = int(row[PORT_COUNTERS["rx_packets"]])
            least[self._place_of(self._ports[port])] += arrived - sum(unsound) - unmetered[port]
        return [
            Flowset(
                layout,
                _sparse([column[..., pipe] for column in columns]),
                _sparse([bits[..., pipe]]),
                whole[:, pipe],
                least[pipe],
            )
            for pipe in range(len(self._pipes))
        ]

    async def _cells(self, kind: MeterKind, bank: int, places: Sequence[Place]) -> list[Cells]:
        layout, bits = self._planned.digest, self._profile.digest_bits
        assert layout is not None
        slots = np.arange(max(place.slot for place in places) + 1) | bank << self._profile.slot_bits
        indexes = np.add.outer(slots << bits, range(1 << bits))
        recorder = f"{_RECORDERS[kind]}.record.part"
        words = np.concatenate(
            [
                await self._take_parts(recorder, layout.parts, name, _PAIR, indexes)
                for name in ("addresses", "fields", "tallies")
            ]
        )
        found = []
        for place in places:
            of_meter = words[:, :, place.slot]
            of_meter = (
                of_meter
                if kind is MeterKind.UPSTREAM
                else of_meter[..., self._place_of(place.port)]
            )
            # Neighbouring cells fold into one of the fabric's, as the pipes' do.
            of_meter = of_meter.reshape(len(words), layout.parts, layout.part_cells, -1)
            src, dst, both_ports, fields, time = np.bitwise_xor.reduce(of_meter[:-1], axis=-1)
            tally = of_meter[-1].sum(axis=-1) & _LOW_HALF
            rest = (fields >> 8 & 0xFF) << 56 | fields >> 16 << 40 | (fields & 0xFF) << 32
            count = tally & (1 << layout.count_bits) - 1
            found.append(_sparse([src << 32 | dst, rest | both_ports, time, tally << 32 | count]))
        return found

    async def _digests(self, bank: int) -> tuple[dict[int, Digest], dict[int, Strays]]:
        strays: dict[int, Strays] = {}
        digests, slot_bits = {}, self._profile.slot_bits
        for kind, recorder in _RECORDERS.items():
            meters = {n: place for n, place in enumerate(self._meters) if place.kind is kind}
            if not meters or (layout := self._planned.digest) is None:
                continue
            numbers = np.array([place.number for place in meters.values()])
            if kind is MeterKind.UPSTREAM:
                (recorded,) = await self._counted(
                    f"{recorder}.sent", bank, bank << slot_bits | numbers
                )
                denied = np.zeros_like(recorded)
            else:
                name, banks = f"{recorder}.outcomes", np.add.outer([0, 1 << slot_bits], numbers)
                (totals,) = await self._arrays.read(
                    name, [PACKETS], np.add.outer(banks << 2, range(4))
                )
                outcomes = self._growth(name, bank, totals[bank, ..., 0])
                recorded, denied = outcomes[:, _RECORDED], outcomes[:, _DENIED]
                late = zip(meters, totals[:, :, _STRAY, 0].sum(axis=0).tolist(), strict=True)
                strays |= {meter: Strays(count % 2**32, 0, 0) for meter, count in late if count}
            cells = await self._cells(kind, bank, list(meters.values()))
            for meter, of_meter, packets, refused in zip(
                meters, cells, recorded, denied, strict=True
            ):
                if len(of_meter.indexes) or packets or refused:
                    digests[meter] = Digest(layout, of_meter, int(refused), int(packets))
        return digests, strays

    async def read_out(self, epoch: int, boot: int, start_ns: int, stop_ns: int) -> Snapshot:
        """Reads and clears the bank of an epoch that has ended. The caller adds the times."""
        bank = epoch % 2
        ports = await self._port_rows(bank)
        (counts,) = await self._counted(_UNMETERED, bank, self._port_indexes(bank))
        unmetered = dict(zip(self._ports, counts.tolist(), strict=True))
        flowsets = await self._flowsets(bank, ports, unmetered)
        digests, strays = await self._digests(bank)
        return Snapshot(
            epoch,
            boot,
            start_ns,
            stop_ns,
            latest_arrival_ns=stop_ns,
            flowset=flowsets[0] if flowsets else None,
            later_flowsets=tuple(flowsets[1:]),
            digests=digests,
            strays=strays,
            ports=ports,
            unmetered_packets=sum(unmetered.values()),
        )
