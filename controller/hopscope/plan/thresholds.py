"""Thresholds of congestion that lie below the queue at which a switch pauses or drops."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hopscope.model import units
from hopscope.model.flow_control import EcnRamp
from hopscope.model.scenario import DEFAULT_BUFFER_BYTES, Scenario
from hopscope.model.schemes import Signal
from hopscope.plan.hpcc_sim import has_its_hosts
from hopscope.plan.paths import Paths

# The HPCC paper's, which had buffers of 32 MB.
PAPER_RAMPS = {
    signal: EcnRamp.model_validate({"rate": "100Gbps", **keys})
    for signal, keys in (
        (Signal.ECN, {"kmin": "400KB", "kmax": "1600KB", "pmax": 0.2}),
        (Signal.ECN_STEP, {"kmin": "300KB", "kmax": "300KB"}),
    )
}
PAPER_TIMELY = {"t-low": "50us", "t-high": "500us", "min-rtt": "20us"}
_FEWEST_UNMARKED_PACKETS = 3
_SHALLOW_SHARES = 0.2, 0.8  # of a bandwidth-delay product: Ultra Ethernet's kmin and kmax
# The most that a default `kmin` may be, as a share of the queue's limit. A ramp then ends there.
_KMIN_SHARES = {Signal.ECN: 1 / 4, Signal.ECN_STEP: 1 / 2}


class QueueLimit(NamedTuple):
    """How deep one queue of an otherwise empty switch gets before the switch pauses or drops."""

    least_bytes: float  # when one port feeds it
    most_bytes: float  # when all do that can


class Ramp(NamedTuple):
    """An `EcnRamp` for one port."""

    min_bytes: float
    max_bytes: float
    chance: float


def nearest_rate(known_bps: Sequence[int], rate_bps: int) -> int:
    """By their ratio."""
    return min(known_bps, key=lambda known: max(known / rate_bps, rate_bps / known))


def ramp_at(ramps: Sequence[EcnRamp], rate_bps: int) -> Ramp:
    """A ramp without a rate is for the ports that have none of their own."""
    by_rate = {ramp.rate_bps: ramp for ramp in ramps}
    ramp = by_rate.get(rate_bps) or by_rate.get(None)
    ramp = ramp or by_rate[nearest_rate(list(filter(None, by_rate)), rate_bps)]
    scale = rate_bps / (ramp.rate_bps or rate_bps)
    return Ramp(ramp.min_bytes * scale, ramp.max_bytes * scale, ramp.chance)


def _shallow_ramp(rate_bps: int, depth_bytes: float) -> EcnRamp:
    low, high = (round(share * depth_bytes) for share in _SHALLOW_SHARES)
    return EcnRamp.model_construct(rate_bps=rate_bps, min_bytes=low, max_bytes=high)


def default_ramps(
    scenario: Scenario,
    signal: Signal,
    time_scale: float,
    base_rtt_ps: int,
    rates_bps: Sequence[int],
    limit: QueueLimit | None,
) -> list[EcnRamp]:
    """The paper's for each of a switch's rates, as far as its buffer has room for them.

    A scheme that needs no marks gets DCQCN's, for the ordinary NICs that may share its fabric.
    A host's balancer needs earlier ones.
    """
    if not signal.is_marks:
        if has_its_hosts(scenario):
            return []
        signal = Signal.ECN if scenario.balance.in_switches else Signal.ECN_SHALLOW
    room_bytes = limit.least_bytes if limit else DEFAULT_BUFFER_BYTES
    if signal is Signal.ECN_SHALLOW:
        least_bytes = _FEWEST_UNMARKED_PACKETS * scenario.payload_bytes / _SHALLOW_SHARES[0]
        return [
            _shallow_ramp(rate, min(max(rate / 8e12 * base_rtt_ps, least_bytes), room_bytes))
            for rate in set(rates_bps)
        ]
    paper, ramps = PAPER_RAMPS[signal], []
    for rate_bps in set(rates_bps):
        low = ramp_at([paper], rate_bps).min_bytes * time_scale
        low = max(low, _FEWEST_UNMARKED_PACKETS * scenario.payload_bytes)
        low = min(low, _KMIN_SHARES[signal] * room_bytes)
        high = low * paper.max_bytes / paper.min_bytes
        marking = {"rate_bps": rate_bps, "min_bytes": round(low), "max_bytes": round(high)}
        ramps.append(paper.model_copy(update=marking))
    return ramps


def _size(size_bytes: float) -> str:
    return f"{size_bytes / 1000:,.1f}".removesuffix(".0") + " KB"


def _ecn_warnings(scenario: Scenario, limits: Mapping[int, QueueLimit], end: str) -> Iterator[str]:
    topology, ramps = scenario.topology, scenario.ecn
    if not ramps or not any(signal.is_marks for signal in scenario.signals):
        return
    idle: dict[int, list[tuple[int, float]]] = {}  # by rate: switches, and where marks would start
    for node, limit in limits.items():
        for rate_bps in {port.link.rate_bps for port in topology.ports[node]}:
            ramp = ramp_at(ramps, rate_bps)
            first_bytes = ramp.min_bytes if ramp.chance else ramp.max_bytes
            if first_bytes >= limit.most_bytes:
                idle.setdefault(rate_bps, []).append((node, first_bytes))
    for rate_bps, ((node, first_bytes), *others) in sorted(idle.items()):
        name = topology.names[node]
        more = f", and on {len(others):,} more of the switches" * bool(others)
        yield (
            f"ECN's thresholds cannot act on the {units.format_rate(rate_bps)} ports of {name}"
            f"{more}: marks start at a queue of {_size(first_bytes)}, and {name} {end} at "
            f"{_size(limits[node].most_bytes)}. Lower the thresholds, or raise the buffer."
        )


def _timely_warnings(
    scenario: Scenario, paths: Paths, limits: Mapping[int, QueueLimit], end: str
) -> Iterator[str]:
    low_ps = scenario.cc.parameter_values().get("t-low")
    if not scenario.cc.is_timely or low_ps is None or not limits:
        return
    ports = scenario.topology.ports
    queue_seconds = sorted(
        8 * limit.most_bytes / min(port.link.rate_bps for port in ports[node])
        for node, limit in limits.items()
    )
    longest_ps = paths.base_rtt_ps + sum(queue_seconds[-paths.longest :]) * units.SECOND
    if low_ps >= longest_ps:
        yield (
            f"TIMELY's thresholds cannot act: it slows down above a round trip of "
            f"{units.format_time(int(low_ps))}, and a switch {end} before one reaches "
            f"{longest_ps / units.MICROSECOND:,.1f}us. Lower `t-low`, or raise the buffer."
        )


def threshold_warnings(
    scenario: Scenario, paths: Paths, limits: Mapping[int, QueueLimit]
) -> list[str]:
    """Of thresholds that the scenario gives, and that no queue reaches in time."""
    end = "pauses its senders" if scenario.pfc else "drops packets"
    return [*_ecn_warnings(scenario, limits, end), *_timely_warnings(scenario, paths, limits, end)]
