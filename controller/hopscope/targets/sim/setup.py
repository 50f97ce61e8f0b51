"""Builds a planned fabric inside the simulator."""

import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from hopscope.errors import InputError
from hopscope.model.scenario import Scenario
from hopscope.plan import wire
from hopscope.plan.fabric import FabricPlan, HpccPlan
from hopscope.plan.int_units import PortUnits
from hopscope.targets.sim.buffers import Buffers, headroom_bytes
from hopscope.targets.sim.process import Simulator, prefixed


def _scheme(hpcc: HpccPlan | None) -> dict[str, Any]:
    if hpcc is None:
        return {"cc.name": "none"}
    settings: dict[str, Any] = asdict(hpcc) | {
        "name": "hpcc",
        "additive_bytes": float(hpcc.additive_bytes),
    }
    rates = settings.pop("rates")
    columns = {field.name: [row[field.name] for row in rates] for field in fields(PortUnits)}
    return prefixed("cc", settings) | prefixed("rates", columns)


def build_fabric(
    simulator: Simulator, scenario: Scenario, fabric: FabricPlan, buffers: Buffers
) -> str:
    """Gives the version of ns-3."""
    topology = scenario.topology
    reply = simulator.call("begin", seed=scenario.seed, **_scheme(fabric.hpcc))
    for node, planned in enumerate(fabric.plan.nodes):
        sizes = prefixed("size", planned.registers.sizes)
        if topology.is_host(node):
            simulator.call(
                "add_host",
                address=topology.hosts[node].address,
                payload_bytes=scenario.payload_bytes,
                link_overhead_bytes=fabric.sizes.link_overhead_bytes,
                **sizes,
            )
        else:
            simulator.call(
                "add_switch",
                buffer_bytes=buffers.size_bytes[node],
                lossless=scenario.pfc,
                deadlock_timeout_ps=buffers.deadlock_timeout_ps,
                **sizes,
            )
    links = topology.links
    simulator.call(
        "add_links",
        a=[topology.node(link.a) for link in links],
        b=[topology.node(link.b) for link in links],
        rate_bps=[link.rate_bps for link in links],
        delay_ps=[link.delay_ps for link in links],
        headroom_bytes=[headroom_bytes(link, fabric.sizes) * scenario.pfc for link in links],
        framing_bytes=wire.FRAMING,
    )
    return reply["ns3"].decode()


def tap_links(simulator: Simulator, scenario: Scenario, folder: Path) -> None:
    for node, port, name in scenario.taps():
        folder.mkdir(exist_ok=True)
        simulator.call("capture", node=node, port=port, path=os.fsencode(folder / name))


def prepare_truth_folder(folder: Path) -> None:
    for name in ("flows.csv", "drops.csv", "queues.csv"):
        if (folder / name).exists():
            raise InputError(f"{folder}: it already holds {name}; choose another for ground_truth")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be a folder for ground_truth: {error.strerror}"
        ) from None
