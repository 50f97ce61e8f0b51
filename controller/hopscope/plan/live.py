"""The plan for a fabric file: with its own port numbers, its hosts' MACs and its queues."""

from hopscope.model import units
from hopscope.model.fabric import Fabric
from hopscope.model.scenario import Scenario
from hopscope.plan import tofino
from hopscope.plan.congestion import ecn_ramp, usual_ramps
from hopscope.plan.fabric import FabricPlan, blame, plan_fabric
from hopscope.plan.nodes import Shaper
from hopscope.plan.thresholds import QueueLimit

_TAG_HARM = (
    "Other people's routers see no ports in a tagged packet, so their ECMP puts all flows of a "
    "pair of hosts on one path, and their ACLs match differently"
)


def mac_number(text: str) -> int:
    return int(text.replace(":", ""), 16)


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
        # Other switches' flowsets keep their own default, which they read out more slowly.
        if any(held) and (key == "losses" or len(chips) == len(fabric.topology.managed_switches)):
            sizes[key] = min(filter(None, held))
    return scenario.model_copy(update={"telemetry": telemetry.model_copy(update=sizes)})


def plan_live(fabric: Fabric) -> FabricPlan:
    """Raises `InputError` for a fabric past a limit."""
    scenario = _sized_for_chips(fabric)
    numbers = [list(ports) for ports in fabric.wiring]
    planned = plan_fabric(scenario, scenario.flows(), live_ports=numbers, chips=fabric.chips)
    if fabric.routes == "external":
        for planned_node in planned.plan.nodes:
            planned_node.keys = planned_node.keys._replace(walks=False)
    for node in fabric.topology.switch_nodes:
        switch, queues = planned.plan.nodes[node], fabric.wiring[node]
        for number, port in zip(queues, fabric.topology.ports[node], strict=True):
            if (mac := fabric.nodes[port.peer].mac) and (hop := switch.next_hops[number]):
                switch.next_hops[number] = hop._replace(dst_mac=mac_number(mac))
            if (limit_bytes := queues[number]) is not None and not switch.chip:
                switch.shapers[number] = Shaper(port.link.rate_bps, limit_bytes)
                if fabric.ecn is None:  # The default ramp must end inside this port's own queue.
                    rate_bps, limit = port.link.rate_bps, QueueLimit(limit_bytes, limit_bytes)
                    ramps = usual_ramps(scenario, planned.schemes, [rate_bps], limit)
                    switch.ecn = {**switch.ecn, number: ecn_ramp(ramps, rate_bps)}
    return planned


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
    balance, recovers_by = planned.balance, planned.conventions.scenario.recovers_by
    if recovers_by == "sack":
        options["sack"] = units.format_time(balance.reordering_ps)
    chosen = {"cc-library": scheme.library, "balance-library": balance.library}
    options |= {key: value for key, value in (chosen | {"balance": balance.name}).items() if value}
    words = [f"--{name}={value}" for name, value in options.items()]
    words += (f"--set={name}={value:.12g}" for name, value in scheme.values.items())
    words += (f"--balance-set={name}={value:.12g}" for name, value in balance.values.items())
    return words + ["--irn"] * (recovers_by == "irn") + ["--name-links"] * balance.names_links


def tag_warning(fabric: Fabric) -> str | None:
    """What tags would do to other people's routers."""
    if not fabric.scenario().telemetry.has_digests:
        return None
    if not fabric.blackboxes:
        return f"Packets get a tag between two of these devices, and nowhere else. {_TAG_HARM}."
    names = ", ".join(fabric.blackboxes[:3]) + " and others" * (len(fabric.blackboxes) > 3)
    if fabric.tag_through:
        return f"Packets cross {names} with a tag. {_TAG_HARM}."
    return (
        f"Packets cross {names} without a tag, so their losses there are not counted. "
        f"{_TAG_HARM}. To tag all the same, give `tag-through: true`."
    )
