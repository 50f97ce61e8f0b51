"""The one lab of `make test`: flows, a lossy link and a ping, through the command."""

import json

import yaml
from scapy.layers.inet import IP
from scapy.utils import rdpcap

import hopscope
from support.labs import scenario


def test_a_scenario_runs_and_the_usual_queries_answer(switch, cli, tmp_path):
    lossy = {"kind": "random", "link": ["s1", "s2"], "rate": 0.05, "one-way": True}
    traffic = [{"src": src, "dst": "h2", "size": "300KB"} for src in ("h0", "h1")]
    data = scenario(traffic=traffic, faults=[lossy], pcap=[["s2", "s1"]], pfc=True)
    (tmp_path / "lab.yaml").write_text(yaml.safe_dump(data))
    printed = cli("lab", "run", "lab.yaml", "-o", "run", "--switch", switch)
    assert "2 of 2 flows finished" in printed.stdout
    assert "leaked" not in printed.stderr
    assert printed.stderr.count("warning") == printed.stderr.count("ignores PFC") == 1

    run = hopscope.Run(tmp_path / "run")
    assert (run.manifest.switch, run.manifest.statistics["emulator_drops"]) == (switch, 0)
    (link,) = json.loads(cli("loss", "run", "--format", "json").stdout)
    assert (link["from"], link["to"], link["complete"]) == ("s1", "s2", True)
    assert link["lost"] == link["decoded"] > 0

    # The capture, behind the loss, lacks just the packets that are listed.
    captured = [frame[IP] for frame in rdpcap(str(run.folder / "captures" / "s2+s1.pcap"))]
    for flow in run.flows(switch="s1", dst="h2").to_pylist():
        arrived = [ip.id for ip in captured if ip.src == flow["src"]]
        lost = run.lost_packets(src=flow["src"])["ip_id"].to_pylist()
        assert sorted(arrived + lost) == list(range(flow["packets"]))
    assert all(slowdown >= 1 for slowdown in run.flow_times()["slowdown"].to_pylist())
