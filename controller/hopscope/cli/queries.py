"""The commands that ask about a run."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hopscope
from hopscope.cli import views
from hopscope.cli.output import Format, show

RunPath = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Switch = Annotated[str | None, Option(metavar="NAME", help="Only at this switch.")]
Src = Annotated[str | None, Option(metavar="HOST", help="A host's name, an address or a prefix.")]
Dst = Src
Since = Annotated[
    str | None, Option(metavar="TIME", help="From the run's start: 5ms, or nanoseconds.")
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


def flows(
    run: RunPath,
    switch: Switch = None,
    src: Src = None,
    dst: Dst = None,
    since: Since = None,
    until: Until = None,
    top: Annotated[
        int | None, Option(metavar="N", help="The N largest, each counted once, where it entered.")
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
    link: Annotated[str | None, Option(metavar="A:B", help="Only from A to B.")] = None,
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
        answer = ask(link=link, switch=switch, src=src, dst=dst, since=since, until=until)
        show(answer, form, views.LOST_PACKETS if packets else views.LOSS, "No losses found.")


def fct(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="The runs to compare.")],
    each_flow: Annotated[bool, Option("--flows", help="List each flow.")] = False,
    form: Form = Format.TABLE,
) -> None:
    """Show flow completion times and slowdowns, by flow size.

    Example: hopscope fct RUN OTHER_RUN
    """
    import pyarrow as pa

    with warnings_last():
        answers = []
        for run in map(hopscope.Run, runs):
            answer = run.flow_times() if each_flow else run.fct()
            answers.append(answer.append_column("run", pa.repeat(str(run.folder), len(answer))))
        columns = views.FLOW_TIMES if each_flow else views.FCT
        if len(runs) > 1:
            columns = {"run": lambda row: row["run"], **columns}
        show(pa.concat_tables(answers), form, columns, "No flows.")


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
