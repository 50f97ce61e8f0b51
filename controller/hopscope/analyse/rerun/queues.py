"""What was in each queue over time, from recorded packets that went through a simulated fabric."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from hopscope.analyse import caveats
from hopscope.analyse.diagnose.slow_links import slow_ways
from hopscope.analyse.rerun.connections import connections
from hopscope.analyse.rerun.sources import Sources, libraries
from hopscope.analyse.rerun.tags import packets_to_play
from hopscope.analyse.rerun.ways import Way, ways_of
from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.playback import Fate, Played, Watch
from hopscope.store.reader import Database, Reader, connect

MAX_SAMPLES = 100_000

_USUAL_SAMPLES = 1000
_MOST_COUNT_ERROR = 0.01
# A full queue drains in less than this, so earlier packets have no part in a later queue.
_LEAD_NS = 50 * 10**6

_QUEUE = "switch, port, peer"
_STAYS = "FROM passages JOIN packets USING (packet) JOIN flows USING (way)"
_SAMPLES = f"""
    WITH stays AS (
        SELECT {_QUEUE}, flow, bytes, leave_ps < 0 AS is_dropped,
               (enter_ps + $every - 1) // $every AS first,
               if(is_dropped, first + 1, (leave_ps + $every - 1) // $every) AS last {_STAYS}),
    shares AS (
        SELECT {_QUEUE}, flow, sample, count(*) FILTER (is_dropped) AS dropped,
               count(*) FILTER (NOT is_dropped) AS packets,
               coalesce(sum(bytes) FILTER (NOT is_dropped), 0)::BIGINT AS bytes
        FROM (SELECT *, unnest(range(first, last)) AS sample FROM stays)
        WHERE is_dropped OR sample * $every >= $since AND sample * $every < $until GROUP BY ALL)
    SELECT sample * $every // 1000 AS time_ns, {_QUEUE}, sum(bytes)::BIGINT AS queue_bytes,
           sum(packets)::BIGINT AS packets, sum(dropped)::BIGINT AS dropped,
           coalesce(list(flow ORDER BY bytes DESC, flow) FILTER (packets > 0), []) AS flows,
           coalesce(list(bytes ORDER BY bytes DESC, flow) FILTER (packets > 0), []) AS flow_bytes,
           any_value(complete) AS complete
    FROM shares LEFT JOIN verdicts USING ({_QUEUE}) GROUP BY ALL ORDER BY time_ns, switch, port
"""
# At one instant a packet leaves before the next comes, but for one that finds the port idle.
_EACH_PACKET = f"""
    WITH numbered AS (SELECT *, row_number() OVER () AS place FROM passages),
    steps AS (
        SELECT switch, port, place, enter_ps AS at_ps, 1 AS turn,
               if(leave_ps > enter_ps, bytes, 0) AS step
        FROM numbered UNION ALL
        SELECT switch, port, place, leave_ps, 0, -bytes FROM numbered WHERE leave_ps > enter_ps),
    found AS (
        SELECT place, turn,
               sum(step) OVER (PARTITION BY switch, port ORDER BY at_ps, turn, place)
               - step AS ahead
        FROM steps)
    SELECT enter_ps // 1000 AS time_ns, {_QUEUE}, flow, connection, src_host, sent_ns,
           bytes AS size_bytes, ahead::BIGINT AS queue_bytes,
           if(leave_ps < 0, NULL, leave_ps // 1000) AS leave_ns, leave_ps < 0 AS dropped, complete
    FROM numbered JOIN found USING (place) JOIN packets USING (packet) JOIN flows USING (way)
    LEFT JOIN verdicts USING ({_QUEUE})
    WHERE turn = 1 AND enter_ps >= $since ORDER BY enter_ps, switch, port, place
"""
_VERDICTS = f"""
    WITH sent AS (SELECT switch, peer, sum(packets) AS packets FROM counts GROUP BY ALL)
    SELECT {_QUEUE}, abs(sent.packets - counted) <= {_MOST_COUNT_ERROR} * counted
                     AND NOT list_contains($slow::VARCHAR[], switch || ':' || peer) AS complete
    FROM counts JOIN sent USING (switch, peer) LEFT JOIN counters USING (switch, peer)
"""
_COUNTERS = """
    SELECT switch, peer, sum(tx_packets)::BIGINT AS counted
    FROM ports JOIN (SELECT DISTINCT switch, port, peer FROM switch_ports) USING (switch, port)
    GROUP BY ALL
"""


@dataclass(frozen=True)
class Fabric:
    """The simulated fabric into which the packets go."""

    hosts: Mapping[str, str]  # by address
    play: Callable[[pa.Table, Watch], Played]


def _flow_name(way: Way, hosts: Mapping[str, str]) -> str:
    keys = way.keys
    ports = filter(None, (keys["sport"], keys["dport"]))
    return ":".join(map(str, [hosts[keys["src"]], hosts[keys["dst"]], *ports]))


def _in_fabric(reader: Reader, ways: Sequence[Way], hosts: Mapping[str, str]) -> list[Way]:
    inside = [way for way in ways if way.keys["src"] in hosts and way.keys["dst"] in hosts]
    strangers = sorted({way.keys[end] for way in ways for end in ("src", "dst")} - hosts.keys())
    if strangers and not inside:
        raise InputError(f"scenario: it has no host with the addresses {caveats.listed(strangers)}")
    if strangers:
        cause = f"the fabric has no host with the addresses {caveats.listed(strangers)}"
        caveats.warn(reader, f"{cause}, so their packets are left out.")
    return inside


def _interval_ns(every: int | str | None, span_ns: int) -> int:
    """By default 1, 2 or 5 times a power of ten."""
    if every is None:
        scale = 10 ** int(math.log10(least := max(span_ns / _USUAL_SAMPLES, 1)))
        return int(next(step * scale for step in (1, 2, 5, 10) if step * scale >= least))
    try:
        every_ns = (
            int(every) if str(every).isdecimal() else units.parse_time(every) // units.NANOSECOND
        )
    except ValueError as error:
        raise InputError(f"every: {error}") from None
    if not 1 <= every_ns <= 86_400 * 10**9:
        raise InputError(f"every: {every} is not between 1ns and 24h")
    if span_ns // every_ns > MAX_SAMPLES:
        cause = f"that gives {span_ns // every_ns:,} samples, and the limit is {MAX_SAMPLES:,}"
        raise InputError(f"every: {cause}; choose a shorter time with `since` and `until`")
    return every_ns


def _joined(ways: Sequence[Way], fabric: Fabric, packets: pa.Table, played: Played) -> Database:
    database = connect()
    sent = {"packet": pa.array(range(len(packets)), "int64"), "sent_ns": packets["time_ns"]}
    database.register("packets", pa.table(sent | {"way": packets["way"]}))
    flows = [
        {"way": number, "flow": _flow_name(way, fabric.hosts), "connection": way.connection}
        | {"src_host": fabric.hosts[way.keys["src"]]}
        for number, way in enumerate(ways)
    ]
    database.register("flows", pa.Table.from_pylist(flows))
    database.register("passages", played.passages)
    database.register("counts", played.counts)
    return database


def _judge(reader: Reader, database: Database, watch: Watch) -> None:
    """Holds each queue against what its real port counted, where the run has that."""
    slow = [f"{a}:{b}" for a, b, _ in slow_ways(reader, watch.since_ns, watch.until_ns)]
    database.register("counters", reader.query(_COUNTERS))
    database.register("verdicts", database.sql(_VERDICTS, params={"slow": slow}).to_arrow_table())
    sql = """SELECT DISTINCT switch || ':' || peer FROM verdicts
             WHERE NOT complete AND switch = coalesce($switch, switch) ORDER BY 1"""
    if names := [row[0] for row in database.sql(sql, params={"switch": watch.switch}).fetchall()]:
        caveats.warn(
            reader,
            f"the queues of {caveats.listed(names)} are not the original ones: their ports carried "
            "other packets, or were slower. A fault, a change of routes, or traffic without a "
            "record does that.",
        )


def _warn_of_unplaced(reader: Reader, packets: pa.Table, played: Played, watch: Watch) -> None:
    tagged = packets["fate"].to_numpy() == Fate.LOST
    refused = played.passages["packet"].to_numpy()[played.passages["leave_ps"].to_numpy() < 0]
    tagged[refused] = False
    times = packets["time_ns"].to_numpy()
    count = (tagged & (times >= watch.since_ns) & (times < watch.until_ns)).sum()
    if count and watch.switch is None:
        caveats.warn(
            reader,
            f"{count:,} lost packets met no queue that was nearly full, and no digest names their "
            "link, so they are in the queues of their whole path.",
        )


def queues(
    reader: Reader,
    fabric: Fabric,
    chosen: Mapping[str, int | str | None],
    every: int | str | None,
    each_packet: bool,
    sources: Sources,
) -> pa.Table:
    """`chosen` has a `Selection`'s `switch`, `since` and `until`."""
    if not (found := connections(reader)):
        raise InputError(f"{reader.folder}: its hosts recorded no connection")
    ways = _in_fabric(reader, ways_of(reader, found, libraries(reader, sources)), fabric.hosts)
    packets = packets_to_play(reader, ways, fabric.hosts)
    times = packets["time_ns"].to_numpy()
    since_ns, until_ns = int(chosen["since"] or 0), int(chosen["until"] or 0)
    span_ns = min(until_ns, times.max(initial=0)) - max(since_ns, times.min(initial=until_ns))
    every_ns = 0 if each_packet else _interval_ns(every, max(int(span_ns), 0))
    watch = Watch(
        since_ns, until_ns, every_ns, (chosen["switch"] and str(chosen["switch"])) or None
    )
    played = fabric.play(packets, watch)
    database = _joined(ways, fabric, packets, played)
    _judge(reader, database, watch)
    _warn_of_unplaced(reader, packets, played, watch)
    since_ps, until_ps, every_ps = (min(time * units.NANOSECOND, 2**62) for time in watch[:3])
    if each_packet:
        return database.sql(_EACH_PACKET, params={"since": since_ps}).to_arrow_table()
    params = {"since": since_ps, "until": until_ps, "every": every_ps}
    return database.sql(_SAMPLES, params=params).to_arrow_table()


def stays_around(reader: Reader, fabric: Fabric, since_ns: int, until_ns: int) -> pa.Table:
    """The passages of that time, each with its `flow`. Only the packets of that time are played."""
    first_ns = since_ns - _LEAD_NS
    found = [
        connection
        for connection in connections(reader)
        if connection[0]["start_ns"] <= until_ns
        and max(end.stop_ns for end in connection if end) >= first_ns
    ]
    ways = ways_of(reader, found)
    packets = packets_to_play(reader, ways, fabric.hosts)
    times = packets["time_ns"].to_numpy()
    packets = packets.filter((times >= first_ns) & (times <= until_ns))
    database = _joined(
        ways, fabric, packets, fabric.play(packets, Watch(since_ns, until_ns + 1, 0))
    )
    return database.sql(f"SELECT passages.*, flow {_STAYS}").to_arrow_table()
