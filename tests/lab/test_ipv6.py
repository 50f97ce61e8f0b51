"""IPv6, and tunnels between real hosts."""

import pytest
import yaml

import hopscope
from support import SCENARIOS
from support.labs import CHAIN, address, nft_drop, nft_dropped, require_lab, scenario, unsure

pytestmark = pytest.mark.slow


def test_the_labs_example_finds_its_lossy_link_over_ipv6(switch, tmp_path):
    data = yaml.safe_load((SCENARIOS / "lab.yaml").read_text()) | {"family": "ipv6"}
    with hopscope.Lab(data, tmp_path / "run", switch=switch) as lab:
        lab.wait()
    run = hopscope.Run(tmp_path / "run")
    assert run.fct().to_pylist()[-1]["unfinished"] == 0
    (link,) = run.loss().to_pylist()
    assert (link["from"], link["to"], link["complete"]) == ("s1", "s2", True)
    lost = run.lost_packets().to_pylist()
    assert len(lost) == link["lost"] > 0
    assert all(":" in row["src"] and row["psn"] is not None for row in lost)
    assert [row["cause"] for row in run.diagnose().to_pylist()] == ["random"]


def test_hosts_of_both_families_and_their_tenants(switch, tmp_path):
    require_lab("ping")
    hosts = [{"name": f"h{n}", "address": [address(f"h{n}"), f"fd00::{n + 1}"]} for n in range(3)]
    data = scenario(topology=CHAIN | {"hosts": hosts})
    with hopscope.Lab(data, tmp_path / "run", switch=switch) as lab:
        for host, peer, last in ("h0", "h2", 1), ("h2", "h0", 2):
            for command in (
                f"link add vx type vxlan id 77 dstport 4789 remote {address(peer)}",
                f"address add 192.168.7.{last}/24 dev vx",
                "link set vx up",
            ):
                lab.run(host, ["ip", *command.split()])
        for far in ("fd00::3", "192.168.7.2"):
            assert " 0% packet loss" in lab.run("h0", ["ping", "-c10", "-i0.02", far])
        nft_drop(lab, "s1", "s1-eth2", "meta length > 600", "egress")
        for far in ("fd00::3", "192.168.7.2"):
            lab.run("h0", ["sh", "-c", f"ping -c3 -i0.02 -W0.1 -s700 {far} || true"])
        assert nft_dropped(lab, "s1") == 6
    run = hopscope.Run(tmp_path / "run")
    names = "src", "icmp_type", "vni", "outer_src"
    six, tenant = ("fd00::1", 128, None, None), ("192.168.7.1", 8, 77, address("h0"))
    flows = {tuple(map(row.get, names)): row["packets"] for row in unsure(run.flows, switch="s1")}
    assert (flows[six], flows[tenant]) == (13, 13)
    assert [tuple(map(row.get, names)) for row in unsure(run.lost_packets)] == [six] * 3 + [
        tenant
    ] * 3
