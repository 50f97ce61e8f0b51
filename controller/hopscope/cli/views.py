"""How each answer looks as a table. JSON and CSV have every column, unrounded."""

from collections.abc import Callable

from hopscope.cli.output import Columns, Row

_PROTOCOLS = {1: "icmp", 6: "tcp", 17: "udp"}

Cell = Callable[[Row], object]


def _text(key: str) -> Cell:
    return lambda row: "-" if row[key] is None else row[key]


def _number(key: str, style: str = ",") -> Cell:
    return lambda row: "-" if row[key] is None else format(row[key], style)


def _at_least(key: str) -> Cell:
    return lambda row: f"{'>=' if row[key] is None else ''}{row[f'min_{key}']:,}"


def _microseconds(key: str) -> Cell:
    return lambda row: "-" if row[key] is None else f"{row[key] / 1000:,.3f}"


def _gigabits(key: str) -> Cell:
    return lambda row: f"{row[key] / 1e9:,.3f}"


def _with_margin(key: str) -> Cell:
    def cell(row: Row) -> str:
        mean, high = _number(key, ",.2f")(row), row[f"{key}_high"]
        return f"{mean}" if high is None else f"{mean} +- {high - row[key]:,.2f}"

    return cell


def _yes_or_no(key: str) -> Cell:
    return lambda row: "yes" if row[key] else "no"


_FIVE_TUPLE: Columns = {
    "src": lambda row: row["src_host"] or row["src"],
    "dst": lambda row: row["dst_host"] or row["dst"],
    "proto": lambda row: _PROTOCOLS.get(row["proto"], row["proto"]),
    ">sport": _text("sport"),
    ">dport": _text("dport"),
}

FLOWS: Columns = {
    "switch": _text("switch"),
    **_FIVE_TUPLE,
    ">packets": _at_least("packets"),
    ">bytes": _at_least("bytes"),
    "complete": _yes_or_no("complete"),
}

LOSS: Columns = {
    "from": _text("from"),
    "to": _text("to"),
    ">port": _text("port"),
    ">sent": _number("sent"),
    ">lost": _number("lost"),
    ">decoded": _number("decoded"),
    ">unknown epochs": _number("unknown_epochs"),
    "complete": _yes_or_no("complete"),
}

LOST_PACKETS: Columns = {
    ">time (us)": _microseconds("time_ns"),
    "from": _text("from"),
    "to": _text("to"),
    **_FIVE_TUPLE,
    ">ip id": _text("ip_id"),
    ">ttl": _text("ttl"),
}

FCT: Columns = {
    "size": _text("size"),
    ">flows": _number("flows"),
    ">unfinished": _number("unfinished"),
    ">p50 (us)": _microseconds("fct_p50_ns"),
    ">p99 (us)": _microseconds("fct_p99_ns"),
    ">slowdown p50": _number("slowdown_p50", ",.2f"),
    ">p95": _number("slowdown_p95", ",.2f"),
    ">p99": _number("slowdown_p99", ",.2f"),
}

FCT_STEPS: Columns = {"size": _text("size"), ">largest": _number("largest_bytes"), **FCT}

JOBS: Columns = {
    "job": _text("job"),
    ">flows": _number("flows"),
    ">finished": _number("finished"),
    ">start (us)": _microseconds("start_ns"),
    ">stop (us)": _microseconds("stop_ns"),
    ">completion time (us)": _microseconds("jct_ns"),
}

PORT_SERIES: Columns = {
    ">time (us)": _microseconds("time_ns"),
    "node": _text("node"),
    ">port": _text("port"),
    "peer": _text("peer"),
    ">queue": _number("queue_bytes"),
    ">rate (Gbit/s)": _gigabits("rate_bps"),
    ">utilisation": _number("utilisation", ".1%"),
    ">paused": _number("paused", ".1%"),
}

FLOW_SERIES: Columns = {
    ">time (us)": _microseconds("time_ns"),
    "src": _text("src"),
    "dst": _text("dst"),
    ">sport": _text("sport"),
    ">rate (Gbit/s)": _gigabits("rate_bps"),
    ">goodput (Gbit/s)": _gigabits("goodput_bps"),
    ">window": _number("window_bytes"),
    ">rtt (us)": _microseconds("rtt_ns"),
}

PAUSES: Columns = {
    "node": _text("node"),
    ">port": _text("port"),
    ">priority": _text("priority"),
    ">pauses": _number("pauses"),
    ">paused (us)": _microseconds("paused_ns"),
    ">longest (us)": _microseconds("longest_ns"),
    ">first (us)": _microseconds("first_ns"),
}


def sweep(names: list[str]) -> Columns:
    """The table has a column for each setting that varies, ahead of `size`."""
    return {
        **{name: _text(name) for name in names[: names.index("size") + 1]},
        **{f">{name}": _number(name) for name in ("seeds", "flows", "unfinished")},
        ">slowdown p50": _with_margin("slowdown_p50"),
        ">p95": _with_margin("slowdown_p95"),
        ">p99": _with_margin("slowdown_p99"),
    }


FLOW_TIMES: Columns = {
    "src": _text("src"),
    "dst": _text("dst"),
    ">sport": _text("sport"),
    ">bytes": _number("size_bytes"),
    ">start (us)": _microseconds("start_ns"),
    ">fct (us)": _microseconds("fct_ns"),
    ">slowdown": _number("slowdown", ",.2f"),
    "outcome": _text("outcome"),
}


def _drops(row: Row) -> str:
    counts = {key.removeprefix("drop_"): row[key] for key in row if key.startswith("drop_")}
    return ", ".join(f"{reason} {count:,}" for reason, count in counts.items() if count) or "-"


PORTS: Columns = {
    "switch": _text("switch"),
    ">port": _text("port"),
    "peer": _text("peer"),
    ">rx packets": _number("rx_packets"),
    ">tx packets": _number("tx_packets"),
    ">tx bytes": _number("tx_bytes"),
    ">deepest queue": _number("max_queue_bytes"),
    "complete": _yes_or_no("complete"),
    "drops": _drops,
}
