"""Scenarios that stray from the usual shape."""

import pytest

import hopscope
from support.labs import require_lab, scenario, unsure

pytestmark = pytest.mark.slow

ODD = {
    "rate": "2Mbps",
    "hosts": ["a-very-long-name-for-a-host", "\u00e9", {"name": "nics", "meter": False}],
    "switches": ["left", "right"],
    "links": [
        ["a-very-long-name-for-a-host", "left"],
        ["\u00e9", "left"],
        ["\u00e9", "right"],
        ["left", "right"],
        ["left", "right"],
        ["nics", "right"],
    ],
}


def test_odd_names_parallel_links_two_nics_no_meter_and_jumbo_frames(switch, tmp_path):
    names = [host if isinstance(host, str) else host["name"] for host in ODD["hosts"]]
    traffic = [
        {"src": a, "dst": b, "size": "40KB", "count": 2} for a in names for b in names if a != b
    ]
    data = scenario(topology=ODD, traffic=traffic, payload=4000, acl=[{"proto": 1, "dst": "nics"}])
    with hopscope.Lab(data, tmp_path / "run", switch=switch) as lab:
        lab.wait()
        assert " 0% packet loss" in lab.run(names[1], ["ping", "-c1", "11.0.0.1"])
        with pytest.raises(hopscope.TargetError):
            lab.run(names[1], ["ping", "-c1", "-W0.2", "11.0.2.1"])
    run = hopscope.Run(tmp_path / "run")
    assert run.flow_times()["outcome"].to_pylist() == ["finished"] * 12
    assert unsure(run.loss) == []
    assert sum(run.ports()["drop_acl"].to_pylist()) == 1


def test_a_fast_scenario_slowed_and_without_telemetry(switch, tmp_path):
    data = {
        "topology": {"star": 3, "rate": "10Gbps"},
        "duration": "1ms",
        "traffic": [{"incast": 2, "size": "50KB", "dst": "h2", "start": "500us"}],
        "telemetry": {"enabled": False, "epoch": "1ms"},
    }
    run = hopscope.run_lab(data, tmp_path / "run", switch=switch, slow=10_000)
    assert run.manifest.statistics["slowed_by"] == 10_000
    assert all(5e9 <= start < 6e9 for start in run.flow_times()["start_ns"].to_pylist())
    (port,) = (row for row in run.ports().to_pylist() if row["peer"] == "h2")
    assert port["tx_packets"] >= 100


def test_a_slowed_flow_outlasts_an_outage_as_it_does_in_the_simulator(switch, tmp_path):
    down = {"kind": "down", "link": ["s1", "s2"], "stop": "5s"}
    data = scenario(traffic=[{"src": "h0", "dst": "h2", "size": "10KB"}], faults=[down])
    run = hopscope.run_lab(data, tmp_path / "run", switch=switch, slow=2)
    assert run.flow_times()["fct_ns"][0].as_py() > 9e9


def test_a_shell_that_is_killed_is_an_error_and_no_hang(switch, tmp_path):
    with hopscope.Lab(scenario(), None, switch=switch) as lab, pytest.raises(hopscope.TargetError):
        lab.network.mininet["h0"].cmd("kill -9 $$")


@pytest.mark.parametrize("cc", ["dcqcn", "timely", "dctcp", "hpcc-pint"])
def test_another_scheme_with_irn_shares_a_lossy_link(tmp_path, cc):
    require_lab()
    data = scenario(
        cc=cc,
        recovery="irn",
        traffic=[{"src": src, "dst": "h2", "size": "300KB"} for src in ("h0", "h1")],
        faults=[{"kind": "random", "link": ["s1", "s2"], "rate": 0.02}],
    )
    run = hopscope.run_lab(data, tmp_path / "run", switch="embedded")
    flows = run.flow_times().to_pylist()
    assert [flow["outcome"] for flow in flows] == ["finished"] * 2
    # Go-back-N would send a window again for each loss.
    lost = sum(link["decoded"] for link in unsure(run.loss))
    assert 0 < sum(flow["resent_packets"] for flow in flows) <= 3 * lost
