"""The plan for a fabric file: with its own port numbers, its hosts' MACs and its queues."""

from dataclasses import replace

import numpy as np

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.fabric import Fabric
from hopscope.model.scenario import Scenario
from hopscope.model.snapshot import MeteredLink, Words
from hopscope.plan import tofino
from hopscope.plan.fabric import FabricPlan, blame, plan_fabric
from hopscope.plan.int_units import mirror_entry
from hopscope.plan.routes import NEXT_HOPS
from hopscope.plan.sketches import METER_IDS, NodePlan
from hopscope.targets.v1model.entries import Entries

_PORT_IDS = 512


def rewired(planned: Entries, **tables: Words) -> Entries:
    """With the values of these fields looked up in these tables."""

    def columns(given: dict[str, Words]) -> dict[str, Words]:
        return {
            name: tables[name][given[name]] if name in tables else given[name] for name in given
        }

    return replace(planned, keys=columns(dict(planned.keys)), params=columns(dict(planned.params)))


def _node(fabric: Fabric, node: int, planned: NodePlan, meter_ids: Words) -> NodePlan:
    topology, wiring = fabric.topology, fabric.wiring[node]
    entries = list(planned.entries)
    if not topology.is_host(node):
        (hops,) = (batch for batch in entries if batch.table == NEXT_HOPS)
        for index, (port, queue) in enumerate(
            zip(topology.ports[node], wiring.values(), strict=True)
        ):
            if mac := fabric.nodes[port.peer].mac:
                hops.params["dst_mac"][index] = int(mac.replace(":", ""), 16)
            if queue is not None and not planned.chip:
                entries.append(mirror_entry(index, port.link.rate_bps, queue))
    numbers = np.array(list(wiring), np.uint64)
    return replace(
        planned,
        registers=replace(planned.registers, ports=max(wiring) + 1),
        entries=[rewired(batch, port=numbers, meter_id=meter_ids) for batch in entries],
    )


def _sized_for_chips(fabric: Fabric) -> Scenario:
    """Sizes that the file leaves out are the profiles'. Raises `InputError` for larger ones."""
    scenario, chips = fabric.scenario(), fabric.chips
    telemetry, sizes = scenario.telemetry, {}
    for key in ["flows"] * telemetry.enabled + ["losses"] * telemetry.has_digests:
        asked, held = getattr(fabric.telemetry, key), []
        for node, profile in chips.items():
            with blame(scenario, f"telemetry.{key}: {fabric.nodes[node].name}"):
                held.append(tofino.items_for(profile, key, asked, telemetry.failure_rate))
                if key == "losses" and not held[-1]:
                    raise ValueError(f"the profile {profile.name} has no digests")
        # Other switches' flowsets keep their own default, which they sweep more slowly.
        if any(held) and (key == "losses" or len(chips) == len(fabric.topology.own_switches)):
            sizes[key] = min(filter(None, held))
    return scenario.model_copy(update={"telemetry": telemetry.model_copy(update=sizes)})


def plan_live(fabric: Fabric) -> FabricPlan:
    """Raises `InputError` for a fabric past a limit."""
    scenario = _sized_for_chips(fabric)
    planned = plan_fabric(scenario, scenario.draw_flows(), live=True, chips=fabric.chips)
    links: list[MeteredLink] = [
        replace(link, port=list(fabric.wiring[link.source])[link.port])
        for link in planned.plan.links
    ]
    blackboxes = fabric.topology.blackboxes
    if len(links) > (limit := METER_IDS - _PORT_IDS * bool(blackboxes)):
        raise InputError(f"{scenario.source}: links: the limit is {limit // 2:,}")
    # A meter's id is its port, so that tags in flight stay good when the rest of the file changes.
    # Those that share a blackbox's ways out must differ too.
    ids = [
        _PORT_IDS + n if link.target in blackboxes else link.port for n, link in enumerate(links)
    ]
    meter_ids = np.array(ids, np.uint64)
    nodes = [_node(fabric, node, own, meter_ids) for node, own in enumerate(planned.plan.nodes)]
    return replace(planned, plan=replace(planned.plan, nodes=nodes, links=links))


def base_rtt_ps(planned: FabricPlan) -> int:
    return max(planned.paths.base_rtt_ps, planned.scheme.base_rtt_ps)


def nic_options(fabric: Fabric, planned: FabricPlan, host: int) -> list[str]:
    """What `hopscope-perf` must know of the fabric, on this host's first link."""
    options = {
        "rate": units.format_rate(fabric.topology.ports[host][0].link.rate_bps),
        "payload": fabric.payload_bytes,
        "overhead": planned.sizes.link_overhead_bytes,
        "base-rtt": units.format_time(base_rtt_ps(planned)),
    }
    scheme, recovery = planned.scheme, fabric.recovery
    options |= {"cc": scheme.name, "ack-interval": recovery.ack_interval}
    if scheme.rates:
        options["int-units"] = ",".join(
            f"{units.format_rate(row.rate_bps)}:{row.time_shift}:{row.tx_shift}:{row.queue_shift}"
            for row in scheme.rates
        )
    words = [f"--{name}={value}" for name, value in options.items()]
    words += (f"--set={name}={value:.12g}" for name, value in scheme.values.items())
    return words + ["--irn"] * recovery.selective
