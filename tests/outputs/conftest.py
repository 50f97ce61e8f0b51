from random import Random

import pytest

import hopscope
from support import ROOT, SCENARIOS
from support.browser import ODD_NAME
from support.captures import pcap
from support.encapsulations import some_address, some_packet
from support.filters import MIXED

SCENARIO = {
    "topology": {"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 2}, "rate": "10Gbps"},
    "duration": "6ms",
    "traffic": [{"workload": "storage", "load": 0.3}],
    "telemetry": {"epoch": "2ms"},
    "faults": [{"kind": "random", "link": ["s4", "s6"], "rate": 0.02, "start": "2ms"}],
    "series": {"every": "2us", "ports": "all", "flows": [{"src": "h0"}]},
    "pcap": [["s4", "s6"]],
}


@pytest.fixture(scope="package")
def run(tmp_path_factory):
    """s4 and s5 are the leaves, and one link to the spine s6 loses packets."""
    return hopscope.simulate(SCENARIO, tmp_path_factory.mktemp("outputs") / "a run[1]")


@pytest.fixture(scope="package")
def overloaded(tmp_path_factory):
    """Its flowsets stall in the first epoch, and hold the second."""
    traffic = [{"src": "h0", "dst": "h1", "size": 100, "count": 200}]
    traffic.append({"src": "h1", "dst": "h0", "size": 100, "start": "1500us"})
    scenario = {"topology": {"star": 2}, "duration": "2ms", "traffic": traffic}
    scenario["telemetry"] = {"epoch": "1ms", "flows": 60}
    return hopscope.simulate(scenario, tmp_path_factory.mktemp("outputs") / "full")


@pytest.fixture(scope="package")
def mixed(tmp_path_factory):
    return hopscope.simulate(MIXED, tmp_path_factory.mktemp("outputs") / "mixed")


@pytest.fixture(scope="package")
def odd_runs(overloaded, tmp_path_factory):
    """Each lacks something that the report would show."""
    folder = tmp_path_factory.mktemp("odd")
    (folder / "empty.pcap").write_bytes(pcap([]))
    blind = {"topology": {"fat-tree": 4, "blackboxes": ["s16", "s32"]}, "duration": "100us"}
    blind["traffic"] = [{"incast": 6, "size": "20KB", "dst": "h2"}]
    return [
        overloaded,
        hopscope.replay(folder / "empty.pcap", folder / ODD_NAME),
        hopscope.simulate(blind, folder / "blackboxes"),
        hopscope.simulate(blind | {"telemetry": "off", "cc": "dcqcn"}, folder / "off"),
        ROOT / "tests/store/data/format-2",
    ]


@pytest.fixture(scope="package")
def clock_runs(tmp_path_factory):
    folder, light = tmp_path_factory.mktemp("clocks"), {"traffic": [{"incast": 4, "size": "50KB"}]}
    return [
        hopscope.simulate(
            hopscope.load_scenario(SCENARIOS / "clocks.yaml", light | keys), folder / name
        )
        for name, keys in (("sundial", {}), ("free", {"clocks": "free-running"}))
    ]


@pytest.fixture(scope="package")
def sweep(tmp_path_factory):
    scenario = {"topology": {"star": 4}, "duration": "200us"}
    scenario["traffic"] = [{"workload": "storage", "load": 0.3}]
    grid = {"scenario": scenario, "cc": ["hpcc", "dcqcn"], "load": [0.3, 0.6], "seed": [1, 2]}
    hopscope.sweep(grid, folder := tmp_path_factory.mktemp("outputs") / "sweep", workers=1)
    return folder


@pytest.fixture(scope="package")
def tunnelled(tmp_path_factory):
    """A capture of both families and many protocols, with and without tunnels."""
    folder, random = tmp_path_factory.mktemp("outputs"), Random(1)
    packets = [some_packet(random, some_address(random, n % 2)) for n in range(300)]
    frames = [(1000 * n, p.data) for n, p in enumerate(packets)]
    (folder / "in.pcap").write_bytes(pcap(frames, link=101))
    return hopscope.replay(folder / "in.pcap", folder / "tunnelled")
