"""The translation against real BMv2: every output byte, and every register word that is read.

Nothing is masked. The programs read no queue depth from BMv2, only its two timestamps, and they
leave both in registers. Those are read back after each frame, and the translation is given them.
`make recording` writes tests/p4/data again, for machines without BMv2.
"""

import gzip
import json
import os
import random
import struct
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hopscope.model.flow_key import WITH_IPV6, WITH_TUNNELS
from hopscope.model.snapshot import PORT_COUNTERS
from hopscope.plan import tofino
from hopscope.plan.nodes import AllowedPorts, Balancing, Derouting, Keys, Pint, Ramp
from hopscope.system import _native
from hopscope.targets.v1model import in_band
from hopscope.targets.v1model.balancing import choice_entries, mode_entries
from hopscope.targets.v1model.entries import entries
from hopscope.targets.v1model.native import NativeDevice
from hopscope.targets.v1model.tables import (
    flowset_entries,
    key_entries,
    meter_entries,
)
from support import bench_switch as bench
from support.bmv2 import ORDERED_PORTS, running_bmv2
from support.varied_frames import varied_frame

DATA = Path(__file__).parent / "data"
STAMPING = "egress.admit_int.ports"
EPOCHS = (65534, 65535, 0, 1, 2)  # through the wrap
KEYS = (
    *[Keys(WITH_TUNNELS)] * 2,
    Keys(WITH_IPV6),
    Keys(forms=False),
    Keys(WITH_TUNNELS, True, True),
)
DAHU = Balancing(derouting=Derouting(20, 20, 30), ways_back={bench.TRUNK_A: 1 << bench.TRUNK_A})
BALANCES = (
    *[Balancing()] * 2,
    Balancing(flowlet_gap_ns=50_000_000),
    Balancing(adaptive_rates_bps=dict.fromkeys(ORDERED_PORTS[:3], 10**5)),
    DAHU,
)
PORTS = {"switch": ORDERED_PORTS, "host": (bench.EDGE, 258, 6, 262)}
PLANS = {"switch": bench.SWITCH_PLAN, "host": bench.HOST_PLAN}
REGISTERS = {"switch": bench.SWITCH, "host": bench.HOST}


def balanced(balancing):
    return replace(bench.SWITCH_PLAN, balancing=balancing)


def first_entries(program):
    if program == "host":
        return bench.host_entries()
    # Slow enough for queues to build. The longest frames overflow the first, whenever they come.
    mirrors = [
        bench.mirror_entry(port, 30_000 * n * n, 1200 * n)
        for n, port in enumerate(ORDERED_PORTS, start=1)
    ]
    rates = dict.fromkeys(ORDERED_PORTS, 10**5)
    units = {"rate_code": 1, "label": 7, "time_shift": 3, "tx_shift": 2, "queue_shift": 1}
    schemes = [
        bench.signal_entry(ecn=dict.fromkeys(rates, Ramp(50, 1000, 0.9)), seed=5),
        bench.signal_entry(pint=Pint(20 * 10**9, 1.05, rates), seed=6),
        entries(STAMPING, "report", {"port": ORDERED_PORTS[::2]}, units),
        entries(STAMPING, "report_arrivals", {"port": ORDERED_PORTS[1::2]}, units),
    ]
    usual = [batch for batch in bench.switch_entries() if batch.table != STAMPING]
    allowed = AllowedPorts(1 << bench.TRUNK_A, 1 << bench.TRUNK_B | 1 << bench.EDGE, 0)
    routes = bench.SWITCH_PLAN.routes
    prefixes = [route._replace(allowed=allowed) for route in routes.prefixes if route.size > 1]
    choices = choice_entries(balanced(DAHU), routes._replace(prefixes=prefixes))
    return [*usual, *mirrors, *schemes, *choices]


def turn_entries(program, epoch, from_ns):
    planned = bench.turn(epoch, REGISTERS[program], from_ns)
    if program == "switch":
        hashes = {"parts": 4 - epoch % 2, "filter_parts": 8 - epoch % 5}
        changed = replace(bench.SWITCH_PLAN, flowset=replace(bench.FLOWSET, **hashes))
        planned.append(flowset_entries(changed, bench.SWITCH)[0])
        mode = balanced(BALANCES[EPOCHS.index(epoch)])
        planned += mode_entries(replace(mode, trim_bytes={0: 1} if epoch == 0 else {}))
    planned += key_entries(replace(PLANS[program], keys=KEYS[EPOCHS.index(epoch)]))
    return planned


def meters_of(program, epoch):
    """In one epoch, the cells are a Tofino's."""
    layout = replace(tofino.digest_layout(1, 0.1), part_cells=16) if epoch == 1 else bench.DIGEST
    changed = replace(PLANS[program], digest=layout, delay_bias=None)
    return meter_entries(changed, REGISTERS[program])


def whole_readout(program, operation):
    words = {"latest_arrival": 32, "serials": 512, **REGISTERS[program].sizes}
    requests = [
        in_band.request(operation, name, at)
        for name, size in words.items()
        for at in range(0, size, 16)
    ]
    if program == "switch":
        for port in (*ORDERED_PORTS, in_band.CPU_PORT):
            requests += [
                in_band.request(operation, "port_counters", (bank * 512 + port) * 16)
                for bank in (0, 1)
            ]
            requests.append(in_band.request(operation, "queue_mirrors", port * 4))
        requests += [in_band.request(operation, "dahu_loads", at) for at in (0, 720, 736)]
    return requests


def first_word(reply):
    return struct.unpack_from("!Q", in_band.parse_reply(reply).words, 8)[0]


def observe(switch, program, port, frame):
    """One step of a transcript: the frame, BMv2's two timestamps, and what came out."""
    output = switch.send(port, frame)
    if output is not None and output[0] == in_band.CPU_PORT:
        arrival_ns = departure_ns = struct.unpack_from("!Q", output[1], 26)[0]
    else:
        left_by = () if program == "host" else ORDERED_PORTS if output is None else output[:1]
        requests = [in_band.request(in_band.READ, "latest_arrival", at) for at in (0, 16)]
        requests += [in_band.request(in_band.READ, "queue_mirrors", 4 * out) for out in left_by]
        times = [first_word(reply) for reply in switch.exchange(requests)]
        arrival_ns, departure_ns = max(times[:2]), 1000 * max(times[2:], default=0)
    return [
        "frame",
        port,
        frame.hex(),
        arrival_ns,
        departure_ns,
        output and [output[0], output[1].hex()],
    ]


def transcript_of_bmv2(program, frames, seed):
    dice = random.Random(seed)
    steps = []
    with running_bmv2(program) as switch:
        for batch in first_entries(program):
            switch.write(batch)
        now_ns = 0
        for epoch in EPOCHS:
            steps.append(["turn", epoch, now_ns + 20_000_000 if epoch % 2 else 0])
            for batch in turn_entries(program, *steps[-1][1:]):
                switch.write(batch)
            for batch in meters_of(program, epoch):
                switch.modify(batch)
            for _ in range(frames // len(EPOCHS)):
                steps.append(observe(switch, program, *varied_frame(dice, PORTS[program], epoch)))
            readouts = whole_readout(program, in_band.READ)
            if epoch == 0:
                readouts += whole_readout(program, in_band.CLEAR)
            steps += [observe(switch, program, in_band.CPU_PORT, request) for request in readouts]
            now_ns = steps[-1][3]
    return steps


def check_translation(program, steps):
    """Gives the translated node, for a look at what the steps covered."""
    device = NativeDevice(PLANS[program])
    # At BMv2's sizes, so that the same words are out of range.
    device.pipeline = {"switch": _native.switch_pipeline, "host": _native.host_pipeline}[program](
        {}
    )
    for batch in first_entries(program):
        device.write(batch)
    for number, (kind, *step) in enumerate(steps):
        if kind == "turn":
            for batch in (*turn_entries(program, *step), *meters_of(program, step[0])):
                device.write(batch)
            continue
        port, frame, arrival_ns, departure_ns, expected = step
        output = device.pipeline.process(
            bytes.fromhex(frame), port, arrival_ns, departure_ns, traffic_manager=False
        )
        assert (output and [output[0], output[1].hex()]) == expected, f"step {number}: {frame}"
    return device


def check_coverage(program, steps, device):
    outputs = Counter(step[-1] and step[-1][0] for step in steps if step[0] == "frame")
    assert all(outputs[port] >= 10 for port in PORTS[program])
    assert len(device.read("delays", 0, REGISTERS[program].sizes["delays"], 4).indexes) > 0
    assert len(device.read("strays", 0, 32, 1).indexes) > 0
    assert len(device.read("digests", 0, REGISTERS[program].sizes["digests"], 2).indexes) > 50
    if program == "switch":
        totals = device.read("port_counters", 0, 2 * 512 * 16, 16).rows.sum(axis=0)
        assert len(device.read("utilisations", 0, 512 * 4, 4).indexes) == len(ORDERED_PORTS)
        assert device.read("dahu_loads", 736, 1, 1).rows.any(), "no packet was derouted"
        outputs = (bytes.fromhex(step[-1][1]) for step in steps if step[0] == "frame" and step[-1])
        assert (
            sum(
                frame[12:15] == b"\x08\x00\x45" and frame[15] >> 2 == 48 and b"\x39\xc7" in frame
                for frame in outputs
            )
            >= 2
        ), "too few trims"
        tos = [
            (step[2][30:32], step[-1][1][30:32])
            for step in steps
            if step[0] == "frame" and step[-1]
        ]
        assert sum(before != after for before, after in tos) >= 10, "too few ECN marks"
        assert [name for name, place in PORT_COUNTERS.items() if not totals[place]] == []


@pytest.mark.parametrize(("program", "frames"), [("switch", 10_000), ("host", 2_000)])
def test_translation_equals_bmv2(program, frames):
    steps = transcript_of_bmv2(program, frames, seed=1)
    check_coverage(program, steps, check_translation(program, steps))


@pytest.mark.parametrize("program", ["switch", "host"])
def test_translation_equals_recording_of_bmv2(program):
    path = DATA / f"{program}.json.gz"
    if os.environ.get("HOPSCOPE_RECORD"):
        steps = transcript_of_bmv2(program, {"switch": 1000, "host": 500}[program], seed=2)
        path.write_bytes(gzip.compress(json.dumps(steps).encode(), mtime=0))
    steps = json.loads(gzip.decompress(path.read_bytes()))
    check_coverage(program, steps, check_translation(program, steps))


ALWAYS_UNUSED = ("keys", "wide_layout", "mirrors")


@pytest.mark.parametrize(
    "unused", [ALWAYS_UNUSED, (*ALWAYS_UNUSED, "meters", "rules", "layout", "edge_ports")]
)
def test_a_lean_form_equals_the_full_one(unused):
    """It runs while those tables are unused, unless one write of no effect rules it out."""
    planned = [batch for batch in first_entries("switch") if not batch.table.endswith(unused)]
    lean, full = NativeDevice(bench.SWITCH_PLAN), NativeDevice(bench.SWITCH_PLAN)
    for batch in planned:
        lean.write(batch)
        full.write(batch)
    full.write(
        entries("ingress.extract_key.sources", "source", {"address": [[1, 1]]}, {"number": 1})
    )
    dice, forwarded = random.Random(3), 0
    for step in range(5000):
        port, frame = varied_frame(dice, ORDERED_PORTS, 0)
        queue = {"queue_bytes": dice.randrange(1500), "tx_bytes": 50 * step, "full": step % 50 == 0}
        outputs = [
            node.pipeline.process(frame, port, 9000 * step, 9001 * step, **queue)
            for node in (lean, full)
        ]
        assert outputs[0] == outputs[1], frame.hex()
        forwarded += outputs[0] is not None
    assert forwarded > 2000
    sizes = bench.SWITCH.sizes | dict.fromkeys(("port_counters", "utilisations"), 2048)
    for name, size in (sizes | {"latest_arrival": 32}).items():
        assert np.array_equal(*(node.read(name, 0, size, 1).rows for node in (lean, full))), name


def test_a_wrong_timestamp_is_noticed():
    steps = json.loads(gzip.decompress((DATA / "switch.json.gz").read_bytes()))
    departed = [step for step in steps if step[0] == "frame" and step[4]]
    for step in departed:
        step[4] += 1000
    with pytest.raises(AssertionError, match="step"):
        check_translation("switch", steps)
