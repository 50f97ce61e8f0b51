"""The commands that build a scenario in Mininet."""

import logging
import shlex
import time
from enum import StrEnum
from pathlib import Path
from typing import Any

import hopscope
from hopscope.cli import live, recording
from hopscope.cli.options import (
    NEW_RUN,
    argument,
    option,
    takes,
)
from hopscope.errors import InputError


class Switch(StrEnum):
    AUTO = "auto"
    BMV2 = "bmv2"
    EMBEDDED = "embedded"


_SCENARIO = argument("SCENARIO", "A scenario's YAML file.")
_SWITCH = option(
    "--switch", "Which software switch to use. auto takes BMv2 if it is on PATH.", Switch.AUTO
)
_SLOW = option("--slow N|auto", "Divide the rates, and multiply the times, by this.", "1")


def run(
    scenario: Path = _SCENARIO, out: Path = NEW_RUN, switch: Switch = _SWITCH, slow: str = _SLOW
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


@takes("metrics")
def up(
    scenario: Path = _SCENARIO,
    out: Path | None = option(
        "--out -o RUN", "The folder for the new run; by default lab-DATE-TIME."
    ),
    switch: Switch = _SWITCH,
    slow: str = _SLOW,
    controller: bool = option(
        "--controller/--no-controller",
        "Without the controller there is no run, and the switches wait for yours.",
        True,
    ),
    **served: Any,
) -> None:
    """Build a scenario, and stay up with Mininet's prompt. It needs root.

    Example: hopscope lab up topologies/scenarios/lab.yaml -o live
    """
    live.prepare(logging.WARNING, "warning: %(message)s")
    from hopscope.live.lab.prompt import interact

    if (out or served["metrics"]) and not controller:
        raise InputError(f"{'--out' if out else '--metrics'}: there is no run with --no-controller")
    out = out or Path(time.strftime("lab-%Y%m%d-%H%M%S"))
    with (
        recording.interruptible(out),
        hopscope.Lab(
            scenario, out if controller else None, switch=switch, slow=slow, **served
        ) as lab,
    ):
        name = shlex.quote(str(out))
        hint = f"watch {name}" if controller else f"controller {lab.fabric_file} -o {name}"
        print(f"The lab is up, on the {lab.switch} switch. Its fabric file is {lab.fabric_file}.")
        print(f"In another terminal: hopscope {hint}\nHere: pingall, help, or exit.", flush=True)
        interact(lab)
    if controller:
        recording.summarise(hopscope.Run(out), said=lab.notes)
