"""Full sketches of the real pipeline fail no more often than they were sized for."""

import math
import struct

import pytest

from hopscope.decode.digests import decode_link
from hopscope.decode.flowsets import decode_flowset
from hopscope.model.records import Status
from hopscope.plan import sizing
from hopscope.plan.nodes import Capacity
from hopscope.plan.sketches import End, Span, plan_sketches
from hopscope.targets.v1model.driver import DirectDriver
from hopscope.targets.v1model.native import NativeDevice
from support.by_hand import bridge

HEAD = bytes(12) + bytes.fromhex("0800 4500001c 00000000 40110000")


def failures(items, failure_rate, trials):
    """Each epoch has `items` new flows, with sequential addresses and ports. All are lost."""
    nodes = [bridge("a"), bridge("b")]
    capacity = Capacity(items, items, failure_rate)
    plan = plan_sketches(nodes, [Span(0, 1, 1, [End(1, 0)])], capacity, 10**7, seed=1)
    node = plan.nodes[0]
    driver = DirectDriver(switch := NativeDevice(node), node)
    flowsets = digests = 0
    for trial in range(trials):
        for number in range(items):
            rest = struct.pack("!IIHHI", number % 50, trial, number // 50, 80, 8 << 16)
            switch.pipeline.process(HEAD + rest, 0, trial, trial)
        snapshot = driver.read_out(0, 0, 0)
        flowsets += decode_flowset(snapshot.flowset).status != Status.COMPLETE
        digests += decode_link(snapshot.digests[0], [], trial).status != Status.COMPLETE
    return flowsets, digests


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("items", "failure_rate", "trials"),
    [
        (5, 0.02, 5000),
        (100, 0.02, 3000),
        (2000, 0.05, 400),
        slow(400, 1e-3, 50_000),
        slow(30, 1e-4, 300_000),
    ],
)
def test_failures_are_as_rare_as_planned_and_not_far_rarer(items, failure_rate, trials):
    planned = failure_rate * trials
    found = failures(items, failure_rate, trials)
    assert max(found) <= planned + 3 * math.sqrt(planned)
    assert sum(found) >= planned / 10


def test_large_sketches_are_near_the_theoretical_size():
    assert 1.295 < 4 * sizing.part_cells(100_000, 4, 1e-4) / 100_000 < 1.31
    ideal_bits = -math.log(1e-3 / 100_000) / math.log(2) ** 2  # for the last flow's chance alone
    assert 8 * 64 * sizing.filter_part_words(100_000, 8, 1e-3) / 100_000 < ideal_bits
