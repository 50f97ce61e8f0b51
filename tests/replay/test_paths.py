"""Captures from three points of a path, and from two sides of a tunnel's end."""

import itertools
import random
import struct

import pytest

import hopscope
from hopscope.model.addresses import IPV6, address_text
from hopscope.model.flow_key import ADDRESS_COLUMNS, KEY_COLUMNS
from hopscope.model.records import UNKNOWN
from support.captures import Frame, pcap
from support.encapsulations import TUNNELS, in_tunnel, plain_packet, some_address, some_packet
from support.truth import quietly
from support.two_captures import A_DAY, MS, Packet, carried, some, traffic


def links_of(run):
    rows = run.loss().to_pylist()
    return {(row["from"], row["to"]): (row["sent"], row["lost"], row["complete"]) for row in rows}


def test_each_loss_is_placed_on_its_segment(cli, tmp_path):
    points, lost = [traffic()], []
    for count, offset_ns in (5, A_DAY), (0, -7 * MS), (11, 3 * MS):
        lost.append(some(points[-1], count))
        points.append(carried(points[-1], lost[-1], offset_ns))
    for name, packets in zip("abcd", points, strict=True):
        (tmp_path / name).write_bytes(pcap(map(Packet.saved, packets)))
    further = [word for name in "bcd" for word in ("--downstream", tmp_path / name)]
    cli("replay", tmp_path / "a", *further, "-o", tmp_path / "run")
    run = hopscope.Run(tmp_path / "run")
    assert links_of(run) == {("s1", "s2"): (2000, 5, True), ("s3", "s4"): (1995, 11, True)}
    assert sorted(
        (r["from"], r["sport"], r["ip_id"]) for r in run.lost_packets().to_pylist()
    ) == sorted(
        (f"s{number}", *packet[1:3]) for number, packets in enumerate(lost, 1) for packet in packets
    )


def as_stored(key):
    texts = {name: address_text(key[name]) for name in ADDRESS_COLUMNS if key[name] != UNKNOWN}
    return tuple(
        None if key[name] == UNKNOWN else texts.get(name, key[name]) for name in KEY_COLUMNS
    )


@pytest.mark.parametrize("tunnelled_at", ["first", "second", "both"])
@pytest.mark.parametrize("kind", TUNNELS)
def test_a_tunnel_is_seen_through(compare, kind, tunnelled_at):
    """The comparison's own reader must find the packet that the switch finds."""
    dice, sides = random.Random(kind), {"first": [], "second": []}
    ipv6 = kind == "srv6" or dice.random() < 0.5
    ends = some_address(dice, ipv6), some_address(dice, ipv6)
    hosts = [(0xC0A8_0001, 0xC0A8_0002), (IPV6 | 1 << 125 | 1, IPV6 | 1 << 125 | 2)]
    lost, time_ns = [], 0
    for number in range(400):
        inner = plain_packet(dice, *hosts[number % 2])
        outer = in_tunnel(random.Random(1), inner, *ends, kind)
        time_ns += dice.randrange(MS)
        seen = {side: outer if tunnelled_at in (side, "both") else inner for side in sides}
        sides["first"].append((time_ns, seen["first"].data))
        if number in range(100, 300, 13) and inner.key["proto"] in (6, 50):
            lost.append(as_stored(seen["first"].key))
        else:
            sides["second"].append((time_ns + 5 * MS, seen["second"].data))
    run = compare(*(pcap(frames, link=101) for frames in sides.values()), offset="5ms")
    rows = quietly(run.lost_packets)[0]
    assert [tuple(row[name] for name in KEY_COLUMNS) for row in rows] == lost != []


def test_the_outer_view_and_the_filter_on_tenants(cli, tmp_path):
    dice = random.Random(1)
    packets = [some_packet(dice, some_address(dice, True), ["vxlan"]) for _ in range(60)]
    (tmp_path / "a").write_bytes(pcap([(n * MS, p.data) for n, p in enumerate(packets)], link=101))
    inner = hopscope.replay(tmp_path / "a", tmp_path / "inner")
    of_tenant = inner.flows(switch="s1", vni=17)["packets"].to_pylist()
    assert sum(of_tenant) == sum(packet.key["vni"] == 17 for packet in packets) > 0
    assert " 17 " in cli("flows", inner.folder, "--vni", "17").stdout
    cli("replay", tmp_path / "a", "--tunnels", "outer", "-o", tmp_path / "outer")
    rows = hopscope.Run(tmp_path / "outer").flows(switch="s1").to_pylist()
    assert {(row["dport"], row["vni"], row["outer_src"]) for row in rows} == {(4789, None, None)}
    assert sum(row["bytes"] for row in rows) == sum(len(packet.data) for packet in packets)


def tenant_frames(wrap, lost=(), delay_ns=0, is_equal=False):
    """Of two tenants with the same addresses, beside other traffic. `wrap` gives their headers."""
    frames = [packet.saved() for packet in carried(traffic(1000), hops=bool(delay_ns))]
    frames = [(time_ns + delay_ns, Frame.of(0x0800, data)) for time_ns, data in frames]
    for number, tenant in itertools.product(range(10, 90), (1, 2)):
        if (number, tenant) not in lost:
            ip_id = number + 1000 * tenant * (not is_equal)
            _, data = Packet(0, 7, ip_id, 5, 6, proto=17, ttl=64 - bool(delay_ns)).saved()
            frames.append((number * MS + tenant * 10_000 + delay_ns, wrap(tenant, data)))
    return pcap(sorted(frames, key=lambda frame: frame[0]))


def labelled(first):
    return lambda tenant, data: Frame.of(
        0x8847, struct.pack("!I", first + tenant << 12 | 256) + data
    )


def in_vlan(tenant, data):
    return Frame.of(0x8100, struct.pack("!HH", tenant, 0x0800) + data)


@pytest.mark.parametrize("is_equal", [False, True])
@pytest.mark.parametrize(
    ("near", "far"),
    [(100, 100), (100, 101), (100, 200), (100, None), (None, 100)],
    ids=["kept", "swapped for the next", "swapped", "popped", "pushed"],
)
def test_tenants_whose_labels_change_on_the_way(compare, near, far, is_equal):
    wraps = [in_vlan if first is None else labelled(first) for first in (near, far)]
    lost = [(30, 1), (50, 2), (70, 2)]
    sent = tenant_frames(wraps[0], is_equal=is_equal)
    run = compare(sent, tenant_frames(wraps[1], lost, 100_000, is_equal))
    assert links_of(run) == {("s1", "s2"): (1160, 3, True)}
    assert [row["time_ns"] // MS for row in run.lost_packets().to_pylist()] == [30, 50, 70]
    rows = run.flows(switch="s2", src="10.0.0.5").to_pylist()
    expected = {far + 1: 79, far + 2: 78} if far else {None: 157}
    assert {row["vni"]: row["packets"] for row in rows} == expected
    assert run.loss_scope(vni=101).complete == (near == far)
    if near:
        (incident,) = quietly(run.diagnose)[0]
        assert sorted(incident["top_flows"]) == [f"10.0.0.5:10.0.0.6:7:80@{n}" for n in (101, 102)]
        assert {row["vni"] for row in quietly(run.paths, flow="10.0.0.5:10.0.0.6:7:80@102")[0]} == {
            102
        }
