"""The in-band readout: against a direct read of the registers, and through BMv2's real CPU port."""

import random
from dataclasses import asdict

import numpy as np
import pytest

from hopscope.errors import TargetError
from hopscope.targets.v1model import in_band
from hopscope.targets.v1model.snapshots import read_out
from support import bench_switch as bench
from support.bmv2 import ORDERED_PORTS
from support.varied_frames import varied_frame


def busy_switch():
    switch = bench.NativeSwitch(bench.SWITCH_PLAN)
    dice = random.Random(3)
    for entries in bench.switch_entries():
        switch.write(entries)
    for epoch in (0, 1):
        for entries in bench.turn(epoch):
            switch.write(entries)
        for _ in range(1000):
            switch.send(*varied_frame(dice, ORDERED_PORTS, epoch), queue_bytes=dice.randrange(9999))
    return switch


@pytest.mark.parametrize("reply_loss", [0, 0.05])
def test_a_direct_read_equals_the_in_band_readout(reply_loss):
    direct, in_band_switch = busy_switch(), busy_switch()
    dice = random.Random(4)
    registers = in_band.InBandRegisters(
        lambda frames: [
            reply for reply in in_band_switch.exchange(frames) if dice.random() >= reply_loss
        ]
    )
    for epoch, is_empty in ((0, False), (1, False), (0, True)):
        expected = read_out(direct, bench.SWITCH, epoch, 77, 0, 0)
        assert bool(expected.digests and expected.ports and expected.strays) != is_empty
        assert bool(expected.delays) != is_empty
        np.testing.assert_equal(
            asdict(read_out(registers, bench.SWITCH, epoch, 77, 0, 0)), asdict(expected)
        )


def test_a_switch_that_never_answers_is_an_error_and_not_zeros():
    with pytest.raises(TargetError, match="no reply"):
        in_band.InBandRegisters(lambda frames: []).read("digests", 0, 32, 2)
