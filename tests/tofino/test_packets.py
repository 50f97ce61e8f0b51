"""The Tofino program's source, run on packets beside the v1model program."""

import random
import re
import struct
from collections import Counter
from ipaddress import ip_address

import pytest
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP
from scapy.layers.l2 import Dot1Q, Ether

from hopscope.model.snapshot import PORT_COUNTERS
from hopscope.targets.v1model.entries import erased
from hopscope.targets.v1model.tables import node_entries
from support.tofino.bench import Bench
from support.tofino.fabrics import PROFILES, checksum, frame, ip_bytes, write_fabric
from support.varied_frames import varied_frame
from support.wire import ETHER, tagged, untagged

# s1 has hosts on 1 and 2, and s2 behind 3.
LINKS = [("h1", "s1:1"), ("h2", "s1:2"), ("s1:3", "s2:9"), ("s2:1", "h3")]
EXTENSIONS = (0, 43, 44, 60)
ACL = [
    {"action": "permit", "src": "10.0.0.99"},
    {"action": "deny", "dport": "23-25"},
    {"action": "deny", "dport": 69, "bypass": True},
]


def bench_of(folder, profile, **changes):
    """The second switch makes the digests those of a Tofino, whatever the first one is."""
    switches = {"s1": [profile], "s2": [changes.pop("other", profile)]}
    return Bench(write_fabric(folder, switches, LINKS, acl=ACL, queue="4MB", **changes))


def ip_offset(sent):
    at = 14
    while sent[at - 2 : at] in (b"\x81\0", b"\x88\xa8", b"\x91\0") and at < 22:
        at += 4
    return at


def sound_ipv6(dice, sent, at):
    """Between hosts, mostly. None if it has more extension headers than a Tofino walks."""
    sent, size = sent.ljust(at + 90, b"\0"), int.from_bytes(sent[at + 4 : at + 6])
    is_tagged = sent[at + 6] == 253
    proto, start = sent[at + (40 if is_tagged else 6)], at + 40 + 12 * is_tagged
    is_deep = proto in EXTENSIONS and (sent[start + 1] or sent[start] in EXTENSIONS)
    if is_deep or not start - at - 40 + 8 * (proto in EXTENSIONS) < size <= len(sent) - at - 40:
        return None
    for end, hosts in (8, [1, 1, 2, 2, 3, 77]), (24, [1, 2, 3, 3, 3, 77]):
        if sent[at + end] == 0xFD:
            sent[at + end : at + end + 16] = ip_address(f"fd00::{dice.choice(hosts)}").packed
    if is_tagged and dice.random() < 0.8:
        sent[at + 42 : at + 44] = struct.pack("!H", 9)
    is_keyed = all(sent[at + end] == 0xFD and sent[at + end + 15] < 4 for end in (8, 24))
    return bytes(sent) if is_keyed or not is_tagged else None  # No meter tags one without a key.


def sound(dice, epoch, tags_ipv6):
    """A varied frame with a right checksum, and a length that is not 0 and fits its frame."""
    while True:
        _, sent = varied_frame(dice, [1], epoch)
        if re.search(rb"(?s)\x39\xc7.{6}[\x80-\xff]\xc7", sent):  # No fabric with a Tofino trims.
            continue
        at, sent = ip_offset(sent), bytearray(sent.ljust(60, b"\0"))
        if sent[at - 2 : at] == b"\x86\xdd":
            if (tags_ipv6 or sent[at + 6] != 253) and (found := sound_ipv6(dice, sent, at)):
                return found
            continue
        if sent[at - 2 : at] in (b"\x88\x47", b"\x88\x48"):  # A Tofino does not read MPLS.
            continue
        if sent[at - 2 : at] != b"\x08\0":
            return bytes(sent)
        end = at + max(sent[at] & 15, 5) * 4
        size = int.from_bytes(sent[at + 2 : at + 4])
        untagged_size = size - 12 * (sent[at + 9] == 253)
        if 0 in (size, max(untagged_size, 0)) or size > len(sent) - at:
            continue
        sent = sent.ljust(end + 26, b"\0")  # the parser looks so far
        sent[at + 16 : at + 20] = bytes([10, 0, 0, dice.choice([1, 2, 3, 3, 3, 200])])
        if sent[at + 9] == 253 and dice.random() < 0.8:
            sent[end + 2 : end + 4] = struct.pack("!H", 9)
        sent[at + 10 : at + 12] = bytes(2)
        sent[at + 10 : at + 12] = checksum(sent[at:end])
        return bytes(sent)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("count", [400, pytest.param(20_000, marks=pytest.mark.slow)])
def test_the_same_bytes_counters_flows_and_digests_as_v1model(profile, count, tmp_path):
    """One pipe takes all frames in, so that serials agree. v1model is told the bytes sent."""
    links = [("h1", "s1:4"), ("h2", "s1:8"), ("s1:12", "s2:9"), ("s2:1", "h3")]
    telemetry = {"flows": 10_000} if "losses" not in profile else {}
    ours, theirs = (
        Bench(
            write_fabric(
                tmp_path,
                {"s1": [kind], "s2": [profile]},
                links,
                dual_stack=True,
                acl=ACL,
                queue="4MB",
                telemetry=telemetry,
            )
        )
        for kind in (profile, None)
    )
    chip, v1model = ours.switches["s1"], theirs.switches["s1"]
    for batch in node_entries(theirs.planned.plan.nodes[3]):
        if batch.table == "egress.queue.mirrors":
            v1model.write(erased(batch))
    dice, tx_bytes, forwarded = random.Random(6), Counter(), 0
    for _ in range(count):
        ours.now_ns = theirs.now_ns = ours.now_ns + dice.randrange(10**6)
        port, sent = dice.choice([4, 8, 12, 12]), sound(dice, 0, profile == "tofino2")
        left = chip.forward(port, sent)
        departure = {"tx_bytes": tx_bytes[left[0]] if left else 0}
        expected = v1model.forward(port, sent, **departure)
        assert left == (expected and (expected[0], expected[1].ljust(60, b"\0"))), sent.hex()
        if left:
            forwarded += 1
            head = ip_offset(left[1])
            tx_bytes[left[0]] += max(head + ip_bytes(left[1][head:]), 60) + 24
    assert count / 3 < forwarded < count

    snapshots = ours.snapshots(), theirs.snapshots()
    mine, other = (snapshot[3] for snapshot in snapshots)
    for name, place in PORT_COUNTERS.items():
        if name != "tx_bytes":  # v1model's has the padding that these frames bring along
            counters = [{port: row[place] for port, row in s.ports.items()} for s in (mine, other)]
            assert counters[0] == counters[1], name
    assert mine.unmetered_packets == other.unmetered_packets > 0
    assert mine.digests.keys() == other.digests.keys()
    for meter, digest in mine.digests.items():
        wanted = other.digests[meter]
        assert (digest.packets, digest.left_out) == (wanted.packets, wanted.left_out)
        assert digest.cells.indexes.tolist() == wanted.cells.indexes.tolist()
        assert digest.cells.rows.tolist() == wanted.cells.rows.tolist()
    assert {m: s.packets for m, s in mine.strays.items()} == {
        m: s.packets for m, s in other.strays.items()
    }
    if telemetry:
        found = [
            bench.decode(snapshot)["flows"]
            for bench, snapshot in zip((ours, theirs), snapshots, strict=True)
        ]
        assert sorted(map(str, found[0])) == sorted(map(str, found[1])) != []


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return bench_of(tmp_path_factory.mktemp("fabric"), "tofino2")


def test_a_host_gets_what_was_sent_but_for_the_ttl(bench):
    ip = IP(src="10.0.0.1", dst="10.0.0.3", options=[IPOption_NOP()] * 8)
    sent = ETHER / Dot1Q(vlan=7) / ip / TCP(flags="S") / (b"x" * 40)
    path, arrived = bench.wires.send("h1", bytes(sent))
    sent[IP].ttl -= 2
    assert (path, arrived[12:]) == (["h1", "s1", "s2", "h3"], bytes(sent)[12:])
    assert Ether(arrived).dst == "02:00:00:00:00:03"


def test_a_tag_from_a_host_is_payload(bench):
    sent = tagged(ETHER / IP(src="10.0.0.1", dst="10.0.0.3") / UDP(dport=23) / bytes(30), meter=9)
    tag, rest = untagged(bench.switches["s1"].forward(1, sent)[1])
    assert (tag.next_proto, tag.meter, tag.ttl, rest[34:]) == (253, 3, 63, sent[34:])


@pytest.mark.parametrize(
    ("damage", "counter"),
    [
        (lambda sent: sent[:24] + bytes([sent[24] ^ 1]) + sent[25:], "drop_malformed"),
        (lambda sent: bytes(ETHER / IP(dst="10.0.0.2", len=0)), "drop_malformed"),
        (lambda sent: bytes(ETHER / IP(dst="10.0.0.2", len=40_000)), "drop_malformed"),
        (lambda sent: frame("h1", "h2", size=1621), "drop_mtu"),
        (lambda sent: frame("h1", "h2", ttl=1), "drop_ttl"),
        (lambda sent: frame("h1", "h200", ttl=1), "drop_no_route"),
    ],
)
def test_drops_are_counted_by_their_cause(bench, damage, counter):
    bench.snapshots()
    assert bench.switches["s1"].forward(1, damage(frame("h1", "h2"))) is None
    rows = bench.decode()["ports"]
    drops = {name: sum(row[name] for row in rows) for name in PORT_COUNTERS if "drop" in name}
    assert {name: count for name, count in drops.items() if count} == {counter: 1}


def test_what_the_traffic_manager_drops_is_counted_and_listed(bench):
    bench.snapshots()
    switch = bench.switches["s1"]
    for number in range(10):
        queued = switch.chip.ingress(frame("h1", "h2", ip_id=number), switch.ports[1], bench.now_ns)
        if number not in (4, 7):
            switch.chip.egress(queued, bench.now_ns, cells=100 * number)
    tables = bench.decode()
    (port,) = (row for row in tables["ports"] if row["port"] == 2)
    assert (port["tx_packets"], port["tx_bytes"]) == (8, 8 * 114)
    assert (port["drop_buffer"], port["max_queue_bytes"]) == (2, 900 * 176)
    assert [(row["link"], row["ip_id"]) for row in tables["lost_packets"]] == [
        ("s1:h2", 4),
        ("s1:h2", 7),
    ]


def test_a_port_that_goes_down_is_no_full_buffer(bench):
    bench.snapshots()
    switch = bench.switches["s1"]
    switch.forward(1, frame("h1", "h2"), cells=2)
    for number in range(30):
        switch.chip.ingress(frame("h1", "h2", ip_id=number), switch.ports[1], bench.now_ns)
    tables = bench.decode()
    assert (sum(row["drop_buffer"] for row in tables["ports"]), len(tables["lost_packets"])) == (
        0,
        30,
    )


@pytest.mark.parametrize("profile", ["tofino2", "tofino1-flows"])
def test_two_tiers_spread_flows_evenly_and_each_in_its_own_way(profile, tmp_path):
    links = [("h1", "s1:1"), ("h2", "s3:1")]
    links += [(f"s{n}:{10 + k}", f"s{n + 1}:{20 + k}") for n in (1, 2) for k in range(3)]
    bench = Bench(write_fabric(tmp_path, {f"s{n}": [profile] for n in (1, 2, 3)}, links))
    pairs = Counter()
    for sport in range(900):
        first, sent = bench.switches["s1"].forward(1, frame("h1", "h2", sport))
        pairs[first, bench.switches["s2"].forward(first + 10, sent)[0]] += 1
    assert len(pairs) == 9 and all(60 < count < 140 for count in pairs.values())
