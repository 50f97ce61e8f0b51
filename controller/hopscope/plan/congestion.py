"""A scheme's settings for one fabric, and the entries that make its switches signal."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hopscope.model import units
from hopscope.model.flow_control import EcnRamp
from hopscope.model.scenario import DEFAULT_BUFFER_BYTES, Scenario
from hopscope.model.schemes import SCHEMES, Signal
from hopscope.model.wire import HpccSimSizes, WireSizes
from hopscope.plan.int_units import HORIZON_RTTS, PortUnits, int_entries, rate_table
from hopscope.plan.paths import Paths
from hopscope.plan.thresholds import QueueLimit, default_ramps, ramp_at
from hopscope.targets.v1model.entries import Entries, entries

_EXPECTED_FLOWS_PER_LINK = 100  # for HPCC's rule of thumb for W_AI
_DATACENTER_RTT_PS = 13 * units.MICROSECOND  # that the schemes' default times are for
_LONGEST_GAP_RTTS = HORIZON_RTTS / 4  # between the packets of an HPCC flow
_REPORTED_QUEUE_RTTS = 64


@dataclass(frozen=True)
class SchemePlan:
    name: str
    values: dict[str, float]  # by parameter: picoseconds, bit/s and bytes
    nic_bps: float
    rates: Sequence[PortUnits]  # what INT's rate codes stand for

    @property
    def base_rtt_ps(self) -> int:
        return int(self.values["base-rtt"])


def _reported_queue_bytes(scenario: Scenario, paths: Paths, live: bool) -> dict[int, float]:
    """By rate, the range of INT's queue field. One that spanned a large buffer would be too coarse
    for the short queues that HPCC steers by."""
    rates_bps = {link.rate_bps for link in scenario.topology.links}
    if live or scenario.profile.sizes == "hpcc-sim":
        return dict.fromkeys(rates_bps, scenario.buffer_bytes or DEFAULT_BUFFER_BYTES)
    seconds = _REPORTED_QUEUE_RTTS * paths.base_rtt_ps / units.SECOND
    return {rate: max(DEFAULT_BUFFER_BYTES, rate / 8 * seconds) for rate in rates_bps}


def plan_scheme(
    scenario: Scenario, paths: Paths, sizes: WireSizes, limits: Mapping[int, QueueLimit], live: bool
) -> SchemePlan:
    """Raises ValueError for a fabric past a limit."""
    topology, cc = scenario.topology, scenario.cc
    given = {**SCHEMES[cc.name].presets, **cc.own_values()}
    usual: dict[str, float] = {}
    rtt_ps = paths.base_rtt_ps
    if isinstance(sizes, HpccSimSizes) and cc.base_rtt_ps is None:
        rtt_ps, usual["bdp"] = paths.largest_of_pairs()
    usual["base-rtt"] = rtt_ps = cc.base_rtt_ps or max(rtt_ps, 1)
    if live:
        usual["time-scale"] = max(1, round(rtt_ps / _DATACENTER_RTT_PS))
    if limits:
        usual["queue-limit"] = max(1, round(min(limit.least_bytes for limit in limits.values())))

    rates = []
    if cc.signal.in_band:
        step_bytes = (
            topology.slowest_nic_bps / 8e12 * rtt_ps * (1 - cc.eta) / _EXPECTED_FLOWS_PER_LINK
        )
        if live:
            # Software links hold only a few packets, and their flows stay unfair with less.
            step_bytes = max(step_bytes, sizes.payload_bytes / 8)
        if cc.additive_bytes is not None or "rate-ai" in given:
            step_bytes = cc.additive_bytes or 0
        packet_ps_bps = sizes.data_bytes * 8 * units.SECOND
        usual |= {"eta": cc.eta, "max-stage": cc.max_stage, "w-ai": step_bytes}
        usual["min-rate"] = max(1, packet_ps_bps / (_LONGEST_GAP_RTTS * rtt_ps))
        gap_ps = packet_ps_bps / (usual | given)["min-rate"]
        if cc.signal.has_records:
            rates = rate_table(
                _reported_queue_bytes(scenario, paths, live),
                max(rtt_ps, paths.base_rtt_ps, int(gap_ps / _LONGEST_GAP_RTTS)),
            )
    known = SCHEMES[cc.name].parameters.keys() | {"base-rtt"}
    values = {key: float(value) for key, value in (usual | given).items() if key in known}
    return SchemePlan(cc.name, values, float(topology.slowest_nic_bps), rates)


def ecn_entries(ramps: Sequence[EcnRamp], rates_bps: Sequence[int], seed: int) -> Entries:
    """For a switch's ports."""
    rows = []
    for rate_bps in rates_bps:
        ramp = ramp_at(ramps, rate_bps)
        low, high = (min(round(k), 2**32 - 1) for k in (ramp.min_bytes, ramp.max_bytes))
        rows.append((low, high, round(ramp.chance * (2**48 - 1) / max(high - low, 1))))
    params = dict(zip(("min_bytes", "max_bytes", "per_byte"), np.array(rows).T, strict=True))
    return entries(
        "egress.mark_ecn.ports", "ramp", {"port": range(len(rows))}, params | {"seed": seed}
    )


def pint_entries(base_rtt_ps: int, log_base: float, rates_bps: Sequence[int], seed: int) -> Entries:
    rtt_ns = max(1, round(base_rtt_ps / units.NANOSECOND))
    params: dict[str, ArrayLike] = {
        "base_rtt_ns": rtt_ns,
        "per_ns": 2**56 // rtt_ns,
        "per_byte": [min(round(2**40 * 8e9 / rate / rtt_ns), 2**32 - 1) for rate in rates_bps],
        "per_octave": round(2**16 / math.log2(log_base)),
        "seed": seed,
    }
    return entries("egress.stamp_pint.ports", "estimate", {"port": range(len(rates_bps))}, params)


def marking_entries(
    scenario: Scenario,
    scheme: SchemePlan,
    rates_bps: Sequence[int],
    limit: QueueLimit | None,
    seed: int,
) -> list[Entries]:
    """ECN, for one switch whose ports have these rates."""
    ramps: Sequence[EcnRamp] | None = scenario.ecn
    if ramps is None:
        ramps = default_ramps(scenario, scheme.values.get("time-scale", 1), rates_bps, limit)
    return [ecn_entries(ramps, rates_bps, seed)] if ramps else []


def stamping_entries(
    scenario: Scenario, scheme: SchemePlan, rates_bps: Sequence[int], labels: ArrayLike, seed: int
) -> list[Entries]:
    """INT or PINT, for one switch whose ports have these rates and these labels."""
    signal = scenario.cc.signal
    if signal.has_records:
        arrivals = signal is Signal.INT_ARRIVALS
        return [int_entries(scheme.rates, rates_bps, labels, arrivals=arrivals)]
    if signal is Signal.PINT:
        return [pint_entries(scheme.base_rtt_ps, scheme.values["log-base"], rates_bps, seed)]
    return []
