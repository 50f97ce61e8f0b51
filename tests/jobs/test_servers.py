"""Servers of several GPUs: rails, and links between two hosts."""

import pytest

import hopscope
from support.truth import quietly

RAIL = {"rail": {"servers": 4, "gpus": 4, "leaf-servers": 2}, "rate": "400Gbps"}
KEYS = {"duration": "10ms", "payload": 4096}
# As SimAI writes it: nodes, GPUs in a server, NVSwitches, other switches, links and the GPUs' type.
SIMAI = "7 2 2 1 8 H100\n4 5 6\n" + "".join(
    f"{gpu} {4 + gpu // 2} 2880Gbps 0.000025ms 0\n{gpu} 6 400Gbps 0.0005ms 0\n" for gpu in range(4)
)
# As ASTRA-sim writes one without switches.
RING = "4 0 4\n\n" + "".join(f"{n} {(n + 1) % 4} 25Gbps 0.001ms 0\n" for n in range(4))
PAIRS = {
    "hosts": list("abcd"),
    "switches": ["s"],
    "links": [["a", "b"], ["c", "d"], *([host, "s"] for host in "abcd")],
}


def sent_bytes(run):
    return {(p["switch"], p["peer"]): p["tx_bytes"] for p in run.ports().to_pylist()}


def test_gpus_of_one_number_share_a_leaf_and_each_server_has_a_fast_switch():
    topology = hopscope.parse_scenario(KEYS | {"topology": RAIL}).topology
    links = {(link.a, link.b): link.rate_bps for link in topology.links}
    for gpu in range(16):
        peers = {b: rate for (a, b), rate in links.items() if a == f"h{gpu}"}
        assert peers == {f"s{16 + gpu // 8 * 4 + gpu % 4}": 400e9, f"s{26 + gpu // 4}": 3600e9}


@pytest.mark.parametrize(("algorithm", "nics"), [("ring", 3.2), ("tree", 2.8)])
def test_an_all_reduce_uses_every_nic_and_stays_on_its_rails(simulate, algorithm, nics):
    one_leaf = RAIL | {"rail": {"servers": 4, "gpus": 4}}
    item = {"all-reduce": "all", "size": "64MB", "algorithm": algorithm}
    run = simulate(**KEYS, topology=one_leaf, traffic=[item]).run
    [job] = run.jobs().to_pylist()
    assert nics * 400e9 < job["busbw_bps"] < 5 * 400e9
    assert all(peer.startswith("h") for (_, peer), sent in sent_bytes(run).items() if sent)


def test_every_flow_inside_a_server_of_simai_takes_nvlink(simulate, tmp_path):
    (path := tmp_path / "simai").write_text(SIMAI)
    traffic = [{"src": "h0", "dst": dst, "size": "100KB", "count": 6} for dst in ("h1", "h2")]
    result = simulate(**KEYS, topology=str(path), traffic=traffic)
    sent = sent_bytes(result.run)
    assert sent["s4", "h1"] > 600_000 < sent["s6", "h2"] and not sent.get(("s6", "h1"))
    result.check_exact()


def test_a_ring_of_hosts_needs_no_switch(simulate, cli, tmp_path):
    (path := tmp_path / "ring.txt").write_text(RING)
    run = simulate(**KEYS, topology=str(path), traffic=[{"all-reduce": 4, "size": "4MB"}]).run
    assert run.jobs()["busbw_bps"][0].as_py() == pytest.approx(25e9, rel=0.1)
    assert run.loss_scope().complete
    flows, warning = quietly(run.flows)
    assert not flows and "cross no flowset" in warning
    cli("report", run.folder, "-o", "report.html")
    with pytest.raises(hopscope.InputError, match="joins h0 and h2, and hosts do not forward"):
        simulate(**KEYS, topology=str(path), traffic=[{"src": "h0", "dst": "h2", "size": 1}])


def test_a_lossy_link_between_two_hosts_is_named(simulate):
    result = simulate(
        **KEYS,
        topology=PAIRS,
        traffic=[{"all-reduce": "all", "size": "8MB", "job": "j"}],
        faults=[{"kind": "random", "link": ["a", "b"], "rate": 0.01}],
    )
    [incident] = result.run.diagnose().to_pylist()
    assert (incident["cause"], sorted(incident["nodes"])) == ("random", ["a", "b"])
    assert incident["packets"] == len(result.truth("drops"))
    largest = result.run.why_slow(job="j").to_pylist()[0]
    assert (largest["part"], {largest["from"], largest["to"]}) == ("loss", {"a", "b"})
