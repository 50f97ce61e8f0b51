"""Compares the captures of a path, each with the next, in both directions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from hopscope.captures import sightings
from hopscope.captures.files import Capture
from hopscope.captures.findings import Comparison, Link
from hopscope.captures.left_out import hides_packets, left_out_gaps
from hopscope.captures.matching import incomparable, match, match_way_back, value
from hopscope.captures.pieces import piece_gaps
from hopscope.captures.segments import Segment
from hopscope.model.capture_gaps import SECOND
from hopscope.model.gaps import Gap
from hopscope.system._native import Content

# A flow goes the other way, or the second capture alone has one toward the first's side.
_HAS_WAY_BACK = """
    SELECT EXISTS (FROM ways WHERE way < 0)
           OR EXISTS (FROM totals JOIN sides ON host = dst
                      WHERE sent = 0 AND is_near AND NOT (is_far OR is_assumed))
"""
# On the way back these causes are about the forward flows, or about other traffic of the second
# capture. The forward direction has said what there is to say of those.
_SAID_FORWARD = {"reverse", "reverse-in-doubt", "returning", "surplus", "doubled"}
_SAID_FORWARD |= {"surplus-in-doubt", "unseen", "elsewhere"}
# In the time of these the second capture may not have run, and then has no packet that goes back.
_SILENCES = ("late-start", "silent", "silent-with-replies", "silent-for-a-time")

# The manifest's statistics count these, by cause, for the first two captures.
_OF_FLOWS = ("presumed", "reverse", "altered", "translated", "unseen")
_OF_PACKETS = ("outside", "doubled", "replaced", "returning", "surplus")
_OUTSIDE = ("late-start", "silent", "silent-with-replies", "nothing-arrived")


def _add(found: Comparison, segment: Segment, tick_ns: int) -> None:
    found.tables += segment.tables(len(found.links), tick_ns)
    downstream = segment.downstream_frames() if segment.source < segment.target else None
    found.links.append(Link(segment.source, segment.target, segment.upstream_frames(), downstream))


def _statistics(segment: Segment, gaps: list[Gap]) -> dict[str, int]:
    packets, flows = Counter[str](), Counter[str]()
    for gap in gaps:
        packets["outside" if gap.cause in _OUTSIDE else gap.cause] += gap.packets
        flows[gap.cause] += gap.flows
    statistics = {f"{cause}_packets": packets[cause] for cause in _OF_FLOWS + _OF_PACKETS}
    statistics |= {f"{cause}_flows": flows[cause] for cause in _OF_FLOWS}
    first, second = segment.captures[:2]
    compared = "SELECT count(*) FROM flows WHERE kind = 'compared'"
    return statistics | {
        "compared_flows": value(segment.seen.database, compared),
        "capture_drops": packets["capture-drops"],
        "offset_is_assumed": int(segment.shift.is_assumed),
        "offset_ns": second.earliest_ns + segment.shift.ns - first.earliest_ns,
    }


def _refuse_without_ports(upstream: Capture, downstream: Capture) -> None:
    for capture in (upstream, downstream):
        portless = (kind.frames for kind in capture.left_out if kind.content is Content.PORTLESS)
        if 2 * sum(portless) > capture.frames:
            cause = f"the snap length of {capture.name} cuts off the ports; capture with -s 160."
            raise incomparable(upstream, downstream, cause)


def _way_back(forward: Segment) -> Segment:
    seen, captures, near, far = forward.seen, forward.captures, forward.source, forward.target
    seen.look_at(far, near, keeps_copies=True)
    shift = match_way_back(seen.database, captures[far], captures[near], forward.shift)
    return Segment(seen, captures, far, near, shift, forward.start_ns + forward.shift.ns)


def _gaps_of_way_back(back: Segment, forward_gaps: list[Gap]) -> Iterator[Gap]:
    yield from (gap for gap in back.gaps() if gap.cause not in _SAID_FORWARD)
    for gap in forward_gaps:
        if gap.cause in _SILENCES:
            yield Gap("way-back-unseen", back.source, back.target, gap.start_ns, gap.stop_ns)


def compare(
    captures: Sequence[Capture], offsets_ns: Sequence[int | None], tick_ns: int
) -> Comparison:
    """`offsets_ns` says of each capture but the first how far its clock is ahead of the one before.

    Lost packets' times are rounded down to `tick_ns`. Raises `InputError` for captures that cannot
    be compared.
    """
    for pair in pairwise(captures):
        _refuse_without_ports(*pair)
    found, start_ns = Comparison(), 0
    with sightings.loaded(captures) as seen:
        found.tunnels_differ = seen.tunnels_differ
        for near, offset_ns in enumerate(offsets_ns):
            seen.look_at(near, far := near + 1)
            shift = match(seen.database, captures[near], captures[far], offset_ns)
            forward = Segment(seen, captures, near, far, shift, start_ns)
            _add(found, forward, tick_ns)
            gaps, start_ns = list(forward.gaps()), start_ns + shift.ns
            if near == 0:
                found.statistics = _statistics(forward, gaps)
                gaps += piece_gaps(seen.database, SECOND)
            found.gaps += (gap for gap in gaps if gap.cause != "returning")
            found.gaps += left_out_gaps(captures[far], far, start_ns, captures[0].span_ns)
            if value(seen.database, _HAS_WAY_BACK):
                _add(found, back := _way_back(forward), tick_ns)
                found.gaps += _gaps_of_way_back(back, gaps)

    # A capture's own gaps are on the link that leads to it, or for the first on that from it.
    for source, target, *_ in found.links:
        others = {source, target} if target < source else {source} - {0}
        if any(hides_packets(captures[point]) for point in others):
            found.gaps.append(Gap("beside-unread-frames", source, target))
    return found
