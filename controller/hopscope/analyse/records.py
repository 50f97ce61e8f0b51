"""Flows with absolute times, for other tools."""

from typing import Any

from hopscope.analyse import caveats, skew
from hopscope.analyse.entries import entering_flows
from hopscope.analyse.flows import warn_of_flows
from hopscope.analyse.layout import Layout
from hopscope.analyse.selection import CHOSEN_EPOCHS, Selection
from hopscope.store.key_columns import KEY, KEY_REST, KEY_START, WITH_HOSTS, same_flow
from hopscope.store.reader import Reader

_UTC = "strftime(make_timestamp_ns($start + {}), '%Y-%m-%dT%H:%M:%S.%nZ')"

# A record is of one `part` of the time: an epoch, or null for all of them.
_RECORDS = f"""
    WITH {CHOSEN_EPOCHS},
    gaps AS (SELECT switch, epoch FROM flowsets SEMI JOIN chosen USING (epoch)
             WHERE status <> 'complete'),
    sums AS (
        SELECT switch, {KEY},
               if($epochs OR $split AND switch IN (SELECT switch FROM gaps), epoch, NULL) AS part,
               count(bytes) = count(*) AS bytes_checked,
               sum(coalesce(packets, 1))::BIGINT AS min_packets,
               sum(coalesce(bytes, 20))::BIGINT AS min_bytes,
               min(start_ns) AS start_ns, max(stop_ns) AS stop_ns
        FROM {{flows}} JOIN chosen USING (epoch) WHERE {{where}} GROUP BY ALL),
    judged AS (
        SELECT *, if(part IS NULL, switch NOT IN (SELECT switch FROM gaps),
                     NOT EXISTS (FROM gaps WHERE gaps.switch = sums.switch AND epoch = part))
                  AS complete
        FROM sums)
    SELECT switch, {KEY_START},
           CASE WHEN complete THEN min_packets END AS packets,
           CASE WHEN complete AND bytes_checked THEN min_bytes END AS bytes,
           complete, min_packets, min_bytes, start_ns, stop_ns,
           {_UTC.format("start_ns")} AS start_time, {_UTC.format("stop_ns")} AS stop_time,
           sender.name AS src_host, receiver.name AS dst_host, {KEY_REST}
    FROM judged {WITH_HOSTS}
    {{top}}
    ORDER BY start_ns, {KEY}, switch
"""
_TOP = f"""
    SEMI JOIN (SELECT switch, {KEY} FROM sums GROUP BY ALL
               ORDER BY sum(min_bytes) DESC, {KEY}, switch LIMIT $top) largest
    ON largest.switch = judged.switch AND {same_flow("largest", "judged")}
"""


def records_query(
    reader: Reader, selection: Selection, top: int | None, epochs: bool, split: bool
) -> tuple[str, dict[str, Any]]:
    """`split` keeps the epochs apart at a switch with gaps, so that the checked ones stay known."""
    caveats.require_sketches(reader)
    place = "entered" if selection.parameters["switch"] is None else "switch = $switch"
    sql = _RECORDS.format(
        flows=entering_flows(Layout(reader)),
        where=f"{place} AND {selection.packets}",
        top=_TOP * (top is not None),
    )
    warn_of_flows(reader, selection)
    skew.warn_of_clock_error(reader, selection.parameters["since"], selection.parameters["until"])
    chosen = {"top": top, "epochs": epochs, "split": split, "start": reader.manifest.start_unix_ns}
    return sql, selection.parameters | chosen
