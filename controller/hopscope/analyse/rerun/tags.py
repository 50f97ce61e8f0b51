"""The recorded packets as they go into the simulated fabric, each with a tag for its fate."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from hopscope.analyse.rerun.packets import segments
from hopscope.analyse.rerun.running import Trait, has
from hopscope.analyse.rerun.ways import Way
from hopscope.model.playback import Fate
from hopscope.store.reader import Reader, connect
from hopscope.store.verdicts import run_parameters

# A link's digest does not say whether the queue or the wire lost a packet. The port's counter does.
_DIGESTS = f"""
    SELECT src, dst, sport, if(proto = 6, dport, 0) AS dport, coalesce(ip_id, psn, 0) AS identity,
           time_ns, "from" AS lost_from, l.port AS lost_port,
           CASE WHEN coalesce(drop_buffer, 0) = 0 THEN {Fate.LOST_ON_WIRE}
                WHEN drop_buffer >= count(*) OVER (PARTITION BY link, p.epoch)
                THEN {Fate.LOST_IN_QUEUE} ELSE {Fate.LOST_ON_LINK} END AS fate
    FROM lost_packets JOIN links l USING (link)
    LEFT JOIN ports p ON p.switch = "from" AND p.port = l.port AND p.epoch = lost_packets.epoch
"""
_KEY = "src, dst, sport, dport, identity"
_RANKED = f"""
    SELECT *, row_number() OVER (alike ORDER BY time_ns) AS rank, count(*) OVER alike AS copies
    FROM {{}} WINDOW alike AS (PARTITION BY {_KEY})
"""
# Packets that a digest cannot tell apart go by their order, provided that it has them all.
_LINKS = f"""
    SELECT packet, lost_from, lost_port, fate
    FROM ({_RANKED.format("lost")}) JOIN ({_RANKED.format("digests")}) USING ({_KEY}, rank, copies)
"""


def _cut_up(way: Way, number: int, host: str) -> pa.Table:
    """Each segment on the wire has its own row, with the headers of the packet that it was."""
    counts = segments(way.rows)
    places = np.repeat(np.arange(len(counts)), counts)
    rows = way.rows[places]
    before = (np.arange(len(places)) - (np.cumsum(counts) - counts)[places]) * rows["segment_bytes"]
    payload = np.minimum(rows["payload_bytes"] - before, rows["segment_bytes"])
    ip_bytes = np.where(counts[places] > 1, rows["header_bytes"] + payload, rows["ip_bytes"])
    psn = np.maximum(rows["seq"], rows["ack"]) * (way.keys["proto"] != 6)
    return pa.table(
        {
            "way": np.full(len(rows), number),
            "time_ns": np.maximum.accumulate(np.maximum(rows["time_ns"], 0)),
            "host": pa.repeat(host, len(rows)),
            "port": rows["port"].astype(np.int64),
            "ip_bytes": ip_bytes.astype(np.int64),
            "headers": pa.array(way.trace.headers_of(way.places), "binary").take(places),
            "identity": np.where(rows["ip_id"] >= 0, rows["ip_id"], np.maximum(psn, 0)),
            "is_lost": way.lost[places] | has(rows, Trait.TRIMMED),
        }
    )


def _digest_links(reader: Reader, ways: Sequence[Way], lost: pa.Table) -> pa.Table:
    keys = pa.Table.from_pylist([way.keys for way in ways]).take(lost["way"])
    for name in ("src", "dst", "sport"):
        lost = lost.append_column(name, keys[name])
    database = connect()
    database.register("lost", lost.append_column("dport", keys["dport"].cast("int64").fill_null(0)))
    database.register("digests", reader.query(_DIGESTS, run_parameters(reader)))
    return database.sql(_LINKS).to_arrow_table()


def packets_to_play(reader: Reader, ways: Sequence[Way], hosts: Mapping[str, str]) -> pa.Table:
    """In order of time. `hosts` has the fabric's host for each address. The columns are `way`,
    `time_ns`, `host`, `port`, `ip_bytes`, `headers`, `fate`, `lost_from` and `lost_port`."""
    parts = (_cut_up(way, number, hosts[way.keys["src"]]) for number, way in enumerate(ways))
    packets = pa.concat_tables(parts).combine_chunks().sort_by("time_ns")
    lost = np.flatnonzero(np.asarray(packets["is_lost"]))
    numbered = (
        packets.select(["way", "time_ns", "identity"]).take(lost).append_column("packet", [lost])
    )
    links = _digest_links(reader, ways, numbered)
    known = np.asarray(links["packet"])
    fates = np.full(len(packets), Fate.ARRIVES.value)
    fates[lost] = Fate.LOST
    fates[known] = links["fate"]
    places = np.full(len(packets), -1)
    places[known] = np.arange(len(known))
    for name in ("lost_from", "lost_port"):
        packets = packets.append_column(name, links[name].take(pa.array(places, mask=places < 0)))
    return packets.append_column("fate", [fates]).drop_columns(["identity", "is_lost"])
