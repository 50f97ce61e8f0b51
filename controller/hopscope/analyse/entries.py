"""Where each flow entered the fabric.

A port behind blackboxes that have hosts marks all that it receives as entering, though some of it
has crossed another switch of ours. The wiring tells which of those marks are true.
"""

import duckdb

from hopscope.analyse.layout import Layout
from hopscope.store.key_columns import KEY, ROUTED_SRC, same_flow

# A mark is false if the sender cannot reach that switch by blackboxes alone, or if a switch nearer
# to the sender marked the flow at about the same time.
_FLOWS = f"""(
    WITH gates (gate, sender, steps) AS (VALUES {{gates}}),
    gated AS (FROM flows LEFT JOIN gates ON gate = switch AND sender = {ROUTED_SRC}),
    marks AS (
        SELECT {KEY}, unnest([epoch - 1, epoch, epoch + 1]) AS epoch, steps
        FROM gated WHERE entered AND gate NOT NULL),
    nearest AS (SELECT {KEY}, epoch, min(steps) AS least FROM marks GROUP BY ALL)
    SELECT gated.* EXCLUDE (gate, sender, steps) REPLACE (
        entered AND (coalesce(gated.outer_src, gated.src) NOT IN (SELECT sender FROM gates)
                     OR coalesce(steps <= least, false))
        AS entered)
    FROM gated LEFT JOIN nearest ON nearest.epoch = gated.epoch AND {same_flow("nearest", "gated")})
"""


def entering_flows(layout: Layout) -> str:
    """SQL for the table `flows`, in which `entered` marks each packet once."""
    if all(layout.hosts.isdisjoint(layout.ports[box]) for box in layout.blackboxes):
        return "flows"
    gates = (
        (switch, address, layout.distances(host)[switch])
        for address, host in layout.host_at.items()
        for switch in sorted(filter(layout.is_managed_switch, layout.beyond(host)))
    )
    rows = [f"({', '.join(str(duckdb.ConstantExpression(v)) for v in gate)})" for gate in gates]
    return _FLOWS.format(gates=", ".join(rows)) if rows else "flows"
