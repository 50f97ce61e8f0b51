"""A run's incidents as tables: one row for each, or for each of their flows or packets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hopscope.analyse import caveats, coverage, skew
from hopscope.analyse.diagnose import outages, words
from hopscope.analyse.diagnose.incidents import Incident
from hopscope.analyse.diagnose.judging import Judge
from hopscope.analyse.diagnose.patterns import Pattern
from hopscope.analyse.diagnose.resends import unexplained_resends
from hopscope.analyse.diagnose.slow_links import slow_links
from hopscope.analyse.layout import Layout
from hopscope.analyse.loss import blurred_links, verdict_parameters
from hopscope.analyse.paths import FLOW_COLUMNS, LAST_COLUMNS, host_names
from hopscope.analyse.selection import Selection
from hopscope.errors import InputError
from hopscope.model.gaps import Subject, Weight
from hopscope.model.records import UNKNOWN
from hopscope.store import coverage as record
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of
from hopscope.store.verdicts import run_parameters

_NAMED_FLOWS = 5
_WHICH = {"incident": "int64", "cause": "string"}
_INCIDENTS = pa.schema(
    _WHICH
    | {"fault": "bool", "nodes": pa.list_(pa.string())}
    | dict.fromkeys(("start_ns", "stop_ns", "packets", "flows"), "int64")
    | {"top_flows": pa.list_(pa.string()), "pattern": "string", "evidence": "string"}
    | {"rules": pa.list_(pa.int64()), "complete": "bool", "candidates": pa.list_(pa.string())}
    | dict.fromkeys(("planned", "found"), pa.list_(pa.string()))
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
_LOSSY_EPOCHS = """
    SELECT epoch FROM link_epochs WHERE lost > 0
    UNION SELECT epoch FROM ports
    WHERE drop_no_route + drop_ttl + drop_acl + drop_mtu + coalesce(drop_buffer, 0) > 0
"""
_DOUBTS = [name for name, cause in record.CAUSES.items() if cause.weight is Weight.DOUBT]
_DOUBTED = f"""
    WITH {record.gaps([Subject.LOSSES])}
    SELECT node, peer, start_ns, stop_ns FROM ({record.merged()})
    WHERE list_contains({_DOUBTS}, cause)
"""

Row = dict[str, Any]


class _Finding(NamedTuple):
    """An incident. One that the controller saw for itself may have no losses."""

    cause: str
    nodes: list[str]
    span_ns: tuple[int, int]
    losses: Sequence[tuple[Incident, Layout]]
    seen: outages.Seen | None = None

    @property
    def is_fault(self) -> bool:
        return self.cause != "unknown" if self.seen else self.losses[0][0].cause.is_fault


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


def _all_flows(finding: _Finding) -> list[Row]:
    counts: Counter[tuple[tuple[str, Any], ...]] = Counter()
    for row in (row for losses in finding.losses for row in _flows(*losses)):
        packets = row.pop("packets")
        counts[tuple(row.items())] += packets
    return [dict(flow) | {"packets": packets} for flow, packets in counts.most_common()]


def _all_packets(finding: _Finding) -> list[Row]:
    return [row for losses in finding.losses for row in _packets(*losses)]


def _of_probes(seen: outages.Seen, doubts: Sequence[tuple[Any, ...]]) -> Row:
    outage = seen.outage
    links = {
        column: {
            " - ".join(sorted(f"{node}:{port}" for node, port in (cable[:2], end)))
            for cable in outage.cables
            if (end := getattr(cable, field)) and outage.cause == "miswired"
        }
        for column, field in (("planned", "peer"), ("found", "found"))
    }
    is_doubted = any(
        {node, peer} - {None} <= {*outage.nodes} or outage.cause == "switch-down"
        for node, peer, start_ns, stop_ns in doubts
        if start_ns is None or (start_ns < seen.stop_ns and stop_ns > seen.start_ns)
    )
    return {column: sorted(listed) for column, listed in links.items()} | {
        "evidence": outage.evidence + "; it was so when last seen" * (not seen.has_ended),
        "candidates": ["link-down", "switch-down"] * (outage.cause == "unknown"),
        "complete": not is_doubted,
    }


def _of_losses(incident: Incident, baseline: bool, is_proved: bool) -> Row:
    return {
        "evidence": "by LossRadar's Algorithms 10 and 11" if baseline else words.evidence(incident),
        "rules": incident.rules,
        "candidates": [cause.word for cause in incident.candidates],
        "complete": is_proved
        and all(p.link.epochs["complete"][p.lost > 0].all() for p in incident.parts),
    }


def _summary(finding: _Finding) -> Row:
    flows, pattern, names = _all_flows(finding), "", []
    if finding.losses:
        incident, layout = max(finding.losses, key=lambda losses: losses[0].packets)
        names = [layout.flow_name(row) for row in flows[:_NAMED_FLOWS]]
        if len(finding.losses) == 1:
            syn = incident.column("syn")
            keys = incident.keys if incident.strays is None else incident.strays
            pattern = str(Pattern(keys, layout)) + " syn" * bool(len(syn) and syn.all())
    return {
        "fault": finding.is_fault,
        "nodes": finding.nodes,
        "start_ns": finding.span_ns[0],
        "stop_ns": finding.span_ns[1],
        "packets": sum(incident.packets for incident, _ in finding.losses),
        "flows": len(flows),
        "top_flows": names,
        "pattern": pattern,
        "rules": [],
    }


def _lossy_eras(reader: Reader) -> Iterator[Reader]:
    """Judging an era takes a while, and a run may have hundreds."""
    if len(reader.manifest.eras) < 2 or len(
        reader.query("FROM unseen WHERE cause = 'digests-off'")
    ):
        return reader.eras()
    epochs = reader.query(_LOSSY_EPOCHS)[0].to_numpy()
    has_digests = reader.manifest.loss_capacity is not None
    return reader.eras(
        lambda first, end: not has_digests or any((epochs >= first) & (epochs < end))
    )


def _holds_up(finding: _Finding, link: outages.Seen) -> bool:
    """Trimmed headers that go round a loop overtake its queues each time, uncounted."""
    first_ns, last_ns = finding.span_ns
    is_meanwhile = first_ns < link.stop_ns and link.start_ns <= last_ns
    return finding.cause == "loop" and {*link.outage.nodes} <= {*finding.nodes} and is_meanwhile


def _findings(reader: Reader, baseline: bool) -> list[_Finding]:
    """Faults come first, and then in order of time."""
    seen = outages.joined(outages.read(reader)) if reader.recording.is_live and not baseline else []
    found = []
    for era in _lossy_eras(reader) if reader.manifest.flow_capacity is not None else ():
        judge = Judge(era)
        for incident in outages.absorb(seen, judge.incidents(baseline), judge.layout):
            losses = [(incident, judge.layout)]
            found.append(_Finding(incident.cause.word, incident.nodes, incident.span_ns, losses))
    slow = [] if baseline else slow_links(reader)
    if reader.trims:
        slow = [link for link in slow if not any(_holds_up(finding, link) for finding in found)]
    for fault in seen + slow:
        span_ns = fault.start_ns, fault.stop_ns
        found.append(_Finding(fault.outage.cause, fault.outage.nodes, span_ns, fault.losses, fault))
    return sorted(found, key=lambda finding: (not finding.is_fault, finding.span_ns))


def _is_chosen(nodes: Sequence[str], span_ns: tuple[int, int], selection: Selection) -> bool:
    """A chosen incident keeps its number, and its whole extent."""
    switch, since, until = (selection.parameters[key] for key in ("switch", "since", "until"))
    return switch in (None, *nodes) and span_ns[1] >= since and span_ns[0] < until


class Diagnosis:
    """A run is judged once, for any number of tables. `baseline` is LossRadar's method."""

    def __init__(self, reader: Reader, baseline: bool = False) -> None:
        if baseline or not len(reader.query("FROM outages LIMIT 1")):
            (caveats.require_digests if baseline else caveats.require_sketches)(reader)
        self._reader, self._baseline = reader, baseline

    @cached_property
    def _findings(self) -> list[_Finding]:
        return _findings(self._reader, self._baseline)

    def _incidents(
        self, chosen: Sequence[tuple[int, _Finding]], selection: Selection
    ) -> Iterator[Row]:
        reader, findings = self._reader, self._findings
        is_proved = not len(reader.query("FROM unproved_flows LIMIT 1"))
        has_probes = any(finding.seen for _, finding in chosen)
        doubts = rows_of(reader, _DOUBTED, run_parameters(reader)) if has_probes else []
        for number, finding in chosen:
            evidence = (
                _of_probes(finding.seen, doubts)
                if finding.seen
                else _of_losses(finding.losses[0][0], self._baseline, is_proved)
            )
            yield {"incident": number, "cause": finding.cause} | _summary(finding) | evidence
        if self._baseline:
            return
        incidents = [incident for finding in findings for incident, _ in finding.losses]
        layout = findings[0].losses[0][1] if findings and findings[0].losses else Layout(reader)
        resends = unexplained_resends(reader, layout, incidents)
        for number, row in enumerate(resends, len(findings) + 1):
            if _is_chosen(row["nodes"], (row["start_ns"], row["stop_ns"]), selection):
                yield row | {"incident": number}

    def table(self, selection: Selection, each: str, incident: int | None = None) -> pa.Table:
        reader, schemas = self._reader, {"incident": _INCIDENTS, "flow": _FLOWS, "packet": _PACKETS}
        if each not in schemas:
            raise InputError(f"each: {each!r} is none of {', '.join(schemas)}")
        if incident is not None and not 1 <= incident <= len(self._findings):
            count = len(self.table(Selection.of(reader), "incident"))
            if not 1 <= incident <= count:
                raise InputError(
                    f"incident: {reader.folder} has {count:,}, and no number {incident}"
                )
        chosen = [
            (number, finding)
            for number, finding in enumerate(self._findings, 1)
            if _is_chosen(finding.nodes, finding.span_ns, selection) and incident in (None, number)
        ]
        if each == "incident":
            rows = [
                r for r in self._incidents(chosen, selection) if incident in (None, r["incident"])
            ]
        else:
            rows = [
                {"incident": number, "cause": finding.cause} | row
                for number, finding in chosen
                for row in (_all_flows if each == "flow" else _all_packets)(finding)
            ]
        parameters = verdict_parameters(reader, selection)
        coverage.warn(reader, parameters, Subject.LOSSES)
        blurred_links(reader, selection, parameters)
        if times_ns := [end for _, finding in chosen for end in finding.span_ns]:
            skew.warn_of_clock_error(reader, min(times_ns), max(times_ns))
        return pa.Table.from_pylist(rows, schemas[each])
