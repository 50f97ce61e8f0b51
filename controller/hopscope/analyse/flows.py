"""Flows, summed over the chosen time."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from hopscope.analyse import caveats, skew
from hopscope.analyse.selection import CHOSEN_EPOCHS, Selection
from hopscope.errors import InputError
from hopscope.store.reader import Reader

# Any flow may be in the part of an epoch that was not decoded, so one such epoch leaves every sum
# at that switch unchecked. The epochs that were checked still give a least value.
_FLOWS = f"""
    WITH {CHOSEN_EPOCHS},
    sums AS (
        SELECT switch, src, dst, proto, sport, dport,
               switch NOT IN (SELECT switch FROM flowsets SEMI JOIN chosen USING (epoch)
                              WHERE status <> 'complete') AS complete,
               count(bytes) = count(*) AS bytes_checked,
               sum(coalesce(packets, 1))::BIGINT AS min_packets,
               sum(coalesce(bytes, 20))::BIGINT AS min_bytes
        FROM flows SEMI JOIN chosen USING (epoch)
        WHERE {{where}}
        GROUP BY switch, src, dst, proto, sport, dport)
    SELECT switch, src, dst, proto, sport, dport,
           CASE WHEN complete THEN min_packets END AS packets,
           CASE WHEN complete AND bytes_checked THEN min_bytes END AS bytes,
           complete, min_packets, min_bytes, sender.name AS src_host, receiver.name AS dst_host
    FROM sums
    LEFT JOIN hosts sender ON sender.address = src
    LEFT JOIN hosts receiver ON receiver.address = dst
    ORDER BY min_bytes DESC, src, dst, proto, sport, dport, switch
    LIMIT $top
"""

_GAPS = f"""
    WITH {CHOSEN_EPOCHS}
    SELECT status, held IS NULL AS unseen, count(*) AS epochs, max(held) AS held,
           list(DISTINCT switch ORDER BY switch) AS switches
    FROM flowsets SEMI JOIN chosen USING (epoch)
    WHERE status <> 'complete' AND ($switch IS NULL OR switch = $switch)
    GROUP BY status, unseen ORDER BY status, unseen
"""


def warn_of_gaps(reader: Reader, parameters: Mapping[str, Any]) -> None:
    capacity = reader.manifest.flow_capacity or 0
    for gap in reader.query(_GAPS, parameters).to_pylist():
        where = f"{gap['epochs']:,} flowsets, at {caveats.listed(gap['switches'])},"
        if gap["status"] == "missing":
            caveats.warn(reader, f"{where} never arrived. The flows in them are unknown.")
            continue
        if gap["unseen"]:
            switches = caveats.listed(gap["switches"])
            caveats.warn(
                reader, f"the profile of {switches} keeps no flowset. Flows there are unknown."
            )
            continue
        advice = (
            f"One had at least {gap['held']:,} flows, and a full filter hides the rest. Raise"
            if gap["held"] > capacity
            else "That can happen by chance, and is rarer if you raise"
        )
        caveats.warn(
            reader,
            f"{where} were only partly decoded. {advice} "
            + caveats.enlarge(reader, "flows", capacity),
        )


def warn_of_flows(reader: Reader, selection: Selection) -> None:
    caveats.warn_if_unfinished(reader)
    caveats.warn_if_trimmed(reader, selection.parameters["since"])
    skew.warn_if_widened(reader, selection.parameters["since"], selection.parameters["until"])
    warn_of_gaps(reader, selection.parameters)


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
    sql = _FLOWS.format(where=f"{place} AND {selection.packets}")
    answer = reader.query(sql, selection.parameters | {"top": top})
    warn_of_flows(reader, selection)
    return answer
