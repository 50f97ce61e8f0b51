"""Holds the kernel's counts against the P4 program's: has the lab drained, and what did it drop?"""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from finsy.proto import p4r

from hopscope.agent import Agent
from hopscope.errors import TargetError
from hopscope.live.lab.network import Network
from hopscope.model.fabric import Fabric, Node
from hopscope.model.records import UNKNOWN
from hopscope.system import background
from hopscope.targets.p4runtime.program import built_in
from hopscope.targets.p4runtime.session import Session

_COUNTERS = ("received", "enqueued", "dequeued")
_QUIET_SECONDS = 0.1
_SPARE_SECONDS = 5


class PortCounts(NamedTuple):
    arrived: int  # at the interface
    shaper_drops: int
    backlog_bytes: int
    received: int | None = None  # None: the switch did not answer
    enqueued: int = 0
    dequeued: int = 0


class Drops(NamedTuple):
    packets: int
    where: str
    way: tuple[int, int]  # the nodes that they were going from and to
    metered: bool  # between two meters, and so among the run's losses


Census = dict[tuple[int, int], PortCounts]


async def _program_counts(node: Node, ports: int) -> list[list[int]]:
    ids = [built_in(True).ids[name] for name in _COUNTERS]
    wanted = [(counter, port) for port in range(ports) for counter in ids]
    entries = (p4r.CounterEntry(counter_id=c, index=p4r.Index(index=port)) for c, port in wanted)
    session = Session(node, None)
    try:
        await session.greet()
        found = {
            (e.counter_entry.counter_id, e.counter_entry.index.index): e.counter_entry.data
            async for e in session.read([p4r.Entity(counter_entry=entry) for entry in entries])
        }
        return [[found[counter, port].packet_count for counter in ids] for port in range(ports)]
    except TargetError:
        return [[]] * ports
    finally:
        await session.close()


def take_census(fabric: Fabric, network: Network) -> Census:
    census = {}
    for node in fabric.topology.switch_nodes:
        namespace = network.nodes[node]
        links = {row["ifname"]: row for row in network.query(namespace, "ip -s -j link")}
        queues = network.query(namespace, "tc -s -j qdisc")
        of_program = background.run(_program_counts(fabric.nodes[node], len(fabric.wiring[node])))
        for port, counts in enumerate(of_program):
            name = network.interface(node, port)
            roots = [row for row in queues if row["dev"] == name and row.get("root")]
            drops, backlog = (sum(row[key] for row in roots) for key in ("drops", "backlog"))
            arrived = links[network.switch_port(port)]["stats64"]["rx"]["packets"]
            census[node, port] = PortCounts(arrived, drops, backlog, *counts)
    return census


def drain(fabric: Fabric, network: Network, frame_bytes: int) -> Census | None:
    """Waits until nothing moves. None if that does not come, and packets may be in flight."""
    topology = fabric.topology
    byte_seconds = 8 / min(link.rate_bps for link in topology.links)
    longest_queue = max(link.queue_bytes or 0 for link in fabric.links)
    patience = _SPARE_SECONDS + longest_queue * byte_seconds * min(len(topology.switches), 5)
    before, deadline = take_census(fabric, network), time.monotonic() + patience
    while time.monotonic() < deadline:
        time.sleep(_QUIET_SECONDS + 2 * frame_bytes * byte_seconds)
        now = take_census(fabric, network)
        if now == before and not any(port.backlog_bytes for port in now.values()):
            return now
        before = now
    return None


def counted_ports(census: Census, restarted: Collection[int]) -> Census:
    """Those of switches that still have their totals."""
    known = (end for end in census if census[end].received is not None)
    return {end: census[end] for end in known if end[0] not in restarted}


def emulator_drops(network: Network, census: Census, agents: Sequence[Agent]) -> Iterator[Drops]:
    topology = network.topology
    for (node, port), counts in census.items():
        far = topology.ports[node][port].peer
        name, peer = topology.names[node], topology.names[far]
        wire = not topology.is_host(far) or topology.hosts[far].meter
        unread = counts.arrived - (counts.received or 0)
        inside, out = counts.enqueued - counts.dequeued, (node, far)
        yield Drops(unread, f"in {name}'s input buffer from {peer}", (far, node), wire)
        yield Drops(inside, f"inside {name}, on the way to {peer}", out, True)
        yield Drops(counts.shaper_drops, f"in the kernel's queue from {name} to {peer}", out, wire)
    for node, (host, agent) in enumerate(zip(topology.hosts, agents, strict=True)):
        from_wires, from_stack = agent.native.dropped()
        queues = network.query(network.nodes[node], "tc -s -j qdisc")
        of_root = sum(row["drops"] for row in queues if row.get("root"))
        at_host, too_fast = (node, UNKNOWN), "which was sent more than its link"
        yield Drops(from_wires, f"in {host.name}'s agent", at_host, host.meter)
        yield Drops(from_stack, f"between {host.name} and its agent", at_host, False)
        yield Drops(of_root, f"in {host.name}'s own queue, {too_fast}", at_host, False)
