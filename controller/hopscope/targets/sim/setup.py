"""Plans a scenario for the simulator, and builds its fabric there."""

from dataclasses import dataclass, fields
from itertools import groupby

import numpy as np

from hopscope.model import units
from hopscope.model.flows import Flows
from hopscope.model.scenario import Scenario
from hopscope.model.tcp import Tcp
from hopscope.model.wire import HpccSimSizes
from hopscope.plan.clock_tree import ClockTree
from hopscope.plan.congestion import SchemePlan
from hopscope.plan.fabric import FabricPlan, blame, plan_fabric, wire_sizes
from hopscope.plan.int_units import PortUnits
from hopscope.plan.offered_load import OfferedLoad, offered_load
from hopscope.plan.routes import hidden_ports_warning
from hopscope.plan.thresholds import threshold_warnings
from hopscope.plan.buffers import Buffers, check_epoch, plan_buffers, queue_limits
from hopscope.targets.sim.clocks.setup import first_tree
from hopscope.targets.sim.process import Simulator, prefixed
from hopscope.targets.sim.rerouting import check_reroutes

_LEAST_TIMEOUT_RTTS = 16  # as in nic/core/retry.h
_UNSWEPT = {"port_counters": 0, "latest_arrival": 0}
_FEW_PACKETS = 3  # IRN's: up to this many in flight, a needless resend costs little
_TCP_VARIANTS = {"dctcp": "ns3::TcpDctcp", "cubic": "ns3::TcpCubic", "newreno": "ns3::TcpNewReno"}
_TCP_BUFFER_BDPS = 4


@dataclass(frozen=True)
class Prepared:
    scenario: Scenario
    flows: Flows
    fabric: FabricPlan
    buffers: Buffers
    priorities: list[int]  # in use, rising. The simulator knows each by its place here.
    load: OfferedLoad | None
    warnings: list[str]  # of settings that would give a misleading run
    clock_tree: ClockTree | None = None  # the first, where clocks are synchronised


def prepare(scenario: Scenario) -> Prepared:
    """Raises `InputError` for a scenario past a limit."""
    flows = scenario.draw_flows()
    priorities = np.flatnonzero(np.bincount(flows.priority)).tolist() or [
        scenario.profile.usual_priority
    ]
    paused = [priority for priority in priorities if priority or not scenario.profile.express]
    with blame(scenario, "buffer"):
        buffers = plan_buffers(scenario, wire_sizes(scenario), len(paused))
    senders = set(np.flatnonzero(np.bincount(flows.src)).tolist())
    limits = queue_limits(scenario, buffers, len(paused), senders)
    fabric = plan_fabric(scenario, flows, limits=limits)
    with blame(scenario, "telemetry.epoch"):
        check_epoch(scenario, buffers, len(priorities) > 1)
    with blame(scenario, "faults"):
        check_reroutes(scenario, fabric)
    with blame(scenario, "clocks"):
        clocks = scenario.drifting_clocks
        tree = first_tree(scenario, clocks) if clocks and clocks.is_synchronised else None
    warnings = threshold_warnings(scenario, fabric.paths, limits)
    if (load := offered_load(scenario, fabric.paths)) and load.warning:
        warnings.append(load.warning)
    if hidden := hidden_ports_warning(scenario, fabric.paths):
        warnings.append(hidden)
    return Prepared(scenario, flows, fabric, buffers, priorities, load, warnings, tree)


def _scheme(plan: SchemePlan) -> dict[str, object]:
    rates = {f.name: [getattr(row, f.name) for row in plan.rates] for f in fields(PortUnits)}
    own = {"scheme": plan.name, "nic_bps": plan.nic_bps}
    return own | prefixed("cc", plan.values) | prefixed("rates", rates)


def _begin(simulator: Simulator, prepared: Prepared) -> str:
    scenario, sizes = prepared.scenario, prepared.fabric.sizes
    charges = dict.fromkeys(("header_bytes", "ack_bytes", "pause_bytes"), 0)
    if isinstance(sizes, HpccSimSizes):
        charges = dict(
            zip(charges, (sizes.header_bytes, sizes.ack_bytes, sizes.PAUSE), strict=True)
        )
    reply = simulator.call(
        "begin",
        seed=scenario.seed,
        priorities=prepared.priorities,
        take_turns=scenario.profile.queues == "round-robin",
        express=scenario.profile.express and prepared.priorities[0] == 0,
        framing_bytes=sizes.framing_bytes,
        whole_ns=scenario.profile.whole_ns,
        **charges,
        **_scheme(prepared.fabric.scheme),
    )
    return reply["ns3"].decode()


def _tcp(prepared: Prepared, tcp: Tcp) -> dict[str, object]:
    scenario = prepared.scenario
    rate_bps = max(
        ports[0].link.rate_bps for ports in scenario.topology.ports[: len(scenario.topology.hosts)]
    )
    bdp_bytes = rate_bps * prepared.fabric.paths.base_rtt_ps // (8 * units.SECOND)
    return {
        "variant": _TCP_VARIANTS[tcp.name],
        "min_rto_ps": tcp.min_rto_ps,
        "buffer_bytes": min(max(_TCP_BUFFER_BDPS * bdp_bytes, 2**17), 2**29),
        "checksums": bool(scenario.pcap),
    }


def _add_hosts(simulator: Simulator, prepared: Prepared) -> None:
    scenario, recovery = prepared.scenario, prepared.scenario.recovery
    planned = zip(scenario.topology.hosts, prepared.fabric.plan.nodes, strict=False)
    for registers, alike in groupby(planned, lambda pair: pair[1].registers):
        common = {
            "addresses": [host.address for host, _ in alike],
            "payload_bytes": scenario.payload_bytes,
            "ack_interval": recovery.ack_interval,
            "metered": registers.meters > 0,
            **prefixed("size", registers.sizes),
        }
        if scenario.tcp:
            simulator.call("add_tcp_hosts", **common, **_tcp(prepared, scenario.tcp))
            continue
        simulator.call(
            "add_hosts",
            **common,
            link_overhead_bytes=prepared.fabric.sizes.link_overhead_bytes,
            round_robin=scenario.profile.nic == "round-robin",
            retimes=scenario.cc.signal.in_band,
            pauses_hold_acks=scenario.profile.pause_acks,
            queueing_ps=recovery.queueing_ps or 0,
            longest_wait_ps=prepared.buffers.deadlock_timeout_ps,
            few_packets=0 if scenario.pfc else _FEW_PACKETS,
            selective=recovery.selective,
            chunk_packets=recovery.chunk_packets,
            times_delays=scenario.telemetry.enabled,
        )


def build_fabric(simulator: Simulator, prepared: Prepared, *, swept: bool = True) -> str:
    """Gives the version of ns-3. The tables stay empty, and ports count only if `swept`."""
    scenario, fabric, buffers = prepared.scenario, prepared.fabric, prepared.buffers
    topology = scenario.topology
    version = _begin(simulator, prepared)
    _add_hosts(simulator, prepared)
    for node in topology.switch_nodes:
        simulator.call(
            "add_switch",
            buffer_bytes=buffers.size_bytes[node],
            reserve_bytes=buffers.reserve_bytes,
            lossless=scenario.pfc,
            queue_alpha=scenario.thresholds.queue,
            reports_whole_port=scenario.profile.whole_port and scenario.cc.signal.in_band,
            deadlock_timeout_ps=buffers.deadlock_timeout_ps,
            **prefixed(
                "size", fabric.plan.nodes[node].registers.sizes | ({} if swept else _UNSWEPT)
            ),
        )
    links = topology.links
    simulator.call(
        "add_links",
        a=[topology.node(link.a) for link in links],
        b=[topology.node(link.b) for link in links],
        rate_bps=[link.rate_bps for link in links],
        delay_ps=[link.delay_ps for link in links],
        headroom_bytes=buffers.headroom_bytes,
        pause_alpha=np.array(buffers.pause_alpha, np.float64).tobytes(),
        stall_ps=_LEAST_TIMEOUT_RTTS * fabric.paths.base_rtt_ps + buffers.drain_ps,
    )
    return version
