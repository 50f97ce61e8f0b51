"""Splits a flow's time above its ideal into parts, each with its place. See docs/diagnosis.md.

The sender's NIC times its own waits. What it cannot place is shared out by what the switches say.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from hopscope.analyse import caveats, coverage, skew
from hopscope.analyse.connection_losses import loss_words, lost_by_connection
from hopscope.analyse.diagnose.slow_links import slow_ways
from hopscope.analyse.flow_hops import Hop, Surroundings
from hopscope.analyse.layout import Layout
from hopscope.analyse.paths import path_rows
from hopscope.analyse.rerun.connections import require_records
from hopscope.analyse.rerun.queues import Fabric
from hopscope.analyse.selection import Selection
from hopscope.analyse.tcp.why_slow import tcp_parts
from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.gaps import Subject
from hopscope.store.key_columns import ADDRESSED_TRANSFERS
from hopscope.store.reader import Reader

_NAMED_RIVALS = 10
_SCHEMA = pa.schema(
    {"part": "string", "from": "string", "to": "string", "time_ns": "int64", "share": "float64"}
    | {
        "basis": "string",
        "detail": "string",
        "rivals": "int64",
        "top_rivals": pa.list_(pa.string()),
    }
    | {"id": "int64", "src": "string", "dst": "string", "sport": "int64", "outcome": "string"}
    | dict.fromkeys(("size_bytes", "elapsed_ns", "ideal_ns"), "int64")
    | {"reason": "string", "dport": "int64"}
)

# A flow that did not finish is held against the ideal of what it did deliver.
_SLOWEST = f"""
    SELECT * EXCLUDE (src, dst, outer_src, outer_dst, src_host, dst_host, elapsed_ns),
           src_host AS src, dst_host AS dst,
           ceil(e.elapsed_ns)::BIGINT AS elapsed_ns,
           start_ns + ceil(e.elapsed_ns)::BIGINT AS stop_ns,
           ceil(ideal_fct_ns * acked_bytes / size_bytes)::BIGINT AS ideal_ns
    FROM (FROM {ADDRESSED_TRANSFERS} WHERE {{which}}) LEFT JOIN transfer_ends e USING (id)
    LEFT JOIN transfer_delays USING (id)
    ORDER BY e.elapsed_ns / ideal_fct_ns DESC NULLS LAST, id LIMIT 1
"""


@dataclass(frozen=True)
class _Part:
    name: str
    hop: Hop | None
    time_ns: float
    basis: str
    detail: str = ""


def _choose(reader: Reader, flow: int | str | None) -> dict[str, Any]:
    selection = Selection.of(reader, flow=flow)
    tests = [test for test in selection.packet_tests if not test.startswith("dport")]
    if str(flow).isdecimal():
        tests, selection.parameters["id"] = ["id = $id"], int(str(flow))
    sql = _SLOWEST.format(which=" AND ".join(tests) or "true")
    found = reader.query(sql, selection.parameters).to_pylist()
    if (
        not found and "sport" in selection.parameters and "id" not in selection.parameters
    ):  # it may be a flow of ACKs
        back = {"src": selection.parameters["dst"], "dst": selection.parameters["src"]}
        found = reader.query(sql, selection.parameters | back).to_pylist()
    if not found:
        which = "no flow" if flow is None else f"no flow {flow}"
        raise InputError(f"flow: {reader.folder} has {which} from a sender of ours")
    if found[0]["elapsed_ns"] is None:
        raise InputError(
            f"flow: {found[0]['id']} is still under way, and its NIC reports at its end"
        )
    if found[0]["held_ns"] is None and reader.recording.transport != "tcp":
        raise InputError(
            f"{reader.folder}: its NICs timed no delays, since it is from before they did"
        )
    return dict(found[0])


def _shares(total: float, weights: Sequence[float]) -> list[float]:
    return [total * weight / (sum(weights) or 1) for weight in weights]


def _within_excess(flow: dict[str, Any]) -> dict[str, float]:
    """The ideal already has the wait for a link that is slower than the NIC."""
    names = "held_ns", "limited_ns", "port_ns", "recovery_ns", "paused_ns"
    times = {name: float(flow[name]) for name in names}
    over = sum(times.values()) - max(flow["elapsed_ns"] - flow["ideal_ns"], 0)
    for name in names:
        spared = min(max(over, 0), times[name])
        times[name], over = times[name] - spared, over - spared
    times["fabric_ns"] = 0
    # The NIC's timers are each rounded, and so little is no time in the fabric.
    rest = "fabric_ns" if -over > len(names) else max(times, key=times.__getitem__)
    times[rest] += max(-over, 0)
    return times


def _stamped(
    records: dict[int, dict[str, Any]], steps: Sequence[list[Hop]], column: str
) -> list[float]:
    """What INT has for each step, shared among its links by their packets and their queues."""
    found = []
    for number, hops in enumerate(steps):
        weights = [hop.share * (hop.queue_ns + 1) for hop in hops]
        found += _shares(records.get(number, {}).get(column, 0), weights)
    return found


def _at_switches(
    records: dict[int, dict[str, Any]], steps: Sequence[list[Hop]], held_ns: float, fabric_ns: float
) -> Iterator[_Part]:
    """`records` are the flow's sums of INT, by hop."""
    hops = [hop for step in steps for hop in step]
    queues, followed = (_stamped(records, steps, column) for column in ("queue_ns", "held_ns"))
    has_int = any(queues)
    queues = queues if has_int else [hop.share * hop.queue_ns for hop in hops]
    weights = [q / (1 - min(hop.paused_share, 0.999)) for q, hop in zip(queues, hops, strict=True)]

    # No packet waits longer than the deepest queue takes.
    waits = _shares(fabric_ns, weights)
    waits = [min(wait, hop.queue_ns + hop.paused_ns) for wait, hop in zip(waits, hops, strict=True)]
    holds = _shares(held_ns, followed if any(followed) else weights)
    are_sole = [len(step) == 1 for step in steps for _ in step]
    for hop, wait, hold, is_sole in zip(hops, waits, holds, are_sole, strict=True):
        sending = 1 - hop.paused_share
        yield _Part("queueing", hop, wait * sending, "int" if is_sole and has_int else "ports")
        basis = "int" if is_sole and (has_int or any(followed)) else "ports"
        yield _Part("congestion-control", hop, hold * sending, basis)
        yield _Part("pause", hop, (wait + hold) * hop.paused_share, "ports")
    unplaced = "not placed: on its ACKs' way, or in a queue that reported too little"
    yield _Part("queueing", None, fabric_ns - sum(waits), "rest", unplaced)
    yield _Part(
        "congestion-control", None, held_ns - sum(holds), "nic", "no switch of ours had a queue"
    )


def _unlisted(reader: Reader, flow: dict[str, Any], time_ns: float) -> Iterator[_Part]:
    """Where no digest has a packet of it, the flowsets may still say where they went."""
    name = f"{flow['src']}:{flow['dst']}:{flow['sport']}"
    rows = list(path_rows(reader, Selection.of(reader, flow=name)))
    if denied := next((row["at"] for row in rows if row["state"] == "denied"), None):
        yield _Part(
            "retransmission", None, time_ns, "nic", f"the planned ACL denies it at {denied[0]}"
        )
    elif reader.manifest.loss_capacity is None:
        yield _Part("retransmission", None, time_ns, "nic", "digests are off; see `path --loss`")
    else:
        yield _Part("retransmission", None, time_ns, "nic", "no digest lists a packet of it")


def _retransmission(
    reader: Reader, layout: Layout, flow: dict[str, Any], time_ns: float
) -> Iterator[_Part]:
    if not time_ns:
        return
    connection = frozenset((flow["src"], flow["dst"])), flow["sport"]
    lost = lost_by_connection(reader, layout, flow["start_ns"], flow["stop_ns"]).get(connection, {})
    shares = _shares(time_ns, [causes.total() for causes in lost.values()])
    for (ends, causes), share in zip(lost.items(), shares, strict=True):
        yield _Part("retransmission", Hop(*ends), share, "digests", loss_words(causes))
    if not lost:
        yield from _unlisted(reader, flow, time_ns)


def _explained(part: _Part, around: Surroundings) -> tuple[_Part, list[str]]:
    """With the flows that it competed with."""
    if part.hop is None or part.name == "rate-limit":
        return part, []
    if part.name == "pause":
        if (root := around.root_of_pause(part.hop)) is None:
            return replace(
                part, detail="the pauses go round in a circle, or come from a blackbox"
            ), []
        return replace(part, detail=f"it spread from the full queue of {root}"), around.rivals(root)
    is_shared = part.name != "retransmission" or "congestion" in part.detail
    return part, around.rivals(part.hop) if is_shared else []


def why_slow(
    reader: Reader, chosen: int | str | None, own_fabric: Callable[[], Fabric | None]
) -> pa.Table:
    if (is_tcp := reader.recording.transport == "tcp") or reader.manifest.target == "record":
        require_records(reader)
        simulated = _choose(reader, chosen) if is_tcp else None
        return pa.Table.from_pylist(tcp_parts(reader, chosen, simulated, own_fabric), _SCHEMA)
    caveats.require_sketches(reader)
    flow, layout = _choose(reader, chosen), Layout(reader)
    around, times = Surroundings(reader, layout, flow), _within_excess(flow)
    ((nic,), *steps), follows_int = around.ways()
    stamped = reader.query("FROM transfer_hops WHERE id = $id", flow).to_pylist()
    records = {row["hop"]: row for row in stamped if follows_int}
    limit = f"it is limited to {units.format_rate(flow['limit_bps'])}"
    parts = [
        _Part("queueing", nic, times["port_ns"], "nic"),
        _Part("pause", nic, times["paused_ns"], "nic"),
        _Part("rate-limit", nic, times["limited_ns"], "nic", limit),
        *_retransmission(reader, layout, flow, times["recovery_ns"]),
        *_at_switches(records, steps, times["held_ns"], times["fabric_ns"]),
    ]
    parts.sort(key=lambda part: -part.time_ns)
    # Rounding the running sum keeps the total.
    whole_ns = np.diff(np.rint(np.cumsum([part.time_ns for part in parts])), prepend=0).astype(int)
    slow: dict[object, float] = {
        way[:2]: way.share for way in slow_ways(reader, flow["start_ns"], flow["stop_ns"])
    }
    rows = []
    for timed, time_ns in zip(parts, whole_ns.tolist(), strict=True):
        if time_ns > 0:
            part, rivals = _explained(timed, around)
            ends = (part.hop.source, part.hop.target) if part.hop else (None, None)
            if ends in slow and not part.detail:
                part = replace(
                    part, detail=f"the link is degraded, to {slow[ends]:.0%} of its rate or less"
                )
            rows.append(
                flow
                | {"part": part.name, "from": ends[0], "to": ends[1], "time_ns": time_ns}
                | {"share": time_ns / whole_ns.sum(), "basis": part.basis, "detail": part.detail}
                | {"rivals": len(rivals), "top_rivals": rivals[:_NAMED_RIVALS]}
            )
    since_ns, until_ns = flow["start_ns"], flow["stop_ns"] + 1
    error_ns = max(skew.errors_ns(reader, since_ns, until_ns).values(), default=0)
    around_it = {"since": since_ns - error_ns, "until": until_ns + error_ns}
    coverage.warn(reader, around_it, Subject.FLOWS)
    return pa.Table.from_pylist(rows, _SCHEMA)
