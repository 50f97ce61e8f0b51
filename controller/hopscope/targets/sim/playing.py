"""Sends recorded packets through a simulated fabric that has no faults and no senders."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.flows import Ints
from hopscope.model.playback import Played, Watch
from hopscope.model.scenario import Scenario
from hopscope.model.topology import Topology
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.devices import SimulatedDevice
from hopscope.targets.sim.execution import Execution
from hopscope.targets.sim.process import Simulator, columns
from hopscope.targets.sim.rebalancing import Rebalancing
from hopscope.targets.sim.setup import Prepared, build_nodes, prepare
from hopscope.targets.v1model.driver import DirectDriver

_PACKETS_AT_ONCE = 100_000
_EVENTS_PER_STEP = 2_000_000
_LONGEST_BYTES = 9040
_LATEST_PS = 2**62
_WITHOUT = {"faults": (), "repair": None, "clocks": None, "series": None, "record": None}


def _nodes(topology: Topology, names: pa.ChunkedArray) -> Ints:
    import pyarrow.compute as pc

    return np.asarray(pc.index_in(names, pa.array(topology.names)).fill_null(0), np.int64)


def _command(prepared: Prepared, packets: pa.Table, is_simulated: bool) -> pb.PlayPackets:
    topology = prepared.scenario.topology
    hosts = _nodes(topology, packets["host"])
    # A simulated transport has a port for each priority on each link.
    ports = np.asarray(packets["port"]) // (len(prepared.priorities) if is_simulated else 1)
    links = np.array([len(topology.ports[host]) for host in range(len(topology.hosts))])
    if (ports >= links[hosts]).any():
        name = topology.names[hosts[np.argmax(ports >= links[hosts])]]
        raise InputError(f"scenario: {name} sent on more links than it has there")
    headers = packets["headers"].to_pylist()
    return pb.PlayPackets(
        time_ps=(np.asarray(packets["time_ns"]) * units.NANOSECOND).tolist(),
        host=hosts.tolist(),
        port=ports.tolist(),
        ip_bytes=packets["ip_bytes"].to_pylist(),
        header_bytes=map(len, headers),
        fate=packets["fate"].to_pylist(),
        lost_node=_nodes(topology, packets["lost_from"]).tolist(),
        lost_port=packets["lost_port"].fill_null(0).to_pylist(),
        headers=b"".join(headers),
    )


def _named(topology: Topology, found: Mapping[str, Ints]) -> pa.Table:
    first = np.cumsum([0, *map(len, topology.ports)])
    peers = np.array([port.peer for ports in topology.ports for port in ports])
    names, nodes = pa.array(topology.names), found["node"]
    ends = {"switch": names.take(nodes), "peer": names.take(peers[first[nodes] + found["port"]])}
    return pa.table({**found, **ends}).drop_columns("node")


class _Fabric:
    def __init__(self, simulator: Simulator, prepared: Prepared, watch: Watch) -> None:
        scenario, plan = prepared.scenario, prepared.fabric.plan
        self._simulator = simulator
        build_nodes(simulator, prepared, is_read_out=False)
        simulator.tell(pb.AddTransport(stall_ps=_LATEST_PS))
        drivers = {
            number: DirectDriver(SimulatedDevice(simulator, number), node)
            for number, node in enumerate(plan.nodes)
            if node.is_switch or node.meters
        }
        for number, driver in drivers.items():
            if not plan.nodes[number].is_blackbox:
                driver.turn(0)
        self._dahu = scenario.dahu and Rebalancing(
            simulator, drivers, scenario.topology, plan, scenario.dahu
        )
        since_ps, until_ps, every_ps = (min(t * units.NANOSECOND, _LATEST_PS) for t in watch[:3])
        simulator.call(
            pb.StartPlayer(
                since_ps=since_ps,
                until_ps=until_ps,
                every_ps=every_ps,
                nodes=[watch.switch in (None, name) for name in scenario.topology.names],
                mtu_bytes=prepared.fabric.sizes.longest_frame_bytes,
            )
        )
        self._now_ps = self.in_flight = 0
        self.passages = [columns(pb.Report.Passages())]

    def run_to(self, stop_ps: int) -> None:
        while self._now_ps < stop_ps:
            if self._dahu and self._dahu.next_change_ps <= self._now_ps:
                self._dahu.change()
            until_ps = min(stop_ps, self._dahu.next_change_ps) if self._dahu else stop_ps
            reply = self._simulator.call(pb.Run(until_ps=until_ps - 1, max_events=_EVENTS_PER_STEP))
            self._now_ps = until_ps if reply.report.reached else reply.now_ps
            self.in_flight = reply.report.frames_in_flight
            self.passages.append(columns(reply.report.passages))

    def drain(self, last_ps: int) -> None:
        """A deadlock of pauses ends by the switches' watchdog."""
        wait_ps = units.MICROSECOND
        self.run_to(last_ps + wait_ps)
        while self.in_flight and wait_ps < units.SECOND * 3600:
            self.run_to(last_ps + (wait_ps := 2 * wait_ps))


def play(scenario: Scenario, packets: pa.Table, watch: Watch, is_simulated: bool) -> Played:
    """`packets` are in order of time. See `packets_to_play` for their columns."""
    scenario = scenario.model_copy(update=_WITHOUT)
    if not is_simulated:  # Its links take whatever the real ones did.
        longest_bytes = int(np.max(packets["ip_bytes"].to_numpy(), initial=0)) // 4 * 4
        if longest_bytes > _LONGEST_BYTES:
            raise InputError(f"a packet has {longest_bytes:,} bytes, which no simulated link takes")
        payload_bytes = min(max(scenario.payload_bytes, longest_bytes), 9000)
        scenario = scenario.model_copy(update={"payload_bytes": payload_bytes})
    prepared = prepare(scenario, Execution(threads=1))
    with Simulator() as simulator:
        fabric, last_ps = _Fabric(simulator, prepared, watch), 0
        for first in range(0, len(packets), _PACKETS_AT_ONCE):
            command = _command(prepared, packets.slice(first, _PACKETS_AT_ONCE), is_simulated)
            simulator.tell(command)
            fabric.run_to(last_ps := command.time_ps[-1])
        fabric.drain(last_ps)
        counts = columns(simulator.call(pb.CountPlayed()).played_packets)
    whole = {
        name: np.concatenate([part[name] for part in fabric.passages])
        for name in fabric.passages[0]
    }
    return Played(_named(scenario.topology, whole), _named(scenario.topology, counts))
