"""The Wireshark dissector and the Scapy layers, on captures that the P4 program has made."""

import subprocess
from collections import Counter

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import ICMPv6EchoRequest, IPv6, IPv6ExtHdrFragment, IPv6ExtHdrHopByHop
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap, wrpcap

from hopscope.layers import Hop, Int, Sweep, Sync, Tag
from hopscope.plan.nodes import NodePlan
from hopscope.system import _native
from hopscope.system.resources import INTEGRATIONS
from hopscope.targets.v1model import in_band
from hopscope.targets.v1model.registers import RegisterMap
from support.namespaces import require
from support.wire import ETHER

TAG = {"next_proto": "next_proto", "ttl": "ttl", "meter": "meter", "epoch": "epoch"}
TAG |= {"serial": "serial", "time": "tag_time"}
HOP = {"rate_code": "rate_code", "time": "hop_time", "tx": "tx", "queue": "queue"}


def tshark(capture, *fields, count=10**6):
    require("tshark")
    script = f"lua_script:{INTEGRATIONS / 'wireshark/hopscope.lua'}"
    command = ["tshark", "-X", script, "-r", capture, f"-c{count}", "-Tfields", "-e_ws.lua.error"]
    done = subprocess.run(
        [*command, *(f"-e{f}" for f in fields)], capture_output=True, text=True, check=True
    )
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    assert "Lua" not in done.stderr and not any(row[0] for row in rows)
    return [row[1:] for row in rows]


def test_both_read_the_same_tags_records_and_roce(run):
    capture = run.folder / "captures/s4+s6.pcap"
    names = [f"hopscope.tag.{n}" for n in TAG] + [
        f"hopscope.int.{n}" for n in ("count", "path", "echo", *HOP)
    ]
    shown, expected = tshark(capture, *names, "infiniband.bth.psn", count=400), []
    for frame in rdpcap(str(capture), 400):
        tag, head = frame[Tag], frame[Int]
        row = [*(getattr(tag, n) for n in TAG.values()), head.count, head.path, head.echo]
        row += [",".join(str(getattr(hop, n)) for hop in head.hops) for n in HOP.values()]
        expected.append([*map(str, row), str(frame[BTH].psn)])
    assert shown == expected and {row[6] for row in shown} == {"1", "2", "3"}


def test_tshark_counts_each_epochs_packets_as_the_meter_did(run):
    seen = Counter(
        map(
            tuple,
            tshark(run.folder / "captures/s4+s6.pcap", "hopscope.tag.meter", "hopscope.tag.epoch"),
        )
    )
    sql = """SELECT sent FROM link_epochs JOIN links USING (link)
             WHERE list_sort(["from", "to"]) = ['s4', 's6']"""
    assert sorted(seen.values()) == sorted(run.sql(sql)["sent"].to_pylist())


def test_a_sweeps_request_and_reply(tmp_path):
    switch = _native.switch_pipeline(RegisterMap.of(NodePlan("s", True, range(4))).sizes)
    switch.process(bytes(ETHER / IP() / UDP()), 0, 1000, 1000)
    request = in_band.request(in_band.READ, "port_counters", 0)
    _, reply = switch.process(request, in_band.CPU_PORT, 7000, 7000)
    layer = Ether(reply)[Sweep]
    assert (layer.sprintf("%operation% %register%"), layer.now_ns) == ("read port_counters", 7000)
    assert layer.words()[8:10] == [1, 42] and len(layer.words()) == 16
    assert bytes(Sweep(operation="read", register="port_counters")) == request[14:]
    wrpcap(str(tmp_path / "sweep.pcap"), [Ether(request), Ether(reply)])
    fields = (f"hopscope.sweep.{name}" for name in ("operation", "register", "time", "word"))
    asked, answered = tshark(tmp_path / "sweep.pcap", *fields)
    assert (asked, answered[:3]) == (["1", "6", "0", ""], ["1", "6", "7000"])
    assert [int(word, 16) for word in answered[3].split(",")] == layer.words()


def test_both_read_the_same_sync_messages(simulate):
    keys = {"topology": {"dumbbell": 1}, "duration": "300us", "pcap": [["s3", "h1"]]}
    capture = simulate(**keys, clocks={"root": "s2"}).run.folder / "captures/s3+h1.pcap"
    names = {
        "round": "round",
        "depth": "depth",
        "root": "root",
        "time": "time_ps",
        "epsilon": "epsilon_ps",
    }
    expected = [
        [str(getattr(frame[Sync], n)) for n in names.values()] for frame in rdpcap(str(capture))
    ]
    assert tshark(capture, *(f"hopscope.sync.{name}" for name in names)) == expected
    assert [row[:3] for row in expected] == [[str(n), "1", "2"] for n in (1, 2, 3, 4)]


def test_both_read_what_follows_a_tag_in_ipv6(tmp_path):
    head = ETHER / IPv6(src="fd00::1", dst="fd00::2")
    frames = [
        head / Tag(serial=1) / UDP(sport=40_000) / Int(hops=[Hop(tx=5)]) / BTH(psn=77),
        head / Tag(serial=2) / IPv6ExtHdrHopByHop() / TCP(dport=22),
        head / Tag(serial=3) / IPv6ExtHdrFragment(m=1) / TCP(dport=22),
        head / Tag(serial=4) / IPv6ExtHdrFragment(offset=9, nh=6) / bytes(TCP(dport=22)),
        head / Tag(serial=5, next_proto=58) / ICMPv6EchoRequest(),
    ]
    read = [Ether(bytes(frame)) for frame in frames]
    assert (read[0][BTH].psn, read[0][Hop].tx) == (77, 5)
    assert [TCP in frame for frame in read] == [False, True, True, False, False]
    assert ICMPv6EchoRequest in read[4]
    wrpcap(str(tmp_path / "six.pcap"), read)
    fields = "hopscope.tag.serial", "infiniband.bth.psn", "tcp.dstport", "icmpv6.type"
    assert tshark(tmp_path / "six.pcap", *fields) == [
        ["1", "77", "", ""],
        ["2", "", "22", ""],
        ["3", "", "", ""],  # Wireshark waits for the other fragments.
        ["4", "", "", ""],
        ["5", "", "", "128"],
    ]


def test_fragments_short_frames_and_other_uses_of_our_numbers(tmp_path):
    whole = bytes(
        ETHER / IP() / Tag() / UDP(sport=40_000) / Int(hops=[Hop(tx=5), Hop(tx=6)]) / BTH()
    )
    frames = [
        ETHER / IP() / Tag() / TCP(dport=22),
        ETHER / IP(frag=9, proto=253) / Tag(next_proto=6) / bytes(TCP(dport=22)),
        ETHER / IP() / UDP(dport=14791) / b"not ours",
    ]
    read = [Ether(bytes(frame)) for frame in frames]
    assert [(TCP in frame, Int in frame) for frame in read] == [
        (True, False),
        (False, False),
        (False, False),
    ]
    cuts = [whole[:end] for end in range(34, len(whole) + 1)]
    wrpcap(str(tmp_path / "odd.pcap"), [*map(bytes, frames), *map(bytes, cuts)], linktype=1)
    shown = tshark(tmp_path / "odd.pcap", "tcp.dstport", "hopscope.int.tx")
    assert shown[:3] == [["22", ""], ["", ""], ["", ""]] and shown[-1] == ["", "5,6"]


def test_both_read_the_records_of_a_sprayed_flow_and_tshark_its_sacks(simulate):
    flows = [{"src": f"h{n}", "dst": "h4", "size": "60KB"} for n in range(4)]
    keys = {"topology": {"star": 5}, "duration": "1us", "traffic": flows, "pcap": [["s5", "h4"]]}
    result = simulate(**keys, balance="spray", trim={"depth": "5KB"})
    capture = result.run.folder / "captures/s5+h4.pcap"
    names = HOP | {"link": "link"}
    fields = ["hopscope.int.trimmed", *(f"hopscope.int.named.{name}" for name in names)]
    heads = [frame[Int] for frame in rdpcap(str(capture))]
    assert tshark(capture, *fields) == [
        [
            str(head.trimmed),
            *(",".join(str(getattr(h, n)) for h in head.hops) for n in names.values()),
        ]
        for head in heads
    ]
    answers = Counter(row[0] for row in tshark(capture, "hopscope.sack.was_trimmed"))
    assert answers["1"] == sum(head.trimmed for head in heads) == len(result.truth("drops")) > 0
    assert answers["0"] == 240
