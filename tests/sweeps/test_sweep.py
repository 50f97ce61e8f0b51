"""`hopscope sweep`."""

import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack

import distributed
import psutil
import pytest

import hopscope
from hopscope.api.sweeps.grid import as_sweep
from hopscope.api.sweeps.workers import _connect
from support import ROOT
from support.runs import flip_bit

BASE = {
    "topology": {"star": 6},
    "duration": "300us",
    "telemetry": False,
    "traffic": [{"workload": "storage", "load": 0.1}, {"incast": 3, "size": "20KB"}],
}
GRID = {
    "scenario": BASE,
    "cc": ["hpcc", {"name": "dctcp", "gain": 0.5}],
    "load": [0.2, 0.6],
    "seed": [1, 2, 3],
    "edges": ["8KB"],
}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return folder, hopscope.sweep(GRID, folder)


def test_the_table_has_students_interval_over_the_seeds(swept, tmp_path):
    rows = swept[1].to_pylist()
    assert [(row["cc"], row["load"], row["size"]) for row in rows] == [
        (cc, load, size)
        for cc in ("hpcc", "dctcp gain=0.5")
        for load in ("0.2", "0.6")
        for size in ("to 8KB", "over 8KB", "all")
    ]
    single = BASE | {
        "cc": GRID["cc"][1],
        "traffic": [BASE["traffic"][0] | {"load": 0.6}, BASE["traffic"][1]],
    }
    totals = [
        hopscope.simulate(single | {"seed": n}, tmp_path / str(n)).fct().to_pylist()[-1]
        for n in (1, 2, 3)
    ]
    values = [total["slowdown_p95"] for total in totals]
    mean, margin = statistics.mean(values), 4.3027 * statistics.stdev(values) / 3**0.5
    found = [rows[-1][f"slowdown_p95{end}"] for end in ("_low", "", "_high")]
    assert found == pytest.approx([mean - margin, mean, mean + margin], rel=1e-4, abs=1e-3)
    assert (rows[-1]["seeds"], rows[-1]["flows"]) == (3, sum(total["flows"] for total in totals))
    assert len((swept[0] / "table.csv").read_text().splitlines()) == 13


@pytest.mark.slow
def test_it_goes_on_from_an_interruption_and_runs_only_what_is_missing(swept, tmp_path):
    def interrupt(share, words):
        if words.startswith("5 of"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hopscope.sweep(GRID, tmp_path, progress=interrupt)
    kept = {path: path.read_bytes() for path in tmp_path.glob("runs/*/manifest.json")}
    said = []
    assert hopscope.sweep(GRID, tmp_path, progress=lambda _, words: said.append(words)) == swept[1]
    assert said == [f"{done} of 12 runs" for done in range(5, 13)]
    assert len(kept) == 5 and all(path.read_bytes() == old for path, old in kept.items())

    changed = GRID | {
        "scenario": BASE | {"duration": "100us"},
        "seed": 1,
        "cc": "hpcc",
        "load": 0.2,
    }
    (*_, total) = hopscope.sweep(changed, tmp_path).to_pylist()
    assert (total["seeds"], total["slowdown_p50_low"]) == (1, None)
    assert len(list(tmp_path.glob("runs/*"))) == 13


def test_it_survives_a_killed_worker(swept, tmp_path):
    killed = []

    def kill_a_worker(share, words):
        if words.startswith("2 of"):
            workers = [
                p for p in psutil.Process().children() if "spawn_main" in " ".join(p.cmdline())
            ]
            killed.append(workers[0].pid)
            os.kill(workers[0].pid, signal.SIGKILL)

    assert hopscope.sweep(GRID, tmp_path, workers=1, progress=kill_a_worker) == swept[1]
    assert len(killed) == 1


@pytest.mark.slow
def test_the_command_uses_a_cluster_by_its_address(swept, cli, tmp_path):
    (tmp_path / "base.yaml").write_text(json.dumps(BASE))
    (tmp_path / "sweep.yaml").write_text(json.dumps(GRID | {"scenario": "base.yaml"}))
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        options = ["-o", "out", "--scheduler", cluster.scheduler_address]
        assert (
            json.loads(cli("sweep", "sweep.yaml", *options, "--format", "json").stdout)
            == swept[1].to_pylist()
        )
        assert cluster.scheduler.n_tasks == 12
    assert re.search(
        r"\nhpcc +0\.2 +to 8KB +3 .* \+- ", cli("sweep", "sweep.yaml", "-o", "out").stdout
    )


def test_flows_that_never_start_are_counted_and_notes_are_passed_on(tmp_path):
    traffic = [{"all-reduce": 8, "size": "800MB", "chunk": "100MB"}]
    scenario = {"topology": {"star": 8}, "duration": "1ms", "grace": 0, "traffic": traffic}
    scenario["faults"] = [{"kind": "down", "link": ["h0", "s8"]}]
    scenario["recovery"] = {"queueing": 0}
    with pytest.warns(hopscope.HopscopeWarning) as said:
        (*_, total) = hopscope.sweep({"scenario": scenario, "seed": [1, 2]}, tmp_path).to_pylist()
    assert total["flows"] == total["unfinished"] == 2 * 8 * 14
    assert any("stalled" in str(warning.message) for warning in said)
    with pytest.warns(hopscope.IncompleteWarning) as said:
        hopscope.Run(next(tmp_path.glob("runs/*"))).fct()
    assert "104 flows of jobs never started" in str(said[-1].message)


@pytest.mark.slow
def test_ctrl_c_ends_the_workers_quietly(tmp_path):
    endless = BASE | {"duration": "1s", "traffic": [{"incast": 3, "size": "100GB"}]}
    (tmp_path / "sweep.yaml").write_text(json.dumps({"scenario": endless}))
    command = [sys.executable, "-m", "hopscope", "sweep", "sweep.yaml", "-o", "out"]
    process = psutil.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    for _ in range(600):
        children = process.children(recursive=True)
        if any(child.name() == "hopscope-sim" for child in children):
            break
        time.sleep(0.1)
    os.killpg(process.pid, signal.SIGINT)
    said = process.communicate(timeout=60)[1].splitlines()
    (line,) = (line for line in said if not line.startswith("sweeping: "))
    assert line.startswith("Interrupted")
    assert all(p.status() == "zombie" for p in psutil.wait_procs(children, timeout=5)[1])


def test_a_run_that_fails_is_named_and_the_others_are_kept(tmp_path):
    with pytest.raises(
        hopscope.InputError, match=r"1 of 2 runs failed.* 1KB-\w+-seed1: .*raise `buffer`"
    ):
        hopscope.sweep({"scenario": BASE, "vary": {"buffer": ["1KB", "1MB"]}}, tmp_path)
    assert [path.name[:3] for path in tmp_path.glob("runs/*")] == ["1MB"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("[hpcc,", "[hpc,"), ":9: cc: unknown scheme 'hpc'"),
        (("0.5]", "5]"), ":10: load: should be less than or equal to 1"),
        (("120KB]", "2000TB]"), ":12: edges"),
        (("seed:", "seeds:"), ":11: seeds: unknown key; did you mean 'seed'?"),
        (
            ("edges: [3KB, 120KB]", "vary: {bufer: [1MB]}"),
            ":12: vary.bufer: unknown key; did you mean 'buffer'?",
        ),
        (
            ("workload: hadoop, load: 0.3", "incast: 3, size: 1"),
            ":10: load: the scenario's traffic has no `workload`",
        ),
        (("[1, 2, 3]", str(list(range(2000)))), "16,000 runs are over the limit of 10,000"),
    ],
)
def test_a_wrong_sweep_starts_nothing(tmp_path, change, message):
    (tmp_path / "sweep.yaml").write_text(
        (ROOT / "topologies/sweeps/schemes.yaml").read_text().replace(*change)
    )
    with pytest.raises(hopscope.InputError, match=re.escape(message)):
        hopscope.sweep(tmp_path / "sweep.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_domains_are_in_a_runs_name_only_where_they_count():
    def name(domains=None, **keys):
        scenario = {"topology": {"fat-tree": 4, "domains": domains}, "duration": "1ms", **keys}
        return as_sweep({"scenario": scenario}).cells[0].name

    power = {"power": ["s32", "s33"]}
    assert name() == name(power) and name(clocks="sundial") != name(power, clocks="sundial")


def test_a_damaged_run_is_not_used_again(swept, tmp_path):
    folder = shutil.copytree(swept[0], tmp_path / "copy")
    path = min(folder.glob("runs/*/tables/hosts/*.parquet"))
    flip_bit(path, 100)
    with pytest.raises(hopscope.InputError, match=f"{path}: .* Delete {path.parents[2]}"):
        hopscope.sweep(GRID, folder)


def test_its_own_cluster_takes_no_client_without_its_key():
    with ExitStack() as stack:
        client = _connect(stack, None, 1)
        assert client.submit(abs, -1).result() == 1
        plain = client.scheduler.address.replace("tls://", "tcp://")
        with pytest.raises(OSError):
            distributed.Client(plain, timeout=1, set_as_default=False)
