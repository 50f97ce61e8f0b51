"""INT's rate codes, and the units that keep its narrow fields useful at any rate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from hopscope.model import units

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
