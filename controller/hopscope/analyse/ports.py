"""What each switch port counted, and the drops that it knows of."""

import pyarrow as pa

from hopscope.analyse import caveats
from hopscope.analyse.selection import CHOSEN_EPOCHS, Selection
from hopscope.model.snapshot import PORT_COUNTERS
from hopscope.store.reader import RunReader

_TOTALS = ", ".join(
    f"{'max' if name.startswith('max') else 'sum'}({name})::BIGINT AS {name}"
    for name in PORT_COUNTERS
)

_PORTS = f"""
    WITH {CHOSEN_EPOCHS}
    SELECT switch, port, peer, {_TOTALS},
           switch NOT IN (SELECT switch FROM flowsets SEMI JOIN chosen USING (epoch)
                          WHERE status = 'missing') AS complete
    FROM ports SEMI JOIN chosen USING (epoch) LEFT JOIN switch_ports USING (switch, port)
    WHERE $switch IS NULL OR switch = $switch
    GROUP BY switch, port, peer ORDER BY length(switch), switch, port
"""


def ports(reader: RunReader, selection: Selection) -> pa.Table:
    answer = reader.query(_PORTS, selection.parameters)
    caveats.warn_if_unfinished(reader)
    caveats.warn_if_widened(reader, selection.parameters["since"], selection.parameters["until"])
    return answer
