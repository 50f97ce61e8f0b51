"""Linux's packets, rebuilt from the record, against tcpdump's."""

import ctypes
import os
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest
from scapy.utils import RawPcapReader

import hopscope
from support.linux_tcp import ADDRESSES, PORT, drain
from support.live import HOPSCOPE
from support.records import without_checksums
from support.truth import quietly

SECRET = b"the payload must stay out"


def headers_in(capture, skipped_bytes):
    """By the source address and the ports: each packet's length, and its IP and TCP headers."""
    found = {}
    with RawPcapReader(str(capture)) as packets:
        for frame, about in packets:
            ip = frame[skipped_bytes:]
            start, src = (40, ip[8:24]) if ip[0] >> 4 == 6 else (20, ip[12:16])
            headers = without_checksums(ip[: start + 4 * (ip[start + 12] >> 4)])
            found.setdefault((src, ip[start : start + 4]), []).append(
                (about.wirelen - skipped_bytes, headers)
            )
    return found


@pytest.mark.parametrize("has_offloads", [False, True])
@pytest.mark.parametrize("family", ["ipv4", "ipv6"])
def test_the_headers_equal_tcpdumps_at_both_ends_with_loss_and_reordering(
    path, family, has_offloads
):
    if not has_offloads:
        path.without_offloads()
    path.rule(f"tcp dport {PORT} meta length > 200 numgen inc mod 61 == 20 counter drop")
    path.rule(f"tcp sport {PORT} numgen inc mod 47 == 20 counter drop")
    path.reorder(23)
    with path.capturing(), path.recording():
        for _ in range(2):
            path.transfer(lambda client: client.sendall(SECRET * 120_000), family=family)
    run = path.merged()
    for host in "ab":
        packets = run.rerun(pcap=(rebuilt := path.folder / "rebuilt.pcap"), at=host)
        assert headers_in(rebuilt, 0) == headers_in(path.folder / f"{host}.pcap", 14)
    counted = path.router.run("nft list ruleset").split("counter packets ")[1:]
    lost, unknown = (packets["lost"].to_pylist().count(value) for value in (True, None))
    assert 0 < lost <= sum(int(text.split()[0]) for text in counted) <= lost + unknown
    assert unknown < len(packets) / 20
    assert any(packets["resent"].to_pylist())
    stored = b"".join(run.table("records")["log"].to_pylist())
    assert SECRET not in stored and SECRET not in rebuilt.read_bytes()


def test_the_state_is_the_sockets_own(path):
    path.without_offloads()
    with path.recording():
        path.transfer(lambda client: client.sendall(bytes(3000)))
    packets = path.merged().rerun("a:b").to_pylist()
    first = next(packet for packet in packets if packet["payload_bytes"])
    assert first["window_bytes"] == 10 * first["payload_bytes"]
    assert 60_000 < first["receive_window_bytes"] < 70_000
    assert 200e6 <= first["timer_ns"] <= 220e6 and first["rate_bps"] > 0
    assert (first["src_host"], first["dst_host"], first["dport"]) == ("a", "b", PORT)


def test_a_digest_of_the_payload_stays_out(path):
    def key_for(address):
        peer = struct.pack("H2x4s120x", socket.AF_INET, socket.inet_aton(address))
        return socket.IPPROTO_TCP, 14, peer + struct.pack("2xH4x80s", 3, b"key")  # TCP_MD5SIG

    with (
        path.a.call(lambda: socket.create_server(("127.0.0.1", PORT))) as server,
        path.recording("a"),
        path.a.call(socket.socket) as client,
    ):
        for end in (server, client):
            end.setsockopt(*key_for("127.0.0.1"))
        client.connect(("127.0.0.1", PORT))
        client.send(SECRET)
    hopscope.Run(path.folder / "a").rerun(pcap=(rebuilt := path.folder / "rebuilt.pcap"))
    headers = [h for of_way in headers_in(rebuilt, 0).values() for _, h in of_way]
    assert len(headers) > 3 and all(bytes([19, 18]) + bytes(16) in h for h in headers)


def test_packets_with_an_extension_header_make_their_connection_incomplete(path):
    def send(client):
        client.sendall(bytes(1000))
        client.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_DSTOPTS, bytes([0, 0, 1, 4, 0, 0, 0, 0]))
        client.sendall(bytes(20_000))

    with path.recording():
        path.transfer(send, family="ipv6")
        path.transfer(lambda client: client.sendall(bytes(1000)), family="ipv6")
    assert path.merged().records()["complete"].to_pylist() == [False, False, True, True]


def test_one_end_alone_gives_both_ways_and_no_verdict_on_what_it_sent(path):
    with path.recording("a"):
        path.transfer(lambda client: client.sendall(bytes(100_000)))
    rows, warned = quietly(hopscope.Run(path.folder / "a").rerun)
    assert {(row["src_host"], row["lost"]) for row in rows} == {("a", None), (None, False)}
    assert "only one end" in warned


def test_packets_after_the_receivers_recorder_has_stopped_are_not_called_lost(path):
    def send(client):
        with path.recording("b"):
            client.sendall(bytes(100_000))
            time.sleep(0.1)
        client.sendall(bytes(100_000))

    with path.recording("a"):
        path.transfer(send)
    fates = [row["lost"] for row in path.merged().rerun().to_pylist() if row["src_host"] == "a"]
    assert set(fates) == {False, None} and fates[0] is fates[-1] is None


def test_headers_that_a_middlebox_rewrites_are_not_called_lost(path):
    path.rule(f"tcp sport {PORT} tcp window set 4321")
    with path.recording():
        path.transfer(lambda client: client.sendall(bytes(10_000)))
    rows, warned = quietly(path.merged().rerun)
    assert rows and not any(row["lost"] for row in rows) and "middlebox" in warned


def test_a_port_that_is_used_again_is_another_connection_also_on_loopback(path):
    with (
        path.recording("a"),
        path.a.call(lambda: socket.create_server(("127.0.0.1", PORT))) as server,
    ):
        for size in (10, 20, 30):
            with path.a.call(socket.socket) as client:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                client.bind(("127.0.0.1", 40000))
                client.connect(("127.0.0.1", PORT))
                with server.accept()[0] as accepted:
                    accepted.sendall(bytes(size))
                drain(client)
    packets = hopscope.Run(path.folder / "a").rerun("127.0.0.1:127.0.0.1:40000").to_pylist()
    sizes = {p["connection"]: p["payload_bytes"] for p in packets if p["payload_bytes"]}
    assert sizes == {0: 10, 1: 20, 2: 30} and {p["lost"] for p in packets} == {False}


def started(path):
    """The command, and the process that holds its BPF programs."""
    command = [*path.a.prefix, HOPSCOPE, "record", "-o", path.folder / "a", "--host", "a"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    assert "Recording" in process.stderr.readline()
    return process, int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def programs_of(pid):
    """By their ids, which the kernel does not use again."""
    texts = (info.read_text() for info in Path(f"/proc/{pid}/fdinfo").iterdir())
    return {int(text.split("prog_id:")[1].split()[0]) for text in texts if "prog_id:" in text}


def is_loaded(program):
    libbpf = ctypes.CDLL("libbpf.so.1")
    if (handle := libbpf.bpf_prog_get_fd_by_id(program)) >= 0:
        os.close(handle)
    return handle >= 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_programs_go_however_the_recorder_ends(path, ending):
    process, child = started(path)
    with process:
        programs = programs_of(child)
        assert len(programs) == 2 and all(map(is_loaded, programs))
        path.transfer(lambda client: client.sendall(bytes(100_000)))
        process.send_signal(ending)
    deadline = time.monotonic() + 20
    while any(map(is_loaded, programs)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    run = hopscope.Run(path.folder / "a")
    if ending != signal.SIGKILL:
        assert (process.returncode, run.manifest.status, len(run.records())) == (0, "finished", 1)


@pytest.mark.slow
def test_a_record_that_overflowed_names_its_connection_and_no_other(path):
    path.without_offloads()
    process, child = started(path)
    with process, path.recording("b"):
        try:
            path.transfer(lambda client: client.sendall(bytes(1000)))
            os.kill(child, signal.SIGSTOP)
            path.transfer(lambda client: client.sendall(bytes(400_000_000)))
        finally:
            os.kill(child, signal.SIGCONT)
            process.terminate()
        assert "1 of them are incomplete" in process.stderr.read()
    run = path.merged()
    assert [end["complete"] for end in run.records().to_pylist() if end["host"] == "a"] == [
        True,
        False,
    ]
    with pytest.warns(hopscope.IncompleteWarning, match="overflowed"):
        packets = run.rerun()
    assert not any(packets.filter(packets["src_host"].to_numpy() == "b")["lost"].to_pylist())


def test_the_command_is_run_and_gives_its_status(path):
    command = [*path.a.prefix, HOPSCOPE, "record", "-o", path.folder / "a", "-i", "eth0", "--"]
    done = subprocess.run([*command, "sh", "-c", "exit 7"], capture_output=True, text=True)
    assert done.returncode == 7 and "0 connections" in done.stderr


def test_real_packets_fill_the_queue_of_a_simulated_fabric(path):
    with path.recording():
        path.transfer(lambda client: client.sendall(bytes(1_000_000)))
    hosts = [{"name": name, "address": a} for name, a in zip("ab", ADDRESSES["ipv4"], strict=True)]
    links = [{"ends": ["a", "r"], "rate": "400Gbps"}, {"ends": ["r", "b"], "rate": "100Mbps"}]
    topology = {"hosts": hosts, "switches": ["r"], "links": links}
    fabric = {"topology": topology, "duration": "1s", "pfc": False, "payload": 1448}
    run = path.merged()
    rows = run.queues(scenario=fabric | {"telemetry": False}, packets=True).to_pylist()
    sent = [row for row in rows if row["peer"] == "b"]
    assert sum(row["size_bytes"] for row in sent) > 1_000_000 and len(sent) > 690
    assert max(row["queue_bytes"] for row in sent) > 500_000
    with pytest.raises(hopscope.InputError, match="--scenario"):
        run.queues()
