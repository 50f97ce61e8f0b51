"""Fits a scenario to the lab: slows it, fills in its settings, and refuses what cannot keep up."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from hopscope.control.network.generation import plan_devices
from hopscope.errors import InputError
from hopscope.live.lab import capacity
from hopscope.model import units
from hopscope.model.addresses import addresses_data
from hopscope.model.documents import Section, first_problem
from hopscope.model.fabric import Fabric, parse_fabric
from hopscope.model.faults import Degraded, SlowHost
from hopscope.model.flows import Flows
from hopscope.model.profile import Profile
from hopscope.model.scenario import DEFAULT_BUFFER_BYTES, MAX_DURATION_PS, Scenario
from hopscope.model.topology import MIN_RATE_BPS, Topology
from hopscope.model.wire import WireSizes
from hopscope.plan import load
from hopscope.plan.fabric import FabricPlan, blame, mac_address
from hopscope.plan.live import plan_live
from hopscope.plan.paths import Paths

T = TypeVar("T")

MAX_HOSTS, MAX_SWITCHES, MAX_LINKS, MAX_FLOWS = 128, 64, 512, 1_000_000
_FEWEST_QUEUED_FRAMES = 32
_FABRIC_KEYS = (
    "tunnels",
    "cc",
    "balance",
    "ecn",
    "recovery",
    "record",
    "payload",
    "seed",
    "telemetry",
    "acl",
    "repair",
)
_USUAL_LOSSES = (1024, 512, 256)  # the first that can be read out in time
_FEWER_WIDE_LOSSES = (128, 64, 32)  # IPv6 has cells of three times the size


@dataclass(frozen=True)
class Fitted:
    original: Scenario
    factor: int
    scenario: Scenario  # slowed
    flows: Flows
    fabric_data: dict[str, Any]
    fabric: Fabric
    planned: FabricPlan
    notes: list[str]

    @property
    def epoch_ps(self) -> int:
        return self.scenario.telemetry.epoch_ps


def _stretched(value: T, factor: int) -> T:
    """With every time in it multiplied."""
    if isinstance(value, tuple):
        return tuple(_stretched(item, factor) for item in value)  # type: ignore[return-value]
    if not isinstance(value, Section):
        return value
    changes = {
        name: item * factor if name.endswith("_ps") and item else _stretched(item, factor)
        for name, item in value
    }
    return value.model_copy(update=changes)


def _slowed(scenario: Scenario, factor: int, latency_ps: int) -> Scenario:
    """Its links get the delay that they really have: HPCC oscillates if T is far too long."""
    topology = scenario.topology
    links = [
        replace(link, rate_bps=link.rate_bps // factor, delay_ps=latency_ps)
        for link in topology.links
    ]
    changes = {
        "topology": topology.changed(links=links),
        "grace_ps": (scenario.deadline_ps - scenario.duration_ps) * factor,
    }
    stretched = _stretched(scenario, factor)
    ecn = scenario.ecn and tuple(
        ramp.model_copy(update={"rate_bps": ramp.rate_bps and max(1, ramp.rate_bps // factor)})
        for ramp in scenario.ecn
    )
    return stretched.model_copy(
        update=changes
        | {"ecn": ecn}
        | {key: getattr(stretched, key).slowed(factor) for key in ("cc", "balance")}
    )


def _epoch_is_given(scenario: Scenario) -> bool:
    return "epoch_ps" in scenario.telemetry.model_fields_set


def _nodes(topology: Topology, sockets: Path) -> dict[str, Any]:
    hosts = [
        {
            "name": host.name,
            "address": addresses_data(host.addresses),
            "mac": mac_address(node, 0).to_bytes(6).hex(":"),
        }
        | ({"grpc": f"unix:{sockets}/hosts", "device-id": node + 1} if host.meter else {})
        for node, host in enumerate(topology.hosts)
    ]
    switches = [
        {"name": topology.names[node], "grpc": f"unix:{sockets}/switch{node}", "device-id": 1}
        for node in topology.switch_nodes
    ]
    return {"switches": switches, "hosts": hosts, "blackboxes": topology.blackbox_names}


def _links(scenario: Scenario, sizes: WireSizes) -> list[dict[str, Any]]:
    topology = scenario.topology
    used = dict.fromkeys(topology.switches, 0)

    def end(name: str) -> str:
        if name not in used:
            return name
        used[name] += 1
        return f"{name}:{used[name] - 1}"

    def queue_bytes(rate_bps: int) -> int:
        half_an_epoch = rate_bps * scenario.telemetry.epoch_ps // (16 * units.SECOND)
        usual = max(_FEWEST_QUEUED_FRAMES * sizes.data_bytes, half_an_epoch)
        if scenario.trim and scenario.trims:
            return scenario.trim.depth_bytes or _FEWEST_QUEUED_FRAMES * sizes.data_bytes
        return max(scenario.buffer_bytes or min(usual, DEFAULT_BUFFER_BYTES), 2000)

    return [
        {
            "ends": [end(link.a), end(link.b)],
            "rate": units.format_rate(link.rate_bps),
            "delay": units.format_time(link.delay_ps),
            "queue": units.format_size(queue_bytes(link.rate_bps)),
        }
        for link in topology.links
    ]


def _fabric_data(
    scenario: Scenario, flows: Flows, sizes: WireSizes, sockets: Path
) -> dict[str, Any]:
    topology = scenario.topology
    data, paths = scenario.to_data(), Paths(topology, sizes)
    data["telemetry"].setdefault("flows", load.flows_per_epoch(scenario, [flows], paths))
    return {
        **_nodes(topology, sockets),
        "links": _links(scenario, sizes),
        **{key: data.get(key) for key in _FABRIC_KEYS},
        "trim": scenario.trims,
        "tag-through": True,
        "api": {"listen": f"unix:{sockets}/api"},
    }


def _notes(original: Scenario, factor: int, fabric: Fabric) -> list[str]:
    notes = []
    if factor > 1:
        notes.append(f"the scenario is slowed by {factor:,}: the run's times are that much longer.")
    if any(link.delay_ps for link in original.topology.links):
        notes.append("the lab ignores link delay: a link takes as long as its software does.")
    if original.pfc:
        notes.append("the lab ignores PFC: a full queue drops. `pfc: false` says so in `sim` too.")
    drain_ps = max(
        8 * units.SECOND * (link.queue_bytes or 0) // (link.rate_bps or 1) for link in fabric.links
    )
    if drain_ps > fabric.telemetry.epoch_ps:
        cause = f"a full queue takes {drain_ps / units.SECOND:,.1f}s to drain"
        notes.append(f"{cause}, and epochs will run over by as much. A smaller `buffer` helps.")
    return notes


def _round_up(factor: float) -> int:
    """To 1, 2, 5, 10, 20 and so on."""
    scale = 10 ** max(0, math.floor(math.log10(factor)))
    return next(int(step * scale) for step in (1, 2, 5, 10) if step * scale >= factor)


class _Fitter:
    def __init__(self, original: Scenario, switch: str, sockets: Path) -> None:
        self._original, self._switch, self._sockets = original, switch, sockets
        topology = original.topology
        expected = sum(t.expected_flows(topology, original.duration_ps) for t in original.traffic)
        for count, limit, what in (
            (len(topology.hosts), MAX_HOSTS, "hosts"),
            (len(topology.switches), MAX_SWITCHES, "switches"),
            (len(topology.links), MAX_LINKS, "links"),
            (expected, MAX_FLOWS, "flows"),
        ):
            if count > limit:
                raise self.refusal(f"{count:,.0f} {what} are over the lab's limit of {limit:,}")
        stream = original.flows()
        self._flows = stream.whole()
        for key, used in (
            ("jobs", stream.jobs),
            ("priorities", self._flows.priority.any()),
            ("`cc` for an item", original.schemes[1:]),
            ("`degrade`", any(isinstance(fault, Degraded) for fault in original.faults)),
            ("`slow`", any(isinstance(fault, SlowHost) for fault in original.faults)),
            ("links between hosts", topology.direct_links),
            ("`tcp`", original.tcp),
            ("`series`", original.series),
            ("`clocks`", original.drifting_clocks),
            ("`profile`", original.profile != Profile()),
            ("`reroute`", any(getattr(f, "reroute_ps", None) is not None for f in original.faults)),
        ):
            if used:
                raise self.refusal(f"the lab has no {key}; `hopscope sim` does")
        in_band = original.has_int_header(original.cc)
        self._sizes = WireSizes(
            original.payload_bytes, True, in_band, 0, "ipv6" in topology.families
        )
        with blame(original, "topology"):
            paths = Paths(topology, self._sizes)
        self.overload = capacity.overload(original, self._flows, paths, self._sizes, switch)

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self._original.source}: {cause}")

    def build(self, factor: int, epoch_ps: int) -> Fitted:
        original = self._original
        if min(link.rate_bps for link in original.topology.links) < MIN_RATE_BPS * factor:
            raise self.refusal(f"slowed by {factor:,}, a link would be under the limit of 10Kbps")
        if original.duration_ps * factor > MAX_DURATION_PS:
            raise self.refusal(f"slowed by {factor:,}, `duration` would be over the limit of 24h")
        scenario = _slowed(original, factor, capacity.COSTS[self._switch].latency_ps)
        telemetry = scenario.telemetry.model_copy(update={"epoch_ps": epoch_ps})
        scenario = scenario.model_copy(update={"telemetry": telemetry})
        flows = replace(
            self._flows,
            start_ps=self._flows.start_ps * factor,
            limit_bps=-(-self._flows.limit_bps // factor),
        )
        data = _fabric_data(scenario, flows, self._sizes, self._sockets)
        may_be_fewer = self._sizes.ipv6 and _epoch_is_given(original)
        usual = _USUAL_LOSSES + _FEWER_WIDE_LOSSES * may_be_fewer
        for losses in (telemetry.losses,) if telemetry.losses else usual:
            data["telemetry"]["losses"] = losses
            try:
                fabric = parse_fabric(data, original.source)
            except ValidationError as error:
                cause = first_problem(error, data)[1]
                raise self.refusal(f"slowed by {factor:,}: {cause}") from None
            if capacity.shortest_epoch_ps(plan_live(fabric)) <= epoch_ps:
                break
        notes = _notes(original, factor, fabric)
        return Fitted(original, factor, scenario, flows, data, fabric, plan_devices(fabric), notes)

    def readable(self, factor: int, wanted_ps: int) -> Fitted:
        """With the least epoch from `wanted_ps`. A longer one needs larger sketches in turn."""
        fitted = self.build(factor, max(wanted_ps, units.SECOND // 4))
        while (least_ps := capacity.shortest_epoch_ps(fitted.planned)) > fitted.epoch_ps:
            fitted = self.build(factor, least_ps)
        return fitted

    def least_factor(self) -> int:
        factor = _round_up(self.overload)
        while _epoch_is_given(self._original):
            wanted_ps = self._original.telemetry.epoch_ps * factor
            if (least_ps := self.readable(factor, wanted_ps).epoch_ps) == wanted_ps:
                break
            factor = _round_up(factor * least_ps / wanted_ps)
        return factor

    def fit(self, factor: int) -> Fitted:
        given = _epoch_is_given(self._original)
        wanted_ps = self._original.telemetry.epoch_ps * factor if given else units.SECOND
        if self.overload > factor:
            cause = (
                f"its rates are {self.overload / factor:,.1f} times what the {self._switch} switch "
                "can sustain on this machine. Lower them"
            )
        elif (fitted := self.readable(factor, wanted_ps)).epoch_ps > wanted_ps and given:
            needed = units.format_time(fitted.epoch_ps)
            cause = (
                f"telemetry.epoch: the lab cannot read out this fabric every "
                f"{units.format_time(wanted_ps)}, but needs {needed}. Raise it"
            )
        else:
            return fitted
        factor = self.least_factor()
        lasts = units.format_time(self._original.duration_ps * factor)
        raise self.refusal(
            f"{cause}, or slow the whole scenario with --slow {factor}, "
            f"which makes `duration` {lasts}"
        )


def fit(scenario: Scenario, switch: str, slow: int | str, sockets: Path) -> Fitted:
    """`slow` is a whole number, or "auto" for the least that works. Raises `InputError`."""
    if slow != "auto" and not (str(slow).isdecimal() and 1 <= int(slow) <= 10**9):
        raise InputError(f"slow: {slow} is neither a whole number from 1, nor `auto`")
    fitter = _Fitter(scenario, switch, sockets)
    return fitter.fit(fitter.least_factor() if slow == "auto" else int(slow))
