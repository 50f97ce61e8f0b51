"""A run opens while it is written, after Ctrl-C and after `kill -9`."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

import hopscope
from support import wait_for
from support.truth import Simulated, quietly

LONG = {
    "topology": {"dumbbell": 2},
    "duration": "10s",
    "traffic": [
        {"src": "h0", "dst": "h2", "size": "1000GB"},
        {"workload": "storage", "load": 0.01},
    ],
    "telemetry": {"epoch": "2ms"},
    "faults": [{"kind": "random", "link": ["s4", "s5"], "rate": 0.0005}],
}


def has_epochs(folder):
    path = folder / "manifest.json"
    return path.exists() and "epochs" in json.loads(path.read_text())["parts"]


@contextmanager
def long_run(tmp_path):
    """The command, and the id of its simulator, once some epochs are stored."""
    (tmp_path / "long.yaml").write_text(json.dumps(LONG))
    command = [sys.executable, "-m", "hopscope", "sim", "long.yaml", "-o", "run"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            wait_for(lambda: has_epochs(tmp_path / "run"))
            yield process, int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        finally:
            process.kill()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_ctrl_c_shows_progress_and_leaves_a_drained_run(tmp_path):
    with long_run(tmp_path) as (process, simulator):
        assert "flows done" in process.stderr.readline()
        rows, warning = quietly(hopscope.Run(tmp_path / "run").flows)
        assert rows
        assert "still being written" in warning
        os.killpg(process.pid, signal.SIGINT)
        assert "run holds the run so far" in process.communicate(timeout=60)[1]
    assert (process.returncode, has_ended(simulator)) == (130, True)
    run = hopscope.Run(tmp_path / "run")
    links, warning = quietly(run.loss)
    assert [link["complete"] for link in links] == [True, True]
    assert "was interrupted" in warning
    assert quietly(run.flow_times)[0][0]["outcome"] == "stopped"


def test_an_interrupted_run_is_exact(tmp_path):
    def interrupt(share, words):
        if share > 0 and not asked:
            asked.append(words)
            signal.raise_signal(signal.SIGINT)

    asked = []
    with pytest.raises(KeyboardInterrupt):
        hopscope.simulate(LONG, tmp_path / "run", progress=interrupt, ground_truth=tmp_path)
    with pytest.warns(hopscope.IncompleteWarning, match="was interrupted"):
        Simulated(hopscope.Run(tmp_path / "run"), tmp_path).check_exact()


def test_kill_9_leaves_whole_epochs_and_no_simulator(tmp_path):
    with long_run(tmp_path) as (process, simulator):
        process.kill()
    wait_for(lambda: has_ended(simulator))
    run = hopscope.Run(tmp_path / "run")
    assert "its process was killed" in quietly(run.flows)[1]
    stored = Counter(run.table("flows")["epoch"].to_pylist())
    assert sorted(stored) == run.table("epochs")["epoch"].to_pylist()
    assert stored.total() == sum(run.table("flowsets")["decoded"].to_pylist())


def test_a_simulator_that_dies_is_an_error_and_the_run_opens(tmp_path):
    with long_run(tmp_path) as (process, simulator):
        os.kill(simulator, signal.SIGKILL)
        assert "the simulator was killed by signal 9" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert "the run failed" in quietly(hopscope.Run(tmp_path / "run").flows)[1]


@pytest.fixture
def run(simulate):
    return simulate(**LONG | {"duration": "100us", "grace": 0}).run


def test_files_that_the_manifest_does_not_count_are_no_part_of_the_run(run):
    flows = run.folder / "tables" / "flows"
    (flows / "000001.parquet").write_bytes((flows / "000000.parquet").read_bytes())
    assert hopscope.Run(run.folder).flows() == run.flows()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("manifest.json", '{"format_version": 7}', "format version 7 is newer"),
        ("manifest.json", '{"format_version": 1', "damaged"),
        ("manifest.json", "[]", "damaged"),
        ("tables/flows/000000.parquet", "PAR1", "flows/000000.parquet: .* damaged"),
        ("tables/flows/000000.parquet", None, "flows/000000.parquet: .* missing"),
    ],
)
def test_a_damaged_run_is_refused(run, name, content, message):
    (run.folder / name).unlink()
    if content is not None:
        (run.folder / name).write_text(content)
    with pytest.raises(hopscope.InputError, match=message):
        hopscope.Run(run.folder).flows()


def test_a_run_without_sketches_says_so_and_not_that_nothing_was_lost(simulate):
    run = simulate(**LONG | {"duration": "100us", "grace": 0, "telemetry": "off"}).run
    for question in (run.flows, run.loss):
        with pytest.raises(hopscope.InputError, match="telemetry off"):
            question()
    assert len(run.ports()) > 0


def test_a_stored_run_of_format_1_opens_whole():
    run = hopscope.Run(Path(__file__).parent / "data" / "format-1")
    assert run.flows()["bytes"].to_pylist() == [194_200, 26_116, 8736, 1008]
    assert run.loss()["lost"].to_pylist() == [3, 1]
    assert run.lost_packets()["time_ns"].to_pylist() == [1769, 2648, 3526, 4876]
    assert [flow["fct_ns"] for flow in quietly(run.flow_times)[0]] == [45_794, None]
    assert run.ports()["rx_packets"].to_pylist() == [25, 203, 186]


def test_a_stored_run_of_format_2_opens_whole():
    run = hopscope.Run(Path(__file__).parent / "data" / "format-2")
    assert run.flows()["bytes"].to_pylist() == [113_812, 110_680, 4896, 4896]
    assert run.lost_packets()["time_ns"].to_pylist() == [65_146_880, 91_643_904, 151_052_288]
    assert run.flow_times()["fct_ns"].to_pylist() == [253_432_348]
    assert run.ports()["rx_packets"].to_pylist() == [109, 102, 106, 102]
