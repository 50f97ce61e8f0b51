"""Two captures of real programs on either side of a router that drops, against its counters."""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import hopscope
from support import wait_for
from support.namespaces import namespaces, require, set_kernel
from support.truth import quietly
from support.two_captures import gaps

CLIENT, SERVER = "10.9.1.2", "10.9.2.2"
RULES = f"""
table ip faults {{
  chain forward {{
    type filter hook forward priority 0;
    ip daddr {SERVER} tcp dport 81 counter drop
    ip daddr {SERVER} udp dport 82 counter drop
    ip daddr {SERVER} ip length > 500 numgen inc mod 50 == 20 counter drop
  }}
}}
"""
EVERY_HUNDREDTH = """
table inet faults {
  set dropped { typeof @th,SEQUENCE,32; flags dynamic; }
  chain forward {
    type filter hook forward priority 0;
    iifname "eth1" meta length > 200 numgen inc mod 100 == 50 \\
      add @dropped { @th,SEQUENCE,32 } counter drop
  }
}
"""
# The server's address, a packet's bytes ahead of its TCP header, and those of them in its tunnel.
CARRIERS = {"ipv4": (SERVER, 20, 0), "ipv6": ("fd00:2::2", 40, 0), "vxlan": ("10.7.0.2", 70, 50)}
BULK_SENDER = """
import socket, sys
with socket.create_connection((sys.argv[1], 80), 20) as connection:
    connection.sendall(bytes(8_000_000))
    connection.shutdown(socket.SHUT_WR)
    connection.recv(1)
"""
RECEIVER = """
import socket, sys
listener = socket.create_server((sys.argv[1], 80), family=socket.getaddrinfo(sys.argv[1], 80)[0][0])
with listener, listener.accept()[0] as connection:
    while connection.recv(65536):
        pass
"""
SENDER = f"""
import socket, time
blocked = socket.socket()
blocked.setblocking(False)
blocked.connect_ex(("{SERVER}", 81))
datagrams = socket.socket(type=socket.SOCK_DGRAM)
with socket.create_connection(("{SERVER}", 80), 20) as connection:
    for n in range(30):
        connection.sendall(bytes(20_000))
        datagrams.sendto(b"%d" % n, ("{SERVER}", 82))
        time.sleep(0.05)
    connection.shutdown(socket.SHUT_WR)
    connection.recv(1)
"""


def join(client, router, server):
    set_kernel(router, "ipv4/ip_forward", 1)
    for number, host in enumerate((client, server), start=1):
        host.wire("eth0", router, f"eth{number}")
        for side, name, last in ((host, "eth0", 2), (router, f"eth{number}", 1)):
            side.run(f"ip address add 10.9.{number}.{last}/24 dev {name}")
            side.run(f"ethtool -K {name} tso off gso off gro off")
        host.run(f"ip route add default via 10.9.{number}.1")


def capture_both_ends(tmp_path, client, server, interface, sender, address=SERVER):
    """Into the files `a` and `b`."""
    for name, text in (("receiver.py", RECEIVER), ("sender.py", sender)):
        (tmp_path / name).write_text(text)
    with ExitStack() as running:
        dumps = []
        for host, name in ((server, "b"), (client, "a")):
            command = f"tcpdump -i {interface} -n -s 160 -U --immediate-mode -B 65536 -w -"
            file = running.enter_context((tmp_path / name).open("wb"))
            dumps.append(
                running.enter_context(host.background(command, stdout=file, stderr=subprocess.PIPE))
            )
            assert any("listening" in line for line in dumps[-1].stderr)
        running.enter_context(
            server.background(f"{sys.executable} {tmp_path}/receiver.py {address}")
        )
        wait_for(lambda: "LISTEN" in server.run("ss -Hltn"))
        client.run(f"ping -n -c 3 -i 0.02 {address}")
        client.run(f"{sys.executable} {tmp_path}/sender.py {address}")
        client.run(f"ping -n -c 3 -i 0.02 {address}")
        time.sleep(0.5)  # for tcpdump to write the last frames
        for dump in dumps:
            dump.send_signal(signal.SIGINT)
            assert "\n0 packets dropped by kernel" in dump.communicate(timeout=30)[1]


@pytest.mark.slow
@pytest.mark.parametrize("gro", ["on", "off"])
@pytest.mark.parametrize("carrier", CARRIERS)
def test_with_offloads_the_lost_bytes_are_those_that_the_router_dropped(tmp_path, carrier, gro):
    """veth hands whole TSO segments on. So a bridge cuts them, as a NIC would."""
    require("tcpdump", "ping", "nft", "ethtool")
    address, ip_bytes, tunnel_bytes = CARRIERS[carrier]
    (tmp_path / "rules").write_text(
        EVERY_HUNDREDTH.replace("SEQUENCE", f"{8 * (tunnel_bytes + 4)}")
    )
    with namespaces(4, ipv6=True) as (client, router, wire, server):
        set_kernel(router, "ipv4/ip_forward", 1)
        set_kernel(router, "ipv6/conf/all/forwarding", 1)
        client.wire("eth0", wire, "near")
        wire.wire("far", router, "eth1")
        server.wire("eth0", router, "eth2")
        wire.run("ip link add name cable type bridge")
        for command in ("near master cable", "far master cable", "cable up"):
            wire.run(f"ip link set {command}")
        for offload in ("tso", "gso", "tx-udp_tnl-segmentation", "tx-udp_tnl-csum-segmentation"):
            wire.run(f"ethtool -K far {offload} off")
        router.run("ethtool -K eth2 tso off gso off")
        server.run(f"ethtool -K eth0 gro {gro}")
        for number, host in enumerate((client, server), start=1):
            host.run(f"ip address add 10.9.{number}.2/24 dev eth0")
            router.run(f"ip address add 10.9.{number}.1/24 dev eth{number}")
            host.run(f"ip route add default via 10.9.{number}.1")
            host.run(f"ip address add fd00:{number}::2/64 dev eth0 nodad")
            router.run(f"ip address add fd00:{number}::1/64 dev eth{number} nodad")
            host.run(f"ip route add default via fd00:{number}::1")
            host.run(
                f"ip link add vx type vxlan id 42 dstport 4789 dev eth0 remote 10.9.{3 - number}.2"
            )
            host.run(f"ip address add 10.7.0.{number}/24 dev vx")
            host.run(f"ip link set vx {'up' if tunnel_bytes else 'down'}")
        wait_for(lambda: " 0% packet loss" in client.run(f"ping -n -c1 -W1 {address}", check=False))
        router.run(f"nft -f {tmp_path}/rules")
        capture_both_ends(tmp_path, client, server, "eth0", BULK_SENDER, address)
        listing = json.loads(router.run("nft -j list ruleset"))["nftables"]
    (rule,) = (line["rule"] for line in listing if "rule" in line)
    (counter,) = (step["counter"] for step in rule["expr"] if "counter" in step)
    (dropped,) = (line["set"]["elem"] for line in listing if "set" in line)

    run = hopscope.replay(tmp_path / "a", tmp_path / "run", downstream=tmp_path / "b")
    rows = quietly(run.lost_packets)[0]
    assert gaps(run)["resegmented"] and counter["packets"] > 20
    assert all(row["confirmed"] for row in rows) and quietly(run.loss)[0][0]["complete"]
    assert {row["vni"] for row in rows} == {42 if tunnel_bytes else None}
    headers = ip_bytes + 32  # with timestamps
    assert (
        sum(row["payload_bytes"] for row in rows) == counter["bytes"] - headers * counter["packets"]
    )
    for seq in dropped:
        assert any((seq - row["seq"]) % 2**32 < row["payload_bytes"] for row in rows)


@pytest.mark.slow
@pytest.mark.parametrize("interface", ["eth0", "any"])
def test_the_losses_equal_the_routers_drops(tmp_path, interface):
    require("tcpdump", "ping", "nft", "ethtool")
    (tmp_path / "rules").write_text(RULES)
    with namespaces(3, ipv6=True) as (client, router, server):
        join(client, router, server)
        router.run(f"nft -f {tmp_path}/rules")
        capture_both_ends(tmp_path, client, server, interface, SENDER)
        listing = json.loads(router.run("nft -j list ruleset"))["nftables"]
    counters = (e.get("counter") for line in listing for e in line.get("rule", {}).get("expr", ()))
    drops = dict(
        zip((81, 82, 80), (counter["packets"] for counter in counters if counter), strict=True)
    )

    run = hopscope.replay(tmp_path / "a", tmp_path / "run", downstream=tmp_path / "b")
    rows = quietly(run.lost_packets)[0]
    assert all(drops.values())
    assert sorted((row["dport"], row["confirmed"]) for row in rows) == [
        (port, port != 82) for port in (80, 81, 82) for _ in range(drops[port])
    ]
    assert gaps(run).keys() == {"presumed", "frames-control", "frames-control-downstream"}
    flows = run.flows(switch="s1", src=CLIENT)
    assert quietly(run.loss)[0][0]["sent"] == sum(flows["packets"].to_pylist())
