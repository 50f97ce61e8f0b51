"""Finds the packets that only one of two captures has, whatever their clocks say."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pyarrow as pa

from hopscope.captures import edges
from hopscope.captures.clocks import Shift, by_rhythm
from hopscope.captures.directions import find_directions, take_directions
from hopscope.captures.files import Capture
from hopscope.captures.repeats import Seen, pair
from hopscope.errors import InputError
from hopscope.store.reader import Database

_BATCH_ROWS = 100_000

# Packets that are the same in every byte make one kind. Where many of a flow's kinds recur, as when
# its IP id wraps, even one that each capture has once may be two packets.
_KINDS = """
    CREATE TABLE kinds AS
    SELECT packet, any_value(flow) AS flow,
           count(*) FILTER (NOT down) AS sent, count(*) FILTER (down) AS came,
           min(t) FILTER (NOT down) AS t, min(t) FILTER (down) - min(t) FILTER (NOT down) AS delay,
           greatest(max(t) FILTER (NOT down) - min(t) FILTER (NOT down),
                    max(t) FILTER (down) - min(t) FILTER (down)) < 1e7 AS is_brief,
           greatest(sent, came) > 1 AND min(t) < 1e7 AS may_be_cut,
           sign(max(ttl) FILTER (NOT down)::INT - max(ttl) FILTER (down)) AS own_hops,
           coalesce(nullif(own_hops, 0),
                    sign(max(outer_ttl) FILTER (NOT down)::INT - max(outer_ttl) FILTER (down)),
                    own_hops) AS hops
    FROM rest GROUP BY packet;
    CREATE TABLE cyclic AS
    SELECT flow FROM kinds GROUP BY flow HAVING count(*) FILTER (NOT is_brief) > 0.2 * count(*);
    CREATE VIEW singles AS
    FROM kinds ANTI JOIN cyclic USING (flow) WHERE sent = came AND is_brief AND NOT may_be_cut
"""
_TOTALS = """
    CREATE TABLE totals AS
    SELECT flow, src, dst, ports >> 32 & 255 AS proto, ports >> 16 & 65535 AS sport,
           ports & 65535 AS dport, ports >> 40 > 0 AS is_on_every_link, tenant, sent, came
    FROM (SELECT flow, any_value(src) AS src, any_value(dst) AS dst, any_value(ports) AS ports,
                 if(min(tenant) = max(tenant), min(tenant), 0) AS tenant,
                 count(*) FILTER (NOT down) AS sent, count(*) FILTER (down) AS came
          FROM rest GROUP BY flow)
"""
_ANCHORS = """
    CREATE VIEW forward AS SELECT flow FROM ways WHERE way > 0;
    CREATE VIEW anchors AS FROM singles SEMI JOIN forward USING (flow) WHERE hops >= 0
"""

# A delay includes the clocks' offset. Hashes put the packets in a random order.
_OFFSET = "SELECT quantile_disc(delay, 0.5) FROM (FROM {} ORDER BY packet LIMIT 10001)"

# Captures that are swapped have nothing that is sent toward the second's side.
_IS_DEAD_ONE_WAY = """
    SELECT count(*) > 0 FROM totals JOIN sides ON host = dst WHERE is_far AND sent > 0 AND came = 0
"""

_ALONE = """
    CREATE TABLE unmatched AS
    SELECT down, frame, false AS has_twin FROM rest
    SEMI JOIN (FROM kinds WHERE sent = 0 OR came = 0) USING (packet);
    CREATE TABLE strays (flow UBIGINT, sooner BIGINT, later BIGINT)
"""
_REPEATED = """
    SELECT packet, flow, down, frame, t, least, usual, most, inside
    FROM (FROM placed SEMI JOIN (
              FROM kinds WHERE sent > 0 AND came > 0 AND (sent + came > 2 OR flow IN (FROM cyclic))
          ) USING (packet))
    ASOF JOIN delays ON t >= since
    ORDER BY packet, t, frame
"""

_IN_COMMON = """
    SELECT count(*) > 0
    FROM (SELECT {key} FROM seen GROUP BY ALL HAVING bool_or(down) AND NOT bool_and(down))
"""
_CAUSES = {
    "ttl": "every packet that both have has a higher TTL in the second, so that one is upstream. "
    "Swap them.",
    "repeats": "the packets that both have repeat at a steady rate, so nothing shows how their "
    "clocks differ. Say how far the second clock is ahead, as in --offset 0 or --offset -2.5ms.",
    "flow": "they have flows in common, but no packet. Either they cover different times, or "
    "packets are fragmented or rewritten between them, or the snap length cuts the headers of "
    "offloaded TCP.",
    "nameless": "packets have other addresses or ports in the second, as behind NAT. Capture on "
    "one side of it.",
}


def incomparable(upstream: Capture, downstream: Capture, cause: str) -> InputError:
    return InputError(f"{upstream.name} and {downstream.name} cannot be compared: {cause}")


def value(database: Database, sql: str, parameters: object = None) -> Any:
    return database.execute(sql, parameters).fetchall()[0][0]


def _why_nothing_matches(database: Database) -> str:
    if value(database, "SELECT bool_and(way < 0) FROM ways"):
        return _CAUSES["ttl"]
    for key in ("flow", "nameless"):
        if value(database, _IN_COMMON.format(key=key)):
            return _CAUSES[key]
    return (
        "they have no packet in common. Either the path delivered nothing, or they are of "
        "different traffic or times, or there is a proxy, an encrypted tunnel, or NAT with "
        "re-segmentation between them."
    )


def _rows(database: Database, sql: str) -> Iterator[tuple[Any, ...]]:
    result = database.execute(sql)
    while rows := result.fetchmany(_BATCH_ROWS):
        yield from rows


def _pair_repeats(database: Database) -> None:
    left: tuple[list[int], list[int]] = [], []
    strays: dict[int, tuple[int, int]] = {}

    def store() -> None:
        for down, frames in enumerate(left):
            database.register("frames", pa.table({"frame": pa.array(frames, "int64")}))
            database.execute("INSERT INTO unmatched SELECT ?, frame, true FROM frames", [down])
            frames.clear()
        ranges = pa.array(strays.values(), pa.list_(pa.int64()))
        database.register("found", pa.table({"flow": pa.array(strays, "uint64"), "span": ranges}))
        database.execute("INSERT INTO strays SELECT flow, span[1], span[2] FROM found")
        strays.clear()

    with database.cursor() as reading:
        reading.execute("USE link")
        for (_, flow), rows in groupby(_rows(reading, _REPEATED), lambda row: row[:2]):
            sides: tuple[list[Seen], list[Seen]] = [], []
            for _, _, down, *seen in rows:
                sides[down].append(Seen(*seen))
            found = pair(*sides)
            for frames, of_capture in zip(left, (found.missing, found.surplus), strict=True):
                frames += (seen.frame for seen in of_capture)
            sooner_ns, later_ns = strays.get(flow, (0, 0))
            strays[flow] = min(sooner_ns, found.sooner_ns), max(later_ns, found.later_ns)
            if len(strays) + sum(map(len, left)) > _BATCH_ROWS:
                store()
    store()


def _shift(
    database: Database, upstream: Capture, downstream: Capture, offset_ns: int | None
) -> Shift:
    if (usual_ns := value(database, _OFFSET.format("anchors"))) is not None:
        return Shift(int(usual_ns))
    if_clocks_agree_ns = _if_clocks_agree_ns(upstream, downstream)
    if not value(database, "SELECT sum(sent) > 0 AND sum(came) > 0 FROM totals"):
        is_empty = not (upstream.frames and downstream.frames)
        return Shift(0 if is_empty else if_clocks_agree_ns + (offset_ns or 0))
    if not value(database, "SELECT count(*) FROM forward"):
        usual_ns = value(database, _OFFSET.format("singles"))
        if usual_ns is None or not value(database, _IS_DEAD_ONE_WAY):
            raise incomparable(upstream, downstream, _why_nothing_matches(database))
        return Shift(int(usual_ns))
    if offset_ns is not None:
        shift = Shift(if_clocks_agree_ns + offset_ns)
        if not -upstream.span_ns <= shift.ns <= downstream.span_ns:
            raise incomparable(upstream, downstream, "with that offset, they cover no common time.")
        return shift
    if found := by_rhythm(database, if_clocks_agree_ns, _spans(upstream, downstream)):
        return found
    raise incomparable(upstream, downstream, _CAUSES["repeats"])


def _if_clocks_agree_ns(upstream: Capture, downstream: Capture) -> int:
    return upstream.earliest_ns - downstream.earliest_ns


def _spans(upstream: Capture, downstream: Capture) -> dict[str, int]:
    return {"up_span": upstream.span_ns, "down_span": downstream.span_ns}


def _find_unmatched(database: Database, shift: Shift, spans: dict[str, int]) -> None:
    edges.place(database, shift.ns, spans)
    database.execute(_ALONE)
    _pair_repeats(database)
    edges.place_unmatched(database, spans)


def match(
    database: Database, upstream: Capture, downstream: Capture, offset_ns: int | None
) -> Shift:
    """Makes `totals`, `ways`, `unmatched`, `lone` and `delays`. `offset_ns` is for want of anchors.

    Raises `InputError` if both captures have packets, and there is nothing to go by.
    """
    database.execute(_KINDS)
    database.execute(_TOTALS)
    find_directions(database, _if_clocks_agree_ns(upstream, downstream))
    database.execute(_ANCHORS)
    shift = _shift(database, upstream, downstream, offset_ns)
    _find_unmatched(database, shift, _spans(upstream, downstream))
    return shift


def match_way_back(
    database: Database, upstream: Capture, downstream: Capture, forward: Shift
) -> Shift:
    """The same for two captures that have just been matched the other way round."""
    database.execute(_KINDS)
    database.execute(_TOTALS)
    take_directions(database)
    database.execute(_ANCHORS)
    usual_ns = value(database, _OFFSET.format("anchors"))
    shift = forward._replace(ns=-forward.ns) if usual_ns is None else Shift(int(usual_ns))
    _find_unmatched(database, shift, _spans(upstream, downstream))
    return shift
