"""Two meters with Linux's own IPv4 forwarding between them."""

import random

from scapy.layers.inet import ICMP, IP, TCP, UDP, fragment
from scapy.layers.l2 import Ether

from hopscope.plan.nodes import Capacity, NodePlan
from hopscope.plan.sketches import End, Span, plan_sketches
from support.by_hand import ByHand, bridge
from support.namespaces import namespaces, require, set_kernel
from support.wire import ip_payload, rebuilt

ROUTER_MAC, EXIT_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02"
DESTINATIONS = {"10.1.0.9": "left", "10.2.0.9": "right"}


def traffic():
    dice = random.Random(1)
    for number in range(300):
        ip = IP(src="10.0.0.9", dst=dice.choice([*DESTINATIONS]), id=number)
        whole = ip / dice.choice([TCP(flags="S"), UDP() / bytes(200), ICMP()])
        for piece in fragment(whole, 128):
            yield Ether(src=EXIT_MAC, dst=ROUTER_MAC) / piece


def test_the_packets_that_the_router_drops_are_listed_and_the_rest_arrive_unharmed(tmp_path):
    require("nft")
    router_node = NodePlan("router", True, (), is_blackbox=True)
    nodes = [bridge("before", [0]), *map(bridge, DESTINATIONS.values()), router_node]
    span = Span(0, 1, 3, [End(1, 0), End(2, 0)])
    bench = ByHand(plan_sketches(nodes, [span], Capacity(100, 100, 1e-4), 10**7, 1))
    devices = bench.devices

    with namespaces(2) as (router, outside):
        for number, name in enumerate(("entry", *DESTINATIONS.values())):
            router.wire(name, outside, name)
            router.run(f"ip link set {name} address {ROUTER_MAC}")
            router.run(f"ip address add 10.{number}.0.1/24 dev {name}")
            router.run(f"ip neighbour add 10.{number}.0.9 lladdr {EXIT_MAC} dev {name}")
        set_kernel(router, "ipv4/ip_forward", 1)
        router.run(
            "nft add table ip t ; add chain ip t c { type filter hook forward priority 0 ; }"
        )
        router.run("nft add rule ip t c ip id & 15 == 3 drop")

        dropped = []
        with (
            outside.raw_socket("entry") as entry,
            outside.raw_socket("left") as left,
            outside.raw_socket("right") as right,
        ):
            exits = {"10.1.0.9": (left, devices[1]), "10.2.0.9": (right, devices[2])}
            for now_ns, packet in enumerate(traffic()):
                frame = bytes(packet)
                entry.send(devices[0].pipeline.process(frame, 0, now_ns, now_ns)[1])
                if packet[IP].id & 15 == 3:
                    dropped.append((packet[IP].dst, packet[IP].proto, packet[IP].id, now_ns))
                    continue
                wire, meter = exits[packet[IP].dst]
                _, delivered = meter.pipeline.process(wire.recv(2000), 0, now_ns, now_ns)
                assert delivered[12:] == rebuilt(frame, ip_payload(frame), ttl=63)[12:]

    run = bench.record(tmp_path, iter([(0, 10**7)]))
    (link,) = run.loss().to_pylist()
    assert (link["from"], link["to"], link["lost"], link["complete"]) == (
        "before",
        "router",
        len(dropped),
        True,
    )
    rows = run.lost_packets().to_pylist()
    assert [(row["dst"], row["proto"], row["ip_id"], row["time_ns"]) for row in rows] == dropped
