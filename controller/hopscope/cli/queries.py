"""The commands that ask about a run."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import hopscope
from hopscope.cli import views
from hopscope.cli.output import Format, show
from hopscope.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

RunPath = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Switch = Annotated[str | None, Option(metavar="NAME", help="Only at this switch.")]
Src = Annotated[
    str | None,
    Option(metavar="HOST", help="Only flows with this host, address or prefix at that end."),
]
Dst = Src
Since = Annotated[
    str | None,
    Option(metavar="TIME", help="A time from the run's start, such as 5ms, or in nanoseconds."),
]
Until = Since
Form = Annotated[Format, Option("--format", case_sensitive=False, help="How to print the answer.")]


@contextmanager
def warnings_last() -> Iterator[None]:
    """Below the answer, where a long one does not scroll them away."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"warning: {message}", file=sys.stderr)


def loss_scope(run: "hopscope.Run", form: Format, **chosen: str | None) -> str:
    """Prints what belongs ahead of a table of losses, and gives what stands for an empty one."""
    if form is not Format.TABLE:
        return ""
    scope = run.loss_scope(**chosen)
    for alert in scope.alerts:
        print(alert)
    return scope.if_none


def flows(
    run: RunPath,
    switch: Switch = None,
    src: Src = None,
    dst: Dst = None,
    since: Since = None,
    until: Until = None,
    top: Annotated[
        int | None,
        Option(
            metavar="N", help="Only the N largest flows, each counted where it entered the fabric."
        ),
    ] = None,
    form: Form = Format.TABLE,
) -> None:
    """List flows, with their packets and bytes at each switch.

    Example: hopscope flows RUN --top 10
    """
    with warnings_last():
        answer = hopscope.Run(run).flows(
            switch=switch, src=src, dst=dst, since=since, until=until, top=top
        )
        show(answer, form, views.FLOWS, "No flows.")


def loss(
    run: RunPath,
    packets: Annotated[bool, Option("--packets", help="List each lost packet.")] = False,
    link: Annotated[
        str | None, Option(metavar="A:B", help="Only the link from node A to node B.")
    ] = None,
    switch: Switch = None,
    src: Src = None,
    dst: Dst = None,
    since: Since = None,
    until: Until = None,
    form: Form = Format.TABLE,
) -> None:
    """List the links that lost packets, or the packets themselves.

    Example: hopscope loss RUN --packets --link s16:s24
    """
    with warnings_last():
        opened = hopscope.Run(run)
        ask = opened.lost_packets if packets else opened.loss
        chosen = {"switch": switch, "src": src, "dst": dst, "since": since, "until": until}
        answer = ask(link=link, **chosen)
        when_empty = loss_scope(opened, form, link=link, **chosen)
        if (
            packets
            and not len(answer)
            and any(opened.loss(link=link, **chosen)["lost"].to_pylist())
        ):
            when_empty = "No lost packet could be listed."
        show(answer, form, views.LOST_PACKETS if packets else views.LOSS, when_empty)


def coverage(
    run: RunPath,
    switch: Switch = None,
    since: Since = None,
    until: Until = None,
    form: Form = Format.TABLE,
) -> None:
    """List what a run did not see: where, when and why.

    Example: hopscope coverage RUN
    """
    answer = hopscope.Run(run).coverage(switch=switch, since=since, until=until)
    show(answer, form, views.COVERAGE, "Nothing was hidden from the run.")


def _flow_times(path: Path, job: str | None, dport: int | None) -> "pa.Table":
    if path.is_file():
        if job is not None:
            raise InputError(f"--job: {path} is an fct file, which has no jobs; try --dport")
        return hopscope.read_fct(path, dport=dport)
    run = hopscope.Run(path)
    if dport is not None:
        raise InputError(f"--dport: {path} is a run, and that is for fct files; try --job")
    return run.flow_times(job=job)


def fct(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs or fct files to compare.")],
    each_flow: Annotated[bool, Option("--flows", help="List each flow.")] = False,
    step: Annotated[
        int | None,
        Option(
            metavar="PERCENT", help="Group by size with this percentage of the flows in each group."
        ),
    ] = None,
    edges: Annotated[
        str | None,
        Option(metavar="SIZE,...", help="The flow sizes at which groups end, as in 3KB,120KB."),
    ] = None,
    pool: Annotated[bool, Option("--pool", help="Treat the flows of all runs as one set.")] = False,
    job: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Only this job's flows, or with - the flows that are in no job."
        ),
    ] = None,
    dport: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Only an fct file's flows to this port: 100 is background, 200 incast.",
        ),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the slowdowns, as PDF, SVG or PNG.")
    ] = None,
    form: Form = Format.TABLE,
) -> None:
    """Show flow completion times and slowdowns, by flow size.

    Example: hopscope fct RUN OTHER_RUN --step 10 --plot slowdown.pdf
    """
    import pyarrow as pa

    if plot and each_flow:
        raise InputError("give --plot or --flows, not both")
    with warnings_last():
        named = [(str(path), _flow_times(path, job, dport)) for path in runs]
        if pool and not each_flow:
            named = [("pooled", pa.concat_tables((t for _, t in named), promote_options="default"))]
        answers = []
        for name, answer in named:
            if not each_flow:
                answer = hopscope.slowdowns(
                    answer, step=step, edges=edges.split(",") if edges else None
                )
            answers.append(answer.append_column("run", pa.repeat(name, len(answer))))
        if plot:
            hopscope.plot_slowdowns(
                {name: answer for (name, _), answer in zip(named, answers, strict=True)}, plot
            )
        columns = views.FLOW_TIMES if each_flow else views.FCT if step is None else views.FCT_STEPS
        if len(named) > 1:
            columns = {"run": lambda row: row["run"], **columns}
        show(pa.concat_tables(answers, promote_options="default"), form, columns, "No flows.")


def jobs(run: RunPath, form: Form = Format.TABLE) -> None:
    """Show each job's completion time.

    Example: hopscope jobs RUN
    """
    with warnings_last():
        show(hopscope.Run(run).jobs(), form, views.JOBS, "No jobs.")


def series(
    run: RunPath,
    of_flows: Annotated[
        bool, Option("--flows", help="List the samples of flows, in place of those of ports.")
    ] = False,
    node: Annotated[str | None, Option(metavar="NAME", help="Only this node's ports.")] = None,
    peer: Annotated[str | None, Option(metavar="NAME", help="Only ports toward this node.")] = None,
    src: Src = None,
    dst: Dst = None,
    job: Annotated[str | None, Option(metavar="NAME", help="Only this job's flows.")] = None,
    since: Since = None,
    until: Until = None,
    form: Form = Format.TABLE,
) -> None:
    """List the samples of the ports or the flows that the scenario's `series` names.

    Example: hopscope series RUN --peer h16 --until 200us --format csv
    """
    if (node or peer) if of_flows else (src or dst or job):
        raise InputError("--node and --peer choose ports; --src, --dst and --job go with --flows")
    with warnings_last():
        opened = hopscope.Run(run)
        if of_flows:
            answer = opened.flow_series(src=src, dst=dst, job=job, since=since, until=until)
        else:
            answer = opened.port_series(node=node, peer=peer, since=since, until=until)
        show(answer, form, views.FLOW_SERIES if of_flows else views.PORT_SERIES, "No samples.")


def pauses(run: RunPath, form: Form = Format.TABLE) -> None:
    """Show how often and how long PFC paused each port of a simulation.

    Example: hopscope pauses RUN
    """
    with warnings_last():
        show(hopscope.Run(run).pauses(), form, views.PAUSES, "No pauses.")


def ports(
    run: RunPath,
    switch: Switch = None,
    since: Since = None,
    until: Until = None,
    form: Form = Format.TABLE,
) -> None:
    """Show each switch port's counters, queue and drops.

    Example: hopscope ports RUN --switch s16
    """
    with warnings_last():
        answer = hopscope.Run(run).ports(switch=switch, since=since, until=until)
        show(answer, form, views.PORTS, "No frames.")


def counters(
    run: RunPath,
    switch: Switch = None,
    since: Since = None,
    until: Until = None,
    form: Form = Format.TABLE,
) -> None:
    """Show the counters that you have added to the P4 program, from a simulation.

    Example: hopscope counters RUN --switch s16
    """
    with warnings_last():
        answer = hopscope.Run(run).counters(switch=switch, since=since, until=until)
        show(
            answer,
            form,
            views.plain(answer),
            "No added counter has counted. See docs/internals/p4.md.",
        )


def sql(
    run: RunPath,
    query: Annotated[
        str | None, Argument(metavar="QUERY", help="One SELECT. Without it, the tables are listed.")
    ] = None,
    form: Form = Format.TABLE,
) -> None:
    """Ask a run's tables in SQL, as DuckDB has it. They are read-only.

    Example: hopscope sql RUN "SELECT dst, count(*) FROM lost_packets GROUP BY dst"
    """
    tables = (
        "SELECT name AS table, array_to_string(column_names, ' ') AS columns FROM (SHOW ALL TABLES)"
    )
    with warnings_last():
        answer = hopscope.Run(run).sql(tables if query is None else query)
        show(answer, form, views.plain(answer), "No rows.")
