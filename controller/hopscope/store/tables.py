"""The tables of a run, and their columns."""

from collections.abc import Iterable
from enum import Enum, auto

import pyarrow as pa

from hopscope.model.flow_key import ADDRESS_COLUMNS, DETAILS, FIVE_TUPLE
from hopscope.model.snapshot import PORT_COUNTERS


class Kind(Enum):
    INT = auto()
    COUNT = auto()  # may be unknown
    FLOAT = auto()
    BOUND = auto()  # a float that may be unknown, which NaN stands for
    BOOL = auto()
    NODE = auto()  # a name, or unknown
    JOB = auto()  # a name
    ADDRESS = auto()  # as text, or unknown
    STATUS = auto()
    OUTCOME = auto()
    EVENT = auto()
    TEXT = auto()  # may be None
    BYTES = auto()


def _key(names: Iterable[str], columns: str = "{0}", numbers: str = "INT") -> str:
    kinds = {name: "ADDRESS" if name in ADDRESS_COLUMNS else numbers for name in names}
    return ", ".join(f"{kind} {columns.format(name)}" for name, kind in kinds.items())


_FIVE, _RANGES = _key(FIVE_TUPLE), _key(FIVE_TUPLE, "{0}_first {0}_last")
_DETAILS = _key(DETAILS, numbers="COUNT")
_UNMEASURED = "max_queue_bytes", "drop_buffer"  # on a port whose queue nothing watches
_COUNTERS = ", ".join(f"{'COUNT' if n in _UNMEASURED else 'INT'} {n}" for n in PORT_COUNTERS)

# A table's columns in their order: a `Kind`, and the names of one or more columns of that kind.
_DECLARED = {
    "recording": """INT time_ns, TEXT time_base transport scheme clocks, INT captures payload_bytes,
        FLOAT sync_interval_ns sync_timeout_ns,
        BOOL starts_empty keeps_order has_pauses has_port_series has_flow_series""",
    "devices": "INT time_ns, NODE node, TEXT kind profile, BOOL has_queues drops_unseen",
    "wires": """INT time_ns, NODE node, INT port, NODE peer, INT peer_port, COUNT rate_bps,
        FLOAT delay_ns""",
    "routes": "INT time_ns, NODE switch, ADDRESS prefix, INT length port_group",
    "port_groups": "INT time_ns, NODE switch, INT port_group port shares",
    "acl_rules": f"INT time_ns rule, NODE switch, BOOL deny bypass, {_RANGES}",
    "hosts": "NODE name, ADDRESS address, BOOL meter, ADDRESS other_address, INT era",
    "switch_ports": "NODE switch, INT port, NODE peer, INT era",
    "blackboxes": "NODE switch",
    "links": "INT link, NODE from, INT port, NODE to",
    "epochs": "INT epoch start_ns stop_ns",
    "flowsets": "NODE switch, INT epoch, COUNT held, INT decoded, STATUS status",
    "flows": f"NODE switch, INT epoch, {_FIVE}, BOOL entered, COUNT packets bytes, {_DETAILS}",
    "link_epochs": "INT link epoch, COUNT sent lost, INT decoded intended extra, STATUS status",
    "lost_packets": f"""INT link epoch, {_FIVE}, COUNT ip_id, INT ttl serial time_ns, BOOL syn,
        {_DETAILS}, COUNT psn""",
    "link_delays": """INT link epoch, NODE receiver, INT packets,
        BOUND least_ns mean_ns most_ns bound_ns""",
    "denials": "INT link epoch, NODE switch, INT packets",
    "unseen": "TEXT cause, NODE node peer, COUNT start_ns stop_ns packets flows, TEXT detail",
    "unproved_flows": f"{_FIVE}, INT start_ns link",
    "lost_segments": f"{_FIVE}, COUNT ip_id, INT time_ns seq payload_bytes link",
    "late": "INT link first_epoch last_epoch packets",
    "ports": f"NODE switch, INT port epoch, {_COUNTERS}",
    "counters": "NODE switch, INT epoch, TEXT counter, INT index packets bytes",
    "port_pauses": "NODE node, INT port epoch paused_ns watchdog_drops",
    "outages": """INT epoch fault, TEXT cause, INT start_ns, COUNT stop_ns, TEXT node, COUNT port,
        TEXT peer, COUNT peer_port, TEXT found, COUNT found_port, TEXT evidence""",
    "repairs": """INT time_ns repair, TEXT action cause, NODE from, INT port, NODE to,
        TEXT dst reason""",
    "transfers": """INT id, NODE src dst, INT sport size_bytes start_ns, FLOAT ideal_fct_ns,
        BOOL is_ipv6""",
    "transfer_ends": """INT id, OUTCOME outcome, FLOAT elapsed_ns,
        INT acked_bytes resent_packets timeouts""",
    "transfer_delays": "INT id paused_ns limited_ns held_ns port_ns recovery_ns limit_bps",
    "transfer_hops": "INT id hop held_ns, FLOAT queue_ns",
    "jobs": "JOB job, INT flows",
    "job_transfers": "INT id, JOB job",
    "job_items": """JOB job, INT item iterations flows steps, TEXT collective algorithm,
        COUNT ranks size_bytes""",
    "job_messages": """INT id item iteration connection port, COUNT step arrival_ns,
        FLOAT sending_ns return_ns""",
    "job_steps": """INT step, JOB job, INT item iteration, NODE host, COUNT processor,
        INT needed ready_ns start_ns stop_ns, TEXT name""",
    "job_waits": "INT step, EVENT event, INT source",
    "pauses": "NODE node, INT port priority time_ns, BOOL paused",
    "records": """NODE host, TEXT transport, ADDRESS src dst, INT sport,
        COUNT dport qp peer_qp isn part, INT start_ns stop_ns packets, BOOL complete, TEXT version,
        BYTES setup log""",
    "recorders": "NODE host, INT start_ns stop_ns",
    "round_trips": "FLOAT least_ns most_ns, INT packets",
    "port_series": """INT time_ns, NODE node, INT port, NODE peer, INT queue_bytes,
        FLOAT rate_bps utilisation paused""",
    "flow_series": "INT time_ns id rate_bps, FLOAT goodput_bps, COUNT window_bytes rtt_ns",
    "clock_epochs": "NODE node, INT epoch, COUNT epsilon_ns run_error_ns",
    "clock_plans": """INT plan time_ns, NODE node parent backup_parent, COUNT depth backup_depth,
        TEXT role, BOOL protected""",
    "clock_samples": """INT time_ns, NODE node root, COUNT depth, BOUND epsilon_ns most_epsilon_ns,
        BOOL protected on_backup cut_off""",
    "clock_syncs": "INT time_ns, NODE node, BOUND before_ns after_ns, FLOAT correction_ns",
    "clock_events": "INT time_ns, NODE node, TEXT event, COUNT port",
    "clock_failures": "INT time_ns plan, TEXT kind what, INT cut_off",
    "clock_outages": """NODE node, INT start_ns stop_ns, BOUND most_epsilon_ns,
        BOOL protected cut_off, TEXT ended_by""",
}
TABLES = {
    table: {name: Kind[kind] for kind, *names in map(str.split, text.split(",")) for name in names}
    for table, text in _DECLARED.items()
}

TYPES = {Kind.INT: "int64", Kind.COUNT: "int64", Kind.BOOL: "bool", Kind.BYTES: "binary"}
TYPES |= dict.fromkeys((Kind.FLOAT, Kind.BOUND), "float64")


def schema(table: str) -> pa.Schema:
    return pa.schema({name: TYPES.get(kind, "string") for name, kind in TABLES[table].items()})


def no_rows(table: str) -> str:
    """SQL for its columns alone."""
    types = {"int64": "BIGINT", "double": "DOUBLE", "bool": "BOOLEAN", "string": "VARCHAR"}
    types["binary"] = "BLOB"
    columns = (f'NULL::{types[str(field.type)]} AS "{field.name}"' for field in schema(table))
    return f"SELECT {', '.join(columns)} WHERE false"


def latest(table: str) -> str:
    """SQL for a table that describes the fabric, as it was when the controller last started."""
    return f"(FROM {table} WHERE time_ns = (SELECT max(time_ns) FROM recording))"
