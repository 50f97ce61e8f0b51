"""The commands that build a scenario in Mininet."""

import logging
import shlex
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hopscope
from hopscope.cli import live, recording
from hopscope.errors import InputError


class Switch(StrEnum):
    AUTO = "auto"
    BMV2 = "bmv2"
    EMBEDDED = "embedded"


ScenarioPath = Annotated[Path, Argument(metavar="SCENARIO", help="A scenario's YAML file.")]
Kind = Annotated[
    Switch,
    Option(
        case_sensitive=False, help="Which software switch to use. auto takes BMv2 if it is on PATH."
    ),
]
Slow = Annotated[
    str, Option(metavar="N|auto", help="Divide the rates, and multiply the times, by this.")
]


def run(
    scenario: ScenarioPath, out: recording.Out, switch: Kind = Switch.AUTO, slow: Slow = "1"
) -> None:
    """Run a scenario on real packets. It needs root.

    Example: hopscope lab run topologies/scenarios/lab.yaml -o live
    """
    live.prepare(logging.WARNING, "warning: %(message)s")
    with (
        recording.working("running", out) as report,
        hopscope.Lab(scenario, out, switch=switch, slow=slow) as lab,
    ):
        lab.wait(report)
    recording.summarise(hopscope.Run(out), said=lab.notes)


def up(
    scenario: ScenarioPath,
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="RUN",
            help="The folder for the new run; by default lab-DATE-TIME.",
        ),
    ] = None,
    switch: Kind = Switch.AUTO,
    slow: Slow = "1",
    controller: Annotated[
        bool,
        Option(help="Without the controller there is no run, and the switches wait for yours."),
    ] = True,
    metrics: live.Metrics = None,
) -> None:
    """Build a scenario, and stay up with Mininet's prompt. It needs root.

    Example: hopscope lab up topologies/scenarios/lab.yaml -o live
    """
    live.prepare(logging.WARNING, "warning: %(message)s")
    from hopscope.live.lab.prompt import interact

    if (out or metrics) and not controller:
        raise InputError(f"{'--out' if out else '--metrics'}: there is no run with --no-controller")
    out = out or Path(time.strftime("lab-%Y%m%d-%H%M%S"))
    with (
        recording.interruptible(out),
        hopscope.Lab(
            scenario, out if controller else None, switch=switch, slow=slow, metrics=metrics
        ) as lab,
    ):
        name = shlex.quote(str(out))
        hint = f"watch {name}" if controller else f"controller {lab.fabric_file} -o {name}"
        print(f"The lab is up, on the {lab.switch} switch. Its fabric file is {lab.fabric_file}.")
        print(f"In another terminal: hopscope {hint}\nHere: pingall, help, or exit.", flush=True)
        interact(lab)
    if controller:
        recording.summarise(hopscope.Run(out), said=lab.notes)
