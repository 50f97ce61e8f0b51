"""The tables of a run, and how decoded numbers become their columns."""

from collections.abc import Sequence, Sized
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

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


_FIVE_TUPLE = {"src": Kind.ADDRESS, "dst": Kind.ADDRESS, **_ints("proto", "sport", "dport")}

TABLES: dict[str, dict[str, Kind]] = {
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
        **_FIVE_TUPLE,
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
        **_FIVE_TUPLE,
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
    "unproved_flows": {**_FIVE_TUPLE, "start_ns": Kind.INT},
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
        **dict.fromkeys(("protected", "on_backup", "cut_off"), Kind.BOOL),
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
        **dict.fromkeys(("protected", "cut_off"), Kind.BOOL),
        "ended_by": Kind.TEXT,
    },
}

_TYPES = {Kind.INT: "int64", Kind.COUNT: "int64", Kind.BOOL: "bool"}
_TYPES |= dict.fromkeys((Kind.FLOAT, Kind.BOUND), "float64")


def schema(table: str) -> pa.Schema:
    return pa.schema({name: _TYPES.get(kind, "string") for name, kind in TABLES[table].items()})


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
