"""The flows that the report lists: the largest, and those that fared worst. Each has its path."""

from collections import defaultdict
from typing import Any

from hopscope.analyse.entries import entering_flows
from hopscope.analyse.flows import flows
from hopscope.analyse.layout import Layout
from hopscope.analyse.loss import VERDICTS, verdict_parameters
from hopscope.analyse.selection import Selection
from hopscope.analyse.trails import Count, Trail, levels
from hopscope.model.flow_key import KEY_COLUMNS
from hopscope.store.key_columns import ADDRESSED_TRANSFERS, KEY
from hopscope.store.reader import Reader

LARGEST, WORST = 3000, 500
_FIELDS = ", ".join(f"coalesce({name}::VARCHAR, 'None')" for name in KEY_COLUMNS)
_KEY = f"concat_ws(' ', {_FIELDS})"

_COUNT = f"SELECT count(DISTINCT ({KEY})) FROM flows"
_LOSERS = f"""
    {VERDICTS}
    SELECT {_KEY} AS key, count(*) AS lost FROM packets GROUP BY ALL ORDER BY lost DESC, key
    LIMIT $most
"""
# A source port that is used again stands for its slowest flow.
_ENDS = "concat_ws(' ', src, dst, sport)"
_TIMES = f"""
    SELECT {_ENDS} AS ends,
           max(elapsed_ns / ideal_fct_ns) AS slowdown,
           arg_max(elapsed_ns, elapsed_ns / ideal_fct_ns)
    FROM {ADDRESSED_TRANSFERS} JOIN transfer_ends USING (id)
    WHERE outcome = 'finished' GROUP BY ends
"""
_SLOWEST = f"""
    SELECT DISTINCT {_KEY} FROM flows
    WHERE entered
      AND {_ENDS} IN (SELECT ends FROM ({_TIMES}) ORDER BY slowdown DESC, ends LIMIT $most)
"""
_CHOSEN_TIMES = f"FROM ({_TIMES}) WHERE ends IN (SELECT unnest($ends::VARCHAR[]))"
_CHOSEN = f"{_KEY} IN (SELECT unnest($keys::VARCHAR[]))"
_ENTRIES = f"SELECT DISTINCT {_KEY}, switch FROM {{flows}} WHERE entered AND {_CHOSEN}"


def _key(row: dict[str, Any]) -> str:
    return " ".join(str(row[name]) for name in KEY_COLUMNS)


def _path(layout: Layout, rows: list[dict[str, Any]], entries: set[str]) -> list[list[Any]]:
    """Each step's switches, with their packets. A flow that moved has several in a step."""
    counts = {r["switch"]: Count(r["packets"], r["bytes"], r["switch"] in entries) for r in rows}
    level = levels(layout, Trail(rows[0], {0: counts}), [0])
    steps = defaultdict(list)
    for switch, count in sorted(counts.items()):
        steps[level.get(switch, len(level))].append([switch, count.packets])
    return [steps[step] for step in sorted(steps)]


def flow_list(reader: Reader, layout: Layout) -> dict[str, Any]:
    everything = Selection.of(reader)
    parameters = verdict_parameters(reader, everything) | {"most": WORST}
    keys = {_key(row) for row in flows(reader, everything, LARGEST).to_pylist()}
    keys |= set(reader.query(_LOSERS.format(packets="true"), parameters)[0].to_pylist())
    keys |= set(reader.query(_SLOWEST, parameters)[0].to_pylist())
    parameters |= {"keys": sorted(keys), "most": None}

    counted, entries = defaultdict(list), defaultdict(set)
    for row in flows(reader, Selection(parameters, [_CHOSEN]), None).to_pylist():
        counted[_key(row)].append(row)
    entering = reader.query(_ENTRIES.format(flows=entering_flows(layout)), parameters)
    for key, switch in zip(*entering.to_pydict().values(), strict=True):
        entries[key].add(switch)
    losers = reader.query(_LOSERS.format(packets=_CHOSEN), parameters)
    lost = dict(zip(*losers.to_pydict().values(), strict=True))
    ends = {key: "{src} {dst} {sport}".format(**rows[0]) for key, rows in counted.items()}
    timed = reader.query(_CHOSEN_TIMES, {"ends": sorted(ends.values())}).to_pydict().values()
    times = {
        flow: (round(slowdown, 3), round(ns)) for flow, slowdown, ns in zip(*timed, strict=True)
    }

    listed: list[dict[str, Any]] = []
    for key, rows in counted.items():
        first = [row for row in rows if row["switch"] in entries[key]] or rows[:1]
        slowdown, fct_ns = times.get(ends[key], (None, None))
        listed.append(
            {name: rows[0][name] for name in KEY_COLUMNS if rows[0][name] is not None}
            | {name: rows[0][name] for name in ("src_host", "dst_host")}
            | {name: sum(row[f"min_{name}"] for row in first) for name in ("packets", "bytes")}
            | {"exact": all(row["bytes"] is not None for row in first)}
            | {"lost": lost.get(key, 0) if reader.manifest.loss_capacity else None}
            | {"slowdown": slowdown, "fct_ns": fct_ns, "path": _path(layout, rows, entries[key])}
        )
    listed.sort(key=lambda row: -row["bytes"])
    return {"rows": listed, "total": reader.query(_COUNT)[0][0].as_py()}
