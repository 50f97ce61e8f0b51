"""Packets that come after their epoch was read are not called lost."""

from dataclasses import replace

import numpy as np
from scapy.layers.inet import IP, UDP

from hopscope.decode.epochs import Epoch
from hopscope.decode.live import LiveDecoder
from hopscope.decode.pool import Pool
from hopscope.model.fabric import load_fabric
from hopscope.plan.live import plan_live
from hopscope.service import reports
from hopscope.targets.v1model.native import NativeDevice
from hopscope.targets.v1model.registers import RegisterMap
from hopscope.targets.v1model.snapshots import read_out
from hopscope.targets.v1model.tables import epoch_entries, node_entries
from support.live import fabric_file
from support.wire import ETHER

FRAME = bytes(ETHER / IP(src="10.0.0.1", dst="10.0.0.2") / UDP())
SECOND = 10**9


class TwoSwitches:
    """Driven by hand through the controller's steps. s1's clock is 500 s ahead of the run's."""

    def __init__(self, folder):
        switches = [{"name": f"s{n}", "grpc": f"localhost:{n}"} for n in (1, 2)]
        links = [["h1", "s1:7"], ["s1:3", "s2:9"], ["s2:5", "h2"]]
        self.plan = plan_live(
            load_fabric(fabric_file(folder, "", switches=switches, links=links))
        ).plan
        self.devices = {node: NativeDevice(self.plan.nodes[node]) for node in (2, 3)}
        for node, device in self.devices.items():
            for entries in node_entries(self.plan.nodes[node]):
                device.write(entries)
        self.decoder = LiveDecoder(self.plan.links, Pool(), 1024)
        self.live = 0
        self._set(0)

    def _set(self, live):
        for device in self.devices.values():
            for entries in epoch_entries(live, (live, live), 1, True):
                device.write(entries)

    def send(self):
        now_ns = (500 + self.live) * SECOND + SECOND // 2
        return self.devices[2].pipeline.process(FRAME, 7, now_ns, now_ns)[1]

    def deliver(self, frame):
        self.devices[3].pipeline.process(frame, 9, 0, 0)

    def end_epoch(self, without=None):
        ended, self.live = self.live, self.live + 1
        self._set(self.live)
        span = ended * SECOND, self.live * SECOND
        snapshots = {
            node: replace(
                read_out(device, RegisterMap.of(self.plan.nodes[node]), ended, 1, *span),
                clock_offset_ns=-500 * SECOND,
            )
            for node, device in self.devices.items()
            if node != without
        }
        rows = list(self.decoder.decode(ended, snapshots))
        events = reports.loss_events(self.plan, Epoch(ended, *span, rows, {}), with_packets=True)
        self.events = [event for event in events if event.target == "s2"]
        return [(e.Kind.Name(e.kind), e.first_epoch, e.epoch) for e in self.events]


def test_a_late_packet_withdraws_the_epochs_since_the_last_arrival_and_no_more(tmp_path):
    fabric = TwoSwitches(tmp_path)
    for epoch in range(3):
        fabric.deliver(fabric.send())
        held = fabric.send()
        assert fabric.end_epoch() == [("LOST", epoch, epoch)]
        np.testing.assert_allclose(
            fabric.events[0].packets[0].time_ns, (epoch + 0.5) * SECOND, atol=2048
        )
    assert fabric.end_epoch() == []
    fabric.deliver(held)
    assert fabric.end_epoch() == [("LATE", 2, 4)]
    assert fabric.end_epoch() == []


def test_strays_during_a_gap_leave_the_epochs_around_it_alone(tmp_path):
    fabric = TwoSwitches(tmp_path)
    held = fabric.send()
    assert fabric.end_epoch() == [("LOST", 0, 0)]
    fabric.deliver(held)
    assert fabric.end_epoch(without=2) == [("UNKNOWN", 1, 1)]
    fabric.send()
    assert fabric.end_epoch() == [("LOST", 2, 2)]
    fabric.deliver(held)
    assert fabric.end_epoch() == [("LATE", 2, 3)]
