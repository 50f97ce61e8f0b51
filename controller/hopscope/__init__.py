"""Telemetry and congestion control for datacenter fabrics. docs/python.md introduces this API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hopscope.errors import (
    HopscopeError,
    HopscopeWarning,
    IncompleteWarning,
    InputError,
    TargetError,
)

if TYPE_CHECKING:
    from hopscope.agent import Agent
    from hopscope.analyse.run import Run
    from hopscope.analyse.slowdowns import slowdowns
    from hopscope.api import demo, replay, run_lab, simulate
    from hopscope.capacity import size
    from hopscope.clocks.planning import check_clock_plan, plan_clocks
    from hopscope.daemon import Controller
    from hopscope.exports.writing import export
    from hopscope.hpcc_sim.fct_files import read_fct
    from hopscope.hpcc_sim.running import HpccResult, run_hpcc_config
    from hopscope.hpcc_sim.traffic import write_traffic
    from hopscope.lab.lab import Lab
    from hopscope.model.fabric import Fabric, load_fabric
    from hopscope.model.scenario import Scenario, load_scenario, parse_scenario
    from hopscope.model.topology import Topology
    from hopscope.model.topology_files import load_topology
    from hopscope.reporting.figure import plot_slowdowns
    from hopscope.reporting.page import report
    from hopscope.service.client import Client
    from hopscope.sweeps.running import sweep

__all__ = [
    "Agent",
    "Client",
    "Controller",
    "Fabric",
    "HopscopeError",
    "HopscopeWarning",
    "HpccResult",
    "IncompleteWarning",
    "InputError",
    "Lab",
    "Run",
    "Scenario",
    "TargetError",
    "Topology",
    "check_clock_plan",
    "demo",
    "export",
    "load_fabric",
    "load_scenario",
    "load_topology",
    "parse_scenario",
    "plan_clocks",
    "plot_slowdowns",
    "read_fct",
    "replay",
    "report",
    "run_hpcc_config",
    "run_lab",
    "simulate",
    "size",
    "slowdowns",
    "sweep",
    "write_traffic",
]

# Imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Run": "analyse.run",
    "demo": "api",
    "replay": "api",
    "run_lab": "api",
    "simulate": "api",
    "HpccResult": "hpcc_sim.running",
    "run_hpcc_config": "hpcc_sim.running",
    "read_fct": "hpcc_sim.fct_files",
    "write_traffic": "hpcc_sim.traffic",
    "slowdowns": "analyse.slowdowns",
    "export": "exports.writing",
    "report": "reporting.page",
    "plot_slowdowns": "reporting.figure",
    "size": "capacity",
    "plan_clocks": "clocks.planning",
    "check_clock_plan": "clocks.planning",
    "sweep": "sweeps.running",
    "Agent": "agent",
    "Client": "service.client",
    "Controller": "daemon",
    "Lab": "lab.lab",
    "Fabric": "model.fabric",
    "load_fabric": "model.fabric",
    "Scenario": "model.scenario",
    "load_scenario": "model.scenario",
    "parse_scenario": "model.scenario",
    "Topology": "model.topology",
    "load_topology": "model.topology_files",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'hopscope' has no attribute {name!r}")
        return getattr(import_module(f"hopscope.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
