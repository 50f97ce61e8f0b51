"""INT's rate codes, and the units that keep its narrow fields useful at any rate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from hopscope.model import units

MAX_RATES = 16
# Time and bytes wrap no sooner than this many round trips. A sender's smallest window paces its
# packets a quarter of that apart.
HORIZON_RTTS = 256
_BITS = 24, 20, 16  # of time, of bytes and of the queue
# A record that names its link has less room. Its queue saturates sooner, to stay fine enough.
_NAMED_BITS, _NAMED_QUEUE_SHARE = (17, 17, 12), 1 / 4
LINK_NAMES = 16_381  # It is a prime, so that links at an even stride have different names.


@dataclass(frozen=True)
class PortUnits:
    rate_bps: int
    time_shift: int
    tx_shift: int
    queue_shift: int


def _shift(span: float, bits: int) -> int:
    return max(0, math.ceil(math.log2(span / (2**bits - 1))))


def rate_table(
    queue_bytes: Mapping[int, float], base_rtt_ps: int, names_links: bool = False
) -> list[PortUnits]:
    """`queue_bytes` has the deepest queue to report, by rate. A rate's code is its place here."""
    rates = sorted(queue_bytes)
    if len(rates) > MAX_RATES:
        raise ValueError(
            f"its links have {len(rates)} different rates, and INT has {MAX_RATES} codes"
        )
    horizon_ps = HORIZON_RTTS * base_rtt_ps
    time_bits, tx_bits, queue_bits = _NAMED_BITS if names_links else _BITS
    queue_share = _NAMED_QUEUE_SHARE if names_links else 1
    return [
        PortUnits(
            rate,
            _shift(horizon_ps / units.NANOSECOND, time_bits),
            _shift(rate / 8 * horizon_ps / units.SECOND, tx_bits),
            _shift(queue_bytes[rate] * queue_share, queue_bits),
        )
        for rate in rates
    ]
