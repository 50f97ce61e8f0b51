"""INT's rate codes, and the units that keep its narrow fields useful at any rate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from hopscope.model import units
from hopscope.targets.v1model.entries import Entries, entries

MAX_RATES = 16
# Time and bytes wrap no sooner than this many round trips. A sender's smallest window paces its
# packets a quarter of that apart.
HORIZON_RTTS = 256
_TIME_BITS, _TX_BITS, _QUEUE_BITS = 24, 20, 16


@dataclass(frozen=True)
class PortUnits:
    rate_bps: int
    time_shift: int
    tx_shift: int
    queue_shift: int


def _shift(span: float, bits: int) -> int:
    return max(0, math.ceil(math.log2(span / (2**bits - 1))))


def rate_table(queue_bytes: Mapping[int, float], base_rtt_ps: int) -> list[PortUnits]:
    """`queue_bytes` has the deepest queue to report, by rate. A rate's code is its place here."""
    rates = sorted(queue_bytes)
    if len(rates) > MAX_RATES:
        raise ValueError(
            f"its links have {len(rates)} different rates, and INT has {MAX_RATES} codes"
        )
    horizon_ps = HORIZON_RTTS * base_rtt_ps
    return [
        PortUnits(
            rate,
            _shift(horizon_ps / units.NANOSECOND, _TIME_BITS),
            _shift(rate / 8 * horizon_ps / units.SECOND, _TX_BITS),
            _shift(queue_bytes[rate], _QUEUE_BITS),
        )
        for rate in rates
    ]


def int_entries(
    table: Sequence[PortUnits],
    rates_bps: Sequence[int],
    labels: ArrayLike,
    *,
    arrivals: bool = False,
) -> Entries:
    """For a switch's ports. Their labels add up to the path id, so parallel links differ in it."""
    code_of = {row.rate_bps: code for code, row in enumerate(table)}
    codes = [code_of[rate] for rate in rates_bps]
    shifts = {
        name: [getattr(table[code], name) for code in codes]
        for name in ("time_shift", "tx_shift", "queue_shift")
    }
    params = {"rate_code": codes, "label": labels, **shifts}
    action = "report_arrivals" if arrivals else "report"
    return entries("egress.admit_int.ports", action, {"port": range(len(codes))}, params)


def mirror_entry(port: int, rate_bps: int, limit_bytes: int) -> Entries:
    """For a target without a traffic manager: mirrors a queue that is shaped outside it."""
    params = {"drain": round(rate_bps / 8e6 * 2**20), "limit_bytes": limit_bytes}
    return entries("egress.queue.mirrors", "mirror", {"port": port}, params)
