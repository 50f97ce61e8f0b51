from .agent import Agent as Agent
from .analyse.slowdowns import slowdowns as slowdowns
from .api.capacity import size as size
from .api.clocks.planning import check_clock_plan as check_clock_plan, plan_clocks as plan_clocks
from .api.fabrics import (
    discover as discover,
    dry_run as dry_run,
    remove_telemetry as remove_telemetry,
)
from .api.records import Recorder as Recorder, merge as merge
from .api.run import Run as Run
from .api.runs import demo as demo, replay as replay, run_lab as run_lab, simulate as simulate
from .api.serving import serve as serve
from .api.sweeps.running import sweep as sweep
from .errors import (
    HopscopeError as HopscopeError,
    HopscopeWarning as HopscopeWarning,
    IncompleteWarning as IncompleteWarning,
    InputError as InputError,
    TargetError as TargetError,
)
from .formats.exports.writing import export as export
from .formats.hpcc_sim.fct_files import read_fct as read_fct
from .formats.hpcc_sim.running import HpccResult as HpccResult, run_hpcc_config as run_hpcc_config
from .formats.hpcc_sim.traffic import write_traffic as write_traffic
from .live.daemon import Controller as Controller
from .live.lab.lab import Lab as Lab
from .model.fabric import Fabric as Fabric, load_fabric as load_fabric
from .model.scenario import (
    Scenario as Scenario,
    load_scenario as load_scenario,
    parse_scenario as parse_scenario,
)
from .model.topology import Topology as Topology
from .model.topology_files import load_topology as load_topology
from .present.figure import plot_slowdowns as plot_slowdowns
from .present.report import report as report
from .present.rerun_figures import plot_packets as plot_packets, plot_queues as plot_queues
from .present.sweep_figure import plot_sweep as plot_sweep
from .service.client import Client as Client
from .targets.sim.speed import Speed as Speed
