"""Captures' packets in a scratch database, which spills to disk."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from hopscope.captures.files import Capture
from hopscope.captures.pieces import cut_segments
from hopscope.errors import TargetError
from hopscope.model.addresses import Addresses, address_column, unpacked
from hopscope.store.reader import Database
from hopscope.system import _native

_BATCH_ROWS = 245_760
_COLUMNS = (
    "frame",
    "time_ns",
    "src",
    "dst",
    "ports",
    "tenant",
    "packet",
    "nameless",
    "place",
    "ttl",
    "is_link_control",
    "length",
    "numbers",
    "segment",
    "stamp",
    "ip_id",
)
_SEEN = """
    SELECT $point::UTINYINT AS point, frame::BIGINT AS frame, time_ns::BIGINT - $start AS t,
           hash(src, dst, ports) AS flow, src, dst, ports, tenant, packet, nameless, place,
           (ttl & 255)::UTINYINT AS ttl, (nullif(ttl >> 8, 0) - 1)::UTINYINT AS outer_ttl,
           length::INT AS length, numbers,
           (segment >> 8)::INT AS size, (segment & 255)::UTINYINT AS flags,
           stamp::UINTEGER AS stamp, ip_id::USMALLINT AS ip_id
    FROM batch WHERE $with_control OR is_link_control = 0
"""

_TUNNELS_DIFFER = """
    SELECT flow FROM (SELECT flow, list_sort(list(DISTINCT tenant)) AS tenants
                      FROM packets GROUP BY flow, point)
    GROUP BY flow HAVING count(DISTINCT tenants) > 1 LIMIT 1
"""

# A packet is compared by what is inside its tunnels, so that one tunnel may be at one point only.
# Its `tenant` counts only where a capture has several with the same inner flow. Those are then
# flows of their own, if all captures tell them apart in the same way: one has the tenants of all,
# and hardly a packet has other tenants at another point.
_TENANTS = """
    CREATE TABLE tenants AS
    SELECT flow, point, coalesce(list(DISTINCT tenant) FILTER (tenant <> 0), []) AS tenants
    FROM packets GROUP BY ALL;
    CREATE OR REPLACE TABLE shared AS SELECT DISTINCT flow FROM tenants WHERE len(tenants) > 1;
    UPDATE packets SET tenant = 0 WHERE tenant <> 0 AND flow NOT IN (FROM shared);
    CREATE TABLE apart AS
    WITH sides AS (
        SELECT flow, packet, list(DISTINCT tenant) AS tenants
        FROM packets SEMI JOIN shared USING (flow) GROUP BY flow, packet, point),
    met AS (
        SELECT flow, len(list_reduce(list(tenants), lambda a, b: list_intersect(a, b))) AS common
        FROM sides GROUP BY flow, packet HAVING count(*) > 1)
    SELECT flow FROM tenants SEMI JOIN shared USING (flow) GROUP BY flow
    HAVING min(len(tenants)) > 0 AND len(list_distinct(flatten(list(tenants)))) = max(len(tenants))
    EXCEPT SELECT flow FROM met GROUP BY flow HAVING avg((common = 0)::INT) > 0.05;
    UPDATE packets SET flow = hash(flow, tenant), packet = hash(packet, tenant)
    WHERE flow IN (FROM apart)
"""

_SEEN_AT = """
    CREATE VIEW seen AS
    SELECT point = {downstream} AS down, * FROM packets WHERE point IN ({upstream}, {downstream})
"""
_REST = "CREATE VIEW rest AS FROM seen ANTI JOIN copies USING (point, frame)"

# One capture may see a packet twice. A router's has it on the way in and out, at two places. A
# mirror of both directions has it twice at one place, which only the whole flow can tell from a
# sender that repeats itself. Where one of a pair is lost alone, they were two packets. So are
# pieces of TCP that have the same bytes and other IP ids, and equal packets of a flow that several
# tenants have at another point.
_COPIES = """
    CREATE OR REPLACE TABLE main.copies AS
    WITH seen AS NOT MATERIALIZED (
        SELECT * REPLACE (if(tenant = 0, packet, hash(packet, tenant)) AS packet) FROM link.seen),
    repeated AS (
        SELECT down, packet FROM seen WHERE tenant <> 0 OR flow NOT IN (FROM main.shared)
        GROUP BY ALL HAVING count(*) > 1),
    ranked AS (
        SELECT down, point, frame, flow, packet, t, row_number() OVER alike AS rank,
               count(*) OVER (PARTITION BY down, packet, place) AS times,
               rank % 2 = 0 AND t - lag(t) OVER alike < 1e6
                   AND ip_id = lag(ip_id) OVER alike AS is_twin
        FROM seen SEMI JOIN repeated USING (down, packet)
        WINDOW alike AS (PARTITION BY down, packet, place ORDER BY t, frame)),
    twins AS (
        SELECT down, flow, count(*) AS twins, count(*) FILTER (times = 2) AS pairs
        FROM ranked WHERE is_twin GROUP BY ALL),
    sizes AS (SELECT down, flow, count(*) AS packets FROM seen GROUP BY ALL),
    shares AS (
        SELECT *, 2 * sum(pairs) OVER side / sum(packets) OVER side AS share_of_capture
        FROM sizes LEFT JOIN twins USING (down, flow) WINDOW side AS (PARTITION BY down)),
    doubled AS (
        FROM shares WHERE pairs >= 4 AND 2 * pairs >= 0.75 * packets
                       OR share_of_capture >= 0.4 AND 2 * twins >= 0.75 * packets),
    split AS (
        SELECT flow FROM seen
        WHERE flow IN (SELECT flow FROM doubled WHERE NOT down)
          AND (flow IN (SELECT flow FROM doubled WHERE down)
               OR EXISTS (FROM shares WHERE down AND share_of_capture >= 0.4))
        GROUP BY flow, packet HAVING count(*) FILTER (down) = 1 AND count(*) = 3),
    elsewhere AS (
        SELECT point, frame FROM ranked
        WINDOW places AS (PARTITION BY down, packet, rank ORDER BY t, frame)
        QUALIFY row_number() OVER places > 1 AND t - first(t) OVER places < 2e9)
    FROM elsewhere
    UNION SELECT point, frame FROM ranked SEMI JOIN doubled USING (down, flow)
          ANTI JOIN split USING (flow) WHERE is_twin
"""


class Sightings:
    """Its database has `packets`, each with its capture's place as `point`, and its time from that
    capture's start. Only a single capture has IPv6's neighbour discovery and the like."""

    def __init__(self, database: Database, captures: Sequence[Capture]) -> None:
        self.database = database
        self._ipv6: dict[int, int] = {}
        depth = min(capture.depth for capture in captures)
        for point, capture in enumerate(captures):
            values = {"point": point, "start": capture.earliest_ns}
            self._load(capture, depth, values | {"with_control": len(captures) == 1})
        self.tunnels_differ = False
        database.execute("CREATE TABLE shared (flow UBIGINT)")
        if database.execute("FROM packets WHERE tenant <> 0 LIMIT 1").fetchall():
            self.tunnels_differ = bool(database.execute(_TUNNELS_DIFFER).fetchall())
            database.execute(_TENANTS)
        cut_segments(database)

    def _load(self, capture: Capture, depth: int, values: dict[str, int]) -> None:
        database, sightings = self.database, _native.Sightings(capture.source(), depth)
        while True:
            rows = sightings.take(_BATCH_ROWS)
            database.register("batch", pa.table(dict(zip(_COLUMNS, rows.T, strict=True))))
            database.execute(f"CREATE TABLE IF NOT EXISTS packets AS {_SEEN} LIMIT 0", values)
            database.execute(f"INSERT INTO packets {_SEEN}", values)
            if len(rows) < _BATCH_ROWS:
                break
        self._ipv6 |= {number: unpacked(data) for number, data in sightings.addresses().items()}

    def addresses(self, numbers: Addresses) -> Addresses:
        """Of a column `src` or `dst`."""
        if not self._ipv6:
            return np.asarray(numbers, np.int64)
        return address_column([self._ipv6.get(number, number) for number in numbers.tolist()])

    def look_at(self, upstream: int, downstream: int, keeps_copies: bool = False) -> None:
        """Starts afresh, with `seen`: the packets of these two points, which are `down` at the
        second. It also makes their `copies`, unless it keeps those, and the `rest`."""
        self.database.execute("USE main; DROP SCHEMA IF EXISTS link CASCADE")
        self.database.execute("CREATE SCHEMA link; USE link")
        self.database.execute(_SEEN_AT.format(upstream=upstream, downstream=downstream))
        if not keeps_copies:
            self.database.execute(_COPIES)
        self.database.execute(_REST)


@contextmanager
def loaded(captures: Sequence[Capture]) -> Iterator[Sightings]:
    with tempfile.TemporaryDirectory(prefix="hopscope-") as scratch:
        settings: dict[str, Any] = {"memory_limit": "400MB", "threads": 2}
        settings |= {"preserve_insertion_order": False, "force_compression": "uncompressed"}
        try:
            with duckdb.connect(Path(scratch, "sightings.db"), config=settings) as database:
                database.execute("SET enable_progress_bar = false")
                yield Sightings(database, captures)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            cause = str(error).splitlines()[0]
            raise TargetError(f"no room to compare the packets in {scratch}: {cause}") from None
