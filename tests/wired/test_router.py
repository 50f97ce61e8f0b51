"""Linux hosts that have only an address and a netmask, and all their offloads."""

import json
import math
import re
import subprocess
import time
from contextlib import ExitStack

import pytest

from support import wait_for
from support.live import SWITCHES, await_epochs
from support.namespaces import namespaces, require, set_kernel
from support.wired import LINKS, addresses, batch, wired

BEHIND_ROUTER = "192.0.2.7", "2001:db8::7"


def answered(fabric, host, target, options=""):
    return fabric.run(host, f"ping -n -c1 -W2 {options} {target}", check=False)


def hops(fabric, host, target):
    lines = fabric.run(host, f"traceroute -n -q1 -w1 -m6 {target}").splitlines()[1:]
    return [line.split()[1] for line in lines]


def transfer(fabric, target):
    with fabric.nodes["h2"].background("iperf3 -s -1", stdout=subprocess.DEVNULL):
        wait_for(lambda: ":5201" in fabric.run("h2", "ss -ltn"))
        result = json.loads(fabric.run("h1", f"iperf3 -c {target} -t 1 -J --connect-timeout 3000"))
    return result["end"]["sum_received"]["bytes"]


@pytest.mark.parametrize("kind", SWITCHES)
def test_hosts_reach_each_other_and_a_routers_networks(kind, tmp_path):
    require("ping", "traceroute", "iperf3")
    with ExitStack() as stack:
        fabric = stack.enter_context(wired(tmp_path, kind, [*LINKS, ("h3", "leaf2:4")], ipv6=True))
        (far,) = stack.enter_context(namespaces(1, ipv6=True))
        router = fabric.nodes["h3"]
        for namespace in (router, far):
            set_kernel(namespace, "ipv6/conf/default/accept_dad", 0)
        router.wire("eth1", far, "eth0")
        set_kernel(router, "ipv4/ip_forward", 1)
        set_kernel(router, "ipv6/conf/all/forwarding", 1)
        batch(router, ["address add 192.0.2.1/24 dev eth1", "address add 2001:db8::1/64 dev eth1"])
        own = "address add 192.0.2.7/24 dev eth0", "address add 2001:db8::7/64 dev eth0"
        batch(far, [*own, "route add default via 192.0.2.1", "route add default via 2001:db8::1"])
        set_kernel(fabric.nodes["h2"], "ipv4/conf/all/rp_filter", 1)
        hosts = [{"name": name, "address": addresses(name)} for name in fabric.hosts]
        hosts[2]["prefixes"] = ["0.0.0.0/0", "::/0"]
        fabric.start(*fabric.switches)
        stack.enter_context(fabric.controller(hosts=hosts))

        for target in addresses("h2"):
            assert "1 received" in answered(fabric, "h1", target)
            *switches, last = hops(fabric, "h1", target)
            assert (len({*switches} - {"*"}), last) == (3, target)
            assert transfer(fabric, target) > 10**5
        gateways = "route add default via 10.0.0.254", "route add default via fe80::1 dev eth0"
        batch(fabric.nodes["h1"], gateways)
        for target in BEHIND_ROUTER:
            assert "1 received" in answered(fabric, "h1", target)
        assert hops(fabric, "h1", BEHIND_ROUTER[0])[3:] == ["10.0.0.3", BEHIND_ROUTER[0]]

        # The router's next hop is an address that no file has.
        router.run("ip route add 10.0.0.1/32 via 10.0.0.99")
        assert "1 received" in answered(fabric, "h1", BEHIND_ROUTER[0])
        router.run("ip route add 203.0.113.0/24 via 10.0.0.99")
        assert "Net Unreachable" in answered(fabric, "h3", "203.0.113.9")
        await_epochs(tmp_path / "run", 2, known=False)
    flows = fabric.stored().flows(switch="leaf1", src="h1").to_pylist()
    assert {*addresses("h2"), *BEHIND_ROUTER} <= {row["dst"] for row in flows}


@pytest.mark.parametrize("kind", SWITCHES)
def test_icmp_for_small_links_absent_hosts_and_the_switches_own_address(kind, tmp_path):
    require("ping")
    with wired(tmp_path, kind, ipv6=True) as fabric:
        fabric.run("leaf2", "ip link set p1 mtu 1400")
        switches = [{"name": name, "grpc": fabric.address(name)} for name in fabric.switches]
        switches[0]["address"] = ["10.0.0.254", "fd00::fe"]
        hosts = [{"name": name, "address": addresses(name)} for name in ("h1", "h2", "h3")]
        links = [*map(list, LINKS), ["h3", "leaf2:9"]]
        fabric.start(*fabric.switches)
        with fabric.controller(switches=switches, hosts=hosts, links=links):
            for target in addresses("h2"):
                wait_for(
                    lambda t=target: "mtu" in answered(fabric, "h1", t, "-M do -s 1400").lower()
                )
                assert "mtu 1400" in fabric.run("h1", f"ip route get {target}")
                assert "1 received" in answered(fabric, "h1", target, "-s 1300")
            for target in addresses("h3"):
                assert re.search("Host Unreach|Address unreach", answered(fabric, "h1", target))
            assert "From 10.0.0.254" in answered(fabric, "h1", "10.0.0.77")
            for target in switches[0]["address"]:
                assert "1 received" in answered(fabric, "h1", target)

            errors, started = fabric.counter("h1", "eth0", "icmp type 3"), time.monotonic()
            with fabric.udp("h1") as sender:
                for _ in range(1000):
                    sender.sendto(b"", ("10.0.0.77", 9))
                    time.sleep(0.0005)
            # The switch allows a burst of 48, and one more in each 10 ms that has begun.
            assert 20 < errors() <= 48 + math.ceil(100 * (time.monotonic() - started))
            assert fabric.arrivals() == 40


def test_links_of_the_hosts_mtu_carry_full_packets_without_a_tag_and_say_so(tmp_path):
    with wired(tmp_path, mtu=1500) as fabric:
        fabric.start(*fabric.switches)
        with fabric.controller():
            assert fabric.arrivals(size=1472) == fabric.arrivals(size=1460) == 40
            await_epochs(tmp_path / "run", 2, known=False)
            assert "has an MTU of 1500, so packets of over 1488 bytes" in fabric.log
            gaps = fabric.stored().coverage().to_pylist()
            assert sum(g["packets"] for g in gaps if g["cause"] == "untagged") == 2 * 40
            assert fabric.faults() == []

            fabric.write_file(
                links=[{"ends": [*LINKS[2]], "mtu": 1632}, *map(list, LINKS[:2] + LINKS[3:])]
            )
            wait_for(fabric.faults)
    assert fabric.faults() == [("mtu", "leaf1", "spine1")]


@pytest.mark.parametrize("tunnel", ["vxlan id 7 dstport 4789 udpcsum", "vxlan id 7 dstport 4789"])
def test_offloads_work_in_a_tunnel_and_for_udp(tunnel, tmp_path):
    require("iperf3")
    with wired(tmp_path, links=[("h1", "s:1"), ("h2", "s:2")]) as fabric:
        for host, peer in (("h1", "h2"), ("h2", "h1")):
            made = f"link add name tunnel up type {tunnel} remote {addresses(peer)[0]} dev eth0"
            batch(fabric.nodes[host], [made, f"address add 172.16.0.{host[1]}/24 dev tunnel"])
        fabric.start("s")
        with fabric.controller(), fabric.udp("h1") as sender, fabric.udp("h2") as receiver:
            assert transfer(fabric, "172.16.0.2") > 10**6
            receiver.bind(("", 7))
            receiver.settimeout(2)
            sender.setsockopt(17, 103, 1000)  # UDP_SEGMENT
            sent = bytes(range(250)) * 42
            for target in ("10.0.0.2", "172.16.0.2"):
                sender.sendto(sent, (target, 7))
                assert b"".join(receiver.recv(2000) for _ in range(11)) == sent
        errors = fabric.run("h2", "nstat -az TcpInCsumErrors UdpInCsumErrors IpInHdrErrors")
    assert [line.split()[1] for line in errors.splitlines()[1:]] == ["0"] * 3


def test_a_routers_other_neighbours_are_not_answered_for(tmp_path):
    require("ping")
    with ExitStack() as stack:
        fabric = stack.enter_context(wired(tmp_path, links=[("h1", "s:1"), ("h2", "s:2")]))
        (station,) = stack.enter_context(namespaces(1))
        router = fabric.nodes["h2"]
        router.wire("eth1", station, "eth0")
        lan = ["link add lan up type bridge", *(f"link set eth{n} master lan" for n in (0, 1))]
        batch(router, [*lan, "address flush dev eth0", "address add 10.0.0.2/24 dev lan"])
        station.run("ip address add 10.0.0.50/24 dev eth0")
        hosts = [{"name": name, "address": addresses(name)[0]} for name in fabric.hosts]
        hosts[1]["prefixes"] = ["0.0.0.0/0"]
        fabric.start("s")
        stack.enter_context(fabric.controller(hosts=hosts))
        claims = fabric.counter("h2", "eth0", "arp operation reply arp saddr ip 10.0.0.50")
        for _ in range(2):
            router.run("ip neighbour flush all")
            assert "1 received" in answered(fabric, "h2", "10.0.0.50")
            time.sleep(0.5)
        assert "1 received" in answered(fabric, "h2", "10.0.0.1")
        assert claims() == 0
