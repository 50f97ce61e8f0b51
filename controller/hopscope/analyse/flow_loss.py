"""Each flow's loss: from the digests, or else from its counters."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from hopscope.analyse import caveats, coverage
from hopscope.analyse.flow_counts import FlowCounts
from hopscope.analyse.layout import Layout
from hopscope.analyse.loss import DOUBTED, VERDICTS, blurred_links, verdict_parameters
from hopscope.analyse.paths import FLOW_COLUMNS, LAST_COLUMNS, host_names
from hopscope.analyse.selection import Selection
from hopscope.analyse.trails import Coverage, trails
from hopscope.analyse.unlisted_drops import unlisted_drops
from hopscope.model.flow_key import KEY_COLUMNS
from hopscope.model.gaps import Subject
from hopscope.store.key_columns import KEY
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of

_SCHEMA = pa.schema(
    FLOW_COLUMNS
    | {"from": pa.list_(pa.string()), "to": pa.list_(pa.string()), "lost": "int64"}
    | {"method": "string", "complete": "bool"}
    | LAST_COLUMNS
)

# A packet that left for a switch of ours with its last TTL is lost, also if it may have come late.
_LISTED = f"""
    {VERDICTS}, {DOUBTED},
    expired AS (
        FROM lost_packets JOIN verdicts USING (link, epoch)
        WHERE verdict = 'late' AND ttl <= 1 AND inside AND {{packets}}
              AND "to" NOT IN (FROM blackboxes UNION SELECT name FROM hosts))
    SELECT {KEY}, ["from"] AS "from", ["to"] AS "to", count(*) AS lost,
           'digest' AS method, link NOT IN (FROM doubted) AS complete
    FROM (FROM packets UNION ALL FROM expired) packets
    GROUP BY {KEY}, packets."from", packets."to", link
"""

_UNSURE = f"""
    {VERDICTS.format(packets="true")}
    SELECT DISTINCT "from", epoch FROM verdicts WHERE verdict NOT IN ('complete', 'provisional')
    UNION SELECT node, epoch FROM unseen JOIN epochs USING (start_ns) WHERE cause = 'untagged'
"""
_REFUSING = "SELECT DISTINCT switch FROM ports WHERE drop_no_route + drop_ttl + drop_acl > 0"

Rows = list[dict[str, Any]]


def _the_greater(listed: Rows, counted: Rows, layout: Layout, refusing: set[str]) -> Rows:
    """Both are lower bounds on what was lost between the same switches, so they do not add up.

    What a switch refuses is in its flowset and is lost on the link before it. So if the first is
    among the `refusing`, the counters may also have what its host's link lost.
    """
    host = layout.host_of(counted[0], "dst")
    distance = layout.distances(host) if host else {}
    last = min(distance.get(switch, 0) for row in counted for switch in row["from"])

    def is_counted(row: dict[str, Any]) -> bool:
        (source,) = row["from"]
        if source in layout.hosts:
            return not refusing.isdisjoint(layout.beyond(source))
        return distance.get(source, 0) >= last

    both, others = list(filter(is_counted, listed)), [row for row in listed if not is_counted(row)]
    more = sum(row["lost"] for row in counted) - sum(row["lost"] for row in both)
    if more == 0 and counted[0]["complete"]:  # The digests have them all, and know their links.
        return others + [row | {"complete": True} for row in both]
    return others + counted if more > 0 else listed


def _unsure(reader: Reader, layout: Layout, parameters: dict[str, Any]) -> set[tuple[str, int]]:
    """The switches and epochs after which a flow may have lost more than the digests list."""
    unsure = set(rows_of(reader, _UNSURE, parameters))
    return unsure | {(way.target, epoch) for way, epoch, _ in unlisted_drops(reader, layout)}


def losses_by_flow(
    reader: Reader, layout: Layout, selection: Selection, blurred: Sequence[int] = ()
) -> Rows:
    """At any switch. `blurred` are links whose losses may be of another time than the chosen."""
    anywhere = dict.fromkeys(("switch", "a", "b"))
    parameters = verdict_parameters(reader, selection) | anywhere | {"blurred": blurred}
    seen, unsure = Coverage(reader), _unsure(reader, layout, parameters)
    has_digests = reader.manifest.loss_capacity is not None
    found: dict[tuple[Any, ...], Rows] = {}
    for row in reader.query(_LISTED.format(packets=selection.packets), parameters).to_pylist():
        found.setdefault(tuple(row[name] for name in KEY_COLUMNS), []).append(row)

    def is_chosen(flowlet: list[int]) -> bool:
        start_ns, stop_ns = seen.spans[flowlet[0]][0], seen.spans[flowlet[-1]][1]
        return bool(stop_ns > parameters["since"] and start_ns < parameters["until"])

    counts = FlowCounts(reader, layout, seen)
    refusing = set(reader.query(_REFUSING)[0].to_pylist())
    # Counters cannot tell one link's losses from its neighbours' as well as its digest does.
    uses_counters = not has_digests or (unsure and selection.parameters["a"] is None)
    for trail in trails(reader, layout, selection) if uses_counters else ():
        epochs = {epoch for flowlet in filter(is_chosen, trail.flowlets()) for epoch in flowlet}
        is_sure = has_digests and unsure.isdisjoint((s, e) for e in epochs for s in trail.epochs[e])
        if epochs and not is_sure and (counted := counts.rows(trail, epochs)):
            key = tuple(trail.key.values())
            found[key] = _the_greater(found.get(key, []), counted, layout, refusing)

    return [row for rows in found.values() for row in rows]


def flow_loss(reader: Reader, selection: Selection) -> pa.Table:
    caveats.require_sketches(reader)
    layout, switch = Layout(reader), selection.parameters["switch"]
    parameters = verdict_parameters(reader, selection) | {"switch": None}
    needs_counters = reader.manifest.loss_capacity is None or any(
        _unsure(era, layout if era is reader else Layout(era), parameters) for era in reader.eras()
    )
    coverage.warn(reader, parameters, Subject.LOSSES, *[Subject.FLOWS] * bool(needs_counters))
    blurred = blurred_links(reader, selection, parameters)
    summed: dict[str, dict[str, Any]] = {}
    for era in reader.eras():
        layout = layout if era is reader else Layout(era)
        for number, row in enumerate(losses_by_flow(era, layout, selection, blurred)):
            # In a run of one era, rows that look alike are of parallel links, and stay apart.
            key = repr([value for name, value in row.items() if name not in ("lost", "complete")])
            total = summed.setdefault(key + str(number) * (era is reader), row | {"lost": 0})
            total |= {"lost": total["lost"] + row["lost"], **host_names(layout, row)}
            total["complete"] &= row["complete"]
    rows = [row for row in summed.values() if switch in (None, *row["from"], *row["to"])]
    if (a := parameters["a"]) is not None:
        rows = [row for row in rows if a in row["from"] and parameters["b"] in row["to"]]
    order = (*KEY_COLUMNS, "from")
    rows.sort(key=lambda row: (-row["lost"], *((row[n] is None, row[n]) for n in order)))
    return pa.Table.from_pylist(rows, _SCHEMA)
