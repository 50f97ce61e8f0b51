"""The flows that a report's file holds, with what its search and their views need."""

import numpy as np
import pyarrow as pa

from hopscope.analyse.flow_loss import flow_loss
from hopscope.analyse.flow_totals import flow_totals
from hopscope.analyse.flows import flows
from hopscope.analyse.paths import paths
from hopscope.analyse.run import Run
from hopscope.analyse.selection import Selection
from hopscope.model.flow_key import KEY_COLUMNS
from hopscope.present.answers import Answer, of_table
from hopscope.store.key_columns import KEY_TEXT, key_text
from hopscope.store.reader import Reader

MOST_FLOWS = 100_000
MOST_PATHS = 100_000  # each of one flow in one epoch

_EPOCHS = f"SELECT {KEY_TEXT}, count(DISTINCT epoch) FROM flows WHERE {{}} GROUP BY ALL"


def _counts(reader: Reader, chosen: Selection, keys: list[str]) -> Answer:
    """Each flow's counters at each switch. A flow goes by its place in `keys`."""
    table, place = flows(reader, chosen, None), {key: number for number, key in enumerate(keys)}
    places = [place[key_text(row)] for row in table.select(KEY_COLUMNS).to_pylist()]
    columns = table.select(["switch", "min_packets", "min_bytes", "packets", "bytes"])
    return of_table(columns.append_column("flow", [pa.array(places, "int64")]))


def _paths(reader: Reader, chosen: Selection, table: pa.Table, is_first: list[bool]) -> Answer:
    """As many flows as fit have all their epochs: those that come first, and then the largest."""
    rows = (
        table.select(KEY_COLUMNS)
        .take(np.argsort(np.logical_not(is_first), stable=True))
        .to_pylist()
    )
    counted = reader.query(_EPOCHS.format(chosen.packets), chosen.parameters)
    epochs = dict(zip(*counted.to_pydict().values(), strict=True))
    fit = int(np.sum(np.cumsum([epochs[key_text(row)] for row in rows]) <= MOST_PATHS))
    traced = chosen if fit == len(rows) else Selection.of(reader).only(rows[:fit])
    return of_table(paths(reader, traced, False))


def held_flows(run: Run, hurt: pa.Table | None) -> dict[str, Answer]:
    """All flows; or else the largest, and those of `hurt`. The `count` of "flows" is of all."""
    reader, chosen = run._reader, Selection.of(run._reader)
    needed = [] if hurt is None else hurt.select(KEY_COLUMNS).to_pylist()
    with flow_totals(reader, chosen) as totals:
        table, count = totals.rows(top=MOST_FLOWS), totals.count()
        if count > len(table):
            chosen = chosen.only(table.select(KEY_COLUMNS).to_pylist() + needed)
            table = totals.rows(chosen)
    keys = [key_text(row) for row in table.select(KEY_COLUMNS).to_pylist()]
    firsts = set(map(key_text, needed))
    return {
        "flows": of_table(table) | {"count": count},
        "counts": _counts(reader, chosen, keys),
        "paths": _paths(reader, chosen, table, [key in firsts for key in keys]),
        "flow_losses": of_table(flow_loss(reader, Selection.of(reader))),
    }
