"""The commands that ask what went wrong, and how large the sketches must be."""

from pathlib import Path
from typing import Any

import hopscope
from hopscope.cli import diagnosis_views as views, progress
from hopscope.cli.options import (
    CONTROLLER,
    FLOWS,
    FORMAT,
    RUN,
    TIME,
    TLS,
    flag,
    option,
    takes,
)
from hopscope.cli.output import Format, show
from hopscope.cli.queries import loss_scope
from hopscope.errors import InputError


@takes("flow", *FLOWS, "switch", *TIME)
def path(
    run: Path = RUN,
    notable: bool = flag(
        "--notable", "Only loops, blackholes, changed paths, and paths that leave the routes."
    ),
    loss: bool = flag("--loss", "Show how many packets each flow lost, and where."),
    form: Format = FORMAT,
    **chosen: Any,
) -> None:
    """Show flows' paths in each epoch, with their counters at each switch.

    Example: hopscope path RUN --flow h0:h5
    """
    if loss and notable:
        raise InputError("give --loss or --notable, not both")
    opened = hopscope.Run(run)
    if loss:
        show(opened.flow_loss(**chosen), form, views.FLOW_LOSS, loss_scope(opened, form, **chosen))
    else:
        show(opened.paths(notable=notable, **chosen), form, views.PATHS, "No flows.")


@takes("switch", *TIME)
def diagnose(
    run: Path = RUN,
    flows: bool = flag("--flows", "List the flows of each incident."),
    packets: bool = flag("--packets", "List each packet, with its cause."),
    incident: int | None = option("--incident N", "Only the incident with this number."),
    baseline: bool = flag(
        "--baseline", "Use the LossRadar paper's method, which sees only the lost packets."
    ),
    form: Format = FORMAT,
    **chosen: Any,
) -> None:
    """Say why packets were lost: what broke, where, since when, and whom it hurts.

    Example: hopscope diagnose RUN
    """
    if flows and packets:
        raise InputError("give --flows or --packets, not both")
    each = "flow" if flows else "packet" if packets else "incident"
    opened = hopscope.Run(run)
    answer = opened.diagnose(each=each, baseline=baseline, incident=incident, **chosen)
    when_empty = loss_scope(opened, form, **chosen)
    if each != "incident" and not len(answer) and len(opened.diagnose(**chosen)):
        when_empty = "No lost packet could be listed."
    if form is Format.TABLE and each == "incident" and len(answer):
        print(*map(views.incident, answer.to_pylist()), sep="\n\n")
    else:
        show(answer, form, views.INCIDENT_PACKETS if packets else views.INCIDENT_FLOWS, when_empty)


@takes("flow")
def why_slow(
    run: Path = RUN,
    job: str | None = option(
        "--job NAME", "Follow this job's critical path, in place of one flow."
    ),
    form: Format = FORMAT,
    **chosen: Any,
) -> None:
    """Split a flow's or a job's time above its ideal into causes. The default is the slowest flow.

    Example: hopscope why-slow RUN --flow h0:h5
    """
    answer = hopscope.Run(run).why_slow(job=job, **chosen)
    heading, columns = (
        (views.slow_flow, views.WHY_SLOW)
        if job is None
        else (views.slow_job, views.WHY_JOB_IS_SLOW)
    )
    if form is Format.TABLE and len(answer):
        print(heading(answer.to_pylist()[0]), end="\n\n")
    show(answer, form, columns, "It took no longer than its ideal time.")


def repairs(run: Path = RUN, form: Format = FORMAT) -> None:
    """Show which links repair has left, kept or put back, and why.

    Example: hopscope repairs RUN
    """
    show(hopscope.Run(run).repairs(), form, views.REPAIRS, "No repairs.")


@takes(*TLS)
def restore(where: str = CONTROLLER, **tls: Any) -> None:
    """Have a running controller put back the links that repair has left.

    Example: hopscope restore RUN
    """
    with hopscope.Client(where, **tls) as client:
        client.restore()
    print("They are put back when this epoch ends.")


def size(
    flows: int | None = option("--flows N", "The flows at one switch in one epoch."),
    losses: int | None = option("--losses N", "The losses on one link in one epoch."),
    failure_rate: float = option(
        "--failure-rate SHARE", "The share of such epochs that may fail to decode.", 1e-4
    ),
    epoch: str = option(
        "--epoch TIME", "The length of an epoch, which gives the export's rate.", "10ms"
    ),
    trials: int | None = option(
        "--trials N", "How often to try each sketch; by default for a few seconds."
    ),
    profile: str | None = option(
        "--profile NAME", "Say what this Tofino profile holds, such as tofino2."
    ),
    form: Format = FORMAT,
) -> None:
    """Give the cells, bytes and export rate of sketches for a load, and try them out.

    Example: hopscope size --flows 100000 --losses 500 --failure-rate 0.01
    """
    with progress.shown("trying") as report:
        answer = hopscope.size(
            flows=flows,
            losses=losses,
            failure_rate=failure_rate,
            epoch=epoch,
            trials=trials,
            profile=profile,
            progress=report,
        )
    show(answer, form, views.SIZES, "")
