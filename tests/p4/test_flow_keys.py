"""IPv6, tunnels, queue pairs and ICMP: which flow a packet counts as, and how it is forwarded."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scapy.contrib.mpls import MPLS
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment, fragment6
from scapy.layers.l2 import Ether
from scapy.layers.vxlan import VXLAN

from hopscope.decode.digests import decode_link
from hopscope.decode.flowsets import decode_flowset
from hopscope.model.addresses import address_text, parse_address
from hopscope.model.flow_key import KEY_COLUMNS, WITH_IPV6
from hopscope.model.records import UNKNOWN, Status
from hopscope.model.snapshot import PORT_COUNTERS
from hopscope.plan.nodes import Keys, MeterKind, Ramp
from hopscope.targets.v1model import tables
from hopscope.targets.v1model.registers import RegisterMap
from hopscope.targets.v1model.snapshots import read_out
from support import bench_switch as bench
from support.bench_switch import EDGE, PLAIN, SMALL, TRUNK_A, TRUNK_B
from support.encapsulations import TUNNELS, some_packet
from support.wire import ETHER, INT_PORT, Int, Tag

TO_A = (parse_address(bench.TO_A), bench.in_ipv6(2))
UP_A = bench.METERS.index((MeterKind.UPSTREAM, TRUNK_A, TRUNK_A))
MOST_STEPS = 24


def ipv6(route=1, **fields):
    return IPv6(src="fd00::1", dst=address_text(bench.in_ipv6(route)), **fields)


def frame_of(packet):
    return bytes(ETHER)[:12] + packet.ether_type + packet.data


def rows(columns, names):
    whole = (np.broadcast_to(columns[name], len(columns["src"])).tolist() for name in names)
    return list(zip(*whole, strict=True))


def snapshot(node, registers=bench.SWITCH):
    return read_out(node, registers, 0, 77, 0, 0)


def flows_of(taken, names=(*KEY_COLUMNS, "packets", "bytes")):
    decoded = [decode_flowset(flowset) for flowset in (*taken.flowsets, *taken.wide_flowsets)]
    assert {flows.status for flows in decoded} == {Status.COMPLETE}
    return sorted(row for flows in decoded for row in rows(flows.columns, names))


def expected_flows(keys_and_bytes):
    packets, sizes = Counter(), Counter()
    for key, size in keys_and_bytes:
        packets[tuple(key.values())] += 1
        sizes[tuple(key.values())] += size
    return sorted((*key, packets[key], sizes[key]) for key in packets)


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_packet_counts_as_its_innermost_flow_and_is_found_when_lost(switch, depth):
    dice = random.Random(depth)
    for _ in range(6):
        sent = [
            some_packet(dice, dst, [*dice.choices(TUNNELS, k=depth // 2), kind][:depth])
            for kind in TUNNELS
            for dst in TO_A
        ]
        assert {switch.send(EDGE, frame_of(packet))[0] for packet in sent} == {TRUNK_A}
        taken = snapshot(switch)
        assert flows_of(taken) == expected_flows((p.key, p.flow_bytes) for p in sent)
        digests = filter(None, (taken.digests.get(UP_A), taken.wide_digests.get(UP_A)))
        lost = [decode_link(digest, [], taken.latest_arrival_ns).columns for digest in digests]
        assert sorted(row for part in lost for row in rows(part, (*KEY_COLUMNS, "psn"))) == sorted(
            (*packet.key.values(), packet.psn) for packet in sent
        )


def programmed_with(keys):
    words = keys.address_words
    plan = replace(
        bench.SWITCH_PLAN,
        keys=keys,
        wide_flowset=replace(bench.FLOWSET, address_words=words) if words else None,
        wide_digest=replace(bench.DIGEST, address_words=words) if words else None,
    )
    node = bench.NativeSwitch(plan)
    for batch in (*tables.node_entries(plan), *bench.turn(0)):
        node.write(batch)
    return node, RegisterMap.of(plan)


def test_the_outer_view_has_the_tunnels_themselves():
    (switch, registers), dice = programmed_with(Keys(WITH_IPV6)), random.Random(1)
    sent = [some_packet(dice, dst, [kind]) for kind in TUNNELS for dst in TO_A]
    for packet in sent:
        switch.send(EDGE, frame_of(packet))
    expected = expected_flows((packet.outer_key, len(packet.data)) for packet in sent)
    assert flows_of(snapshot(switch, registers)) == expected


def test_without_wide_sketches_ipv6_is_forwarded_untagged_and_counted():
    switch, registers = programmed_with(Keys())
    port, frame = switch.send(EDGE, bytes(ETHER / ipv6(2) / TCP()))
    assert (port, Ether(frame)[IPv6].nh) == (TRUNK_A, 6)
    taken = snapshot(switch, registers)
    assert (taken.unmetered_packets, taken.digests, taken.wide_digests) == (1, {}, {})


def test_tenants_with_equal_addresses_stay_apart(switch):
    inner = ETHER / IP(src="192.168.0.1", dst="192.168.0.2") / TCP(sport=1, dport=2)
    for vni, sport in (0, 7), (5, 7), (5, 8), (2**24 - 1, 7):
        outer = IP(src="10.0.0.1", dst=bench.TO_EDGE) / UDP(sport=sport, dport=4789)
        switch.send(EDGE, bytes(ETHER / outer / VXLAN(flags=8, vni=vni) / inner))
    assert flows_of(snapshot(switch), ("vni", "packets")) == [(0, 1), (5, 2), (2**24 - 1, 1)]


def test_a_label_ahead_of_the_packet_is_its_vni(switch):
    for bottom in (0, 16, 17):
        labels = MPLS(label=500, s=0) / MPLS(label=bottom, s=1)
        frame = bytes(ETHER / labels / IP(src="10.0.0.1", dst=bench.TO_PLAIN) / UDP(dport=9))
        assert switch.send(EDGE, frame) == (PLAIN, frame)
    assert flows_of(snapshot(switch), ("vni", "dport")) == [(UNKNOWN, 9), (16, 9), (17, 9)]


def test_ipv6_is_tagged_behind_its_header_and_arrives_as_it_was_sent(switch):
    packet = ipv6(2, tc=0xB9, fl=12345) / IPv6ExtHdrDestOpt() / UDP(sport=1, dport=2) / b"data"
    port, frame = switch.send(EDGE, bytes(ETHER / packet))
    header, sent = IPv6(frame[14:]), bytes(packet)
    assert (port, header.nh, header.plen, header.hlim) == (TRUNK_A, 253, len(sent) - 28, 63)
    assert (Tag(frame[54:66]).next_proto, frame[66:]) == (60, sent[40:])

    packet.dst = address_text(bench.in_ipv6(1))
    sent, tag = bytes(packet), bytes(Tag(next_proto=60, meter=bench.PEER_METER[TRUNK_A]))
    tagged = ETHER / ipv6(tc=0xB9, fl=12345, nh=253) / (tag + sent[40:])
    port, frame = switch.send(TRUNK_A, bytes(tagged))
    assert (port, frame[14:]) == (EDGE, sent[:7] + bytes([63]) + sent[8:])


def test_each_drop_of_ipv6_is_counted_by_its_reason(switch):
    datagram = UDP(sport=1, dport=2)
    packets = [
        ipv6(99) / datagram,
        ipv6(hlim=1) / datagram,
        ipv6() / IPv6ExtHdrDestOpt() / TCP(dport=bench.DENIED_PORT),
        ipv6(plen=500) / datagram,
        ipv6(version=4) / datagram,
        ipv6(4) / datagram / bytes(bench.SMALL_MTU - 59),
    ]
    assert {switch.send(TRUNK_B, bytes(ETHER / packet)) for packet in packets} == {None}
    assert switch.send(TRUNK_B, bytes(ETHER / ipv6(4) / datagram / bytes(bench.SMALL_MTU - 60)))
    ports = snapshot(switch).ports
    reasons = ("no_route", "ttl", "acl", "malformed")
    assert [ports[TRUNK_B][PORT_COUNTERS[f"drop_{why}"]] for why in reasons] == [1, 1, 1, 2]
    assert ports[SMALL][PORT_COUNTERS["drop_mtu"]] == 1


def test_ipv6_flows_spread_over_a_group_and_each_keeps_its_port(switch):
    frames = [bytes(ETHER / ipv6(3) / UDP(sport=sport)) for sport in range(40)]
    first, again = ([switch.send(EDGE, frame)[0] for frame in frames] for _ in range(2))
    assert first == again and min(first.count(TRUNK_A), first.count(TRUNK_B)) >= 10


def test_later_fragments_have_no_ports(switch):
    whole = ipv6() / IPv6ExtHdrFragment(id=5) / UDP(sport=7, dport=9) / bytes(2500)
    for piece in fragment6(whole, 1280):
        assert switch.send(EDGE, bytes(ETHER / piece))[0] == EDGE
    names = ("proto", "sport", "dport", "packets")
    assert flows_of(snapshot(switch), names) == [(17, 0, 0, 2), (17, 7, 9, 1)]


@pytest.mark.parametrize(("headers", "too_deep"), [(MOST_STEPS, 0), (MOST_STEPS + 1, 1)])
def test_the_walk_has_a_depth_and_says_when_it_was_not_enough(switch, headers, too_deep):
    packet = ETHER / ipv6()
    for _ in range(headers):
        packet /= IPv6ExtHdrDestOpt()
    assert switch.send(EDGE, bytes(packet / TCP(dport=443)))[0] == EDGE
    taken = snapshot(switch)
    assert taken.too_deep_packets == too_deep
    assert flows_of(taken, ("proto", "dport")) == [(60, 0) if too_deep else (6, 443)]


def test_ipv6_gets_int_records(switch):
    packet = ipv6() / UDP(sport=7, dport=INT_PORT, chksum=0) / Int() / bytes(40)
    _, frame = switch.send(EDGE, bytes(ETHER / packet))
    stamped = IPv6(frame[14:])
    assert stamped.plen == stamped[UDP].len == len(packet) - 40 + 8 == len(frame) - 54
    assert Int(frame[62:]).count == 1


@pytest.mark.parametrize(("sent", "marked"), [(0xB8, 0xB8), (0xB9, 0xBB), (0xBA, 0xBB)])
def test_ecn_marks_the_traffic_class(sent, marked):
    switch, _ = programmed_with(Keys(WITH_IPV6))
    switch.write(bench.signal_entry(ecn={EDGE: Ramp(10, 20, 1.0)}))
    _, frame = switch.send(EDGE, bytes(ETHER / ipv6(tc=sent, fl=0xFFFFF) / UDP()), queue_bytes=999)
    assert (IPv6(frame[14:]).tc, IPv6(frame[14:]).fl) == (marked, 0xFFFFF)
