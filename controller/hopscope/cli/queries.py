"""The commands that ask about a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import hopscope
from hopscope.cli import views
from hopscope.cli.options import (
    FLOWS,
    FORMAT,
    HOSTS,
    RUN,
    TIME,
    argument,
    flag,
    option,
    takes,
)
from hopscope.cli.output import Format, show
from hopscope.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa


def loss_scope(run: "hopscope.Run", form: Format, **chosen: Any) -> str:
    """Prints what belongs ahead of a table of losses, and gives what stands for an empty one."""
    if form is not Format.TABLE:
        return ""
    scope = run.loss_scope(**chosen)
    for alert in scope.alerts:
        print(alert)
    return scope.if_none


@takes("switch", *FLOWS, *TIME)
def flows(
    run: Path = RUN,
    top: int | None = option(
        "--top N", "Only the N largest flows, each counted where it entered the fabric."
    ),
    totals: bool = flag("--totals", "List each flow once, with its losses and its slowdown."),
    sort: str | None = option(
        "--sort COLUMN", "With --totals: bytes, the default; or packets, lost, fct or slowdown."
    ),
    form: Format = FORMAT,
    **chosen: Any,
) -> None:
    """List flows, with their packets and bytes at each switch.

    Example: hopscope flows RUN --top 10

    Example: hopscope flows RUN --totals --sort lost --where "dst=h5 udp"
    """
    if totals:
        answer = hopscope.Run(run).flow_totals(top=top, sort=sort or "bytes", **chosen)
        show(answer, form, views.FLOW_TOTALS, "No flows.")
    elif sort:
        raise InputError("--sort goes with --totals")
    else:
        show(hopscope.Run(run).flows(top=top, **chosen), form, views.FLOWS, "No flows.")


@takes("link", "switch", *FLOWS, *TIME)
def loss(
    run: Path = RUN,
    packets: bool = flag("--packets", "List each lost packet."),
    form: Format = FORMAT,
    **chosen: Any,
) -> None:
    """List the links that lost packets, or the packets themselves.

    Example: hopscope loss RUN --packets --link s16:s24
    """
    opened = hopscope.Run(run)
    answer = opened.lost_packets(**chosen) if packets else opened.loss(**chosen)
    when_empty = loss_scope(opened, form, **chosen)
    if packets and not len(answer) and any(opened.loss(**chosen)["lost"].to_pylist()):
        when_empty = "No lost packet could be listed."
    show(answer, form, views.lost_packets(answer) if packets else views.LOSS, when_empty)


@takes("switch", *TIME)
def coverage(run: Path = RUN, form: Format = FORMAT, **chosen: Any) -> None:
    """List what a run did not see: where, when and why.

    Example: hopscope coverage RUN
    """
    answer = hopscope.Run(run).coverage(**chosen)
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
    runs: list[Path] = argument("RUN...", "Runs or fct files to compare."),
    each_flow: bool = flag("--flows", "List each flow."),
    step: int | None = option(
        "--step PERCENT", "Group by size with this percentage of the flows in each group."
    ),
    edges: str | None = option(
        "--edges SIZE,...", "The flow sizes at which groups end, as in 3KB,120KB."
    ),
    pool: bool = flag("--pool", "Treat the flows of all runs as one set."),
    job: str | None = option(
        "--job NAME", "Only this job's flows, or with - the flows that are in no job."
    ),
    dport: int | None = option(
        "--dport N", "Only an fct file's flows to this port: 100 is background, 200 incast."
    ),
    plot: Path | None = option("--plot FILE", "Also draw the slowdowns, as PDF, SVG or PNG."),
    form: Format = FORMAT,
) -> None:
    """Show flow completion times and slowdowns, by flow size.

    Example: hopscope fct RUN OTHER_RUN --step 10 --plot slowdown.pdf
    """
    import pyarrow as pa

    if plot and each_flow:
        raise InputError("give --plot or --flows, not both")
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


def jobs(
    run: Path = RUN,
    timeline: str | None = option(
        "--timeline JOB", "List this job's computations and messages, with its critical path."
    ),
    form: Format = FORMAT,
) -> None:
    """Show the time and the bandwidth of each iteration of each job.

    Example: hopscope jobs RUN
    """
    if timeline is not None:
        show(hopscope.Run(run).timeline(timeline), form, views.TIMELINE, "The job did nothing.")
    else:
        answer = hopscope.Run(run).jobs()
        show(answer, form, views.jobs(answer), "No jobs.")


@takes(*HOSTS, *TIME)
def series(
    run: Path = RUN,
    of_flows: bool = flag("--flows", "List the samples of flows, in place of those of ports."),
    node: str | None = option("--node NAME", "Only this node's ports."),
    peer: str | None = option("--peer NAME", "Only ports toward this node."),
    job: str | None = option("--job NAME", "Only this job's flows."),
    form: Format = FORMAT,
    **chosen: Any,
) -> None:
    """List the samples of the ports or the flows that the scenario's `series` names.

    Example: hopscope series RUN --peer h16 --until 200us --format csv
    """
    flows = {name: chosen.pop(name) for name in HOSTS} | {"job": job}
    if (node or peer) if of_flows else any(flows.values()):
        raise InputError("--node and --peer choose ports; --src, --dst and --job go with --flows")
    opened = hopscope.Run(run)
    if of_flows:
        answer = opened.flow_series(**flows, **chosen)
    else:
        answer = opened.port_series(node=node, peer=peer, **chosen)
    show(answer, form, views.FLOW_SERIES if of_flows else views.PORT_SERIES, "No samples.")


def pauses(run: Path = RUN, form: Format = FORMAT) -> None:
    """Show how often and how long PFC paused each port of a simulation.

    Example: hopscope pauses RUN
    """
    show(hopscope.Run(run).pauses(), form, views.PAUSES, "No pauses.")


@takes("switch", *TIME)
def ports(
    run: Path = RUN,
    groups: bool = flag("--groups", "Show each port group, and how evenly its ports were used."),
    form: Format = FORMAT,
    **chosen: Any,
) -> None:
    """Show each switch port's counters, queue and drops.

    Example: hopscope ports RUN --switch s16
    """
    answer = hopscope.Run(run).ports(groups=groups, **chosen)
    if groups:
        show(answer, form, views.PORT_GROUPS, "No group of several ports sent a frame.")
    else:
        show(answer, form, views.PORTS, "No frames.")


@takes("switch", *TIME)
def counters(run: Path = RUN, form: Format = FORMAT, **chosen: Any) -> None:
    """Show the counters that you have added to the P4 program, from a simulation.

    Example: hopscope counters RUN --switch s16
    """
    answer = hopscope.Run(run).counters(**chosen)
    when_empty = "No added counter has counted. See docs/internals/p4.md."
    show(answer, form, views.plain(answer), when_empty)


def sql(
    run: Path = RUN,
    query: str | None = argument("QUERY", "One SELECT. Without it, the tables are listed.", None),
    form: Format = FORMAT,
) -> None:
    """Ask a run's tables in SQL, as DuckDB has it. They are read-only.

    Example: hopscope sql RUN "SELECT dst, count(*) FROM lost_packets GROUP BY dst"
    """
    tables = """SELECT name AS table, array_to_string(column_names, ' ') AS columns
                FROM (SHOW ALL TABLES) WHERE schema = 'main'"""
    answer = hopscope.Run(run).sql(tables if query is None else query)
    show(answer, form, views.plain(answer), "No rows.")
