"""One or two captures' packets in a scratch database, which spills to disk."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from hopscope.captures.files import Capture
from hopscope.captures.pieces import cut_segments
from hopscope.errors import TargetError
from hopscope.store.reader import Database
from hopscope.system import _native

_BATCH_ROWS = 245_760
_COLUMNS = (
    "frame",
    "time_ns",
    "addresses",
    "ports",
    "packet",
    "nameless",
    "place",
    "ttl",
    "length",
    "numbers",
    "segment",
    "stamp",
    "ip_id",
)
_SEEN = """
    SELECT $down AS down, frame::BIGINT AS frame, time_ns::BIGINT - $start AS t,
           hash(addresses, ports) AS flow, addresses, ports, packet, nameless, place,
           ttl::UTINYINT AS ttl, length::INT AS length, numbers,
           (segment >> 8)::INT AS size, (segment & 255)::UTINYINT AS flags,
           stamp::UINTEGER AS stamp, ip_id::USMALLINT AS ip_id
    FROM batch
"""

# One capture may see a packet twice. A router's has it on the way in and out, at two places. A
# mirror of both directions has it twice at one place, which only the whole flow can tell from a
# sender that repeats itself. Where one of a pair is lost alone, they were two packets. So are
# pieces of TCP that have the same bytes and other IP ids.
_COPIES = """
    CREATE TABLE copies AS
    WITH repeated AS (SELECT down, packet FROM seen GROUP BY ALL HAVING count(*) > 1),
    ranked AS (
        SELECT down, frame, flow, packet, t, row_number() OVER alike AS rank,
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
        SELECT down, frame FROM ranked
        WINDOW places AS (PARTITION BY down, packet, rank ORDER BY t, frame)
        QUALIFY row_number() OVER places > 1 AND t - first(t) OVER places < 2e9)
    FROM elsewhere
    UNION SELECT down, frame FROM ranked SEMI JOIN doubled USING (down, flow)
          ANTI JOIN split USING (flow) WHERE is_twin
"""


def _load(database: Database, capture: Capture, depth: int, down: bool) -> None:
    sightings = _native.Sightings(capture.source(), depth)
    while True:
        rows = sightings.take(_BATCH_ROWS)
        database.register("batch", pa.table(dict(zip(_COLUMNS, rows.T, strict=True))))
        values = {"down": down, "start": capture.earliest_ns}
        database.execute(f"CREATE TABLE IF NOT EXISTS seen AS {_SEEN} LIMIT 0", values)
        database.execute(f"INSERT INTO seen {_SEEN}", values)
        if len(rows) < _BATCH_ROWS:
            return


@contextmanager
def loaded(*captures: Capture) -> Iterator[Database]:
    """It has `seen`, with each capture's times from its own start; its `copies`; and the `rest`."""
    with tempfile.TemporaryDirectory(prefix="hopscope-") as scratch:
        settings: dict[str, Any] = {"memory_limit": "400MB", "threads": 2}
        settings |= {"preserve_insertion_order": False, "force_compression": "uncompressed"}
        try:
            with duckdb.connect(Path(scratch, "sightings.db"), config=settings) as database:
                database.execute("SET enable_progress_bar = false")
                for place, capture in enumerate(captures):
                    _load(database, capture, min(c.depth for c in captures), down=place > 0)
                cut_segments(database)
                database.execute(_COPIES)
                database.execute(
                    "CREATE VIEW rest AS FROM seen ANTI JOIN copies USING (down, frame)"
                )
                yield database
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            cause = str(error).splitlines()[0]
            raise TargetError(f"no room to compare the packets in {scratch}: {cause}") from None
