"""The commands for clocks, and for the one-way delays that rest on them."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import hopscope
from hopscope.cli.output import Columns, Format, show
from hopscope.cli.queries import Form, RunPath, Since, Switch, Until, warnings_last
from hopscope.cli.views import microseconds, number, text, yes_or_no

_OVERVIEW_STEPS = 20
_NAMED = 8

TopologyName = Annotated[
    str,
    Argument(metavar="TOPOLOGY", help="A topology's or a scenario's file, or a built-in name."),
]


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
    topology: TopologyName,
    root: Annotated[
        str | None, Option(metavar="SWITCH", help="The switch whose time all nodes follow.")
    ] = None,
    domains: Annotated[
        bool, Option(help="Whether the plan must survive the topology's failure domains.")
    ] = True,
    form: Form = Format.TABLE,
) -> None:
    """Plan Sundial's tree, its backup parents and its backup root.

    Example: hopscope clock plan hpcc-320 --format json
    """
    with warnings_last():
        show(hopscope.plan_clocks(topology, root=root, domains=domains), form, _PLAN, "")


def check(
    topology: TopologyName,
    plan: Annotated[
        Path, Argument(metavar="PLAN", help="A plan, as `clock plan --format json` gives it.")
    ],
    form: Form = Format.TABLE,
) -> None:
    """Try every single link, node, root and domain failure on a plan. Exits 1 if it falls short.

    Example: hopscope clock check hpcc-320 plan.json
    """
    problems = hopscope.check_clock_plan(topology, plan)
    sound = "After any single failure, each protected node reaches a root within its backup depth."
    show(problems, form, _PROBLEMS, sound)
    raise Exit(1 if len(problems) else 0)


def show_run(
    run: RunPath,
    by: Annotated[
        By | None,
        Option(
            case_sensitive=False, help="Show one part in full. JSON and CSV have `time` by default."
        ),
    ] = None,
    node: Annotated[str | None, Option(metavar="NAME", help="Only this switch or host.")] = None,
    since: Since = None,
    until: Until = None,
    form: Form = Format.TABLE,
) -> None:
    """Show the clocks' bound over time and by depth, and the reach of each failure.

    Example: hopscope clock show RUN --by failure
    """
    is_overview = by is None and form is Format.TABLE
    with warnings_last():
        opened, steps = hopscope.Run(run), _OVERVIEW_STEPS if is_overview else None
        for part in By if is_overview else [by or By.TIME]:
            answer = opened.clocks(by=part, node=node, since=since, until=until, steps=steps)
            title, columns = _SHOWN[part]
            if is_overview:
                print(title if part is By.TIME else f"\n{title}")
            show(answer, form, columns, "No failures." if part is By.FAILURE else "No samples.")


def delays(
    run: RunPath,
    link: Annotated[
        str | None, Option(metavar="A:B", help="Only the link from node A to node B.")
    ] = None,
    switch: Switch = None,
    since: Since = None,
    until: Until = None,
    form: Form = Format.TABLE,
) -> None:
    """Show each link's one-way delays, its queue included, with the bound on their error.

    Example: hopscope delays RUN --switch s16
    """
    with warnings_last():
        answer = hopscope.Run(run).delays(link=link, switch=switch, since=since, until=until)
        show(answer, form, _DELAYS, "No packet was timed.")
