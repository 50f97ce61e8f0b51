"""Answers that set a switch's own time against the run's: they allow for skew, or say so."""

import csv

import pytest

from support.truth import quietly

FABRIC = {"leaf-spine": {"leaves": 2, "spines": 1, "hosts": 4}, "rate": "10Gbps"}
# A flow's first packets are lost, and the way is open again when it tries anew.
FIRST_LOST = {
    "topology": FABRIC,
    "duration": "8ms",
    "traffic": [
        {"src": "h0", "dst": "h4", "size": "5KB", "start": "2ms"},
        {"src": "h4", "dst": "h0", "size": "5KB", "start": "2ms"},
    ],
}
# Incasts just before and just after the first epoch's end.
AT_AN_EDGE = {
    "topology": FABRIC,
    "duration": "3ms",
    "telemetry": {"epoch": "1ms"},
    "traffic": [
        {"src": "h0", "dst": "h4", "size": "20KB", "start": "950us"},
        {"src": "h1", "dst": "h4", "size": "20KB", "start": "950us"},
        {"src": "h2", "dst": "h5", "size": "20KB", "start": "1010us"},
        {"src": "h3", "dst": "h5", "size": "20KB", "start": "1010us"},
    ],
}


def down(*link):
    return [{"kind": "down", "link": link, "start": "1ms", "stop": "2.1ms"}]


def places(run, flow):
    rows = run.why_slow(flow).to_pylist()
    keys = ("part", "from", "to", "detail")
    return [(*map(row.get, keys), row["top_rivals"]) for row in rows if row["share"] > 0.05]


@pytest.mark.parametrize(
    ("clocks", "link"), [("sundial", ("h0", "s8")), ("free-running", ("s8", "s10"))]
)
def test_why_slow_finds_losses_that_are_dated_before_their_flow(simulate, clocks, link):
    expected = places(simulate(**FIRST_LOST, faults=down(*link)).run, 0)
    assert expected[0][:3] == ("retransmission", *link)
    earliest_ns = []
    for seed in range(1, 7):
        run = simulate(**FIRST_LOST, faults=down(*link), clocks=clocks, seed=seed).run
        assert places(run, 0) == expected
        earliest_ns.append(min(run.lost_packets(src="h0")["time_ns"].to_pylist()))
    assert min(earliest_ns) < 2_000_000


@pytest.mark.parametrize("seed", range(1, 7))
def test_why_slow_follows_a_flow_into_the_epoch_that_counted_it(simulate, seed):
    perfect, free = (
        simulate(**AT_AN_EDGE, clocks=scheme, seed=seed).run
        for scheme in ("perfect", "free-running")
    )
    for flow in (0, 2):
        assert places(free, flow) == places(perfect, flow)
        assert places(perfect, flow)[0][1:3] == ("s8", "s10")


def test_a_time_that_may_have_the_losses_gets_no_all_clear(simulate):
    run = simulate(**FIRST_LOST, faults=down("s8", "s10"), clocks="free-running").run
    (incident,), warning = quietly(run.diagnose)
    assert "own clock, and may be off by up to 10" in warning
    rows, warning = quietly(run.diagnose, until=incident["start_ns"])
    assert not rows and "on its other side" in warning
    rows, warning = quietly(run.flow_loss, until=incident["start_ns"] + 1000)
    assert rows and not any(row["complete"] for row in rows) and "on its other side" in warning


@pytest.mark.parametrize("clocks", ["perfect", "sundial", "free-running"])
def test_export_says_when_its_times_are_blurred(simulate, cli, clocks):
    done = cli(
        "export", simulate(**AT_AN_EDGE, clocks=clocks).run.folder, "--epochs", "--format", "csv"
    )
    assert len(list(csv.DictReader(done.stdout.splitlines()))) >= 8
    assert ("by each node's own clock" in done.stderr) == (clocks == "free-running")


def test_a_bound_is_void_where_its_clock_is_found_broken_later(simulate):
    """The root jumps back into an epoch that it has left, and that is read before anyone knows."""
    run = simulate(
        topology={"fat-tree": 4, "rate": "10Gbps"},
        duration="8ms",
        grace=0,
        telemetry={"epoch": "1ms"},
        clocks={"replan": "2ms"},
        traffic=[{"all-to-all": 4, "size": "1MB", "limit": "200Mbps"}],
        faults=[{"kind": "clock", "node": "s24", "step": "-3ms", "start": "2.5ms"}],
    ).run
    assert max(run.table("raw_link_delays")["most_ns"].drop_null().to_pylist()) > 3e6
    assert max(run.table("link_delays")["most_ns"].drop_null().to_pylist()) < 5000
    rows, warning = quietly(run.delays, switch="s24", until="2ms")
    assert rows and all(row["most_ns"] < 5000 and not row["complete"] for row in rows)
    assert "fell silent as the root (s24)" in warning
