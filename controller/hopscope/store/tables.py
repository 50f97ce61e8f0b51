"""The tables of a run, and how decoded numbers become their columns."""

from collections.abc import Iterable, Sequence, Sized
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hopscope.model.flow_key import ADDRESS_FIELDS, FIVE_TUPLE, FLOW_KEY, KeyLayout
from hopscope.model.records import OUTCOMES, UNKNOWN, Rows, Status
from hopscope.model.snapshot import PORT_COUNTERS
from hopscope.store.manifest import Manifest


class Kind(Enum):
    INT = auto()
    COUNT = auto()  # may be unknown
    FLOAT = auto()
    BOUND = auto()  # a float that may be unknown, which NaN stands for
    BOOL = auto()
    NODE = auto()  # a name, or unknown
    JOB = auto()  # a name
    ADDRESS = auto()  # text, which has room for IPv6
    STATUS = auto()
    OUTCOME = auto()
    TEXT = auto()  # may be None


def _ints(*names: str) -> dict[str, Kind]:
    return dict.fromkeys(names, Kind.INT)


def _key_columns(layout: KeyLayout) -> dict[str, Kind]:
    return {name: Kind.ADDRESS if name in ADDRESS_FIELDS else Kind.INT for name in layout}


def _bools(*names: str) -> dict[str, Kind]:
    return dict.fromkeys(names, Kind.BOOL)


_KEY = _key_columns(FLOW_KEY)
_RANGES = {
    f"{name}_{end}": kind
    for name, kind in _key_columns(FIVE_TUPLE).items()
    for end in ("first", "last")
}

TABLES: dict[str, dict[str, Kind]] = {
    "recording": {
        "time_ns": Kind.INT,
        **dict.fromkeys(("time_base", "transport", "scheme", "clocks"), Kind.TEXT),
        **_ints("captures", "payload_bytes"),
        **dict.fromkeys(("sync_interval_ns", "sync_timeout_ns"), Kind.FLOAT),
        **_bools("starts_empty", "keeps_order", "has_pauses", "has_port_series", "has_flow_series"),
    },
    "devices": {"time_ns": Kind.INT, "node": Kind.NODE, "kind": Kind.TEXT, "profile": Kind.TEXT}
    | _bools("has_queues", "drops_unseen"),
    "wires": {"time_ns": Kind.INT, "node": Kind.NODE, "port": Kind.INT, "peer": Kind.NODE}
    | {"peer_port": Kind.INT, "rate_bps": Kind.COUNT, "delay_ns": Kind.FLOAT},
    "routes": {"time_ns": Kind.INT, "switch": Kind.NODE, "prefix": Kind.ADDRESS}
    | _ints("length", "port_group"),
    "port_groups": {"time_ns": Kind.INT, "switch": Kind.NODE}
    | _ints("port_group", "port", "shares"),
    "acl_rules": _ints("time_ns", "rule")
    | {"switch": Kind.NODE}
    | _bools("deny", "bypass")
    | _RANGES,
    "hosts": {"name": Kind.NODE, "address": Kind.ADDRESS, "meter": Kind.BOOL},
    "switch_ports": {"switch": Kind.NODE, "port": Kind.INT, "peer": Kind.NODE},
    "blackboxes": {"switch": Kind.NODE},
    "links": {"link": Kind.INT, "from": Kind.NODE, "port": Kind.INT, "to": Kind.NODE},
    "epochs": _ints("epoch", "start_ns", "stop_ns"),
    "flowsets": {
        "switch": Kind.NODE,
        "epoch": Kind.INT,
        "held": Kind.COUNT,
        "decoded": Kind.INT,
        "status": Kind.STATUS,
    },
    "flows": {
        "switch": Kind.NODE,
        "epoch": Kind.INT,
        **_KEY,
        "entered": Kind.BOOL,
        "packets": Kind.COUNT,
        "bytes": Kind.COUNT,
    },
    "link_epochs": {
        **_ints("link", "epoch"),
        "sent": Kind.COUNT,
        "lost": Kind.COUNT,
        **_ints("decoded", "intended", "extra"),
        "status": Kind.STATUS,
    },
    "lost_packets": {
        **_ints("link", "epoch"),
        **_KEY,
        **_ints("ip_id", "ttl", "serial", "time_ns"),
        "syn": Kind.BOOL,
    },
    "link_delays": {
        **_ints("link", "epoch"),
        "receiver": Kind.NODE,
        "packets": Kind.INT,
        **dict.fromkeys(("least_ns", "mean_ns", "most_ns", "bound_ns"), Kind.BOUND),
    },
    "denials": {**_ints("link", "epoch"), "switch": Kind.NODE, "packets": Kind.INT},
    "unseen": {
        "cause": Kind.TEXT,
        **dict.fromkeys(("node", "peer"), Kind.NODE),
        **dict.fromkeys(("start_ns", "stop_ns", "packets", "flows"), Kind.COUNT),
        "detail": Kind.TEXT,
    },
    "unproved_flows": {**_key_columns(FIVE_TUPLE), "start_ns": Kind.INT},
    "late": _ints("link", "first_epoch", "last_epoch", "packets"),
    "ports": {"switch": Kind.NODE, **_ints("port", "epoch", *PORT_COUNTERS)}
    | dict.fromkeys(("max_queue_bytes", "drop_buffer"), Kind.COUNT),
    "counters": {
        "switch": Kind.NODE,
        "epoch": Kind.INT,
        "counter": Kind.TEXT,
        **_ints("index", "packets", "bytes"),
    },
    "port_pauses": {"node": Kind.NODE, **_ints("port", "epoch", "paused_ns", "watchdog_drops")},
    "repairs": {
        **_ints("time_ns", "repair"),
        **dict.fromkeys(("action", "cause"), Kind.TEXT),
        "from": Kind.NODE,
        "port": Kind.INT,
        "to": Kind.NODE,
        **dict.fromkeys(("dst", "reason"), Kind.TEXT),
    },
    "transfers": {
        "id": Kind.INT,
        "src": Kind.NODE,
        "dst": Kind.NODE,
        **_ints("sport", "size_bytes", "start_ns"),
        "ideal_fct_ns": Kind.FLOAT,
    },
    "transfer_ends": {
        "id": Kind.INT,
        "outcome": Kind.OUTCOME,
        "elapsed_ns": Kind.FLOAT,
        **_ints("acked_bytes", "resent_packets", "timeouts"),
    },
    "transfer_delays": _ints(
        "id", "paused_ns", "limited_ns", "held_ns", "port_ns", "recovery_ns", "limit_bps"
    ),
    "transfer_hops": {**_ints("id", "hop", "held_ns"), "queue_ns": Kind.FLOAT},
    "jobs": {"job": Kind.JOB, "flows": Kind.INT},
    "job_transfers": {"id": Kind.INT, "job": Kind.JOB},
    "pauses": {"node": Kind.NODE, **_ints("port", "priority", "time_ns"), "paused": Kind.BOOL},
    "round_trips": {"least_ns": Kind.FLOAT, "most_ns": Kind.FLOAT, "packets": Kind.INT},
    "port_series": {
        "time_ns": Kind.INT,
        "node": Kind.NODE,
        "port": Kind.INT,
        "peer": Kind.NODE,
        "queue_bytes": Kind.INT,
        **dict.fromkeys(("rate_bps", "utilisation", "paused"), Kind.FLOAT),
    },
    "flow_series": {
        **_ints("time_ns", "id", "rate_bps"),
        "goodput_bps": Kind.FLOAT,
        "window_bytes": Kind.COUNT,
        "rtt_ns": Kind.COUNT,
    },
    "clock_epochs": {
        "node": Kind.NODE,
        "epoch": Kind.INT,
        **dict.fromkeys(("epsilon_ns", "run_error_ns"), Kind.COUNT),
    },
    "clock_plans": {
        **_ints("plan", "time_ns"),
        **dict.fromkeys(("node", "parent", "backup_parent"), Kind.NODE),
        **dict.fromkeys(("depth", "backup_depth"), Kind.COUNT),
        "role": Kind.TEXT,
        "protected": Kind.BOOL,
    },
    "clock_samples": {
        "time_ns": Kind.INT,
        **dict.fromkeys(("node", "root"), Kind.NODE),
        "depth": Kind.COUNT,
        **dict.fromkeys(("epsilon_ns", "most_epsilon_ns"), Kind.BOUND),
        **_bools("protected", "on_backup", "cut_off"),
    },
    "clock_syncs": {
        "time_ns": Kind.INT,
        "node": Kind.NODE,
        **dict.fromkeys(("before_ns", "after_ns"), Kind.BOUND),
        "correction_ns": Kind.FLOAT,
    },
    "clock_events": {
        "time_ns": Kind.INT,
        "node": Kind.NODE,
        "event": Kind.TEXT,
        "port": Kind.COUNT,
    },
    "clock_failures": {
        **_ints("time_ns", "plan"),
        "kind": Kind.TEXT,
        "what": Kind.TEXT,
        "cut_off": Kind.INT,
    },
    "clock_outages": {
        "node": Kind.NODE,
        **_ints("start_ns", "stop_ns"),
        "most_epsilon_ns": Kind.BOUND,
        **_bools("protected", "cut_off"),
        "ended_by": Kind.TEXT,
    },
}

_TYPES = {Kind.INT: "int64", Kind.COUNT: "int64", Kind.BOOL: "bool"}
_TYPES |= dict.fromkeys((Kind.FLOAT, Kind.BOUND), "float64")


def schema(table: str) -> pa.Schema:
    return pa.schema({name: _TYPES.get(kind, "string") for name, kind in TABLES[table].items()})


def latest(table: str) -> str:
    """SQL for a table that describes the fabric, as it was when the controller last started."""
    return f"(FROM {table} WHERE time_ns = (SELECT max(time_ns) FROM recording))"


def _to_arrow(kind: Kind, values: NDArray[Any], manifest: Manifest) -> pa.Array:
    if kind is Kind.TEXT:
        return pa.array(values, "string")
    if kind is Kind.ADDRESS:
        distinct, places = np.unique(values, return_inverse=True)
        octets = (pa.array(distinct >> shift & 255).cast("string") for shift in (24, 16, 8, 0))
        return pc.binary_join_element_wise(*octets, ".").take(places)
    words = {
        Kind.NODE: manifest.nodes,
        Kind.JOB: manifest.jobs,
        Kind.STATUS: [status.name.lower() for status in Status],
        Kind.OUTCOME: OUTCOMES,
    }
    if kind in words:
        return pa.array(words[kind], "string").take(pa.array(values, mask=values == UNKNOWN))
    if kind is Kind.BOUND:
        return pa.array(values, mask=np.isnan(values))
    return pa.array(values, mask=values == UNKNOWN if kind is Kind.COUNT else None)


def count_rows(rows: Rows) -> int:
    columns = rows.columns.values()
    return max(
        (len(c) for c in columns if isinstance(c, Sized) and not isinstance(c, str)), default=1
    )


def to_table(name: str, chunks: Sequence[Rows], manifest: Manifest) -> pa.Table:
    ends = np.cumsum([0, *map(count_rows, chunks)]).tolist()
    columns = {}
    for column, kind in TABLES[name].items():
        values = np.empty(ends[-1], "object" if kind is Kind.TEXT else _TYPES.get(kind, "int64"))
        for rows, first, last in zip(chunks, ends, ends[1:], strict=False):
            values[first:last] = rows.columns[column]
        columns[column] = _to_arrow(kind, values, manifest)
    return pa.table(columns)


def to_tables(rows: Iterable[Rows], manifest: Manifest) -> dict[str, pa.Table]:
    chunks: dict[str, list[Rows]] = {}
    for chunk in filter(count_rows, rows):
        chunks.setdefault(chunk.table, []).append(chunk)
    return {name: to_table(name, chunks[name], manifest) for name in chunks}
