"""What a run shows, in plain words and in a few figures."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

Row = Mapping[str, Any]

_NAMED_FAULTS = 5
_FAULTS = {
    "random": "{where} lost packets at random",
    "link-down": "{where} was down",
    "switch-down": "{where} was down",
    "flapping": "{where} went down again and again",
    "degraded": "{where} ran below its rate",
    "blackhole": "{where} silently dropped packets that it should have forwarded",
    "loop": "{where} passed packets around in a loop",
    "mtu": "{where} dropped packets that were over its MTU",
    "miswired": "{where} had other cables than the fabric file says",
    "acl": "{where} denied packets that the planned ACL permits",
}
_OTHERS = {
    "congestion": "Full queues dropped {packets}",
    "pause": "Pauses that did not end cost {packets}",
    "unknown": "No cause was found for the loss of {packets}",
}


def scaled(value: float, units: Sequence[str]) -> str:
    """To three digits. Each unit is a thousand of the one before."""
    power = min(int(np.log10(max(float(f"{value:.3g}"), 1))) // 3, len(units) - 1)
    return f"{float(f'{value / 1000**power:.3g}'):,g} {units[power]}"


def duration(ns: float) -> str:
    return scaled(ns, ("ns", "µs", "ms", "s"))


def _size(size_bytes: float) -> str:
    return scaled(size_bytes, ("bytes", "KB", "MB", "GB", "TB"))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _packets(rows: Sequence[Row]) -> str:
    is_exact = all(row["complete"] for row in rows)
    return "at least " * (not is_exact) + _count(sum(row["packets"] for row in rows), "packet")


def _fault(row: Row) -> str:
    nodes = row["nodes"]
    if len(nodes) == 2 and row["cause"] in ("random", "link-down", "flapping", "degraded", "mtu"):
        where = f"The link between {nodes[0]} and {nodes[1]}"
    elif row["cause"] == "miswired":
        where = ", ".join(nodes)
    else:
        where = f"Switch{'es' * (len(nodes) > 1)} {', '.join(nodes)}"
    when = f"from {duration(row['start_ns'])} to {duration(row['stop_ns'])}"
    when = f"in the epochs {when}" if row["cause"] == "degraded" else when
    lost = f": {_packets([row])}" * (row["cause"] != "degraded")
    return f"{_FAULTS[row['cause']].format(where=where)}{lost}, {when}."


def _losses(run: Row) -> Iterator[str]:
    if run["lost"] is None:
        yield "Losses were not metered."
        if run["drops"]:
            yield f"The switches themselves counted {_count(run['drops'], 'drop')}."
    else:
        yield from run["loss_alerts"]
    if run["lost"] == 0:
        yield "No packet was lost." if run["lost_is_exact"] else run["if_no_loss"].replace("`", "")
    elif run["lost"] and run["is_comparison"]:
        yield f"{_count(run['lost'], 'packet')} went missing between the captures."
    elif run["lost"] and run["incidents"] is None:
        yield f"{_count(run['lost'], 'packet')} went missing in the fabric."
    if run["lost"] and not run["lost_is_exact"]:
        yield "Not every loss could be measured, so the true number may differ."
    if run["incidents"] is None:
        return
    faults = [row for row in run["incidents"] if row["fault"]]
    yield from map(_fault, faults[:_NAMED_FAULTS])
    if rest := faults[_NAMED_FAULTS:]:
        yield f"{_count(len(rest), 'more fault')} cost {_packets(rest)}."
    for cause, pattern in _OTHERS.items():
        if incidents := [
            row for row in run["incidents"] if row["cause"] == cause and row["packets"]
        ]:
            most = max(incidents, key=lambda row: row["packets"])
            place = f"{'most at once ' * (len(incidents) > 1)}at {' and '.join(most['nodes'][:2])}"
            yield f"{pattern.format(packets=_packets(incidents))}, {place}."


def _peak(run: Row, what: str) -> tuple[float, Row] | None:
    ways = [way for way in run["fabric"]["ways"] if way[what] and (what != "load" or way["rate"])]
    peaks = [(max(way[what]) / (way["rate"] if what == "load" else 1), way) for way in ways]
    return max((peak for peak in peaks if peak[0] > 0), key=lambda peak: peak[0], default=None)


def _clocks(clocks: Row) -> Iterator[str]:
    whole, failures = clocks["whole"], clocks["failure_count"]
    if whole["most_ns"] is not None:
        kinds = {"sundial": "Under Sundial", "ptp": "Under PTP", "free-running": "Running free"}
        reference = "true time" if clocks["kind"] == "free-running" else "their root"
        through = f", through {_count(failures, 'failure')}" * bool(failures)
        verb = "claimed to be" if clocks["were_broken"] else "stayed"
        within = f"{verb} within {duration(whole['most_ns'])} of {reference}"
        yield f"{kinds[clocks['kind']]}, the clocks {within}{through}."
    for key, what in (("cut_off", "had no link"), ("unbounded", "could give no bound")):
        if whole[key]:
            yield f"That leaves out the time in which {_count(whole[key], 'node')} {what}."


def findings(run: Row) -> list[str]:
    found = list(_losses(run))
    if (times := run["times"]) and times["flows"]:
        finished = times["flows"] - times["unfinished"]
        done = f"{finished:,} of {_count(times['flows'], 'flow')} finished."
        if times["slowdown_p50"] is not None:
            done += (
                f" Half of those took at most {times['slowdown_p50']:,.2f} times their ideal time, "
                f"and 99% at most {times['slowdown_p99']:,.2f} times."
            )
        found.append(done)
    if load := _peak(run, "load"):
        step = max(stop - start for start, stop in run["fabric"]["steps"])
        where = "{from} to {to}".format(**load[1])
        found.append(
            f"The busiest link, {where}, was up to {load[0]:.0%} full over {duration(step)}."
        )
    if queue := run["deepest"]:
        where = "at {switch} toward {peer}".format(**queue)
        found.append(f"The deepest queue, {where}, reached {_size(queue['max_queue_bytes'])}.")
    if run["pauses"]:
        found.append(f"PFC paused a port {_count(run['pauses'], 'time')}.")
    if run["clocks"]:
        found += _clocks(run["clocks"])
    return found


def _extremes(groups: Mapping[str, Row], percent: int) -> tuple[float, str]:
    """How far apart the runs' slowdowns are in one group of flows, as a ratio and in words."""
    values = {name: group[f"slowdown_p{percent}"] for name, group in groups.items()}
    best, *_, worst = sorted(values, key=values.__getitem__)
    low, high = (f"{values[name]:,.2f}" for name in (best, worst))
    said = f"lowest in {best}, at {low}, and highest in {worst}, at {high}"
    return values[worst] / values[best], f"{low} in each run" if low == high else said


def comparison(runs: Mapping[str, Row]) -> list[str]:
    """Schemes differ most in their small flows, which the figure for all flows may hide."""
    by_size: dict[str, dict[str, Row]] = {}
    for name, run in runs.items():
        for group in filter(None, [*run["sizes"], run["times"]]):
            if group["slowdown_p99"] is not None:
                by_size.setdefault(group["size"], {})[name] = group
    by_size = {size: groups for size, groups in by_size.items() if len(groups) > 1}
    if (of_all := by_size.pop("all", None)) is None:
        return []
    said = []
    if len(by_size) > 1:
        smallest = min(by_size, key=lambda s: min(g["largest_bytes"] for g in by_size[s].values()))
        widest = max(by_size, key=lambda size: _extremes(by_size[size], 99)[0])
        for size in dict.fromkeys([smallest, widest]):
            which = "the smallest flows" if size == smallest else "the flows that differ most"
            tail, median = (_extremes(by_size[size], percent)[1] for percent in (99, 50))
            said.append(
                f"For {which} ({size}), the 99th-percentile slowdown is {tail}. "
                f"The median is {median}."
            )
    said.append(f"For all flows, the 99th-percentile slowdown is {_extremes(of_all, 99)[1]}.")
    is_cut = any(group["unfinished"] for group in of_all.values())
    return said + ["Flows that did not finish are left out."] * is_cut


def figures(run: Row) -> dict[str, str | None]:
    """For the table that sets runs side by side."""
    times, load, queue = run["times"] or {}, _peak(run, "load"), run["deepest"]
    slowdowns = {f"Slowdown, {p}th percentile": times.get(f"slowdown_p{p}") for p in (50, 95, 99)}
    for group in run["sizes"]:
        for percent in (50, 99):
            name = f"Slowdown of flows {group['size']}, {percent}th percentile".replace(
                "flows to", "flows up to"
            )
            slowdowns[name] = group[f"slowdown_p{percent}"]
    lost = None if run["lost"] is None else "≥ " * (not run["lost_is_exact"]) + f"{run['lost']:,}"
    most_ns = run["clocks"] and run["clocks"]["whole"]["most_ns"]
    step_ns = max((stop - start for start, stop in run["fabric"]["steps"]), default=0)
    return {
        "Made by": run["target"],
        "Congestion control": run["scheme"],
        "Flows finished": f"{times['flows'] - times['unfinished']:,} of {times['flows']:,}"
        if times
        else None,
        **{name: value and f"{value:,.2f}" for name, value in slowdowns.items()},
        "Packets lost": lost,
        "Busiest link": f"{load[0]:.0%} over {duration(step_ns)}" if load else None,
        "Deepest queue": _size(queue["max_queue_bytes"]) if queue else None,
        "Pauses": None if run["pauses"] is None else f"{run['pauses']:,}",
        "Greatest bound of a clock": None if most_ns is None else duration(most_ns),
    }
