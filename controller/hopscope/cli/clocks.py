"""The commands for clocks, and for the one-way delays that rest on them."""

from enum import StrEnum
from pathlib import Path
from typing import Any

from typer import Exit

import hopscope
from hopscope.cli.options import (
    FORMAT,
    RUN,
    TIME,
    argument,
    option,
    takes,
)
from hopscope.cli.output import Columns, Format, show, text
from hopscope.cli.views import microseconds, number, yes_or_no

_OVERVIEW_STEPS = 20
_NAMED = 8

_TOPOLOGY = argument("TOPOLOGY", "A topology's or a scenario's file, or a built-in name.")


class By(StrEnum):
    TIME = "time"
    DEPTH = "depth"
    FAILURE = "failure"


_PLAN: Columns = {
    "node": text("node"),
    "role": text("role"),
    "parent": text("parent"),
    "backup parent": text("backup_parent"),
    ">depth": text("depth"),
    ">backup depth": text("backup_depth"),
    "protected": yes_or_no("protected"),
}
_PROBLEMS: Columns = {
    "failure": text("failure"),
    "problem": text("problem"),
    ">count": lambda row: len(row["nodes"]),
    "nodes": lambda row: " ".join(row["nodes"][:_NAMED]) + " ..." * (len(row["nodes"]) > _NAMED),
}
_WORST: Columns = {
    ">most (ns)": number("most_ns", ",.1f"),
    ">of protected": number("protected_most_ns", ",.1f"),
}
_SHOWN: dict[By, tuple[str, Columns]] = {
    By.TIME: (
        "The bound over time",
        {
            ">from (us)": microseconds("start_ns"),
            ">to (us)": microseconds("stop_ns"),
            ">median (ns)": number("median_ns", ",.1f"),
            **_WORST,
            ">on backup": number("on_backup"),
            ">cut off": number("cut_off"),
            ">no bound": number("unbounded"),
            "roots": lambda row: " ".join(row["roots"]) or "-",
        },
    ),
    By.DEPTH: (
        "The bound by depth",
        {
            ">depth": text("depth"),
            ">nodes": number("nodes"),
            ">steady (ns)": number("steady_ns", ",.1f"),
            **_WORST,
        },
    ),
    By.FAILURE: (
        "The reach of each failure",
        {
            ">time (us)": microseconds("time_ns"),
            "kind": text("kind"),
            "what": text("what"),
            ">cut off": number("cut_off"),
            ">silenced": number("nodes"),
            ">in all (us)": microseconds("silent_ns"),
            ">longest (us)": microseconds("longest_ns"),
            **_WORST,
            ">new plan (us)": microseconds("replanned_ns"),
            "over": yes_or_no("complete"),
        },
    ),
}
_DELAYS: Columns = {
    "from": text("from"),
    "to": text("to"),
    ">port": text("port"),
    ">packets": number("packets"),
    ">least (ns)": number("least_ns"),
    ">mean": number("mean_ns", ",.0f"),
    ">most": number("most_ns"),
    ">give or take": number("bound_ns"),
    "complete": yes_or_no("complete"),
}


def plan(
    topology: str = _TOPOLOGY,
    root: str | None = option("--root SWITCH", "The switch whose time all nodes follow."),
    domains: bool = option(
        "--domains/--no-domains",
        "Whether the plan must survive the topology's failure domains.",
        True,
    ),
    form: Format = FORMAT,
) -> None:
    """Plan Sundial's tree, its backup parents and its backup root.

    Example: hopscope clock plan hpcc-320 --format json
    """
    show(hopscope.plan_clocks(topology, root=root, domains=domains), form, _PLAN, "")


def check(
    topology: str = _TOPOLOGY,
    plan: Path = argument("PLAN", "A plan, as `clock plan --format json` gives it."),
    form: Format = FORMAT,
) -> None:
    """Try every single link, node, root and domain failure on a plan. Exits 1 if it falls short.

    Example: hopscope clock check hpcc-320 plan.json
    """
    problems = hopscope.check_clock_plan(topology, plan)
    sound = "After any single failure, each protected node reaches a root within its backup depth."
    show(problems, form, _PROBLEMS, sound)
    raise Exit(1 if len(problems) else 0)


@takes(*TIME)
def show_run(
    run: Path = RUN,
    by: By | None = option("--by", "Show one part in full. JSON and CSV have `time` by default."),
    node: str | None = option("--node NAME", "Only this switch or host."),
    form: Format = FORMAT,
    **chosen: Any,
) -> None:
    """Show the clocks' bound over time and by depth, and the reach of each failure.

    Example: hopscope clock show RUN --by failure
    """
    is_overview = by is None and form is Format.TABLE
    opened, steps = hopscope.Run(run), _OVERVIEW_STEPS if is_overview else None
    for part in By if is_overview else [by or By.TIME]:
        answer = opened.clocks(by=part, node=node, steps=steps, **chosen)
        title, columns = _SHOWN[part]
        if is_overview:
            print(title if part is By.TIME else f"\n{title}")
        show(answer, form, columns, "No failures." if part is By.FAILURE else "No samples.")


@takes("link", "switch", *TIME)
def delays(run: Path = RUN, form: Format = FORMAT, **chosen: Any) -> None:
    """Show each link's one-way delays, its queue included, with the bound on their error.

    Example: hopscope delays RUN --switch s16
    """
    show(hopscope.Run(run).delays(**chosen), form, _DELAYS, "No packet was timed.")
