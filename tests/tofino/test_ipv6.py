"""Every profile forwards IPv6. One meters it, also beside v1model, and the rest say they do not."""

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt

from hopscope.errors import InputError
from support.tofino.bench import Bench
from support.tofino.fabrics import PROFILES, flows_of, frame, write_fabric
from support.wire import ETHER

LINKS = [("h1", "s1:1"), ("h2", "s1:2"), ("s1:3", "s2:9"), ("s2:1", "h3")]


def bench_of(folder, first, second, **changes):
    switches = {"s1": [first], "s2": [second]}
    return Bench(write_fabric(folder, switches, LINKS, dual_stack=True, queue="4MB", **changes))


def datagram(src="fd00::1", sport=1, headers=0, **fields):
    packet = ETHER / IPv6(src=src, dst="fd00::3", **fields)
    for _ in range(headers):
        packet /= IPv6ExtHdrDestOpt()
    return bytes(packet / UDP(sport=sport, dport=80) / bytes(40))


def unmetered(tables):
    return sum(row["packets"] for row in tables["unseen"] if row["cause"] == "unmetered")


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("headers", [0, 1, 3])
def test_a_host_gets_what_was_sent_but_for_the_hop_limit(profile, headers, tmp_path):
    bench = bench_of(tmp_path, profile, profile)
    path, arrived = bench.wires.send("h1", datagram(headers=headers, tc=0xB9, fl=77))
    assert path == ["h1", "s1", "s2", "h3"]
    assert arrived[12:] == datagram(headers=headers, tc=0xB9, fl=77, hlim=62)[12:]
    assert unmetered(bench.decode()) == (0 if profile == "tofino2" and headers < 2 else 2)


@pytest.mark.parametrize("profiles", [("tofino2", "tofino2"), ("tofino2", None), (None, "tofino2")])
def test_flows_and_losses_of_both_families_are_found(profiles, tmp_path):
    bench = bench_of(tmp_path, *profiles)
    for sport in range(20):
        for sent in (datagram(sport=sport), frame("h1", "h3", sport, ip_id=9)):
            bench.wires.send("h1", sent)
    for sent in (datagram(sport=30), frame("h1", "h3", 30, ip_id=9)):
        bench.switches["s1"].forward(1, sent)
    tables = bench.decode()
    flows = {key: value for key, value in flows_of(tables["flows"]).items() if key[4] != 30}
    assert flows == bench.wires.flows()
    assert {
        (r["link"], r["src"], r["dst"], r["sport"], r["ip_id"]) for r in tables["lost_packets"]
    } == {
        ("s1:s2", "fd00::1", "fd00::3", 30, None),
        ("s1:s2", "10.0.0.1", "10.0.0.3", 30, 9),
    }


@pytest.mark.parametrize("first", ["tofino2", None])
def test_what_has_no_key_is_forwarded_and_is_in_no_flow(first, tmp_path):
    bench = bench_of(tmp_path, first, "tofino2")
    like_a_number = ETHER / IP(src="127.0.0.1", dst="10.0.0.3") / UDP() / bytes(40)
    for sent in (datagram("2001:db8::1"), bytes(like_a_number)):
        assert bench.wires.send("h1", sent)[0][-1] == "h3"
    tables = bench.decode()
    assert (tables["flows"], tables["lost_packets"], unmetered(tables)) == ([], [], 4)


def test_too_many_rules_are_refused(tmp_path):
    acl = [{"action": "deny", "src": f"fd01::{number:x}"} for number in range(513)]
    with pytest.raises(InputError, match="513 ACL entries for IPv6"):
        bench_of(tmp_path, "tofino2", "tofino2", acl=acl)
