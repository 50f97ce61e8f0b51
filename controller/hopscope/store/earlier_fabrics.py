"""Runs before format 4 have no tables that describe them. Their manifests have what they ran, so
the fabric is planned again."""

from collections.abc import Iterator, Mapping
from typing import Any

from hopscope.model.fabric import parse_fabric
from hopscope.model.records import Rows
from hopscope.model.scenario import Scenario, parse_scenario
from hopscope.plan import description
from hopscope.plan.conventions import Conventions
from hopscope.plan.fabric import plan_forwarding
from hopscope.plan.nodes import NodePlan
from hopscope.store.manifest import Manifest


def _scenario(manifest: Manifest) -> Scenario:
    """Without all that may name a file, since that need not be on this machine."""
    data = manifest.scenario
    if "switches" in data:
        switches = [s | {"profile": "tofino2"} if "profile" in s else s for s in data["switches"]]
        wiring = {
            key: data[key]
            for key in data.keys() & {"hosts", "links", "blackboxes", "rate", "delay"}
        }
        topology = parse_fabric(wiring | {"switches": switches}, "fabric").topology.to_data()
    else:
        topology = data["topology"]
    given = {"topology": topology, "acl": data.get("acl", ())}
    return parse_scenario(given | {"duration": "1s", "cc": "none", "telemetry": False})


def earlier_description(
    manifest: Manifest, switch_ports: Mapping[str, list[Any]]
) -> Iterator[Rows]:
    """`switch_ports` is that table of the run, by column."""
    recording = description.recording_of(manifest.target, manifest.scenario)
    if recording.captures:
        yield from description.device_rows(
            [NodePlan(n, True, ()) for n in manifest.nodes], recording, 0
        )
        if switch_ports["port"]:
            yield description.capture_wire_rows(2, *switch_ports["port"])[1]
        return
    scenario, stored = _scenario(manifest), dict[str, list[int]]()
    topology = scenario.topology
    for switch, port in zip(switch_ports["switch"], switch_ports["port"], strict=True):
        stored.setdefault(switch, []).append(port)
    wired = zip(topology.names, topology.ports, strict=True)
    numbers = [stored.get(name, range(len(ports))) for name, ports in wired]
    nodes, routing = plan_forwarding(Conventions(scenario), numbers)
    for switch, routes in routing.routes(topology.switch_nodes).items():
        nodes[switch].routes = routes

    profiles = {s["name"]: s.get("profile") for s in manifest.scenario.get("switches", ())}
    slowed_by = manifest.statistics.get("slowed_by", 1)  # A lab keeps the scenario as it was given.
    for rows in (
        *description.device_rows(nodes, recording, 0),
        *description.fabric_rows(topology, scenario.acl, nodes, 0),
    ):
        columns: dict[str, Any] = dict(rows.columns)
        if rows.table == "devices":
            columns["profile"] = list(map(profiles.get, topology.names))
        elif rows.table == "wires":
            columns["rate_bps"] = [rate_bps // slowed_by for rate_bps in columns["rate_bps"]]
        yield Rows(rows.table, columns)
