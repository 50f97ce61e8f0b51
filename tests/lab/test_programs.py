"""Users' own programs on the lab's hosts."""

import hashlib
import json
import random
import signal
import subprocess

import pytest
import yaml

import hopscope
from support import wait_for
from support.labs import (
    address,
    background,
    is_running,
    python,
    require_lab,
    scenario,
    tshark_flows,
)
from support.live import HOPSCOPE

pytestmark = pytest.mark.slow

FAST_OPEN_SERVER = """
import socket
server = socket.create_server(("", 7000))
server.setsockopt(socket.IPPROTO_TCP, socket.TCP_FASTOPEN, 5)
print("listening", flush=True)
while True:
    with server.accept()[0] as peer:
        peer.sendall(peer.recv(100).upper())
"""
FAST_OPEN_CLIENT = """
import socket, sys
for _ in range(2):
    with socket.socket() as own:
        own.sendto(b"early", socket.MSG_FASTOPEN, (sys.argv[1], 7000))
        reply = own.recv(100).decode()
        syn_data_acked = own.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 8)[5] & 32
        print(reply, bool(syn_data_acked))
"""


def test_ping_iperf3_and_fast_open_work_and_are_counted_as_tshark_counts(switch, tmp_path):
    require_lab("iperf3", "tshark", "ping")
    capture, far = tmp_path / "h0.pcap", address("h2")
    with hopscope.Lab(scenario(), tmp_path / "run", switch=switch) as lab:
        for host in ("h0", "h2"):
            lab.run(host, ["sh", "-c", "echo 3 > /proc/sys/net/ipv4/tcp_fastopen"])
        tcpdump = ["tcpdump", "-Z", "root", "--immediate-mode", "-i", "h0-eth0", "-w", str(capture)]
        with (
            background(lab, "h0", tcpdump, "listening", signal.SIGINT),
            background(lab, "h2", ["iperf3", "-s", "-1", "--forceflush"], "listening"),
            background(lab, "h2", python(FAST_OPEN_SERVER), "listening"),
        ):
            assert " 0% packet loss" in lab.run(
                "h0", ["ping", "-c3", "-i0.2", "-s1472", "-Mdo", far]
            )
            report = json.loads(lab.run("h0", ["iperf3", "-J", "-t3", "-c", far], timeout=60))
            # The first connection asks for a cookie, and the second has data in its SYN.
            assert lab.run("h0", python(FAST_OPEN_CLIENT, far)) == "EARLY False\nEARLY True\n"
            for host in ("h0", "h2"):
                busy = ["ss", "-Ht", "state", "connected", "exclude", "time-wait"]
                wait_for(lambda host=host, busy=busy: not lab.run(host, busy))
            lab.run("h0", ["ping", "-c2", "-i0.5", far])
    assert report["end"]["sum_received"]["bits_per_second"] > 3e6

    run = hopscope.Run(tmp_path / "run")
    keys = ("src", "dst", "proto", "sport", "dport")
    rows = run.flows(switch="s1").to_pylist()
    counted = {tuple(map(row.get, keys)): (row["packets"], row["bytes"]) for row in rows}
    assert len(counted) >= 2 + 4 + 4
    assert counted == tshark_flows(capture)


@pytest.mark.parametrize("cc", ["hpcc", "none"])
def test_files_cross_a_link_that_loses_two_percent(switch, cc, tmp_path):
    lossy = {"kind": "random", "link": ["s1", "s2"], "rate": 0.02}
    original = tmp_path / "original"
    original.write_bytes(random.Random(1).randbytes(1_000_003))
    with hopscope.Lab(scenario(cc=cc, faults=[lossy]), tmp_path / "run", switch=switch) as lab:
        for verb in ("WRITE", "READ"):
            ends = [f"--send={original}"], [f"--receive={tmp_path / verb}"]
            client, server = ends if verb == "WRITE" else reversed(ends)
            with background(lab, "h2", ["hopscope-perf", *server]) as serving:
                command = ["hopscope-perf", *client, "--json", "--connections=3", address("h2")]
                report = json.loads(lab.run("h0", command, timeout=120))
                assert serving.wait() == 0
            assert (report["verb"], report["bytes"]) == (verb, 1_000_003)
            assert report["resent_packets"] > 0
    digests = {
        hashlib.sha256((tmp_path / n).read_bytes()).digest() for n in ("original", "WRITE", "READ")
    }
    assert len(digests) == 1
    links = hopscope.Run(tmp_path / "run").loss().to_pylist()
    assert {(row["from"], row["to"]) for row in links} == {("s1", "s2"), ("s2", "s1")}


def test_the_prompt_runs_commands_and_ends_what_they_leave(switch, tmp_path):
    (tmp_path / "lab.yaml").write_text(yaml.safe_dump(scenario()))
    script = "h0 exit\npingall\nlink s1 s2 down\nh0 ping -c1 -W1 h2\nlink s1 s9 up\nlink s1 s2 up\n"
    script += "h2 setsid sh -c 'echo $$ > pid; exec sleep 600' &\nh0 ping -c1 h2\n"
    command = [HOPSCOPE, "lab", "up", "lab.yaml", "-o", "run", "--switch", switch]
    done = subprocess.run(
        command, input=script, cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    for words in ("0% dropped (6/6", "100% packet loss", "unknown node 's9'", " 0% packet loss"):
        assert words in done.stderr
    assert "1 packets lost" in done.stdout
    assert not is_running(int((tmp_path / "pid").read_text()))
