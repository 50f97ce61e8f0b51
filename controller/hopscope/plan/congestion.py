"""A scheme's settings for one fabric, and the signals that its switches give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hopscope.model import units
from hopscope.model.flow_control import EcnRamp
from hopscope.model.scenario import Scenario
from hopscope.model.schemes import CongestionControl, Signal
from hopscope.model.wire import WireSizes
from hopscope.plan.conventions import Conventions
from hopscope.plan.hpcc_sim import has_its_hosts
from hopscope.plan.int_units import HORIZON_RTTS, PortUnits, rate_table
from hopscope.plan.nodes import IntPort, NodePlan, Pint, Ramp
from hopscope.plan.paths import Paths
from hopscope.plan.thresholds import QueueLimit, default_ramps, ramp_at

_EXPECTED_FLOWS_PER_LINK = 100  # for HPCC's rule of thumb for W_AI
_DATACENTER_RTT_PS = 13 * units.MICROSECOND  # that the schemes' default times are for
_MOST_CHIP_RAMPS = 15  # different ones, as in p4src/tna/ecn.p4
_LONGEST_GAP_RTTS = HORIZON_RTTS / 4  # between the packets of an HPCC flow


@dataclass(frozen=True)
class SchemePlan:
    name: str
    values: dict[str, float]  # by parameter: picoseconds, bit/s and bytes
    nic_bps: float
    rates: Sequence[PortUnits]  # what INT's rate codes stand for
    library: str = ""  # the path of a user's compiled file
    time_scale: float = 1

    @property
    def base_rtt_ps(self) -> int:
        return int(self.values["base-rtt"])


def _values(
    cc: CongestionControl,
    conventions: Conventions,
    paths: Paths,
    sizes: WireSizes,
    limits: Mapping[int, QueueLimit],
) -> dict[str, float]:
    """Also of parameters that the scheme does not have."""
    scenario, live = conventions.scenario, conventions.live
    given = {**cc.entry.presets, **cc.parameter_values()}
    usual = conventions.path_values(paths) if cc.base_rtt_ps is None else {}
    usual["base-rtt"] = rtt_ps = cc.base_rtt_ps or max(int(usual.get("base-rtt", 0)), 1)
    usual["trimming"] = scenario.trims
    if live:
        usual["time-scale"] = max(1, round(rtt_ps / _DATACENTER_RTT_PS))
    if has_its_hosts(scenario):
        usual["byte-counter"] = 0
    if limits:
        usual["queue-limit"] = max(1, round(min(limit.least_bytes for limit in limits.values())))
    if cc.signal.in_band:
        window_bytes = scenario.topology.slowest_nic_bps / 8e12 * rtt_ps
        step_bytes = window_bytes * (1 - cc.eta) / _EXPECTED_FLOWS_PER_LINK
        if live:
            # Software links hold only a few packets, and their flows stay unfair with less.
            step_bytes = max(step_bytes, sizes.payload_bytes / 8)
        if cc.additive_bytes is not None or "rate-ai" in given:
            step_bytes = cc.additive_bytes or 0
        usual |= {"eta": cc.eta, "max-stage": cc.max_stage, "w-ai": step_bytes}
        packet_ps_bps = sizes.data_bytes * 8 * units.SECOND
        usual["min-rate"] = max(1, packet_ps_bps / (_LONGEST_GAP_RTTS * rtt_ps))
    return usual | given


def plan_schemes(
    conventions: Conventions, paths: Paths, sizes: WireSizes, limits: Mapping[int, QueueLimit]
) -> list[SchemePlan]:
    """For `Scenario.schemes`. Raises ValueError for a fabric past a limit."""
    scenario = conventions.scenario
    valued = [(cc, _values(cc, conventions, paths, sizes, limits)) for cc in scenario.schemes]
    rates = []
    if stamped := [values for cc, values in valued if cc.signal.has_records]:
        gap_ps = sizes.data_bytes * 8 * units.SECOND / min(v["min-rate"] for v in stamped)
        rtts_ps = paths.base_rtt_ps, gap_ps / _LONGEST_GAP_RTTS, *(v["base-rtt"] for v in stamped)
        rates_bps = {link.rate_bps for link in scenario.topology.links}
        rates = rate_table(
            {rate: conventions.reported_queue_bytes(rate, paths) for rate in rates_bps},
            int(max(rtts_ps)),
            scenario.balance.names_links,
        )
    return [
        SchemePlan(
            cc.name,
            {k: float(v) for k, v in values.items() if k in {*cc.entry.parameters, "base-rtt"}},
            float(scenario.topology.slowest_nic_bps),
            rates,
            cc.library,
            values.get("time-scale", 1),
        )
        for cc, values in valued
    ]


def usual_ramps(
    scenario: Scenario,
    schemes: Sequence[SchemePlan],
    rates_bps: Sequence[int],
    limit: QueueLimit | None,
) -> list[EcnRamp]:
    """They are for the first scheme that steers by marks, if any does."""
    paired = zip(scenario.schemes, schemes, strict=True)
    cc, plan = min(paired, key=lambda pair: not pair[0].signal.is_marks)
    return default_ramps(scenario, cc.signal, plan.time_scale, plan.base_rtt_ps, rates_bps, limit)


def ecn_ramp(ramps: Sequence[EcnRamp], rate_bps: int) -> Ramp:
    ramp = ramp_at(ramps, rate_bps)
    low, high = (min(round(k), 2**32 - 1) for k in (ramp.min_bytes, ramp.max_bytes))
    return Ramp(low, high, ramp.chance)


def plan_signals(
    switch: NodePlan,
    scenario: Scenario,
    schemes: Sequence[SchemePlan],
    rates_bps: Sequence[int],
    limit: QueueLimit | None,
    labels: Sequence[int],
) -> None:
    """Fills in ECN, INT and PINT for a switch whose ports have these rates and these labels."""
    ramps: Sequence[EcnRamp] | None = scenario.ecn
    if ramps is None:
        ramps = usual_ramps(scenario, schemes, rates_bps, limit)
    rate_of, rates = dict(zip(switch.ports, rates_bps, strict=True)), schemes[0].rates
    switch.ecn = {port: ecn_ramp(ramps, rate) for port, rate in rate_of.items()} if ramps else {}
    if scenario.ecn is None and switch.chip and len(set(switch.ecn.values())) > _MOST_CHIP_RAMPS:
        switch.ecn = dict.fromkeys(switch.ecn, min(switch.ecn.values()))
    if rates and not switch.is_blackbox:
        code_of = {row.rate_bps: (code, row) for code, row in enumerate(rates)}
        coded = zip(switch.ports, labels, map(code_of.__getitem__, rates_bps), strict=True)
        switch.int_ports = {
            port: IntPort(code, label, row.time_shift, row.tx_shift, row.queue_shift)
            for port, label, (code, row) in coded
        }
        switch.int_counts_arrivals = Signal.INT_ARRIVALS in scenario.signals
        switch.int_names_links = scenario.balance.names_links
    for cc, scheme in zip(scenario.schemes, schemes, strict=True):
        if cc.signal is Signal.PINT and not switch.is_blackbox:
            switch.pint = Pint(scheme.base_rtt_ps, scheme.values["log-base"], rate_of)
