"""Each flow's loss: from the digests, or else from its counters (FlowRadar, section 4.6.2)."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import pyarrow as pa

from hopscope.analyse import caveats
from hopscope.analyse.coverage import warn
from hopscope.analyse.layout import Layout
from hopscope.analyse.loss import (
    VERDICTS,
    blurred_links,
    verdict_parameters,
)
from hopscope.analyse.paths import FLOW_COLUMNS, HOST_COLUMNS, host_names, is_denied
from hopscope.analyse.selection import Selection
from hopscope.analyse.trails import FIVE_TUPLE, Coverage, Trail, levels, trails
from hopscope.model.gaps import Subject
from hopscope.model.graphs import connected_groups
from hopscope.store.reader import Reader

_SCHEMA = pa.schema(
    FLOW_COLUMNS
    | {"from": pa.list_(pa.string()), "to": pa.list_(pa.string()), "lost": "int64"}
    | {"method": "string", "complete": "bool"}
    | HOST_COLUMNS
)

_LISTED = f"""
    {VERDICTS},
    unsure AS (SELECT link FROM verdicts WHERE verdict <> 'complete'
               UNION SELECT unnest($blurred::BIGINT[]))
    SELECT src, dst, proto, sport, dport, ["from"] AS "from", ["to"] AS "to", count(*) AS lost,
           'digest' AS method, link NOT IN (FROM unsure) AS complete
    FROM packets GROUP BY src, dst, proto, sport, dport, packets."from", packets."to", link
"""

_UNSURE = f"""
    {VERDICTS.format(packets="true")}
    SELECT DISTINCT "from", epoch FROM verdicts WHERE verdict NOT IN ('complete', 'provisional')
"""


def _by_counters(
    layout: Layout, coverage: Coverage, trail: Trail, epochs: list[int]
) -> Iterator[dict[str, Any]]:
    """While the flow goes on, all that is certain is what has not come through an epoch later."""
    level = levels(layout, trail, epochs)
    near = set(level).union(*map(layout.beyond, level))
    if not level or not coverage.covers(near, epochs[0], epochs[-1] + 1):
        return
    has_ended = coverage.saw_end(epochs[-1])
    sent_in = epochs if has_ended else epochs[:-1]
    entered = sum(map(trail.entered, epochs))
    dst = layout.host_at.get(trail.key["dst"])

    def sent(switch: str) -> int:
        own = sum(c.entered for e in sent_in if (c := trail.epochs[e].get(switch)))
        return own if level[switch] == 0 else trail.total(switch, sent_in)

    def across(switch: str) -> Iterator[str]:
        return (peer for peer in layout.beyond(switch) if level.get(peer) != level[switch])

    # A loop's switches count a packet many times, so they are joined to those before them.
    tiers: list[list[str]] = []
    looping: dict[int, list[str]] = {}
    for depth in range(max(level.values()) + 1):
        tier = [switch for switch in level if level[switch] == depth]
        if depth and sum(trail.total(switch, epochs) for switch in tier) > entered:
            looping.setdefault(len(tiers) - 1, []).extend(tier)
        else:
            tiers.append(tier)

    for number, (here, there) in enumerate(pairwise([*tiers, []])):
        inside = looping.get(number, [])
        groups = [here + there] if inside else connected_groups(here + there, across)
        for group in groups:
            before, after = ([s for s in group if s in tier] for tier in (here, there))
            is_last = dst is None or any(dst in layout.beyond(switch) for switch in before)
            if not after and (is_last or any(is_denied(layout, trail.key, s) for s in before)):
                continue
            if (lost := sum(map(sent, before)) - sum(trail.total(s, epochs) for s in after)) > 0:
                is_whole = has_ended and coverage.saw_start(epochs[0])
                yield trail.key | {
                    "from": before + inside,
                    "to": after,
                    "lost": lost,
                    "method": "counters",
                    "complete": is_whole,
                }


def flow_loss(reader: Reader, selection: Selection) -> pa.Table:
    caveats.require_sketches(reader)
    layout, coverage = Layout(reader), Coverage(reader)
    parameters = verdict_parameters(reader, selection) | {"switch": None}
    parameters["blurred"] = blurred_links(reader, selection, parameters)
    listed: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for row in reader.query(_LISTED.format(packets=selection.packets), parameters).to_pylist():
        listed.setdefault(tuple(row[name] for name in FIVE_TUPLE), []).append(row)
    unsure = set(zip(*reader.query(_UNSURE, parameters).to_pydict().values(), strict=True))
    has_digests = reader.manifest.loss_capacity is not None

    def is_chosen(flowlet: list[int]) -> bool:
        start_ns, stop_ns = coverage.spans[flowlet[0]][0], coverage.spans[flowlet[-1]][1]
        return bool(stop_ns > parameters["since"] and start_ns < parameters["until"])

    for trail in trails(reader, selection) if unsure or not has_digests else ():
        epochs = [epoch for flowlet in filter(is_chosen, trail.flowlets()) for epoch in flowlet]
        if not epochs or (
            has_digests and unsure.isdisjoint((s, e) for e in epochs for s in trail.epochs[e])
        ):
            continue
        if counted := list(_by_counters(layout, coverage, trail, epochs)):
            own, spanned = (
                listed.setdefault(tuple(trail.key.values()), []),
                {s for row in counted for s in row["from"]},
            )
            own[:] = [row for row in own if row["from"][0] not in spanned] + counted

    switch = selection.parameters["switch"]
    rows: list[dict[str, Any]] = [
        row | host_names(layout, row)
        for own in listed.values()
        for row in own
        if switch in (None, *row["from"], *row["to"])
    ]
    warn(reader, parameters, Subject.LOSSES, *[Subject.FLOWS] * bool(unsure or not has_digests))
    rows.sort(key=lambda row: (-row["lost"], *(row[name] for name in (*FIVE_TUPLE, "from"))))
    return pa.Table.from_pylist(rows, _SCHEMA)
