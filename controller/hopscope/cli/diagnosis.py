"""The commands that ask what went wrong, and how large the sketches must be."""

from typing import Annotated

from typer import Argument, Option

import hopscope
from hopscope.cli import diagnosis_views as views, live, progress
from hopscope.cli.output import Format, show
from hopscope.cli.queries import (
    Dst,
    Form,
    RunPath,
    Since,
    Src,
    Switch,
    Until,
    loss_scope,
    warnings_last,
)
from hopscope.errors import InputError

Flow = Annotated[
    str | None,
    Option(
        "--flow", metavar="FLOW", help="A flow's id from `fct --flows`, or SRC:DST[:SPORT[:DPORT]]."
    ),
]


def path(
    run: RunPath,
    flow: Flow = None,
    src: Src = None,
    dst: Dst = None,
    switch: Switch = None,
    since: Since = None,
    until: Until = None,
    notable: Annotated[
        bool,
        Option(
            "--notable",
            help="Only loops, blackholes, changed paths, and paths that leave the routes.",
        ),
    ] = False,
    loss: Annotated[
        bool, Option("--loss", help="Show how many packets each flow lost, and where.")
    ] = False,
    form: Form = Format.TABLE,
) -> None:
    """Show flows' paths in each epoch, with their counters at each switch.

    Example: hopscope path RUN --flow h0:h5
    """
    if loss and notable:
        raise InputError("give --loss or --notable, not both")
    with warnings_last():
        opened = hopscope.Run(run)
        if loss:
            answer = opened.flow_loss(
                flow=flow, switch=switch, src=src, dst=dst, since=since, until=until
            )
        else:
            answer = opened.paths(
                flow=flow,
                switch=switch,
                src=src,
                dst=dst,
                since=since,
                until=until,
                notable=notable,
            )
        show(
            answer,
            form,
            views.FLOW_LOSS if loss else views.PATHS,
            loss_scope(
                opened, form, flow=flow, switch=switch, src=src, dst=dst, since=since, until=until
            )
            if loss
            else "No flows.",
        )


def diagnose(
    run: RunPath,
    flows: Annotated[bool, Option("--flows", help="List the flows of each incident.")] = False,
    packets: Annotated[bool, Option("--packets", help="List each packet, with its cause.")] = False,
    switch: Switch = None,
    since: Since = None,
    until: Until = None,
    baseline: Annotated[
        bool,
        Option(
            "--baseline", help="Use the LossRadar paper's method, which sees only the lost packets."
        ),
    ] = False,
    form: Form = Format.TABLE,
) -> None:
    """Say why packets were lost: what broke, where, since when, and whom it hurts.

    Example: hopscope diagnose RUN
    """
    if flows and packets:
        raise InputError("give --flows or --packets, not both")
    each = "flow" if flows else "packet" if packets else "incident"
    with warnings_last():
        opened = hopscope.Run(run)
        answer = opened.diagnose(
            switch=switch, since=since, until=until, each=each, baseline=baseline
        )
        when_empty = loss_scope(opened, form, switch=switch, since=since, until=until)
        is_unlisted = each != "incident" and not len(answer)
        if is_unlisted and len(opened.diagnose(switch=switch, since=since, until=until)):
            when_empty = "No lost packet could be listed."
        if form is Format.TABLE and each == "incident" and len(answer):
            print(*map(views.incident, answer.to_pylist()), sep="\n\n")
        else:
            show(
                answer,
                form,
                views.INCIDENT_PACKETS if packets else views.INCIDENT_FLOWS,
                when_empty,
            )


def why_slow(run: RunPath, flow: Flow = None, form: Form = Format.TABLE) -> None:
    """Split a flow's time above its ideal into its causes. By default it is the slowest flow.

    Example: hopscope why-slow RUN --flow h0:h5
    """
    with warnings_last():
        answer = hopscope.Run(run).why_slow(flow)
        if form is Format.TABLE and len(answer):
            print(views.slow_flow(answer.to_pylist()[0]), end="\n\n")
        show(answer, form, views.WHY_SLOW, "It took no longer than its ideal time.")


def repairs(run: RunPath, form: Form = Format.TABLE) -> None:
    """Show which links repair has left, kept or put back, and why.

    Example: hopscope repairs RUN
    """
    show(hopscope.Run(run).repairs(), form, views.REPAIRS, "No repairs.")


def restore(
    where: Annotated[
        str,
        Argument(
            metavar="RUN|ADDRESS", help="The folder of a running controller, or its API's address."
        ),
    ] = "127.0.0.1:9560",
    ca: live.Ca = None,
    cert: live.Cert = None,
    key: live.Key = None,
) -> None:
    """Have a running controller put back the links that repair has left.

    Example: hopscope restore RUN
    """
    with hopscope.Client(where, ca=ca, cert=cert, key=key) as client:
        client.restore()
    print("They are put back when this epoch ends.")


def size(
    flows: Annotated[
        int | None, Option(metavar="N", help="The flows at one switch in one epoch.")
    ] = None,
    losses: Annotated[
        int | None, Option(metavar="N", help="The losses on one link in one epoch.")
    ] = None,
    failure_rate: Annotated[
        float, Option(metavar="SHARE", help="The share of such epochs that may fail to decode.")
    ] = 1e-4,
    epoch: Annotated[
        str, Option(metavar="TIME", help="The length of an epoch, which gives the export's rate.")
    ] = "10ms",
    trials: Annotated[
        int | None,
        Option(metavar="N", help="How often to try each sketch; by default for a few seconds."),
    ] = None,
    profile: Annotated[
        str | None,
        Option(metavar="NAME", help="Say what this Tofino profile holds, such as tofino2."),
    ] = None,
    form: Form = Format.TABLE,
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
