"""A snapshot that does not come is unknown: never a loss, and never zero."""

from dataclasses import replace

import pytest
from scapy.layers.inet import IP, UDP

from hopscope.decode.links import LinkDecoder
from hopscope.decode.pool import Pool
from hopscope.model.snapshot import Meter, MeteredLink, Snapshot, Strays
from hopscope.plan.nodes import Capacity
from hopscope.plan.sketches import End, Span, plan_sketches
from support.by_hand import ByHand, bridge
from support.truth import quietly
from support.wire import ETHER

FRAME = bytes(ETHER / IP(src="10.0.0.1", dst="10.0.0.2") / UDP())


def record(folder, silent_node, drained=True):
    """Five epochs of 1 us with ten packets each, of which one is lost. The silent node does not
    answer for epoch 1, so its bank is not cleared for epoch 3 either."""
    nodes, spans = [bridge("a", [0]), bridge("b")], [Span(0, 1, 1, [End(1, 0)])]
    plan = plan_sketches(nodes, spans, Capacity(10, 10, 1e-4), 1000, 1)
    bench = ByHand(plan, missing=[(silent_node, 1), (silent_node, 3)])

    def epochs():
        for epoch in range(5 if drained else 4):
            for number in range(10):
                now_ns = 1000 * epoch + number
                _, frame = bench.devices[0].pipeline.process(FRAME, 0, now_ns, now_ns)
                if number:
                    bench.devices[1].pipeline.process(frame, 0, now_ns, now_ns)
            yield 1000 * epoch, 1000 * epoch + 1000

    return bench.record(folder, epochs(), drained)


@pytest.mark.parametrize("silent_node", [0, 1])
def test_a_missing_snapshot(tmp_path, silent_node):
    run = record(tmp_path, silent_node)
    (link,), warning = quietly(run.loss)
    assert (link["lost"], link["decoded"], link["complete"], link["unknown_epochs"]) == (
        3,
        3,
        False,
        2,
    )
    assert "never arrived" in warning
    assert [row["time_ns"] for row in quietly(run.lost_packets)[0]] == [0, 2000, 4000]

    rows, warning = quietly(run.flows)
    counts = {row["switch"]: (row["packets"], row["min_packets"], row["complete"]) for row in rows}
    assert (
        counts
        == [
            {"a": (None, 30, False), "b": (45, 45, True)},
            {"a": (50, 50, True), "b": (None, 27, False)},
        ][silent_node]
    )
    assert "never arrived" in warning

    assert quietly(run.flows, switch="ab"[silent_node], since=1000, until=2000)[1] != ""
    (only_unknown,), _ = quietly(run.loss, since=1000, until=2000)
    assert (only_unknown["lost"], only_unknown["complete"]) == (0, False)
    assert run.loss(until=1000).to_pylist()[0]["complete"]
    assert [row["packets"] for row in run.flows(since=4000).to_pylist()] == [10, 9]


def test_the_latest_losses_of_a_run_that_has_not_drained_are_provisional(tmp_path):
    run = record(tmp_path, None, drained=False)
    (link,), warning = quietly(run.loss)
    assert (link["lost"], link["complete"]) == (4, False)
    assert "may still be in a queue" in warning
    assert [row["confirmed"] for row in quietly(run.lost_packets)[0]] == [True, True, True, False]


def test_port_counters_behind_a_missing_snapshot_are_unknown(tmp_path):
    rows, warning = quietly(record(tmp_path, 1).ports)
    counts = {(row["switch"], row["rx_packets"], row["complete"]) for row in rows}
    assert counts == {("a", 50, True), ("a", 0, True), ("b", None, False)}
    assert "snapshots of b never arrived" in warning


def test_a_stray_that_seems_early_may_be_very_late():
    link = MeteredLink(0, 0, 1, Meter(0, 0), (Meter(1, 0),))
    decoder = LinkDecoder([link], Pool())
    quiet = Snapshot(0, 1, 0, 0, 0)
    assert not list(decoder.decode(39_999, {0: quiet, 1: quiet}))
    strays = {0: Strays(1, epochs_behind=0, epochs_ahead=(3 - 40_001) % 65_536)}
    (late,) = decoder.decode(40_000, {0: quiet, 1: replace(quiet, strays=strays)})
    assert late.columns["first_epoch"] <= 3
    assert late.columns["last_epoch"] >= 65_536 + 3
