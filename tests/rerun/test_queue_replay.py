"""Queues that are made again from the records, against the simulator's own."""

from collections import Counter

import numpy as np
import pytest

import hopscope
from support.records import lossy
from support.truth import quietly

EXACT = {"within": "10ns"}
INCAST = {
    "topology": {"star": 4},
    "duration": "1us",
    "pfc": False,
    "buffer": "200KB",
    "record": True,
    "traffic": [{"src": f"h{n}", "dst": "h0", "size": "300KB"} for n in (1, 2, 3)],
}


def true_stays(simulated, switch, port):
    stays = (s for s in simulated.truth("passages") if (s["switch"], s["port"]) == (switch, port))
    return np.array([(s["enter_ps"], s["leave_ps"], s["bytes"]) for s in stays]).T


@pytest.mark.parametrize(
    "keys",
    [
        {"cc": "hpcc"},
        {"cc": "dcqcn", "pfc": True, "buffer": "2MB"},
        {"tcp": {"name": "cubic", "min-rto": "500us"}},
        {"balance": "spray", "trim": True, "cc": "nscc"},
        {"balance": "dahu", "cc": "swift"},
    ],
    ids=str,
)
def test_lengths_and_drops_are_the_original_ones(simulate, keys):
    # Where both a queue and its wire lose packets, the digests do not say which lost which.
    faults = [{"kind": "random", "rate": 0.02, "link": ["s10", "s8"], "one-way": True}]
    simulated = simulate(**lossy(7, family="ipv4", record=EXACT, faults=faults, **keys))
    rows = simulated.run.queues(every="1us").to_pylist()
    assert {row["complete"] for row in rows} == {True}
    enter, leave, size = true_stays(simulated, "s8", 0)
    lengths = {
        r["time_ns"]: r["queue_bytes"] for r in rows if (r["switch"], r["port"]) == ("s8", 0)
    }
    times = np.arange(0, 400_000, 1000)
    true = np.array([size[(enter <= t * 1000) & (t * 1000 < leave)].sum() for t in times])
    assert true.max() > 50_000
    assert np.abs([lengths.get(t, 0) for t in times] - true).max() <= 2200
    assert all(sum(row["flow_bytes"]) == row["queue_bytes"] for row in rows)
    dropped = Counter()
    for row in rows:
        dropped[row["switch"], row["port"]] += row["dropped"]
    refused = (s for s in simulated.truth("passages") if s["leave_ps"] < 0)
    assert +dropped == Counter((s["switch"], s["port"]) for s in refused)


def test_without_digests_the_tags_place_the_drops(simulate):
    simulated = simulate(**INCAST, cc="none", telemetry=False)
    rows = simulated.run.queues(packets=True, switch="s4").to_pylist()
    enter, leave, _ = true_stays(simulated, "s4", 0)
    own = [row for row in rows if row["peer"] == "h0"]
    assert len(own) == len(enter) and all(row["complete"] for row in own)
    assert sum(row["dropped"] for row in own) == (leave < 0).sum() > 0
    assert 50_000 < max(row["queue_bytes"] for row in own) < 200_000


def test_a_queue_that_a_fault_changed_is_not_called_complete(simulate):
    fault = {"kind": "down", "link": ["s8", "s10"], "start": "60us", "reroute": "5us"}
    rows, warned = quietly(simulate(**lossy(7, faults=[fault])).run.queues)
    assert "s10:s8" in warned and False in {row["complete"] for row in rows}


@pytest.mark.parametrize("balance", ["adaptive", "flowlet"])
def test_paths_that_the_switches_chose_are_refused(simulate, balance):
    with pytest.raises(hopscope.InputError, match="no host can record"):
        simulate(**lossy(7, balance=balance)).run.queues()


def test_the_time_and_the_switch_choose_rows_and_change_none(simulate):
    run = simulate(**lossy(7, family="ipv4")).run
    whole = run.queues(every="2us").to_pylist()
    part = run.queues(every="2us", switch="s8", since="60us", until="81us").to_pylist()
    inside = [row for row in whole if row["switch"] == "s8" and 62_000 <= row["time_ns"] <= 80_000]
    assert inside and inside == [row for row in part if 62_000 <= row["time_ns"] <= 80_000]
    with pytest.raises(hopscope.InputError, match="limit is 100,000"):
        run.queues(every="1ns")
