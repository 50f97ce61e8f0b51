"""A run's incidents as tables: one row for each, or for each of their flows or packets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from hopscope.analyse import caveats, coverage, skew
from hopscope.analyse.diagnose import words
from hopscope.analyse.diagnose.incidents import Incident
from hopscope.analyse.diagnose.judging import Judge
from hopscope.analyse.diagnose.patterns import Pattern
from hopscope.analyse.diagnose.resends import unexplained_resends
from hopscope.analyse.layout import Layout
from hopscope.analyse.loss import blurred_links, verdict_parameters
from hopscope.analyse.paths import FLOW_COLUMNS, LAST_COLUMNS, host_names
from hopscope.analyse.selection import Selection
from hopscope.errors import InputError
from hopscope.model.gaps import Subject
from hopscope.model.records import UNKNOWN
from hopscope.store.reader import Reader

_NAMED_FLOWS = 5
_WHICH = {"incident": "int64", "cause": "string"}
_INCIDENTS = pa.schema(
    _WHICH
    | {"fault": "bool", "nodes": pa.list_(pa.string())}
    | dict.fromkeys(("start_ns", "stop_ns", "packets", "flows"), "int64")
    | {"top_flows": pa.list_(pa.string()), "pattern": "string", "evidence": "string"}
    | {"rules": pa.list_(pa.int64()), "complete": "bool", "candidates": pa.list_(pa.string())}
)
_FLOWS = pa.schema(_WHICH | FLOW_COLUMNS | {"packets": "int64"} | LAST_COLUMNS)
_PACKETS = pa.schema(
    _WHICH
    | {"from": "string", "to": "string"}
    | FLOW_COLUMNS
    | dict.fromkeys(("ip_id", "time_ns", "ttl"), "int64")
    | LAST_COLUMNS
    | {"psn": "int64"}
)
_MARKS = ("ip_id", "time_ns", "ttl", "psn")


def _flows(incident: Incident, layout: Layout) -> list[dict[str, Any]]:
    """Those that lost the most come first."""
    keys, counts = np.unique(incident.keys, axis=0, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    rows = zip(layout.keys.rows(keys[order]), counts[order].tolist(), strict=True)
    return [row | host_names(layout, row) | {"packets": count} for row, count in rows]


def _packets(incident: Incident, layout: Layout) -> list[dict[str, Any]]:
    rows = []
    for link, chosen, _ in incident.parts:
        places = np.flatnonzero(chosen)
        flows = {int(link.flow[n]): n for n in places}
        named = dict(zip(flows, layout.keys.rows(link.keys[list(flows.values())]), strict=True))
        for row in named.values():
            row |= host_names(layout, row) | {"from": link.source, "to": link.target}
        columns = (link.packets[name][places].tolist() for name in _MARKS)
        for flow, *marks in zip(link.flow[places].tolist(), *columns, strict=True):
            known = (None if mark == UNKNOWN else mark for mark in marks)
            rows.append(named[flow] | dict(zip(_MARKS, known, strict=True)))
    return sorted(rows, key=lambda row: row["time_ns"])


def _summary(incident: Incident, layout: Layout, baseline: bool, is_proved: bool) -> dict[str, Any]:
    flows, (start_ns, stop_ns) = _flows(incident, layout), incident.span_ns
    syn = incident.column("syn")
    return {
        "fault": incident.cause.is_fault,
        "nodes": incident.nodes,
        "start_ns": start_ns,
        "stop_ns": stop_ns,
        "packets": incident.packets,
        "flows": len(flows),
        "top_flows": [layout.flow_name(row) for row in flows[:_NAMED_FLOWS]],
        "pattern": str(Pattern(incident.keys, layout)) + " syn" * bool(len(syn) and syn.all()),
        "evidence": "by LossRadar's Algorithms 10 and 11" if baseline else words.evidence(incident),
        "rules": incident.rules,
        "candidates": [cause.word for cause in incident.candidates],
        "complete": is_proved
        and all(p.link.epochs["complete"][p.lost > 0].all() for p in incident.parts),
    }


def _is_chosen(nodes: Sequence[str], span_ns: tuple[int, int], selection: Selection) -> bool:
    """A chosen incident keeps its number, and its whole extent."""
    switch, since, until = (selection.parameters[key] for key in ("switch", "since", "until"))
    return switch in (None, *nodes) and span_ns[1] >= since and span_ns[0] < until


def diagnosis(reader: Reader, selection: Selection, each: str, baseline: bool) -> pa.Table:
    schemas = {"incident": _INCIDENTS, "flow": _FLOWS, "packet": _PACKETS}
    if each not in schemas:
        raise InputError(f"each: {each!r} is none of {', '.join(schemas)}")
    (caveats.require_digests if baseline else caveats.require_sketches)(reader)
    judge, rows = Judge(reader), []
    incidents = judge.incidents(baseline)
    is_proved = not len(reader.query("FROM unproved_flows LIMIT 1"))
    chosen = [
        (number, incident)
        for number, incident in enumerate(incidents, 1)
        if _is_chosen(incident.nodes, incident.span_ns, selection)
    ]
    for number, incident in chosen:
        if each == "incident":
            described = [_summary(incident, judge.layout, baseline, is_proved)]
        else:
            described = (_flows if each == "flow" else _packets)(incident, judge.layout)
        rows += [{"incident": number, "cause": incident.cause.word} | row for row in described]
    if each == "incident" and not baseline:
        resends = unexplained_resends(reader, judge.layout, incidents)
        for number, row in enumerate(resends, len(incidents) + 1):
            if _is_chosen(row["nodes"], (row["start_ns"], row["stop_ns"]), selection):
                rows.append(row | {"incident": number})
    parameters = verdict_parameters(reader, selection)
    coverage.warn(reader, parameters, Subject.LOSSES)
    blurred_links(reader, selection, parameters)
    if times_ns := [end for _, incident in chosen for end in incident.span_ns]:
        skew.warn_of_clock_error(reader, min(times_ns), max(times_ns))
    return pa.Table.from_pylist(rows, schemas[each])
