"""The simulated fabric into which a run's recorded packets go again."""

from collections.abc import Mapping
from functools import partial
from os import PathLike
from typing import Any

from hopscope.analyse.rerun.queues import Fabric
from hopscope.analyse.rerun.sources import stored_sources
from hopscope.errors import InputError
from hopscope.model.addresses import address_text
from hopscope.model.scenario import Scenario, as_scenario, parse_scenario
from hopscope.store.reader import Reader
from hopscope.system.plugins import library_path
from hopscope.targets.sim.playing import play


def _own_scenario(reader: Reader) -> Scenario:
    manifest = reader.manifest
    if "duration" not in manifest.scenario or manifest.statistics.get("slowed_by", 1) > 1:
        raise InputError(f"{reader.folder}: give a `--scenario` that has its switches and links")
    if not all(library_path(source).exists() for source in stored_sources(manifest.scenario)):
        raise InputError(f"{reader.folder}: it ran a user's C++ file; give that file with --source")
    try:
        return parse_scenario(manifest.scenario)
    except InputError as error:
        raise InputError(f"{reader.folder}: its {error}; give it again with --scenario") from None


def fabric_of(
    reader: Reader,
    given: Scenario | Mapping[str, Any] | str | PathLike[str] | None,
    switch: str | None = None,
) -> Fabric:
    scenario = _own_scenario(reader) if given is None else as_scenario(given)
    if scenario.balance.in_switches in ("adaptive", "flowlet"):
        raise InputError(
            f"{reader.folder}: with `balance: {scenario.balance.name}` the switches chose each "
            "packet's path, and no host can record that. `series` samples such a run's queues"
        )
    try:
        if switch is not None:
            scenario.topology.switch(switch)
    except ValueError as error:
        raise InputError(f"switch: {error}") from None
    hosts = {address_text(a): host.name for host in scenario.topology.hosts for a in host.addresses}
    is_simulated = reader.recording.is_simulated
    return Fabric(hosts, partial(play, scenario, is_simulated=is_simulated))
