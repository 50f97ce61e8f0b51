"""How each answer looks as a table. JSON and CSV have every column, unrounded."""

from typing import Any

from hopscope.cli.output import Cell, Columns, Row, text


def number(key: str, style: str = ",") -> Cell:
    return lambda row: "-" if row[key] is None else format(row[key], style)


def _at_least(key: str) -> Cell:
    return lambda row: f"{'>=' if row[key] is None else ''}{row[f'min_{key}']:,}"


def microseconds(key: str) -> Cell:
    return lambda row: "-" if row[key] is None else f"{row[key] / 1000:,.3f}"


def _gigabits(key: str) -> Cell:
    return lambda row: f"{row[key] / 1e9:,.3f}"


def _with_margin(key: str, unit: float = 1, style: str = ",.2f") -> Cell:
    def cell(row: Row) -> str:
        if (mean := row[key]) is None:
            return "-"
        high = row.get(f"{key}_high")
        return f"{mean / unit:{style}}" + (f" +- {(high - mean) / unit:{style}}" if high else "")

    return cell


def yes_or_no(key: str) -> Cell:
    return lambda row: "yes" if row[key] else "no"


def plain(answer: Any) -> Columns:
    """Every column as it is, with numbers to the right."""
    numeric = ("int", "uint", "float", "double", "decimal")
    return {
        ">" * str(field.type).startswith(numeric) + field.name: text(field.name)
        for field in answer.schema
    }


def _protocol(row: Row) -> object:
    from hopscope.model.flow_key import PROTOCOLS

    return PROTOCOLS.get(row["proto"], row["proto"])


def _end(end: str) -> Cell:
    """The hosts of a tunnelled flow are its tunnel's ends, so their names would mislead."""
    return lambda row: row[end] if row[f"outer_{end}"] else row[f"{end}_host"] or row[end]


FLOW: Columns = {
    "src": _end("src"),
    "dst": _end("dst"),
    "proto": _protocol,
    ">sport": text("sport"),
    ">dport": text("dport"),
}

FLOWS: Columns = {
    "switch": text("switch"),
    **FLOW,
    ">packets": _at_least("packets"),
    ">bytes": _at_least("bytes"),
    "complete": yes_or_no("complete"),
}

FLOW_TOTALS: Columns = {
    **FLOW,
    ">packets": _at_least("packets"),
    ">bytes": _at_least("bytes"),
    ">lost": lambda row: (
        ">=" * (row["lost"] is not None and not row["lost_complete"]) + str(number("lost")(row))
    ),
    ">fct (us)": microseconds("fct_ns"),
    ">slowdown": number("slowdown", ",.2f"),
    "jobs": lambda row: " ".join(row["jobs"]) or "-",
}

LOSS: Columns = {
    "from": text("from"),
    "to": text("to"),
    ">port": text("port"),
    ">sent": number("sent"),
    ">lost": number("lost"),
    ">decoded": number("decoded"),
    ">unknown epochs": number("unknown_epochs"),
    "complete": yes_or_no("complete"),
}

COVERAGE: Columns = {
    "cause": text("cause"),
    "where": lambda row: ":".join(filter(None, (row["node"], row["peer"]))) or "everywhere",
    ">from (us)": microseconds("start_ns"),
    ">to (us)": microseconds("stop_ns"),
    ">packets": number("packets"),
    ">flows": number("flows"),
    "hides": lambda row: " ".join(row["hides"]),
    "detail": text("detail"),
}

_LOST_PACKETS: Columns = {
    ">time (us)": microseconds("time_ns"),
    "from": text("from"),
    "to": text("to"),
    **FLOW,
    ">ip id": text("ip_id"),
    ">ttl": text("ttl"),
}


def lost_packets(answer: Any) -> Columns:
    has_segments = answer["seq"].null_count < len(answer)
    segment = {">seq": text("seq"), ">payload": number("payload_bytes")}
    return {**_LOST_PACKETS, **(segment if has_segments else {})}


FCT: Columns = {
    "size": text("size"),
    ">flows": number("flows"),
    ">unfinished": number("unfinished"),
    ">p50 (us)": microseconds("fct_p50_ns"),
    ">p99 (us)": microseconds("fct_p99_ns"),
    ">slowdown p50": number("slowdown_p50", ",.2f"),
    ">p95": number("slowdown_p95", ",.2f"),
    ">p99": number("slowdown_p99", ",.2f"),
}

FCT_STEPS: Columns = {"size": text("size"), ">largest": number("largest_bytes"), **FCT}

_JOBS: Columns = {
    "job": text("job"),
    ">flows": number("flows"),
    ">finished": number("finished"),
    ">start (us)": microseconds("start_ns"),
    ">stop (us)": microseconds("stop_ns"),
    ">completion time (us)": microseconds("jct_ns"),
    ">iteration": number("iteration"),
    ">with compute (us)": microseconds("iteration_ns"),
}
_OF_COLLECTIVES: Columns = {
    "collective": text("collective"),
    "algorithm": text("algorithm"),
    ">ranks": number("ranks"),
    ">algbw (GB/s)": _with_margin("algbw_bps", 8e9),
    ">busbw (GB/s)": _with_margin("busbw_bps", 8e9),
}


def jobs(table: Any) -> Columns:
    return {**_JOBS, **(_OF_COLLECTIVES if any(table["collective"].to_pylist()) else {})}


TIMELINE: Columns = {
    **{name: text(name) for name in ("host", "kind", "peer")},
    ">iteration": number("iteration"),
    ">start (us)": microseconds("start_ns"),
    ">stop (us)": microseconds("stop_ns"),
    ">critical until (us)": microseconds("critical_until_ns"),
    ">flow": text("id"),
}

PORT_SERIES: Columns = {
    ">time (us)": microseconds("time_ns"),
    "node": text("node"),
    ">port": text("port"),
    "peer": text("peer"),
    ">queue": number("queue_bytes"),
    ">rate (Gbit/s)": _gigabits("rate_bps"),
    ">utilisation": number("utilisation", ".1%"),
    ">paused": number("paused", ".1%"),
}

FLOW_SERIES: Columns = {
    ">time (us)": microseconds("time_ns"),
    "src": text("src"),
    "dst": text("dst"),
    ">sport": text("sport"),
    ">rate (Gbit/s)": _gigabits("rate_bps"),
    ">goodput (Gbit/s)": _gigabits("goodput_bps"),
    ">window": number("window_bytes"),
    ">rtt (us)": microseconds("rtt_ns"),
}

PAUSES: Columns = {
    "node": text("node"),
    ">port": text("port"),
    ">priority": text("priority"),
    ">pauses": number("pauses"),
    ">paused (us)": microseconds("paused_ns"),
    ">longest (us)": microseconds("longest_ns"),
    ">first (us)": microseconds("first_ns"),
}


_OF_RUNS = {
    "jct_ns": ("job time (us)", 1000, ",.1f"),
    "iteration_ns": ("iteration (us)", 1000, ",.1f"),
    "busbw_bps": ("busbw (GB/s)", 8e9, ",.2f"),
    "paused_ns": ("paused (us)", 1000, ",.1f"),
    "lost_packets": ("lost", 1, ",.0f"),
    "resent_packets": ("resent", 1, ",.0f"),
    "peak_queue_p99_bytes": ("queue p99 (KB)", 1000, ",.1f"),
}


def sweep(table: Any) -> Columns:
    """The table has a column for each setting that varies, ahead of `size`. Of the figures of whole
    runs, those are shown that are not 0 throughout."""
    names, of_runs = table.column_names, {}
    for name in names[names.index("size") + 1 :]:
        job, _, figure = name.rpartition(":")
        if figure in _OF_RUNS and any(table[name].to_pylist()):
            heading, unit, style = _OF_RUNS[figure]
            of_runs[f">{job}{': ' * bool(job)}{heading}"] = _with_margin(name, unit, style)
    return {
        **{name: text(name) for name in names[: names.index("size") + 1]},
        **{f">{name}": number(name) for name in ("seeds", "flows", "unfinished")},
        ">slowdown p50": _with_margin("slowdown_p50"),
        ">p95": _with_margin("slowdown_p95"),
        ">p99": _with_margin("slowdown_p99"),
        **of_runs,
    }


FLOW_TIMES: Columns = {
    "src": text("src"),
    "dst": text("dst"),
    ">sport": text("sport"),
    ">bytes": number("size_bytes"),
    ">start (us)": microseconds("start_ns"),
    ">fct (us)": microseconds("fct_ns"),
    ">slowdown": number("slowdown", ",.2f"),
    "outcome": text("outcome"),
}


def _drops(row: Row) -> str:
    counts = {key.removeprefix("drop_"): row[key] for key in row if key.startswith("drop_")}
    shown = (f"{why} {'?' if n is None else f'{n:,}'}" for why, n in counts.items() if n != 0)
    return ", ".join(shown) or "none"


PORTS: Columns = {
    "switch": text("switch"),
    ">port": text("port"),
    "peer": text("peer"),
    ">rx packets": number("rx_packets"),
    ">tx packets": number("tx_packets"),
    ">tx bytes": number("tx_bytes"),
    ">deepest queue": number("max_queue_bytes"),
    ">evenness": number("evenness", ".2f"),
    "complete": yes_or_no("complete"),
    "drops": _drops,
}


def _shares_of_group(row: Row) -> str:
    total = sum(row["tx_bytes"])
    members = zip(row["ports"], row["peers"], row["tx_bytes"], strict=True)
    return ", ".join(f"{port}: {peer} {sent / total:.0%}" for port, peer, sent in members)


PORT_GROUPS: Columns = {
    "switch": text("switch"),
    ">tx bytes": lambda row: f"{sum(row['tx_bytes']):,}",
    ">evenness": number("evenness", ".2f"),
    "complete": yes_or_no("complete"),
    "shares": _shares_of_group,
}
