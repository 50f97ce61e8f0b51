"""What each switch port counted, and the drops that it knows of."""

import pyarrow as pa

from hopscope.analyse import coverage, skew
from hopscope.analyse.selection import CHOSEN_EPOCHS, Selection
from hopscope.errors import InputError
from hopscope.model.gaps import Subject
from hopscope.model.snapshot import PORT_COUNTERS
from hopscope.store.eras import WIRED_PORTS
from hopscope.store.reader import Reader
from hopscope.store.tables import latest

_TOTALS = ", ".join(
    f"CASE WHEN complete AND count({name}) = count(*) "
    f"THEN {'max' if name.startswith('max') else 'sum'}({name})::BIGINT END AS {name}"
    for name in PORT_COUNTERS
)

# The flowsets table has a row for each switch whose snapshot is missing, with or without sketches.
_GAPS = f"""
    WITH {CHOSEN_EPOCHS},
    gaps AS (SELECT DISTINCT switch FROM flowsets SEMI JOIN chosen USING (epoch)
             WHERE status = 'missing' AND ($switch IS NULL OR switch = $switch))
"""

_PORTS = f"""
    {_GAPS},
    counted AS (SELECT *, switch NOT IN (FROM gaps) AS complete
                FROM {WIRED_PORTS} SEMI JOIN chosen USING (epoch))
    SELECT switch, port, peer, {_TOTALS}, complete
    FROM counted
    WHERE $switch IS NULL OR switch = $switch
    GROUP BY switch, port, peer, complete ORDER BY length(switch), switch, port, min(epoch)
"""


# A port's load is its bytes over its rate. Ports count their bytes together for all their groups.
_GROUPS = f"""
    {_GAPS},
    sent AS (SELECT switch, port, sum(tx_bytes)::BIGINT AS tx_bytes
             FROM ports SEMI JOIN chosen USING (epoch) GROUP BY ALL),
    members AS (
        SELECT switch, port_group, port, peer, coalesce(tx_bytes, 0) AS tx_bytes,
               coalesce(tx_bytes, 0) / rate_bps AS load
        FROM {latest("port_groups")} LEFT JOIN sent USING (switch, port)
        JOIN (SELECT node AS switch, * FROM {latest("wires")}) USING (switch, port)
        WHERE $switch IS NULL OR switch = $switch)
    SELECT DISTINCT switch, list(port ORDER BY port) AS ports, list(peer ORDER BY port) AS peers,
           list(tx_bytes ORDER BY port) AS tx_bytes,
           if(switch IN (FROM gaps), NULL, round(avg(load) / nullif(max(load), 0), 9)) AS evenness,
           switch NOT IN (FROM gaps) AS complete
    FROM members GROUP BY switch, port_group HAVING count(*) > 1 AND max(load) > 0
    ORDER BY length(switch), switch, ports
"""


def _with_evenness(answer: pa.Table, groups: pa.Table) -> pa.Table:
    """Of the largest group that each port is in."""
    rows = sorted(groups.to_pylist(), key=lambda row: len(row["ports"]))
    evenness = {(row["switch"], port): row["evenness"] for row in rows for port in row["ports"]}
    places = zip(answer["switch"].to_pylist(), answer["port"].to_pylist(), strict=True)
    return answer.append_column("evenness", pa.array(map(evenness.get, places), pa.float64()))


def ports(reader: Reader, selection: Selection, groups: bool = False) -> pa.Table:
    if groups and reader.has_external_routes:
        raise InputError(f"{reader.folder}: another controller wrote its port groups")
    answer = reader.query(_GROUPS + "LIMIT 0" * reader.has_external_routes, selection.parameters)
    if not groups:
        answer = _with_evenness(reader.query(_PORTS, selection.parameters), answer)
    coverage.warn(reader, selection.parameters, Subject.PORTS, Subject.QUEUES)
    skew.warn_if_widened(reader, selection.parameters["since"], selection.parameters["until"])
    return answer


_COUNTERS = f"""
    WITH {CHOSEN_EPOCHS}
    SELECT counter, switch, index, sum(packets)::BIGINT AS packets, sum(bytes)::BIGINT AS bytes
    FROM counters SEMI JOIN chosen USING (epoch) WHERE $switch IS NULL OR switch = $switch
    GROUP BY counter, switch, index ORDER BY counter, length(switch), switch, index
"""


def counters(reader: Reader, selection: Selection) -> pa.Table:
    if not reader.recording.is_simulated:
        raise InputError(f"{reader.folder}: only a simulation records added counters")
    coverage.warn(reader, selection.parameters, Subject.PORTS)
    skew.warn_if_widened(reader, selection.parameters["since"], selection.parameters["until"])
    return reader.query(_COUNTERS, selection.parameters)
