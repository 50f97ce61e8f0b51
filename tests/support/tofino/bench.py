"""A fabric that stands still: the controller's entries and readouts, without gRPC in between.

Every name and width is checked against the compiler's schema on the way.
"""

import asyncio
from collections import defaultdict

import numpy as np

from hopscope.control.network.generation import plan_devices
from hopscope.control.new_runs import fabric_decoder, new_manifest
from hopscope.decode.epochs import Epoch
from hopscope.decode.links import LinkDecoder
from hopscope.decode.pool import Pool
from hopscope.model.tofino import front_panel
from hopscope.store.encoding import to_tables
from hopscope.targets.bfrt.arrays import BYTES, Arrays
from hopscope.targets.bfrt.installer import to_message
from hopscope.targets.bfrt.readout import ChipReadout
from hopscope.targets.bfrt.schema import Schema
from hopscope.targets.bfrt.tables import ChipTables
from hopscope.targets.v1model.driver import DirectDriver
from hopscope.targets.v1model.native import NativeDevice
from support.tofino.chip import Chip
from support.tofino.fabrics import Wires, through_chip


def device_port(connector, channel=0):
    """Neighbouring connectors are in different pipes."""
    return connector % 4 << 7 | connector // 4 * 8 + channel


class _Memory(Arrays):
    def __init__(self, chip, schema):
        self._chip, self._schema = chip, schema

    async def read(self, name, fields, indexes, *, few=False):
        table = self._schema[name]
        assert np.max(indexes) < table.size and [f.bits for f in table.key.values()] == [32]
        if name in self._chip.counters:
            assert {table.data[field].bits for field in fields} == {64}
            totals = self._chip.counters[name].sum(axis=0)[np.asarray(indexes)]
            return np.stack([totals[..., int(field == BYTES), None] for field in fields])
        assert {name: field.bits for name, field in table.data.items()} == dict.fromkeys(fields, 32)
        by_pipe = self._chip.registers[name][:, np.asarray(indexes)]
        return np.swapaxes(by_pipe, 0, -1).astype(np.uint64)

    async def write(self, name, indexes, value=0):
        self._chip.registers[name][:, indexes] = value


class BenchChip:
    def __init__(self, planned, numbers, clock):
        self.chip = Chip(planned.chip.name)
        self.schema = Schema(planned.chip.schema_file.read_bytes())
        self.ports = {number: device_port(*front_panel(number)) for number in numbers}
        self._through = through_chip(self.chip, numbers, device_port, clock)
        self.install(planned)
        meters, memory = self.tables.meters(), _Memory(self.chip, self.schema)
        self._readout = ChipReadout(memory, planned, self.ports, meters, range(4))

    def install(self, planned):
        self.tables = ChipTables(planned, self.ports)
        self._install(self.tables.entries().items())

    def renew_lease(self):
        if "ingress.lease.end" in self.chip.registers:
            self.chip.registers["ingress.lease.end"][:] = 0

    def forward(self, *arrival, **departure):
        self.renew_lease()
        return self._through(*arrival, **departure)

    def turn(self, live):
        self._install(self.tables.epochs(live, (live - 1, live)))

    def _install(self, entries):
        for key, call in entries:
            table, match = self.schema[key.table], dict(key.match or ())
            assert match.keys() == table.key.keys(), key
            assert dict(call.params).keys() == table.actions[call.action].params.keys(), call
            to_message(table, key, call)
            action = f"{key.table.rpartition('.')[0]}.{call.action}"
            priority = match.pop("$MATCH_PRIORITY", 0)
            self.chip.write(key.table, key.match and match, action, dict(call.params), priority)

    def read_out(self, epoch, now_ns):
        return asyncio.run(self._readout.read_out(epoch, 1, 0, now_ns))


class BenchV1Model(NativeDevice):
    def __init__(self, planned, _, clock):
        super().__init__(planned)
        self._driver, self._clock = DirectDriver(self, planned), clock
        self.turn = self._driver.turn

    def forward(self, port, sent, **departure):
        return self.pipeline.process(sent, port, self._clock(), self._clock(), **departure)

    def read_out(self, epoch, now_ns):
        return self._driver.read_out(epoch, 0, now_ns)


class Bench:
    """Its hosts have no meters. Time stands at `now_ns`, and then `tick_ns` later each time."""

    def __init__(self, fabric, now_ns=10**9, tick_ns=0):
        self.planned = plan_devices(fabric)
        self._plan = plan = self.planned.plan
        self.now_ns, self._tick_ns, self.live = now_ns, tick_ns, -2
        self.switches = {}
        for node in plan.switches:
            planned = plan.nodes[node]
            kind = BenchChip if planned.chip else BenchV1Model
            self.switches[planned.name] = kind(planned, fabric.wiring[node], self._clock)
        self.wires = Wires(fabric, {name: switch.forward for name, switch in self.switches.items()})
        self._manifest = new_manifest(plan, "bench", 0, 1, {})
        self._decoder = fabric_decoder(plan, LinkDecoder(plan.links, Pool()), True, Pool())
        for _ in range(2):  # a bank's first readout only clears it
            self.snapshots()

    def _clock(self):
        self.now_ns += self._tick_ns
        return self.now_ns

    def turn(self, live):
        for switch in self.switches.values():
            switch.turn(live)

    def snapshots(self):
        """Ends the live epoch."""
        ended, self.live = self.live, self.live + 1
        self.turn(self.live)
        read = (switch.read_out(ended, self.now_ns) for switch in self.switches.values())
        return dict(zip(self._plan.switches, read, strict=True))

    def decode(self, snapshots=None):
        """Ends the live epoch. Gives the rows of each table, with a link's ends by name."""
        snapshots = snapshots or self.snapshots()
        epoch = Epoch(self.live - 1, 0, self.now_ns)
        self._decoder.decode(epoch, snapshots)
        self._decoder.finish()
        tables = defaultdict(list)
        for rows in epoch.all_rows():
            for name, table in to_tables([rows], self._manifest).items():
                tables[name] += table.to_pylist()
        for row in (row for rows in tables.values() for row in rows if "link" in row):
            link = self._plan.links[row["link"]]
            row["link"] = (
                f"{self._plan.nodes[link.source].name}:{self._plan.nodes[link.target].name}"
            )
        return tables
