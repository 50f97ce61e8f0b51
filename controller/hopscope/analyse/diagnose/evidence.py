"""Gathers all that a run knows of each link that lost packets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from hopscope.analyse.diagnose.links import Columns, Link
from hopscope.analyse.diagnose.sizes import LARGEST_ACK_BYTES
from hopscope.analyse.layout import Layout, Way
from hopscope.analyse.loss import VERDICTS
from hopscope.analyse.planned_denials import wrong_denials
from hopscope.analyse.unlisted_drops import unlisted_drops
from hopscope.analyse.wire_counts import silent_losses
from hopscope.model.flow_key import ROCE_PORTS
from hopscope.store.key_columns import KEY, ROUTED_DST, key_of, same_flow
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of
from hopscope.store.verdicts import CLOCK_BOUNDS

_LOSSY = f"""
    {VERDICTS.format(packets="true")}
    SELECT DISTINCT link, "from", "to", port FROM verdicts WHERE known AND lost > 0 ORDER BY link
"""

# `losses` has each link's epochs. A drop may be counted in an epoch in which the link carried
# nothing new. In one that is not known, the drops are that epoch's own, and explain nothing else.
_EPOCHS = """
    ends AS (
        SELECT unnest($links) AS link, unnest($sources) AS "from", unnest($targets) AS "to",
               unnest($ports)::BIGINT AS port, unnest($far_ports)::BIGINT AS far_port),
    near AS (
        SELECT link, epoch, tx_packets, tx_bytes, max_queue_bytes, drop_buffer, drop_mtu,
               drop_buffer IS NULL AS uncounted
        FROM ends JOIN ports ON switch = "from" AND ports.port = ends.port),
    far AS (
        SELECT link, epoch, rx_packets, drop_ttl, drop_no_route
        FROM ends JOIN ports ON switch = "to" AND ports.port = far_port),
    paused AS (
        SELECT link, epoch, paused_ns, watchdog_drops
        FROM ends JOIN port_pauses p ON node = "from" AND p.port = ends.port)
    SELECT link, epoch, start_ns, stop_ns, coalesce(known, true) AS known,
           coalesce(verdict, 'complete') = 'complete' AS complete,
           coalesce(confirmed, true) AS confirmed, coalesce(uncounted, false) AS uncounted,
           coalesce(COLUMNS(['sent', 'lost', 'tx_packets', 'tx_bytes', 'rx_packets',
                             'max_queue_bytes', 'drop_buffer', 'drop_mtu', 'drop_ttl',
                             'drop_no_route', 'paused_ns', 'watchdog_drops', 'denied']), 0)::BIGINT
    FROM (FROM losses SEMI JOIN ends USING (link))
    FULL JOIN near USING (link, epoch) FULL JOIN far USING (link, epoch)
    FULL JOIN paused USING (link, epoch) JOIN epochs USING (epoch)
    ORDER BY link, epoch
"""
_METERED_EPOCHS = f"""
    {VERDICTS.format(packets="true")},
    losses AS (
        FROM verdicts
        LEFT JOIN (SELECT link, epoch, sum(packets) AS denied FROM denials GROUP BY ALL)
        USING (link, epoch)),
    {_EPOCHS}
"""
_COUNTED_EPOCHS = f"""
    WITH losses AS (
        SELECT *, true AS known, 'counted' AS verdict, true AS confirmed, 0 AS sent FROM (
            SELECT unnest($of_link) AS link, unnest($epochs) AS epoch, unnest($lost) AS lost,
                   unnest($denied) AS denied)),
    {_EPOCHS}
"""

_LEAST_BYTES, _SIZE_ODDS = 28, 4

# With each packet, what the flowsets at both ends have of its flow in its epoch; -1 if unknown.
# Where their clocks may be over a hundredth of an epoch apart, the far one's epoch is another,
# and only the sum with those beside it is a bound.
#
# A packet was lost `by size` if the bytes that its flow lacks show that the lost ones were large,
# and that those which arrived were small, with room for few large ones among them. Siblings are
# the other flows of its two hosts and its protocol. A packet's `sequence` is its sender's count of
# it: its IP id, or for want of one its PSN. Where flows are spread, at most `bypassed` packets of
# its flow took other ways in its epoch.
_PACKETS = f"""
    {VERDICTS.format(packets="true")},
    {CLOCK_BOUNDS},
    places AS (SELECT "from" AS switch, epoch, {ROUTED_DST} AS host FROM packets
               UNION SELECT "to", unnest([epoch - 1, epoch, epoch + 1]), {ROUTED_DST} FROM packets),
    seen AS (
        SELECT switch, epoch, {KEY},
               sum(packets) AS packets, sum(bytes) AS bytes
        FROM (SELECT *, {ROUTED_DST} AS host FROM flows)
        SEMI JOIN places USING (switch, epoch, host) GROUP BY ALL),
    nearby AS (
        SELECT * EXCLUDE (packets), sum(packets) AS packets FROM (
            SELECT * EXCLUDE (bytes) REPLACE (unnest([epoch - 1, epoch, epoch + 1]) AS epoch)
            FROM seen) GROUP BY ALL),
    gaps AS (SELECT switch, epoch FROM flowsets WHERE status <> 'complete'),
    skewed AS (
        SELECT link, epoch FROM (SELECT DISTINCT link, "from", "to", epoch FROM packets)
        JOIN epochs USING (epoch) JOIN clock_bounds USING (epoch) WHERE node IN ("from", "to")
        GROUP BY link, epoch, start_ns, stop_ns
        HAVING count(epsilon_ns) < count(*) OR 100 * sum(epsilon_ns) > stop_ns - start_ns),
    sizes AS (
        SELECT {KEY}, sum(bytes) // sum(packets) AS mean_bytes
        FROM flows SEMI JOIN packets ON {same_flow("flows", "packets")} GROUP BY ALL),
    entering AS (
        SELECT epoch, {KEY}, sum(packets) AS packets FROM flows WHERE $is_spread AND entered
        GROUP BY ALL),
    reached AS (SELECT DISTINCT switch, epoch, {ROUTED_DST} AS host FROM seen),
    pairs AS (
        SELECT epoch, src, dst, proto, switch, count(DISTINCT (sport, dport)) AS flows
        FROM flows SEMI JOIN packets USING (epoch, src, dst, proto)
        WHERE NOT (proto = 17 AND dport IN {ROCE_PORTS})
        GROUP BY epoch, src, dst, proto, ROLLUP (switch))
    SELECT p.link, p.epoch, time_ns, {key_of("p")}, ip_id, psn, ttl, serial, syn,
           coalesce(ip_id, psn % 65536, 0) AS sequence,
           coalesce(a.packets, -1)::BIGINT AS offered,
           count(*) OVER (PARTITION BY p.link, p.epoch, {key_of("p")})
               AS lost_of_flow,
           coalesce((a.bytes - b.bytes) // lost_of_flow, 0)::BIGINT AS lost_bytes,
           (a.packets - b.packets = lost_of_flow AND lost_bytes > {LARGEST_ACK_BYTES}
            AND b.bytes - {_LEAST_BYTES} * b.packets < lost_bytes * lost_of_flow / {_SIZE_ODDS}
            AND b.bytes < lost_bytes * b.packets / {_SIZE_ODDS}) IS TRUE AS is_by_size,
           coalesce(if(is_by_size, lost_bytes, a.bytes // a.packets), sizes.mean_bytes, 0)::BIGINT
               AS mean_bytes,
           NOT (p.proto = 17 AND p.dport IN {ROCE_PORTS}) AS may_share_ids,
           (anywhere.flows > coalesce(there.flows, 0) + (b.packets IS NULL)::INT) IS TRUE
               AS has_siblings_elsewhere,
           CASE WHEN gaps.switch IS NULL AND skewed.link IS NULL THEN coalesce(b.packets, 0)
                ELSE -1 END::BIGINT AS arrived,
           CASE WHEN arrived >= 0 THEN arrived WHEN gaps.switch IS NULL THEN coalesce(c.packets, 0)
                ELSE 2 ** 62 END::BIGINT AS most_arrived,
           CASE WHEN NOT $is_spread OR "from" IN (SELECT name FROM hosts) THEN 0
                ELSE coalesce(greatest(2 * d.packets - offered - arrived - lost_of_flow, 0),
                              2 ** 16) END::BIGINT AS bypassed,
           arrived = -1 OR reached.switch IS NOT NULL AS dst_arrived
    FROM packets p LEFT JOIN sizes ON {same_flow("sizes", "p")}
    LEFT JOIN seen a ON (a.switch, a.epoch) = ("from", p.epoch) AND {same_flow("a", "p")}
    LEFT JOIN seen b ON (b.switch, b.epoch) = ("to", p.epoch) AND {same_flow("b", "p")}
    LEFT JOIN entering d ON d.epoch = p.epoch AND {same_flow("d", "p")}
    LEFT JOIN nearby c ON (c.switch, c.epoch) = ("to", p.epoch) AND {same_flow("c", "p")}
    LEFT JOIN (FROM pairs WHERE switch IS NULL) anywhere
         ON (anywhere.epoch, anywhere.src, anywhere.dst, anywhere.proto)
            = (p.epoch, p.src, p.dst, p.proto)
    LEFT JOIN pairs there ON (there.switch, there.epoch, there.src, there.dst, there.proto)
                           = ("to", p.epoch, p.src, p.dst, p.proto)
    LEFT JOIN gaps ON (gaps.switch, gaps.epoch) = ("to", p.epoch)
    LEFT JOIN reached ON (reached.switch, reached.epoch, reached.host)
                       = ("to", p.epoch, coalesce(p.outer_dst, p.dst))
    LEFT JOIN skewed ON (skewed.link, skewed.epoch) = (p.link, p.epoch)
    ORDER BY p.link, p.epoch, time_ns, serial
"""


def _columns(table: pa.Table) -> Columns:
    return {name: table[name].to_numpy() for name in table.column_names}


def _by_link(columns: Columns, links: Sequence[int]) -> Iterator[Columns]:
    for low, high in pairwise([*np.searchsorted(columns["link"], links), len(columns["link"])]):
        yield {name: column[low:high] for name, column in columns.items()}


def _ends(layout: Layout, ways: dict[int, Way]) -> dict[str, Any]:
    sources, targets, ports = map(list, zip(*ways.values(), strict=True))
    ends = {"links": list(ways), "sources": sources, "targets": targets, "ports": ports}
    return ends | {"far_ports": [layout.back(way).port for way in ways.values()]}


def _link(layout: Layout, number: int | None, way: Way, epochs: Columns, packets: Columns) -> Link:
    region = layout.region_of.get(way.target, [])
    is_hidden = bool(region) or bool(epochs["uncounted"].any()) or layout.may_drop_unseen(way)
    reorders = layout.spreading.reorders and way.source not in layout.hosts
    ends_at_switch = layout.is_managed_switch(way.target)
    return Link(number, way, region, ends_at_switch, is_hidden, reorders, epochs, packets)


def _counted_links(reader: Reader, layout: Layout, no_packets: Columns) -> Iterator[Link]:
    """For the losses that no digest has."""
    lost: dict[tuple[Way, int], int] = defaultdict(int)
    found = unlisted_drops(reader, layout)
    if reader.manifest.loss_capacity is None:
        found += silent_losses(reader, layout)
    for way, epoch, packets in found:
        lost[way, epoch] += packets
    if not lost:
        return
    denied = {
        (layout.back(Way(switch, peer, port)), epoch): packets
        for switch, port, peer, epoch, packets in wrong_denials(reader, layout)
    }
    number_of = {way: n for n, way in enumerate(dict.fromkeys(way for way, _ in lost))}
    ways = dict(enumerate(number_of))
    parameters = _ends(layout, ways) | {
        "of_link": [number_of[way] for way, _ in lost],
        "epochs": [epoch for _, epoch in lost],
        "lost": list(lost.values()),
        "denied": [denied.get(key, 0) for key in lost],
    }
    tables = _by_link(_columns(reader.query(_COUNTED_EPOCHS, parameters)), list(ways))
    for way, e in zip(ways.values(), tables, strict=True):
        # Nothing says how many came out of blackboxes or reached a host, so some may have.
        refused = e["drop_ttl"] + e["drop_no_route"] + e["denied"]
        arrived = e["rx_packets"] - refused if layout.is_managed_switch(way.target) else 1
        e["sent"] = e["lost"] + np.maximum(arrived, 0)
        yield _link(layout, None, way, e, no_packets)


def gather(reader: Reader, layout: Layout, parameters: dict[str, Any]) -> list[Link]:
    """`parameters` are those of `VERDICTS`."""
    ways = {link: Way(*way) for link, *way in rows_of(reader, _LOSSY, parameters)}
    listed = layout.keys.columns(
        reader.query(_PACKETS, parameters | {"is_spread": layout.spreading.reorders})
    )
    links = []
    if ways:
        epochs = _columns(reader.query(_METERED_EPOCHS, parameters | _ends(layout, ways)))
        found = zip(ways.items(), *(_by_link(t, list(ways)) for t in (epochs, listed)), strict=True)
        links = [_link(layout, number, way, e, p) for (number, way), e, p in found]
    return [*links, *_counted_links(reader, layout, {name: c[:0] for name, c in listed.items()})]
