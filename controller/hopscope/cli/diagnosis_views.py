"""How paths, incidents, delays, repairs and sizes look to people."""

from hopscope.cli.output import Columns, Row, text
from hopscope.cli.views import FLOW, microseconds, number, yes_or_no

_SHOWN_RIVALS = 3
_WHOLE_SHARE = 0.95  # Packets in flight make up the rest.


def _some(names: list[str], count: int) -> str:
    return ", ".join(names) + f" and {count - len(names):,} more" * (count > len(names))


def _hops(row: Row) -> str:
    """Switches that the flow took side by side stand in brackets, with their shares. One that a
    shorter way passed by has its share too."""
    steps: dict[object, list[str]] = {}
    for place, switch in enumerate(row["path"]):
        packets, share, step = (row[key][place] for key in ("packets", "shares", "steps"))
        is_split = step is not None and row["steps"].count(step) > 1
        is_split |= (share or 1) < _WHOLE_SHARE * (row["shares"][-1] or 0) and place > 0
        count = "?" if packets is None else f"{packets:,}"
        count += f", {share:.0%}" if is_split and share is not None else ""
        steps.setdefault(switch if step is None else step, []).append(f"{switch} ({count})")
    return " > ".join(f"[{' '.join(step)}]" if step[1:] else step[0] for step in steps.values())


def _remarks(row: Row) -> str:
    places = {"loop": "loop through", "blackhole": "lost after", "denied": "denied at"}
    remarks = [f"{places.get(row['state'], row['state'] + ' after')} {' '.join(row['at'])}"] * (
        row["state"] != "ok"
    )
    remarks += [f"changed at {row['changed_at']}"] * bool(row["changed_at"])
    remarks += [f"left our routes at {row['departs_at']}"] * bool(row["departs_at"])
    return "; ".join(remarks + ["incomplete"] * (not row["complete"]))


PATHS: Columns = {
    **FLOW,
    ">from (us)": microseconds("start_ns"),
    "path (packets)": _hops,
    "remarks": _remarks,
}

FLOW_LOSS: Columns = {
    **FLOW,
    "from": lambda row: " ".join(row["from"]),
    "to": lambda row: " ".join(row["to"]) or "-",
    ">lost": number("lost"),
    "by": text("method"),
    "complete": yes_or_no("complete"),
}


def incident(row: Row) -> str:
    times = " to ".join(f"{row[end] / 1e6:,.3f}" for end in ("start_ns", "stop_ns"))
    sure = "" if row["complete"] else " (incomplete)"
    few = {0: "no loss proved", 1: "1 packet"}
    packets = few.get(row["packets"], f"{row['packets']:,} packets")
    lines = [
        f"{row['incident']}. {row['cause']} at {' '.join(row['nodes'])}, from {times} ms: "
        f"{packets}{sure}",
        f"evidence  {row['evidence']}",
    ]
    lines += [f"may be    {', '.join(row['candidates'])}"] * bool(row["candidates"])
    lines += [f"pattern   {row['pattern']}"] * bool(row["pattern"])
    lines += [f"flows     {_some(row['top_flows'], row['flows'])}"] * bool(row["flows"])
    return "\n   ".join(lines)


_WHICH: Columns = {">incident": text("incident"), "cause": text("cause")}
INCIDENT_FLOWS: Columns = {**_WHICH, **FLOW, ">packets": number("packets")}
INCIDENT_PACKETS: Columns = {
    **_WHICH,
    ">time (us)": microseconds("time_ns"),
    "from": text("from"),
    "to": text("to"),
    **FLOW,
    ">ip id": text("ip_id"),
}


def slow_flow(row: Row) -> str:
    took, ideal = (f"{row[key] / 1000:,.3f} us" for key in ("elapsed_ns", "ideal_ns"))
    ends = ":".join(
        str(row[key]) for key in ("src", "dst", "sport", "dport") if row[key] is not None
    )
    size = f"{row['size_bytes']:,} byte" + "s" * (row["size_bytes"] != 1)
    name = f"Flow {ends} ({size})" if row["id"] is None else f"Flow {row['id']} ({ends}, {size})"
    if row["outcome"] == "finished":
        return f"{name} took {took}, where its ideal is {ideal}."
    ending = (
        "was reset with data still under way, after"
        if row["outcome"] == "reset"
        else "did not finish in"
    )
    return f"{name} {ending} {took}. The ideal for what it delivered is {ideal}."


def slow_job(row: Row) -> str:
    took, ideal = (f"{row[key] / 1000:,.3f} us" for key in ("elapsed_ns", "ideal_ns"))
    return (
        f"Job {row['job']} took {took}. On an ideal fabric and with no compute, it takes {ideal}."
    )


def _why(row: Row) -> str:
    rivals = _some(row["top_rivals"][:_SHOWN_RIVALS], row["rivals"])
    return "; ".join(filter(None, [row["detail"], rivals and f"shared with {rivals}"]))


WHY_SLOW: Columns = {
    "part": text("part"),
    "from": text("from"),
    "to": text("to"),
    ">time (us)": microseconds("time_ns"),
    ">share": number("share", ".1%"),
    "why": _why,
}

WHY_JOB_IS_SLOW: Columns = {
    "part": text("part"),
    "where": lambda row: f"{row['from']} -> {row['to']}" if row["from"] else row["host"] or "-",
    ">time (us)": microseconds("time_ns"),
    ">share": number("share", ".1%"),
    "why": lambda row: (
        _why(row) if row["part"] != "collision" or row["rivals"] < 10 else row["detail"]
    ),
}

REPAIRS: Columns = {
    ">time (us)": microseconds("time_ns"),
    **{name: text(name) for name in ("action", "cause", "from")},
    ">port": text("port"),
    "to": text("to"),
    "for": lambda row: row["dst"] or "all",
    "why": text("reason"),
}

SIZES: Columns = {
    "sketch": text("sketch"),
    "decoder": text("decoder"),
    ">holds": number("items"),
    ">setting": number("setting"),
    ">cells": number("cells"),
    ">bank bytes": number("bank_bytes"),
    ">export (Mbit/s)": lambda row: f"{row['export_bps'] / 1e6:,.1f}",
    ">paper's fields": number("paper_bytes"),
    ">with bytes": number("paper_with_bytes"),
    ">failed": lambda row: f"{row['failures']:,} of {row['trials']:,}",
    ">rate is under": number("failure_bound", ".2g"),
}
