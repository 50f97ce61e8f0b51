"""Retransmissions that no seen loss accounts for, in flows that cross a wire that nothing meters.

They prove no loss, since a timeout may be spurious. They are all that shows a fault on such a wire.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from hopscope.analyse.diagnose.incidents import Incident
from hopscope.analyse.diagnose.links import Cause
from hopscope.analyse.flow_loss import losses_by_flow
from hopscope.analyse.layout import Layout
from hopscope.analyse.paths import is_denied
from hopscope.analyse.selection import Selection
from hopscope.store.key_columns import ADDRESSED_TRANSFERS, KEY
from hopscope.store.reader import Reader

_NAMED_FLOWS = 5
_CANDIDATES = (Cause.RANDOM, Cause.BLACKHOLE, Cause.LINK_DOWN, Cause.SWITCH_DOWN)
_AMONG_BLACKBOXES = (Cause.CONGESTION, Cause.LOOP, Cause.MTU)

_RESENT = f"""
    SELECT src_host, dst_host, src, dst, sport,
           start_ns, start_ns + ceil(elapsed_ns)::BIGINT AS stop_ns, resent_packets
    FROM {ADDRESSED_TRANSFERS} JOIN transfer_ends USING (id)
    JOIN hosts a ON a.name = src_host JOIN hosts b ON b.name = dst_host
    WHERE resent_packets > 0 AND ($no_digests OR NOT a.meter OR NOT b.meter) ORDER BY start_ns, id
"""
_DENYING = f"""
    SELECT DISTINCT switch, {KEY}
    FROM flows SEMI JOIN (FROM ports WHERE drop_acl > 0) USING (switch, epoch)
"""

Flow = dict[str, Any]


def _pair(flow: Flow) -> tuple[frozenset[str], int]:
    """The same for a flow and its ACKs."""
    return frozenset((flow["src"], flow["dst"])), flow["sport"]


def _unexplained(reader: Reader, layout: Layout, incidents: Sequence[Incident]) -> list[Flow]:
    flows = reader.query(_RESENT, {"no_digests": reader.manifest.loss_capacity is None}).to_pylist()
    if not flows:
        return []
    denied = (f for f in reader.query(_DENYING).to_pylist() if is_denied(layout, f, f["switch"]))
    explained = set(map(_pair, (*losses_by_flow(reader, layout, Selection.of(reader)), *denied)))
    # What was only counted, on a host's own wire, may be of any of its flows.
    counted: dict[str, list[tuple[int, int]]] = {}
    for incident in incidents:
        for link in (part.link for part in incident.parts if part.unlisted.any()):
            for host in layout.hosts.intersection(link.way[:2]):
                counted.setdefault(host, []).append(incident.span_ns)

    def is_counted(flow: Flow) -> bool:
        spans = (span for end in ("src_host", "dst_host") for span in counted.get(flow[end], ()))
        return any(start <= flow["stop_ns"] and flow["start_ns"] <= stop for start, stop in spans)

    return [flow for flow in flows if _pair(flow) not in explained and not is_counted(flow)]


def _summary(flows: Sequence[Flow], layout: Layout, unmetered: set[str]) -> dict[str, Any]:
    passed: Counter[str] = Counter()
    for flow in flows:
        hosts = [host for host in (flow["src_host"], flow["dst_host"]) if host in unmetered]
        firsts = [peer for host in hosts for peer in layout.ports[host]]
        boxes = [box for first in firsts for box in layout.region_of.get(first, ())]
        exits = [
            peer for box in boxes for peer in layout.ports[box] if layout.is_managed_switch(peer)
        ]
        passed.update(dict.fromkeys([*hosts, *firsts, *boxes, *exits], 1))
    causes = _CANDIDATES + _AMONG_BLACKBOXES * (not layout.region_of.keys().isdisjoint(passed))
    worst = sorted(flows, key=lambda flow: -flow["resent_packets"])[:_NAMED_FLOWS]
    return {
        "cause": Cause.UNKNOWN.word,
        "fault": False,
        "nodes": [node for node, _ in passed.most_common()],
        "start_ns": flows[0]["start_ns"],
        "stop_ns": max(flow["stop_ns"] for flow in flows),
        "packets": 0,
        "flows": len(flows),
        "top_flows": ["{src_host}:{dst_host}:{sport}".format(**flow) for flow in worst],
        "pattern": "",
        "evidence": f"senders sent {sum(flow['resent_packets'] for flow in flows):,} packets again "
        "in flows that lost none where that is measured. Either they were lost on a wire without a "
        "meter, or the timeouts were spurious",
        "rules": [],
        "candidates": [cause.word for cause in sorted(causes)],
        "complete": False,
    }


def unexplained_resends(
    reader: Reader, layout: Layout, incidents: Sequence[Incident]
) -> Iterator[dict[str, Any]]:
    """Rows of `diagnose`: one for each stretch of time in which such flows ran."""
    sql = "SELECT name FROM hosts WHERE $no_digests OR NOT meter"
    hosts = reader.query(sql, {"no_digests": reader.manifest.loss_capacity is None})[0].to_pylist()
    group: list[Flow] = []
    until_ns = 0
    for flow in _unexplained(reader, layout, incidents) if hosts else ():
        if group and flow["start_ns"] > until_ns:
            yield _summary(group, layout, set(hosts))
            group = []
        group.append(flow)
        until_ns = max(until_ns, flow["stop_ns"])
    if group:
        yield _summary(group, layout, set(hosts))
