"""However a lab ends, nothing of it is left, and nothing else is touched."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

import hopscope
from support import wait_for
from support.labs import is_running, scenario
from support.live import HOPSCOPE, await_epochs, free_address, running_switch
from support.namespaces import namespaces
from support.signals import signal_job

pytestmark = pytest.mark.slow

LIMITS = ("net/core/wmem_max", "net/core/rmem_max", "net/core/netdev_max_backlog", "kernel/pty/max")


def machine():
    """Its network namespaces, interfaces, lab folders and limits."""
    found = set()
    for link in Path("/proc").glob("[0-9]*/task/*/ns/net"):
        with contextlib.suppress(OSError):
            found.add(str(link.readlink()))
    found |= {
        str(path)
        for path in (*Path("/sys/class/net").iterdir(), *Path("/tmp").glob("hopscope-lab-*"))
    }
    return found | {f"{name}={Path('/proc/sys', name).read_text()}" for name in LIMITS}


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


@contextlib.contextmanager
def started(switch, folder, size, name="run"):
    traffic = [{"src": "h0", "dst": "h2", "size": size}]
    data = scenario(traffic=traffic, pcap=[["s1", "s2"]])
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(data))
    command = [HOPSCOPE, "lab", "run", f"{name}.yaml", "-o", name, "--switch", switch]
    env = os.environ | dict.fromkeys(("http_proxy", "https_proxy"), f"http://{free_address()}")
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, cwd=folder, env=env, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("ending", "status", "code"),
    [
        ("ctrl-c", "interrupted", 130),
        ("ctrl-c-early", None, 130),
        ("sigterm", "interrupted", 130),
        ("sigterm-to-all", "interrupted", 130),
        ("sighup", "interrupted", 130),
        ("dead-switch", "failed", 1),
        ("kill-9", "running", -9),
    ],
)
def test_an_untimely_end(switch, ending, status, code, tmp_path):
    before = machine()
    with started(switch, tmp_path, "20MB") as lab:
        if status is None:
            wait_for(lambda: len(children(lab.pid)) > 2)
        else:
            wait_for((tmp_path / "run" / "tables" / "epochs").exists)
        spawned = children(lab.pid)
        if ending == "dead-switch":
            switches = [
                pid
                for pid in spawned
                if b"--interface" in Path(f"/proc/{pid}/cmdline").read_bytes()
            ]
            os.kill(switches[0], signal.SIGKILL)
        elif ending == "sigterm-to-all":
            signal_job(lab.pid, signal.SIGTERM)
        else:
            os.killpg(lab.pid, {"sighup": 1, "sigterm": 15, "kill-9": 9}.get(ending, signal.SIGINT))
        said = lab.communicate(timeout=120)[1]
    assert lab.returncode == code, said
    assert "Traceback" not in said
    assert ("ended with status -9" in said) == (ending == "dead-switch")
    if ending == "kill-9":
        wait_for(lambda: not any(map(is_running, spawned)))
        (folder,) = machine() - before  # of its sockets
        subprocess.run(["rm", "-r", folder], check=True)
    assert not any(map(is_running, spawned))
    assert machine() == before
    if status:
        assert hopscope.Run(tmp_path / "run").manifest.status == status
    if status == "interrupted":
        assert hopscope.Run(tmp_path / "run").manifest.drained


def test_two_labs_run_at_once_beside_other_peoples_things(switch, tmp_path):
    with namespaces(2) as (ours, theirs):
        ours.wire("s1-eth0", theirs, "h0-eth0")
        address = f"unix:{tmp_path}/bystander"
        with running_switch(switch, address, {0: "s1-eth0"}, ours.prefix) as bystander:
            before = machine()
            with (
                started(switch, tmp_path, "3MB", "long") as long,
                started(switch, tmp_path, "300KB", "short") as short,
            ):
                assert short.wait() == 0
                await_epochs(tmp_path / "long")
                assert long.wait() == 0
            assert machine() == before
            assert bystander.poll() is None
            assert "h0-eth0" in theirs.run("ip link")
    for name, packets in (("long", 3000), ("short", 300)):
        run = hopscope.Run(tmp_path / name)
        assert not len(run.loss())
        assert run.flows(top=1)["packets"][0].as_py() >= packets
        assert run.flow_times()["outcome"].to_pylist() == ["finished"]


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_a_signal_ends_the_prompt(switch, ending, code, tmp_path):
    (tmp_path / "lab.yaml").write_text(yaml.safe_dump(scenario()))
    before = machine()
    command = [HOPSCOPE, "lab", "up", "lab.yaml", "-o", "run", "--switch", switch]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as lab:
        print("h0 touch busy; sleep 600", file=lab.stdin, flush=True)
        wait_for((tmp_path / "busy").exists)
        lab.send_signal(ending)
        assert lab.wait(120) == code
    assert machine() == before
