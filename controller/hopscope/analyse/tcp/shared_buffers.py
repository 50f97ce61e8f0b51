"""Finds the drops of a flow that another port caused, by taking its switch's shared buffer."""

from typing import NamedTuple

import pyarrow as pa

from hopscope.store.reader import connect

# A queue may hold a multiple of the buffer that is free. So if the other ports held half as much as
# the queue that refused a packet, that queue could have been longer by a good part without them.
_LEAST_SHARE = 0.5

_AT_DROPS = f"""
    WITH drops AS (
        SELECT packet, switch, port, peer, enter_ps AS at_ps FROM stays
        WHERE leave_ps < 0 AND list_contains($flows, flow)),
    held AS (
        SELECT d.packet, d.switch, d.peer, at_ps, s.peer AS holder, s.port = d.port AS is_own,
               sum(bytes) AS bytes
        FROM drops d JOIN stays s
            ON s.switch = d.switch AND s.enter_ps <= at_ps AND at_ps < s.leave_ps
        GROUP BY ALL)
    SELECT at_ps // 1000, switch, peer, arg_max(holder, bytes) FILTER (NOT is_own)
    FROM held GROUP BY packet, at_ps, switch, peer
    HAVING sum(bytes) FILTER (NOT is_own)
           >= {_LEAST_SHARE} * coalesce(sum(bytes) FILTER (is_own), 0)
    ORDER BY ALL
"""


class Squeeze(NamedTuple):
    time_ns: int
    switch: str
    peer: str
    taker: str  # the neighbour toward which the longest other queue leads


def squeezes(stays: pa.Table, flows: list[str]) -> list[Squeeze]:
    database = connect()
    database.register("stays", stays)
    return [Squeeze(*row) for row in database.sql(_AT_DROPS, params={"flows": flows}).fetchall()]
