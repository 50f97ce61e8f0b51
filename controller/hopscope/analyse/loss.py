"""Lost packets: by link, and one by one."""

from collections import Counter
from typing import Any

import pyarrow as pa

from hopscope.analyse import caveats, coverage, skew
from hopscope.analyse.coverage import ON_CHOSEN_LINKS
from hopscope.analyse.layout import Layout, Way
from hopscope.analyse.selection import CHOSEN_EPOCHS, Selection
from hopscope.analyse.unlisted_drops import unlisted_drops
from hopscope.model.gaps import Subject, Weight
from hopscope.store.coverage import CAUSES
from hopscope.store.key_columns import KEY_REST, KEY_START, WITH_HOSTS
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of
from hopscope.store.verdicts import CLOCK_BOUNDS, LINK_VERDICTS, run_parameters

VERDICTS = f"""
    WITH {CHOSEN_EPOCHS}, {LINK_VERDICTS},
    verdicts AS (
        SELECT link, "from", "to", port, epoch, inside, sent, lost, confirmed, verdict, known
        FROM link_verdicts JOIN chosen USING (epoch) JOIN links USING (link)
        WHERE {ON_CHOSEN_LINKS}),
    packets AS (
        FROM lost_packets JOIN verdicts USING (link, epoch)
        WHERE known AND time_ns >= $since - $since % $tick AND time_ns < $until - $until % $tick
              AND {{packets}})
"""

# The links whose numbers a gap in the chosen time leaves in doubt.
_DOUBTS = [name for name, cause in CAUSES.items() if cause.weight is Weight.DOUBT]
DOUBTED = f"""
    {coverage.chosen_gaps([Subject.LOSSES])},
    doubts AS (
        SELECT DISTINCT node, peer, link FROM chosen_gaps WHERE list_contains({_DOUBTS}, cause)),
    doubted AS (
        SELECT link FROM doubts WHERE link NOT NULL
        UNION SELECT links.link FROM links, doubts
              WHERE doubts.link IS NULL AND coalesce(node = "from", true)
                    AND coalesce(peer = "to", true)
        UNION SELECT unnest($blurred::BIGINT[]))
"""

# The lost packets that may belong on the other side of a chosen time, by their meter's clock.
_BLURRED = f"""
    WITH {CLOCK_BOUNDS}
    SELECT link, "from", "to", count(*) AS packets
    FROM lost_packets JOIN links USING (link) JOIN epochs USING (epoch)
    JOIN clock_bounds c ON c.node = "from" AND c.epoch = epochs.epoch
    WHERE {ON_CHOSEN_LINKS} AND {{packets}}
          AND least(CASE WHEN $since > 0 THEN abs(time_ns - $since) END, abs($until - time_ns))
              <= {skew.MOST_ERROR}
    GROUP BY ALL ORDER BY link
"""

# Where a filter cuts into an epoch, only the packets that were decoded can be counted. Toward a
# host without a meter, the losses are those of the switch's queue, and the wire may have more.
_BY_LINK = f"""
    {VERDICTS}, {DOUBTED},
    matched AS (SELECT link, epoch, count(*) AS decoded FROM packets GROUP BY ALL),
    sums AS (
        SELECT link,
               sum(CASE WHEN known AND inside AND $whole THEN lost ELSE decoded END) AS lost,
               sum(decoded) AS decoded, count(*) FILTER (NOT known) AS unknown_epochs,
               sum(sent) FILTER (known) AS sent
        FROM verdicts LEFT JOIN matched USING (link, epoch) GROUP BY link)
    SELECT "from", "to", coalesce(lost, 0)::BIGINT AS lost, coalesce(decoded, 0)::BIGINT AS decoded,
           link NOT IN (FROM doubted) AND coalesce(sums.unknown_epochs, 0) = 0
               AND NOT ("to" IN (SELECT name FROM hosts WHERE NOT meter) AND sums.lost > 0) IS TRUE
               AS complete,
           coalesce(unknown_epochs, 0) AS unknown_epochs, coalesce(sent, 0)::BIGINT AS sent, port
    FROM links LEFT JOIN sums USING (link)
    WHERE {ON_CHOSEN_LINKS} AND (NOT complete OR sums.decoded > 0)
    ORDER BY 3 DESC, link
"""

_SEEN_AS = f"link, {KEY_START}, id, time_ns"

# A digest has no sequence numbers. Those of two captures are paired with its packets.
_PACKETS = f"""
    {VERDICTS}, {CLOCK_BOUNDS},
    segments AS (
        SELECT * EXCLUDE (ip_id), coalesce(ip_id, 0) AS id,
               row_number() OVER (PARTITION BY {_SEEN_AS} ORDER BY seq) AS twin
        FROM lost_segments),
    numbered AS (
        SELECT *, coalesce(ip_id, 0) AS id,
               row_number() OVER (PARTITION BY {_SEEN_AS} ORDER BY serial) AS twin FROM packets)
    SELECT "from", "to", {KEY_START}, ip_id, time_ns, ttl, syn, port,
           confirmed AND coalesce(time_ns < u.start_ns, true) AS confirmed,
           sender.name AS src_host, receiver.name AS dst_host,
           CASE WHEN c.node NOT NULL THEN run_error_ns WHEN NOT $live THEN 0 END AS time_error_ns,
           seq, payload_bytes, {KEY_REST}, psn
    FROM numbered packets LEFT JOIN segments USING ({_SEEN_AS}, twin)
    LEFT JOIN unproved_flows u USING (link, {KEY_START})
    LEFT JOIN clock_bounds c ON c.node = "from" AND c.epoch = packets.epoch
    {WITH_HOSTS}
    ORDER BY time_ns, link, serial
"""

_RECEIVED = f"""
    WITH {CHOSEN_EPOCHS}
    SELECT switch, port, peer, sum(rx_packets)::BIGINT
    FROM ports SEMI JOIN chosen USING (epoch) JOIN switch_ports USING (switch, port) GROUP BY ALL
"""


def blurred_links(reader: Reader, selection: Selection, parameters: dict[str, Any]) -> list[int]:
    """Those on which skew leaves it open which losses are of the chosen time. It warns of them."""
    if not skew.clocks_drift(reader):
        return []
    if rows := reader.query(_BLURRED.format(packets=selection.packets), parameters).to_pylist():
        links = caveats.listed([f"{row['from']}:{row['to']}" for row in rows])
        caveats.warn(
            reader,
            f"lost packets on {links} ({sum(row['packets'] for row in rows):,}) are nearer to an "
            "end of the chosen time than their clocks are sure, so they may belong on its other "
            "side.",
        )
    return [row["link"] for row in rows]


def verdict_parameters(reader: Reader, selection: Selection) -> dict[str, Any]:
    parameters = selection.parameters | run_parameters(reader)
    parameters["whole"] = not selection.packet_tests
    parameters["tick"] = reader.manifest.time_unit_ns  # a bound is rounded as the times were
    return parameters


def _counted_only(
    reader: Reader, parameters: dict[str, Any]
) -> tuple[Counter[Way], Counter[Way], Counter[Way]]:
    """The drops that only counters have: those that the filters may choose, and surely choose. Last
    come the frames that arrived by those ways."""
    possible, certain, received = Counter[Way](), Counter[Way](), Counter[Way]()
    for era in reader.eras():
        if not (drops := unlisted_drops(era, layout := Layout(era))):
            continue
        sql = f"WITH {CHOSEN_EPOCHS} SELECT epoch, inside FROM chosen"
        inside = dict(rows_of(era, sql, parameters))
        for way, epoch, packets in drops:
            is_chosen = parameters["a"] is None or way[:2] == (parameters["a"], parameters["b"])
            if is_chosen and parameters["switch"] in (None, *way[:2]) and epoch in inside:
                possible[way] += packets
                certain[way] += packets * (inside[epoch] and parameters["whole"])
        for switch, port, peer, packets in rows_of(era, _RECEIVED, parameters):
            received[layout.back(Way(switch, peer, port))] += packets
    return possible, certain, received


def _with_counted(answer: pa.Table, lost: Counter[Way], received: Counter[Way]) -> pa.Table:
    rows = {Way(row["from"], row["to"], row["port"]): row for row in answer.to_pylist()}
    for way, packets in lost.items():
        new = {"from": way.source, "to": way.target, "port": way.port, "sent": received[way]}
        row = rows.setdefault(way, new | {"lost": 0, "decoded": 0, "unknown_epochs": 0})
        row |= {"lost": row["lost"] + packets, "complete": False}
    return pa.Table.from_pylist(sorted(rows.values(), key=lambda row: -row["lost"]), answer.schema)


def loss(reader: Reader, selection: Selection, each_packet: bool) -> pa.Table:
    caveats.require_digests(reader)
    parameters = verdict_parameters(reader, selection)
    coverage.warn(reader, parameters, Subject.LOSSES)
    sql = (_PACKETS if each_packet else _BY_LINK).format(packets=selection.packets)
    parameters["blurred"] = blurred_links(reader, selection, parameters)
    answer = reader.query(sql, parameters)
    possible, certain, received = _counted_only(reader, parameters)
    if not possible:
        return answer
    ways = caveats.listed([f"{way.source}:{way.target}" for way in sorted(possible, key=str)])
    caveats.warn(
        reader,
        f"switches counted {possible.total():,} drops on {ways} that no digest has, so those "
        "packets cannot be listed or filtered.",
    )
    return answer if each_packet else _with_counted(answer, certain, received)
