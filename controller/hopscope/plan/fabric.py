"""The whole plan for a scenario's fabric."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np

from hopscope.errors import InputError
from hopscope.model.acl_table import AclTable, acl_tables
from hopscope.model.flows import Flows
from hopscope.model.scenario import Scenario
from hopscope.model.tofino import ChipProfile
from hopscope.model.wire import FRAMING, MAX_INT_HOPS, HpccSimSizes, TcpSizes, WireSizes
from hopscope.plan import detours, load, spans
from hopscope.plan.acl import acl_entries
from hopscope.plan.congestion import SchemePlan, marking_entries, plan_scheme, stamping_entries
from hopscope.plan.paths import Paths
from hopscope.plan.routes import Router
from hopscope.plan.sketches import Capacity, Plan, plan_sketches
from hopscope.plan.thresholds import QueueLimit

_MAX_SWITCHES_ON_PATH = 60  # hosts send a TTL of 64
_SEED_STREAM = 3
_LONGEST_LIVE_EPOCH_NS = 2**40  # 18 minutes, which a tag spans in units of about a microsecond


@dataclass(frozen=True)
class FabricPlan:
    plan: Plan
    paths: Paths
    sizes: WireSizes
    scheme: SchemePlan
    route_seeds: Mapping[int, int]  # by switch
    acls: Mapping[int, AclTable]  # by switch of ours


@contextmanager
def blame(scenario: Scenario, key: str) -> Iterator[None]:
    """Reports a ValueError as an error in the scenario's `key`."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{scenario.source}: {key}: {error}") from None


def wire_sizes(scenario: Scenario, *, live: bool = False) -> WireSizes:
    cc = scenario.cc
    tagged = scenario.telemetry.has_digests and all(host.meter for host in scenario.topology.hosts)
    if scenario.tcp:
        return TcpSizes(scenario.payload_bytes, tagged, False)
    if scenario.profile.sizes == "hpcc-sim":
        # Room for five records, a utilisation, or a timestamp.
        extra = 42 if cc.signal.has_records else 2 if cc.signal.in_band else 8 * cc.is_timely
        return HpccSimSizes(scenario.payload_bytes, tagged, cc.signal.in_band, 0, extra)
    return WireSizes(scenario.payload_bytes, tagged, cc.signal.in_band, 0 if live else FRAMING)


def check_lengths(scenario: Scenario, paths: Paths) -> None:
    """Raises ValueError if a path is too long."""
    has_records = scenario.cc.signal.has_records
    if paths.longest > (limit := MAX_INT_HOPS if has_records else _MAX_SWITCHES_ON_PATH):
        what = "INT has room for" if has_records else "the TTL allows"
        raise ValueError(f"some hosts are more than {limit} switches apart, the most that {what}")


def plan_fabric(
    scenario: Scenario,
    flows: Flows,
    *,
    live: bool = False,
    chips: Mapping[int, ChipProfile] | None = None,
    limits: Mapping[int, QueueLimit] | None = None,
) -> FabricPlan:
    """Raises `InputError` for a scenario past a limit. It does not look at the faults.

    A `live` fabric's shapers count no framing, and its epochs may run far over. `chips` has
    its Tofinos, by node. `limits` has those of the switches' queues, by default the `buffer`.
    """
    topology, telemetry = scenario.topology, scenario.telemetry
    sizes = wire_sizes(scenario, live=live)
    if limits is None:
        whole = scenario.buffer_bytes
        limits = dict.fromkeys(topology.switch_nodes, QueueLimit(whole, whole)) if whole else {}
    with blame(scenario, "topology"):
        paths = Paths(topology, sizes)
        check_lengths(scenario, paths)
        scheme = plan_scheme(scenario, paths, sizes, limits, live)

    with blame(scenario, "acl"):
        acls = acl_tables(scenario.acl, topology)
    with blame(scenario, "topology"):
        metered = spans.spans(topology) if telemetry.enabled else []
    if scenario.repairs:
        with blame(scenario, "repair"):
            detours.check_size(topology, paths)
    capacity = None
    if telemetry.enabled:
        losses = 0
        if telemetry.has_digests:
            meters = spans.count_meters(metered)
            losses = telemetry.losses or load.losses_per_epoch(scenario, flows, sizes, meters)
        held = telemetry.flows or load.flows_per_epoch(scenario, flows, paths)
        capacity = Capacity(held, losses, telemetry.failure_rate)
    with blame(scenario, "telemetry"):
        epoch_ns = max(telemetry.epoch_ns, _LONGEST_LIVE_EPOCH_NS * live)
        bias = None if live else 0
        if scenario.drifting_clocks:  # a quarter of a tag's times is for delays below 0
            epoch_ns, bias = 2 * epoch_ns, 2**30
        plan = plan_sketches(
            spans.sites(topology), metered, capacity, epoch_ns, scenario.seed, acls, chips, bias
        )

    router = Router(scenario, paths, sizes.mtu_bytes)
    random = np.random.default_rng([scenario.seed, _SEED_STREAM])
    entries_of = cache(acl_entries)
    seeds = {}
    for node in topology.switch_nodes:
        planned = plan.nodes[node].entries
        seeds[node] = int(random.integers(2**63))
        with blame(scenario, "topology"):
            planned += router.entries(node, seeds[node])
        rates = [port.link.rate_bps for port in topology.ports[node]]
        labels = 1 + random.choice(2**12 - 1, len(rates), replace=False)
        planned += marking_entries(scenario, scheme, rates, limits.get(node), seeds[node])
        if node not in topology.blackboxes:
            planned += entries_of(acls[node])
            planned += stamping_entries(scenario, scheme, rates, labels, seeds[node])
    return FabricPlan(plan, paths, sizes, scheme, seeds, acls)
