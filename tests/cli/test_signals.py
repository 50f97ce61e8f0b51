"""SIGTERM and SIGHUP keep what Ctrl-C keeps, also when every process of the job gets them."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

import hopscope
from hopscope.store.manifest import check_files
from hopscope.system.interruption import Terminated, deferred_interrupt, terminable
from support import ROOT, wait_for
from support.hpcc_files import star, write_inputs
from support.live import HOPSCOPE, fabric_file
from support.signals import signal_job

ENDLESS = {
    "topology": {"star": 2},
    "duration": "100s",
    "traffic": [{"src": "h0", "dst": "h1", "size": "1000GB"}],
}
CAPTURE = ROOT / "tests" / "cases" / "captures" / "path-dies-a.pcap"
ENDINGS = [signal.SIGTERM, signal.SIGHUP]


@pytest.fixture(autouse=True)
def usual_signals():
    """Under nohup, or in a script's background job, the tests would inherit an ignored one."""
    usual = dict.fromkeys(ENDINGS, signal.SIG_DFL) | {signal.SIGINT: signal.default_int_handler}
    before = {number: signal.signal(number, handler) for number, handler in usual.items()}
    yield
    left = {number: signal.signal(number, handler) for number, handler in before.items()}
    assert left == usual


@contextmanager
def job(folder, *command, stderr=subprocess.PIPE):
    with psutil.Popen(
        command, cwd=folder, stderr=stderr, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def end(process, number):
    """As `timeout` does, it signals the leader twice. Gives the exit status and the messages."""
    members = signal_job(process.pid, number)
    os.killpg(process.pid, number)
    said = process.communicate(timeout=120)[1]
    assert all(left.status() == "zombie" for left in psutil.wait_procs(members[:-1], 5)[1])
    return process.returncode, said


def assert_whole(folder):
    run = hopscope.Run(folder)
    assert (run.manifest.status, run.manifest.drained) == ("interrupted", True)
    check_files(folder)
    return run


@pytest.mark.parametrize("number", ENDINGS)
def test_sim(number, tmp_path):
    (tmp_path / "s.yaml").write_text(json.dumps(ENDLESS))
    with job(tmp_path, HOPSCOPE, "sim", "s.yaml", "-o", "run") as process:
        wait_for((tmp_path / "run" / "tables" / "hosts").exists)
        status, said = end(process, number)
    assert (status, said.splitlines()[-1]) == (130, "Interrupted. run holds the run so far.")
    assert len(assert_whole(tmp_path / "run").table("flows"))


@pytest.mark.parametrize("channel", [pty.openpty, os.pipe])
def test_a_terminal_or_a_log_that_has_gone_does_not_fail_the_run(channel, tmp_path):
    (tmp_path / "s.yaml").write_text(json.dumps(ENDLESS))
    ours, theirs = channel()
    with job(tmp_path, HOPSCOPE, "sim", "s.yaml", "-o", "run", stderr=theirs) as process:
        os.close(theirs)
        wait_for((tmp_path / "run" / "tables" / "hosts").exists)
        os.close(ours)
        assert end(process, signal.SIGHUP)[0] == 130
    assert_whole(tmp_path / "run")


def test_a_script_ends_quietly_with_the_signals_status(tmp_path):
    script = f"import hopscope; hopscope.simulate({ENDLESS}, 'run'); print('went on')"
    with job(tmp_path, sys.executable, "-c", script) as process:
        wait_for((tmp_path / "run" / "tables" / "hosts").exists)
        assert end(process, signal.SIGTERM) == (143, "")
    assert_whole(tmp_path / "run")


@pytest.mark.parametrize("number", ENDINGS)
def test_replay(number, tmp_path):
    def progress(share, words):
        if share > 0.5:
            signal.raise_signal(number)

    with pytest.raises(KeyboardInterrupt):
        hopscope.replay(CAPTURE, tmp_path, progress=progress)
    assert len(assert_whole(tmp_path).table("flows"))


def test_an_hpcc_config(tmp_path):
    write_inputs(tmp_path, star(3), [(1, 2, 1000), (3, 2, 10**12)], SIMULATOR_STOP_TIME=100)
    with job(tmp_path, HOPSCOPE, "sim", "--hpcc-config", "config.txt") as process:
        wait_for(lambda: any(path.stat().st_size for path in tmp_path.glob(".fct.txt.*")))
        assert end(process, signal.SIGTERM)[0] == 130
    assert (tmp_path / "fct.txt").read_text().split()[4] == "1000"
    assert (tmp_path / "fct.txt.unfinished").read_text().split()[-1] == "stopped"
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, pytest.param(signal.SIGHUP, marks=pytest.mark.slow)]
)
def test_a_sweep(number, tmp_path):
    grid = {"scenario": ENDLESS | {"grace": 0}, "vary": {"duration": ["10us", "100s"]}}
    (tmp_path / "s.yaml").write_text(json.dumps(grid))
    with job(tmp_path, HOPSCOPE, "sweep", "s.yaml", "-o", "out", "--workers", "2") as process:
        (done,) = wait_for(lambda: list(tmp_path.glob("out/runs/10us*")))
        status, said = end(process, number)
    assert (status, said.splitlines()[-1]) == (130, "Interrupted. out keeps the finished runs.")
    assert "Traceback" not in said
    assert list(tmp_path.glob("out/runs/*")) == [done]
    check_files(done)


def test_a_controller_in_a_script_stores_its_live_epoch(tmp_path):
    fabric = fabric_file(tmp_path, f"unix:{tmp_path}/absent", telemetry={"epoch": "1h"})
    with pytest.raises(Terminated), hopscope.Controller(fabric, tmp_path / "run"):
        signal.raise_signal(signal.SIGTERM)
    run = hopscope.Run(tmp_path / "run")
    assert (run.manifest.status, len(run.table("epochs"))) == ("finished", 1)


def test_an_endless_query_ends_at_once(tmp_path):
    stored = ROOT / "tests" / "store" / "data" / "format-1"
    query = "SELECT sum(hash(range)) FROM range(1e15::BIGINT)"
    with job(tmp_path, HOPSCOPE, "sql", stored, query) as process:
        wait_for(lambda: process.cpu_times().user > 3)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM


def test_only_ctrl_c_cuts_the_end_short():
    reached = []
    with pytest.raises(Terminated), terminable():
        try:
            with deferred_interrupt() as asked:
                for number in ENDINGS * 2:
                    signal.raise_signal(number)
                reached.append(asked.is_set())
        finally:
            signal.raise_signal(signal.SIGTERM)
            reached.append("cleanup")
    with pytest.raises(KeyboardInterrupt), deferred_interrupt():
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGINT)
        reached.append("too far")
    assert reached == [True, "cleanup"]


def test_a_program_keeps_its_own_way_with_a_signal():
    heard = []
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: heard.append(number))
    with terminable(), deferred_interrupt() as asked:
        for number in ENDINGS:
            signal.raise_signal(number)
    for number in ENDINGS:
        signal.signal(number, signal.SIG_DFL)
    assert (asked.is_set(), heard) == (False, [signal.SIGTERM])
