"""The `hopscope` command, and how its errors and warnings reach the user."""

import atexit
import gc
import io
import os
import sys
import warnings
from typing import Annotated, Any, TextIO

import typer

from hopscope.cli import (
    clocks,
    diagnosis,
    experiments,
    lab,
    live,
    outputs,
    queries,
    recording,
    records,
    setup,
    watch,
)
from hopscope.cli.entry import print_version
from hopscope.cli.output import warnings_last
from hopscope.errors import HopscopeError, HopscopeWarning, InputError
from hopscope.system.interruption import terminable

_LONG_LIVED = ("controller", "watch", "switch", "agent", "lab", "sweep", "record", "serve")
# SIGTERM ends the others at once. They have nothing to keep, and DuckDB may not hear a handler.
_ENDING_TIDILY = (*_LONG_LIVED, "demo", "sim", "replay", "traffic", "report", "export", "merge")

app, _lab, _clock = (
    typer.Typer(
        no_args_is_help=True,
        add_completion=is_main,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for is_main in (True, False, False)
)
for command in (recording.demo, recording.sim, recording.replay, records.record, records.merge):
    app.command()(command)
for answering in (
    *(experiments.traffic, experiments.sweep, queries.flows, queries.loss, queries.coverage),
    *(diagnosis.diagnose, diagnosis.path, diagnosis.why_slow, diagnosis.repairs, queries.fct),
    *(queries.ports, clocks.delays, queries.jobs, queries.series, queries.pauses, queries.counters),
    *(records.rerun, queries.sql, outputs.report, outputs.export, diagnosis.size),
):
    app.command()(warnings_last()(answering))
for other in (
    *(live.discover, live.controller, watch.watch, diagnosis.restore, live.switch, live.agent),
    *(outputs.serve, live.nic_options, setup.p4, setup.ns3, setup.doctor, setup.schema),
):
    app.command()(other)
_lab.command()(lab.run)
_lab.command()(lab.up)
app.add_typer(
    _lab,
    name="lab",
    help="Run a scenario on real packets, in Mininet.\n\n"
    "Example: hopscope lab run topologies/scenarios/lab.yaml -o live",
)
_clock.command()(warnings_last()(clocks.plan))
_clock.command()(clocks.check)
_clock.command("show")(warnings_last()(clocks.show_run))
app.add_typer(
    _clock,
    name="clock",
    help="Plan Sundial's clock tree, and see how a run's clocks did.\n\n"
    "Example: hopscope clock plan hpcc-320",
)


def _print_version(asked: bool) -> None:
    if asked:
        print_version()
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Every flow and every lost packet in a datacenter fabric.

    Example: hopscope demo -o first-run
    """
    if context.invoked_subcommand in _ENDING_TIDILY:
        context.with_resource(terminable())
    if context.invoked_subcommand not in _LONG_LIVED:
        # These make little garbage, and looking for it is a sixth of a short one's time.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
    gc.enable()


class _Messages(io.FileIO):
    """Standard error. A run must be completed even if its terminal or its log's pipe has gone."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def _tolerant(stream: TextIO) -> TextIO:
    messages = io.BufferedWriter(_Messages(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(messages, stream.encoding, stream.errors, line_buffering=True)


def main() -> None:
    if sys.__stderr__ is not None and sys.stderr is sys.__stderr__:
        sys.stderr = _tolerant(sys.__stderr__)
    # Nothing here multiplies matrices, and NumPy's threads would only burn time as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.simplefilter("default", HopscopeWarning)
    try:
        app(prog_name="hopscope")
    except KeyboardInterrupt:
        sys.exit(recording.INTERRUPTED)
    except RuntimeError as error:
        from hopscope.store.reader import is_interrupted_query

        if not is_interrupted_query(error):
            raise
        sys.exit(recording.INTERRUPTED)
    except (HopscopeError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
