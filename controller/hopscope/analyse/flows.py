"""Flows, summed over the chosen time."""

import pyarrow as pa

from hopscope.analyse import caveats, coverage, skew
from hopscope.analyse.entries import entering_flows
from hopscope.analyse.layout import Layout
from hopscope.analyse.selection import CHOSEN_EPOCHS, Selection
from hopscope.errors import InputError
from hopscope.model.gaps import Subject
from hopscope.store.key_columns import KEY, KEY_REST, KEY_START, WITH_HOSTS
from hopscope.store.reader import Reader

# Any flow may be in the part of an epoch that was not decoded, so one such epoch leaves every sum
# at that switch unchecked. The epochs that were checked still give a least value.
_FLOWS = f"""
    WITH {CHOSEN_EPOCHS},
    sums AS (
        SELECT switch, {KEY},
               switch NOT IN (SELECT switch FROM flowsets SEMI JOIN chosen USING (epoch)
                              WHERE status <> 'complete') AS complete,
               count(bytes) = count(*) AS bytes_checked,
               sum(coalesce(packets, 1))::BIGINT AS min_packets,
               sum(coalesce(bytes, 20))::BIGINT AS min_bytes
        FROM {{flows}} SEMI JOIN chosen USING (epoch)
        WHERE {{where}}
        GROUP BY switch, {KEY})
    SELECT switch, {KEY_START},
           CASE WHEN complete THEN min_packets END AS packets,
           CASE WHEN complete AND bytes_checked THEN min_bytes END AS bytes,
           complete, min_packets, min_bytes, sender.name AS src_host, receiver.name AS dst_host,
           {KEY_REST}
    FROM sums {WITH_HOSTS}
    ORDER BY min_bytes DESC, {KEY}, switch
    LIMIT $top
"""


def warn_of_flows(reader: Reader, selection: Selection) -> None:
    coverage.warn(reader, selection.parameters, Subject.FLOWS)
    skew.warn_if_widened(reader, selection.parameters["since"], selection.parameters["until"])


def check_top(top: int | None) -> int | None:
    if top is not None and not 0 < top < 2**62:
        raise InputError(f"top: {top} is not a positive number of flows")
    return top


def flows(reader: Reader, selection: Selection, top: int | None) -> pa.Table:
    caveats.require_sketches(reader)
    if selection.parameters["switch"] is not None:
        place = "switch = $switch"
    else:
        place = "true" if top is None else "entered"
    table = entering_flows(Layout(reader)) if place == "entered" else "flows"
    sql = _FLOWS.format(flows=table, where=f"{place} AND {selection.packets}")
    answer = reader.query(sql, selection.parameters | {"top": top})
    warn_of_flows(reader, selection)
    return answer
