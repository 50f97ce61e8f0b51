"""Finds some of the flows that went around a loop, without following the path of every flow."""

import pyarrow as pa

from hopscope.analyse.paths import paths
from hopscope.analyse.selection import Selection
from hopscope.store.key_columns import KEY, key_text
from hopscope.store.reader import Reader

# A switch has counted more of each than entered the fabric. Its paths then tell whether it looped.
# Such a flow has more than one packet in some flowset, which spares most small flows the sums.
_SUSPECTS = f"""
    WITH sums AS (
        SELECT {KEY}, sum(packets) AS packets, sum(packets) FILTER (entered) AS entered
        FROM flows SEMI JOIN (FROM flows WHERE packets > 1) USING (src, dst, sport)
        GROUP BY switch, {KEY})
    SELECT {KEY} FROM sums GROUP BY ALL HAVING max(packets) > sum(entered)
    ORDER BY max(packets) - sum(entered) DESC, {KEY} LIMIT $most
"""


def looping(reader: Reader, most: int) -> pa.Table:
    """Rows of `paths`: the first of its loops for each of at most so many flows."""
    suspects = reader.query(_SUSPECTS, {"most": most}).to_pylist()
    table, firsts = paths(reader, Selection.of(reader).only(suspects), True), dict[str, object]()
    for row in table.to_pylist():
        if row["state"] == "loop":
            firsts.setdefault(key_text(row), row)
    return pa.Table.from_pylist(list(firsts.values()), table.schema)
