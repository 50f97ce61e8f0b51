"""Lost packets: by link, and one by one."""

from typing import Any

import pyarrow as pa

from hopscope.analyse import caveats, skew
from hopscope.analyse.selection import CHOSEN_EPOCHS, Selection, known_node
from hopscope.errors import InputError
from hopscope.store.reader import Reader

_ON_CHOSEN_LINKS = """
    ($switch IS NULL OR $switch IN ("from", "to")) AND ($a IS NULL OR "from" = $a AND "to" = $b)
"""

# A verdict for each link and epoch. What is missing from an epoch that a late packet may belong to
# was perhaps not lost. Nor is it certain that no more will come late, until a packet of a later
# epoch has come through the same queue, or the run has drained. A live switch may forget its
# late packets during a gap, so there the proof must come from the same stretch between gaps.
VERDICTS = f"""
    WITH {CHOSEN_EPOCHS},
    stretches AS (
        SELECT *, count(*) FILTER ($live AND status = 'missing')
                      OVER (PARTITION BY link ORDER BY epoch DESC) AS gaps_ahead
        FROM link_epochs),
    horizons AS (
        SELECT link, gaps_ahead, coalesce(max(epoch) FILTER (sent > lost), 0) AS arrived,
               $drained AND gaps_ahead = 0
                        AND NOT bool_or(status = 'missing' AND epoch = last) AS drained
        FROM stretches, (SELECT max(epoch) AS last FROM epochs) GROUP BY link, gaps_ahead),
    judged AS (
        SELECT link, "from", "to", port, epoch, inside, sent, lost,
               drained OR epoch < arrived AS confirmed,
               CASE WHEN lost > 0 AND EXISTS (
                        FROM late WHERE late.link = e.link
                                    AND e.epoch BETWEEN first_epoch AND last_epoch) THEN 'late'
                    WHEN status = 'complete' AND lost > 0 AND NOT confirmed THEN 'provisional'
                    ELSE status END AS verdict
        FROM stretches e JOIN chosen USING (epoch) JOIN links USING (link)
        JOIN horizons USING (link, gaps_ahead)
        WHERE {_ON_CHOSEN_LINKS}),
    verdicts AS (SELECT *, verdict IN ('complete', 'partial', 'provisional') AS known FROM judged),
    packets AS (
        FROM lost_packets JOIN verdicts USING (link, epoch)
        WHERE known AND time_ns >= $since - $since % $tick AND time_ns < $until - $until % $tick
              AND {{packets}})
"""

# The lost packets that may belong on the other side of a chosen time, by their meter's clock.
_BLURRED = f"""
    WITH {skew.CLOCK_BOUNDS}
    SELECT link, "from", "to", count(*) AS packets
    FROM lost_packets JOIN links USING (link) JOIN epochs USING (epoch)
    JOIN clock_bounds c ON c.node = "from" AND c.epoch = epochs.epoch
    WHERE {_ON_CHOSEN_LINKS} AND {{packets}}
          AND least(CASE WHEN $since > 0 THEN abs(time_ns - $since) END, abs($until - time_ns))
              <= {skew.MOST_ERROR}
    GROUP BY ALL ORDER BY link
"""

# Where a filter cuts into an epoch, only the packets that were decoded can be counted.
_BY_LINK = f"""
    {VERDICTS},
    matched AS (SELECT link, epoch, count(*) AS decoded FROM packets GROUP BY ALL)
    SELECT "from", "to",
           sum(CASE WHEN known AND inside AND $whole THEN lost
                    ELSE coalesce(decoded, 0) END)::BIGINT AS lost,
           sum(coalesce(decoded, 0))::BIGINT AS decoded,
           bool_and(verdict = 'complete') AND $compared
               AND NOT list_contains($blurred::BIGINT[], link) AS complete,
           count(*) FILTER (NOT known) AS unknown_epochs,
           coalesce(sum(sent) FILTER (known), 0)::BIGINT AS sent,
           port
    FROM verdicts LEFT JOIN matched USING (link, epoch)
    GROUP BY link, "from", "to", port
    HAVING NOT complete OR sum(coalesce(matched.decoded, 0)) > 0
    ORDER BY 3 DESC, link
"""

_PACKETS = f"""
    {VERDICTS}, {skew.CLOCK_BOUNDS}
    SELECT "from", "to", src, dst, proto, sport, dport, ip_id, time_ns, ttl, syn, port,
           confirmed, sender.name AS src_host, receiver.name AS dst_host,
           CASE WHEN c.node NOT NULL THEN run_error_ns WHEN NOT $live THEN 0 END AS time_error_ns
    FROM packets
    LEFT JOIN clock_bounds c ON c.node = "from" AND c.epoch = packets.epoch
    LEFT JOIN hosts sender ON sender.address = src
    LEFT JOIN hosts receiver ON receiver.address = dst
    ORDER BY time_ns, link, serial
"""

_GAPS = f"""
    {VERDICTS}
    SELECT verdict, count(*) AS epochs, max(lost) AS lost,
           list(DISTINCT "from" || ':' || "to" ORDER BY "from" || ':' || "to") AS links
    FROM verdicts WHERE verdict <> 'complete' GROUP BY verdict ORDER BY verdict
"""

_UNCOVERED = f"""
    WITH wires AS (SELECT switch, peer FROM switch_ports JOIN hosts ON name = peer WHERE NOT meter),
    ways AS (SELECT switch AS "from", peer AS "to", peer FROM wires
             UNION SELECT peer, switch, peer FROM wires)
    SELECT DISTINCT peer FROM ways WHERE {_ON_CHOSEN_LINKS} ORDER BY peer
"""


def link_ends(reader: Reader, link: str | tuple[str, str] | None) -> dict[str, str | None]:
    if link is None:
        return {"a": None, "b": None}
    ends = link.split(":") if isinstance(link, str) else link
    if len(ends) != 2:
        raise InputError(f"link: {link!r} is not two nodes, as in s1:s2")
    a, b = (known_node(reader, end, "link") for end in ends)
    sql = "FROM switch_ports WHERE switch = $a AND peer = $b OR switch = $b AND peer = $a"
    if not len(reader.query(sql, {"a": a, "b": b})):
        raise InputError(f"link: {reader.folder} has no link between {a} and {b}")
    return {"a": a, "b": b}


def _explain(reader: Reader, gap: dict[str, Any]) -> str:
    capacity = reader.manifest.loss_capacity or 0
    larger = caveats.enlarge(reader, "losses", capacity)
    if gap["verdict"] == "partial" and gap["lost"] > capacity:
        return f"more were lost than could be listed: up to {gap['lost']:,}. Raise {larger}"
    return {
        "partial": "the lost packets were counted, but not all listed. That can happen by chance, "
        f"or among packets that the ACL denies (see `bypass`). It is rarer if you raise {larger}",
        "uncountable": "the digest overflowed, and packets were also copied or altered, so the "
        f"losses are unknown. Raise {larger}",
        "missing": "a digest never arrived, so the losses are unknown.",
        "late": "packets arrived after their epoch had been read, so the losses are unknown. "
        f"Lengthen {caveats.setting(reader, 'epoch')} beyond the link's longest delay.",
        "provisional": "packets that count as lost may still be in a queue"
        + (", or may have arrived during a gap." if reader.manifest.is_live else "."),
    }[gap["verdict"]]


def warn_of_unknown_losses(reader: Reader, parameters: dict[str, Any]) -> None:
    caveats.warn_if_unfinished(reader)
    caveats.warn_if_trimmed(reader, parameters["since"])
    for gap in reader.query(_GAPS.format(packets="true"), parameters).to_pylist():
        where = f"in {gap['epochs']:,} link-epochs, on {caveats.listed(gap['links'])},"
        caveats.warn(reader, f"{where} {_explain(reader, gap)}")
    if hosts := reader.query(_UNCOVERED, parameters)[0].to_pylist():
        names = caveats.listed(hosts)
        caveats.warn(reader, f"the wires of hosts without a meter are uncovered: {names}.")
    caveats.warn_of_emulator(reader)
    caveats.warn_of_comparison(reader)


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


def verdict_parameters(
    reader: Reader, selection: Selection, link: str | tuple[str, str] | None = None
) -> dict[str, Any]:
    parameters = selection.parameters | link_ends(reader, link)
    parameters |= {"drained": reader.manifest.drained, "whole": not selection.packet_tests}
    parameters["compared"] = caveats.is_wholly_compared(reader)
    parameters["live"] = reader.manifest.is_live
    parameters["tick"] = reader.manifest.time_unit_ns  # a bound is rounded as the times were
    return parameters


def loss(
    reader: Reader, selection: Selection, link: str | tuple[str, str] | None, each_packet: bool
) -> pa.Table:
    caveats.require_digests(reader)
    parameters = verdict_parameters(reader, selection, link)
    sql = (_PACKETS if each_packet else _BY_LINK).format(packets=selection.packets)
    parameters["blurred"] = blurred_links(reader, selection, parameters)
    answer = reader.query(sql, parameters)
    warn_of_unknown_losses(reader, parameters)
    return answer
