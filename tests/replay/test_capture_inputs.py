"""Pipes, rotated files, captures that have each packet twice, and captures of our own fabrics."""

import gzip
import os
import random
import signal
import subprocess
import sys
import threading

import pytest
from scapy.layers.inet import IP, UDP

import hopscope
from support.captures import START_NS, Frame, pcap, pcapng
from support.truth import quietly
from support.two_captures import MS, Packet, assert_lost, carried, traffic

REPLAY = sys.executable, "-m", "hopscope", "replay"


def numbered(count, sport=1):
    udp = UDP(sport=sport, dport=9)
    return [(n * MS, bytes(IP(src="10.0.0.1", dst="10.0.0.2", id=n) / udp)) for n in range(count)]


def packets_of(run):
    rows, warning = quietly(run.flows, switch="s1")
    return {row["sport"]: row["packets"] for row in rows}, warning


def test_standard_input_and_a_named_pipe(tmp_path):
    content = gzip.compress(pcapng(numbered(20)))
    subprocess.run([*REPLAY, "-", "-o", tmp_path / "a"], input=content, check=True)
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[content]).start()
    for run in (hopscope.Run(tmp_path / "a"), hopscope.replay(pipe, tmp_path / "b")):
        assert packets_of(run) == ({1: 20}, "")


def test_ctrl_c_ends_a_pipe_and_keeps_what_came(tmp_path):
    packets = [(time_ns, packet + bytes(9000)) for time_ns, packet in numbered(50)]
    command = [*REPLAY, "-", "-o", tmp_path / "run"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(pcap(packets))  # More than a pipe holds, so it is being read by now.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert packets_of(hopscope.Run(tmp_path / "run")) == ({1: 50}, "")


@pytest.fixture
def rotated(tmp_path):
    """In the order of their names, the files are not in the order of their times."""
    (folder := tmp_path / "ring [1]").mkdir()
    packets = numbered(30)
    (folder / "cap9").write_bytes(gzip.compress(pcap(packets[:10])))
    (folder / "cap10").write_bytes(pcap(packets[10:21])[:-3])
    (folder / "cap11").write_bytes(pcapng(packets[20:]))
    (folder / "cap12").write_bytes(pcap([]))
    return folder


def test_rotated_files_are_one_capture(rotated, tmp_path, monkeypatch):
    monkeypatch.chdir(rotated)
    names = sorted(rotated.iterdir())
    for number, given in enumerate([rotated, "cap*", names, [*names, "cap9"]]):
        run = hopscope.replay(given, tmp_path / str(number), drop=[1, 11, 30])
        assert run.manifest.start_unix_ns == START_NS and packets_of(run)[0] == {1: 30}
        assert run.lost_packets()["ip_id"].to_pylist() == [0, 10, 29]
        (note,) = run.manifest.notes
        assert note.endswith("cap10 ends inside frame 11, which is left out.")


def test_the_command_takes_several_files_and_names_one_that_is_wrong(rotated, cli):
    assert "30 frames" in cli("replay", *rotated.iterdir(), "-o", "run").stdout
    (rotated / "notes.txt").write_text("taken on Monday")
    assert "notes.txt: not a pcap" in cli("replay", rotated, "-o", "other", status=2).stderr
    assert "no such file" in cli("replay", "none*", "-o", "other", status=2).stderr
    assert "device" in cli("replay", os.devnull, "-o", "other", status=2).stderr


def test_a_downstream_capture_may_be_rotated(tmp_path):
    sent = traffic()
    came = list(map(Packet.saved, carried(sent, lost := sent[50:53])))
    (tmp_path / "a").write_bytes(pcap(map(Packet.saved, sent)))
    for name, part in (("b2", came[:90]), ("b1", came[90:])):
        (tmp_path / name).write_bytes(pcap(part))
    assert_lost(hopscope.replay(tmp_path / "a", tmp_path / "run", downstream=tmp_path / "b?"), lost)


def test_an_empty_file_among_others_is_named_and_an_empty_name_is_refused(rotated, cli):
    (rotated / "cap13").touch()
    assert "cap13 is empty" in cli("replay", rotated, "-o", "run").stderr
    assert "is empty" in cli("replay", "", "-o", "other", status=2).stderr
    assert "only one" in cli("replay", "-", "--downstream", "-", "-o", "other", status=2).stderr


def test_a_file_that_is_there_twice_counts_once_and_its_copies_cannot_be_dropped(tmp_path):
    (tmp_path / "a.pcap").write_bytes(content := pcap(numbered(30)))
    (tmp_path / "a.pcap.gz").write_bytes(gzip.compress(content))
    packets, warning = packets_of(hopscope.replay(tmp_path / "a.*", tmp_path / "run"))
    assert packets == {1: 30} and "30 packets a second time" in warning
    with pytest.raises(hopscope.InputError, match="has its packets twice"):
        hopscope.replay(tmp_path / "a.*", tmp_path / "other", drop=[31])


def test_another_use_of_protocol_253_is_no_tag(tmp_path):
    dice, header = random.Random(1), bytes(IP(src="10.0.0.1", dst="10.0.0.2", proto=253, len=80))
    payloads = [bytes([dice.choice([1, 6, 17]), 64]) + dice.randbytes(58) for _ in range(1000)]
    assert replayed(tmp_path, [(n, header + payload) for n, payload in enumerate(payloads)]) == (
        {0: 1000},
        "",
    )


@pytest.mark.parametrize("snap", [40, 54])
def test_a_snap_length_that_cuts_our_headers_gets_a_warning(tmp_path, snap):
    tag, records = b"\x11\x40" + bytes(10), b"\x10\0\0\xc7" + bytes(30)
    udp = bytes(UDP(dport=14791, chksum=0, len=42)) + records
    (tmp_path / "a").write_bytes(pcap([(0, bytes(IP(proto=253) / (tag + udp)))], snap=snap))
    packets, warning = packets_of(hopscope.replay(tmp_path / "a", tmp_path / "run"))
    assert packets == {0: 1} and "their tag or INT" in warning


def replayed(tmp_path, packets):
    (tmp_path / "a").write_bytes(pcap(sorted(packets)))
    return packets_of(hopscope.replay(tmp_path / "a", tmp_path / "run"))


@pytest.mark.parametrize("head", [b"", b"\x81\0\0\7"], ids=["alike", "in another VLAN"])
def test_a_mirror_of_both_directions_counts_each_packet_once(tmp_path, head):
    twice = numbered(40) + numbered(1, sport=2)
    copies = [(time_ns + 5000, Frame(head + b"\x08\0" + packet)) for time_ns, packet in twice]
    packets, warning = replayed(tmp_path, twice + copies + numbered(10, sport=3))
    assert packets == {1: 40, 2: 1, 3: 10} and "41 packets a second time" in warning


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        (numbered(3), {1: 43}),
        (2 * numbered(5, sport=2), {1: 40, 2: 10}),
        (99 * numbered(1, sport=2), {1: 40, 2: 99}),
    ],
    ids=["a few", "one flow repeats itself", "a flood"],
)
def test_equal_packets_are_otherwise_each_counted(tmp_path, extra, expected):
    assert replayed(tmp_path, numbered(40) + extra) == (expected, "")


@pytest.mark.parametrize("transport", [{"cc": "hpcc"}, {"cc": "dcqcn"}, {"tcp": "cubic"}], ids=str)
def test_our_own_captures_show_the_runs_flows_and_losses(simulate, tmp_path, transport):
    run = simulate(
        topology={"dumbbell": 1},
        duration="100us",
        traffic=[{"src": "h0", "dst": "h1", "size": "400KB"}],
        faults=[{"kind": "random", "link": ["s2", "s3"], "rate": 0.02, "one-way": True}],
        pcap=[["h0", "s2"], ["s3", "h1"]],
        **transport,
    ).run
    first, second = (run.folder / "captures" / f"{name}.pcap" for name in ("h0+s2", "s3+h1"))
    columns = ["src", "dst", "proto", "sport", "dport", "packets", "bytes"]
    alone = hopscope.replay(first, tmp_path / "alone")
    assert alone.flows(switch="s1").select(columns) == run.flows(switch="s2").select(columns)
    listed = quietly(hopscope.replay(first, tmp_path / "both", downstream=second).lost_packets)[0]
    lost = run.lost_packets()["ip_id"].to_pylist()
    assert [row["ip_id"] for row in listed] == lost and len(lost) > 2
