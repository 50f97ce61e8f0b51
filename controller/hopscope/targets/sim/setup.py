"""Plans a scenario for the simulator, and builds its fabric there."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

from hopscope.errors import TargetError
from hopscope.model import units
from hopscope.model.addresses import packed
from hopscope.model.drawing import FlowStream
from hopscope.model.flow_control import RECOVERIES
from hopscope.model.profile import Profile
from hopscope.model.scenario import Scenario
from hopscope.model.tcp import Tcp
from hopscope.model.traffic import Workload
from hopscope.plan.balancing import HostBalancing
from hopscope.plan.buffers import Buffers, check_epoch, plan_buffers, queue_limits
from hopscope.plan.clock_tree import ClockTree
from hopscope.plan.congestion import SchemePlan
from hopscope.plan.fabric import FabricPlan, blame, hidden_ports_warning, plan_fabric
from hopscope.plan.hpcc_sim import ProfileConventions
from hopscope.plan.offered_load import OfferedLoad, offered_load
from hopscope.plan.sync_messages import first_tree
from hopscope.plan.thresholds import threshold_warnings
from hopscope.system import resources
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.execution import Execution
from hopscope.targets.sim.process import Simulator
from hopscope.targets.sim.rerouting import check_reroutes
from hopscope.targets.v1model.registers import RegisterMap

_LEAST_TIMEOUT_RTTS = 16  # as in nic/core/retry.h
_NEVER_READ = {"port_counters": 0, "latest_arrival": 0}
_FEW_PACKETS = 3  # IRN's: up to this many in flight, a needless resend costs little
_TCP_VARIANTS = {"dctcp": "ns3::TcpDctcp", "cubic": "ns3::TcpCubic", "newreno": "ns3::TcpNewReno"}
_TCP_BUFFER_BDPS = 4
_ACK_DELAYS_PER_TIMEOUT = 20


@dataclass(frozen=True)
class Prepared:
    scenario: Scenario
    execution: Execution
    flows: FlowStream
    fabric: FabricPlan
    buffers: Buffers
    priorities: list[int]  # in use, rising. The simulator knows each by its place here.
    load: OfferedLoad | None
    warnings: list[str]  # of settings that would give a misleading run
    clock_tree: ClockTree | None = None  # the first, where clocks are synchronised


def _check_for_program(scenario: Scenario) -> None:
    topology = scenario.topology
    with blame(scenario, "topology"):
        for node, host in enumerate(topology.hosts):
            if len(topology.ports[node]) > 1:
                raise ValueError(f"{host.name} has a second link, and ns-3's sockets use only one")
    with blame(scenario, "profile"):
        if scenario.profile != Profile():
            raise ValueError("it is for RDMA alone, and so not for a `program`")


def prepare(scenario: Scenario, execution: Execution | None = None) -> Prepared:
    """Raises `InputError` for a scenario past a limit."""
    execution = execution or Execution()
    flows, has_program = scenario.flows(), execution.program is not None
    if has_program:
        _check_for_program(scenario)
    priorities = flows.totals.priorities or [scenario.profile.usual_priority]
    paused = [priority for priority in priorities if priority or not scenario.profile.express]
    with blame(scenario, "buffer"):
        buffers = plan_buffers(ProfileConventions(scenario), len(paused))
    senders = range(len(scenario.topology.hosts)) if has_program else flows.totals.senders
    limits = queue_limits(scenario, buffers, len(paused), senders)
    fabric = plan_fabric(scenario, flows, limits=limits, has_program=has_program)
    with blame(scenario, "telemetry.epoch"):
        check_epoch(scenario, buffers, len(priorities) > 1)
    with blame(scenario, "faults"):
        check_reroutes(scenario, fabric)
    with blame(scenario, "clocks"):
        clocks = scenario.drifting_clocks
        tree = first_tree(scenario, clocks) if clocks and clocks.is_synchronised else None
    warnings = threshold_warnings(scenario, fabric.paths, fabric.limits)
    if (load := offered_load(scenario, fabric.paths)) and load.warning:
        warnings.append(load.warning)
    workloads = (item.workload for item in scenario.traffic if isinstance(item, Workload))
    warnings += dict.fromkeys(workload.note for workload in workloads if workload.note)
    if hidden := hidden_ports_warning(scenario, fabric.routing.policy):
        warnings.append(hidden)
    return Prepared(scenario, execution, flows, fabric, buffers, priorities, load, warnings, tree)


def _choice(plan: SchemePlan | HostBalancing) -> pb.Begin.Choice:
    return pb.Begin.Choice(name=plan.name, values=plan.values, library=os.fsencode(plan.library))


def _begin(prepared: Prepared) -> pb.Begin:
    scenario, sizes, scheme = prepared.scenario, prepared.fabric.sizes, prepared.fabric.scheme
    return pb.Begin(
        threads=prepared.execution.threads_for(scenario),
        seed=scenario.seed,
        schemes=map(_choice, prepared.fabric.schemes),
        balancer=_choice(balance) if (balance := prepared.fabric.balance).name else None,
        nic_bps=scheme.nic_bps,
        rates=[asdict(rate) for rate in scheme.rates],
        priorities=prepared.priorities,
        classes_take_turns=scenario.profile.queues == "round-robin",
        first_class_is_express=scenario.profile.express and prepared.priorities[0] == 0,
        framing_bytes=sizes.framing_bytes,
        whole_ns=scenario.profile.whole_ns,
        **sizes.charges._asdict(),
    )


def _tcp(prepared: Prepared, tcp: Tcp) -> pb.JoinNs3.Tcp:
    scenario = prepared.scenario
    host_ports = scenario.topology.ports[: len(scenario.topology.hosts)]
    rate_bps = max(ports[0].link.rate_bps for ports in host_ports)
    bdp_bytes = rate_bps * prepared.fabric.paths.base_rtt_ps // (8 * units.SECOND)
    return pb.JoinNs3.Tcp(
        variant=_TCP_VARIANTS[tcp.name],
        min_rto_ps=tcp.min_rto_ps,
        buffer_bytes=min(max(_TCP_BUFFER_BDPS * bdp_bytes, 2**17), 2**29),
        segment_bytes=scenario.payload_bytes,
        ack_interval=scenario.recovery.ack_interval,
        duplicate_acks=tcp.dupacks,
        ack_delay_ps=tcp.ack_delay_ps or tcp.min_rto_ps // _ACK_DELAYS_PER_TIMEOUT,
    )


def _ns3(prepared: Prepared) -> pb.JoinNs3:
    scenario = prepared.scenario
    return pb.JoinNs3(
        names=scenario.topology.names,
        mtu_bytes=prepared.fabric.sizes.host_mtu_bytes,
        checksums=bool(scenario.pcap),
        duration_ps=scenario.duration_ps,
        tcp=_tcp(prepared, scenario.tcp) if scenario.tcp else None,
    )


def _roce(prepared: Prepared) -> pb.AddHosts.Roce:
    scenario, recovery = prepared.scenario, prepared.scenario.recovery
    return pb.AddHosts.Roce(
        link_overhead_bytes=prepared.fabric.sizes.link_overhead_bytes,
        round_robin=scenario.profile.nic == "round-robin",
        retimes=scenario.cc.signal.in_band,
        pauses_hold_acks=scenario.profile.pause_acks,
        queueing_ps=recovery.queueing_ps,
        longest_wait_ps=prepared.buffers.deadlock_timeout_ps,
        few_packets=0 if scenario.pfc else _FEW_PACKETS,
        recovery=RECOVERIES.index(scenario.recovers_by),
        reordering_ps=prepared.fabric.balance.reordering_ps,
        names_links=prepared.fabric.balance.names_links,
        chunk_packets=recovery.chunk_packets,
        times_delays=scenario.telemetry.enabled,
    )


def _hosts(prepared: Prepared) -> Iterator[pb.AddHosts]:
    scenario = prepared.scenario
    planned = zip(scenario.topology.hosts, prepared.fabric.plan.nodes, strict=False)
    for registers, alike in groupby(planned, lambda pair: RegisterMap.of(pair[1])):
        yield pb.AddHosts(
            hosts=[pb.AddHosts.Host(addresses=map(packed, host.addresses)) for host, _ in alike],
            payload_bytes=scenario.payload_bytes,
            ack_interval=scenario.recovery.ack_interval,
            metered=registers.meters > 0,
            register_words=registers.sizes,
            roce=_roce(prepared),
        )


def _switches(prepared: Prepared, is_read_out: bool) -> Iterator[pb.AddSwitch]:
    scenario, fabric, buffers = prepared.scenario, prepared.fabric, prepared.buffers
    for node in scenario.topology.switch_nodes:
        yield pb.AddSwitch(
            program=fabric.conventions.switch_program,
            register_words=RegisterMap.of(fabric.plan.nodes[node]).sizes
            | ({} if is_read_out else _NEVER_READ),
            buffer_bytes=buffers.size_bytes[node],
            reserve_bytes=buffers.reserve_bytes,
            lossless=scenario.pfc,
            queue_alpha=scenario.thresholds.queue,
            reports_whole_port=scenario.profile.whole_port and scenario.cc.signal.in_band,
            deadlock_timeout_ps=buffers.deadlock_timeout_ps,
            trim_bytes=fabric.plan.nodes[node].trim_bytes.values(),
        )


def _links(prepared: Prepared) -> pb.AddLinks:
    topology, buffers = prepared.scenario.topology, prepared.buffers
    added = pb.AddLinks()
    for number, (link, (a, b)) in enumerate(zip(topology.links, topology.link_ends, strict=True)):
        added.links.add(
            a=a,
            b=b,
            rate_bps=link.rate_bps,
            delay_ps=link.delay_ps,
            headroom_bytes=buffers.headroom_bytes[number],
            pause_alpha=buffers.pause_alpha[number],
        )
    return added


def build_nodes(simulator: Simulator, prepared: Prepared, is_read_out: bool) -> str:
    """Gives the version of ns-3. The tables stay empty, and ports count only if `is_read_out`."""
    build = simulator.call(_begin(prepared)).build
    if (library := Path(os.fsdecode(build.library))).resolve() != resources.NS3_LIBRARY.resolve():
        raise TargetError(
            f"the program was built with another installation of hopscope, {library}; "
            "build it again, with the folder that `hopscope ns3 --cmake-dir` prints"
        )
    for command in (*_hosts(prepared), *_switches(prepared, is_read_out), _links(prepared)):
        simulator.tell(command)
    return build.ns3_version


def build_fabric(simulator: Simulator, prepared: Prepared, *, is_read_out: bool = True) -> str:
    """As `build_nodes`, with the hosts' transports."""
    version = build_nodes(simulator, prepared, is_read_out)
    if prepared.execution.why_one_thread(prepared.scenario):
        simulator.tell(_ns3(prepared))
    stall_ps = _LEAST_TIMEOUT_RTTS * prepared.fabric.paths.base_rtt_ps + prepared.buffers.drain_ps
    simulator.tell(
        pb.AddTransport(
            is_tcp=bool(prepared.scenario.tcp),
            stall_ps=stall_ps,
            record_within_ns=prepared.scenario.record_within_ns,
            fixes_ip_ids=prepared.fabric.conventions.puts_dport_in_ip_id,
        )
    )
    return version
