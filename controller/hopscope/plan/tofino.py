"""The sketches of a Tofino profile: their layouts, and how much they hold."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import combinations

from hopscope.model.flow_key import TOFINO_ENTRY
from hopscope.model.snapshot import DigestLayout, FlowsetLayout, Hashing
from hopscope.model.tofino import ChipProfile
from hopscope.plan import sizing

# What p4src/tna/ fixes for every profile. Polynomials are in reflected form.
_CRC_32, _CRC_32C, _CRC_32D = 0xEDB88320, 0x82F63B78, 0xD419CC15
_DIGEST_PARTS = 3
_LONGEST_PACKET_BYTES = 16_383 + 60
TIME_SHIFT = 10

# CRCs are not random enough for a table near its threshold. Flows that count upward stall it at 1
# to 2% fewer, and a regular burst of packets stalls a digest far sooner.
_FLOW_MARGIN = 1.04
_PART_CELLS_PER_LOSS = 4

_PATTERNS, _PATTERN_BITS, _WORD_BITS = 1024, 4, 32
_PATTERN_STRIDE = 35  # spreads them over all 1,120 shapes


@cache
def filter_patterns() -> tuple[int, ...]:
    """Each shape comes in all its rotations, so that all bits are used alike."""
    shapes = set()
    for others in combinations(range(1, _WORD_BITS), _PATTERN_BITS - 1):
        rotations = {
            sum(1 << (bit + turn) % _WORD_BITS for bit in (0, *others))
            for turn in range(_WORD_BITS)
        }
        if len(rotations) == _WORD_BITS:
            shapes.add(tuple(sorted(rotations)))
    return sum(sorted(shapes)[::_PATTERN_STRIDE], ())[:_PATTERNS]


def flowset_layout(profile: ChipProfile, seed: int) -> FlowsetLayout | None:
    """Of each pipe."""
    if not profile.flow_parts:
        return None
    return FlowsetLayout(
        Hashing("tofino", seed % 2**32, (_CRC_32, _CRC_32C, _CRC_32D), filter_patterns()),
        profile.flow_parts,
        1 << profile.flow_bits,
        profile.filter_parts,
        1 << profile.filter_bits,
        key_bits=TOFINO_ENTRY.bits,
        count_bits=16,
        packet_bits=32,
        byte_bits=32,
        max_packet_bytes=_LONGEST_PACKET_BYTES,
    )


def _digest_part_cells(losses: int, failure_rate: float) -> int:
    cells = sizing.part_cells(losses, _DIGEST_PARTS, failure_rate)
    return max(cells, _PART_CELLS_PER_LOSS * losses)


def digest_layout(losses: int, failure_rate: float) -> DigestLayout:
    """For all meters of a fabric with a Tofino. One with more cells is folded down to this."""
    cells = 1 << (_digest_part_cells(losses, failure_rate) - 1).bit_length()
    hashing = Hashing("tofino", 0, (_CRC_32,))
    return DigestLayout(hashing, _DIGEST_PARTS, cells, TIME_SHIFT, count_bits=15, check_bits=0)


def _most(fits: Callable[[int], bool], limit: int) -> int:
    return bisect_left(range(1, limit + 1), True, key=lambda items: not fits(items))


@cache
def most_flows(profile: ChipProfile, failure_rate: float) -> int:
    """In one pipe and epoch, for SingleDecode."""

    def fits(flows: int) -> bool:
        cells = sizing.part_cells(
            round(flows * _FLOW_MARGIN),
            profile.flow_parts,
            failure_rate * (1 - sizing.FILTER_SHARE),
        )
        hidden = sizing.hidden_by_patterns(
            flows,
            profile.filter_parts,
            1 << profile.filter_bits,
            (_PATTERNS, _PATTERN_BITS, _WORD_BITS),
        )
        return cells <= 1 << profile.flow_bits and hidden <= failure_rate * sizing.FILTER_SHARE

    return _most(fits, profile.flow_parts << profile.flow_bits)


@cache
def most_losses(profile: ChipProfile, failure_rate: float) -> int:
    """On one link, one way, in one epoch."""
    cells = 1 << profile.digest_bits if profile.digest_bits else 0
    return _most(lambda losses: _digest_part_cells(losses, failure_rate) <= cells, cells)


def items_for(profile: ChipProfile, key: str, asked: int | None, failure_rate: float) -> int:
    """The `flows` or `losses` that are asked for, or else all that it holds. Raises ValueError."""
    held = (most_flows if key == "flows" else most_losses)(profile, failure_rate)
    if (asked or 0) > held:
        place = "a pipe" if key == "flows" else "a link"
        room = f"{held:,} {key} {place} and epoch, at a failure rate of {failure_rate:g}"
        raise ValueError(f"the profile {profile.name} holds {room if held else f'no {key}'}")
    return asked or held
