"""The controller leaves alone what is not its own, and can be taken out again."""

import subprocess
import time
from contextlib import ExitStack

import pytest
import yaml

import hopscope
from support import wait_for
from support.live import HOPSCOPE, SWITCHES, await_epochs, serving
from support.namespaces import set_kernel
from support.wired import FLOWS, LINKS, addresses, batch, wired


def hopscope_says(*arguments, status=0):
    result = subprocess.run([HOPSCOPE, *arguments], capture_output=True, text=True, timeout=60)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


@pytest.mark.parametrize("kind", SWITCHES)
def test_discover_writes_a_file_that_the_controller_runs(kind, tmp_path):
    with wired(tmp_path, kind, ipv6=True) as fabric:
        fabric.start(*fabric.switches)
        listed = [f"{name}={fabric.address(name)}" for name in fabric.switches]
        subnets = "--subnet", "10.0.0.0/28", "--subnet", "fd00::/64"
        hopscope_says(
            "discover", *listed, *subnets, "--seconds", "1", "-o", tmp_path / "found.yaml"
        )
        questions_for_the_pinger = fabric.counter("leaf1", "p1", "ip6 daddr ff02::1:ffff:ff7f")
        found = yaml.safe_load((tmp_path / "found.yaml").read_text())
        assert {*map(frozenset, found["links"])} == {*map(frozenset, LINKS)}
        assert found["hosts"] == [{"name": h, "address": addresses(h)} for h in fabric.hosts]
        with fabric.controller(**found):
            assert fabric.arrivals() == FLOWS
            assert questions_for_the_pinger() == 0
            assert "another client is its primary" in hopscope_says("discover", *listed, status=1)
    assert fabric.faults() == []


@pytest.mark.parametrize("kind", SWITCHES)
def test_remove_loses_no_packet_and_leaves_the_routes(kind, tmp_path):
    with wired(tmp_path, kind) as fabric:
        fabric.start(*fabric.switches)
        path = fabric.write_file(queue="100KB")
        shown = hopscope_says("controller", path, "--dry-run")
        assert shown.count("hopscope's program") == 4 and "see no ports" in shown
        assert shown == hopscope_says("controller", path, "--dry-run")
        with fabric.controller(queue="100KB") as controller, fabric.stream() as lost:
            refusal = hopscope_says("controller", path, "--remove", status=1)
            assert "nothing was removed" in refusal
            tags = fabric.tags_at("leaf2:2")
            wait_for(tags)
            controller.kill()
            controller.wait()
            hopscope.remove_telemetry(path)
            tags = fabric.tags_at("leaf2:2")
            time.sleep(0.3)
            assert tags() == 0
        assert lost == []
        left = hopscope.dry_run(path, remove=True).to_pylist()
        assert {row["action"] for row in left} == {"none"}
        again = {
            row["table"] for row in hopscope.dry_run(path).to_pylist() if row["action"] == "insert"
        }
        assert "egress.admit_int.ports" in again and "ingress.routing.routes" not in again


def test_a_changed_file_is_taken_up_and_the_run_goes_on(tmp_path):
    third = ("h3", "leaf2:4")
    with wired(tmp_path, links=[*LINKS, third]) as fabric:
        fabric.start(*fabric.switches)
        hosts = [{"name": name, "address": addresses(name)[0]} for name in fabric.hosts]
        two = {"hosts": hosts[:2], "links": [*map(list, LINKS)]}
        with fabric.controller(**two), fabric.stream() as lost:
            await_epochs(tmp_path / "run")
            fabric.write_file(hosts=hosts[:1])
            wait_for(lambda: "is not taken up" in fabric.log)
            fabric.write_file(hosts=hosts[::-1], acl=[{"dport": 7}])
            wait_for(lambda: "has changed, and is taken up" in fabric.log)
            await_epochs(tmp_path / "run")
            assert fabric.arrivals(dst="h3") == FLOWS
            fabric.write_file(telemetry={"digests": False})
            wait_for(lambda: fabric.log.count("has changed, and is taken up") == 2)
            await_epochs(tmp_path / "run", 2)
    assert lost == []
    run = fabric.stored()
    assert len(run.flows(switch="leaf2", dst="h3")) == FLOWS
    assert {row["dst_host"] for row in run.paths(src="h1").to_pylist()} == {"h2", "h3"}
    assert run.diagnose().to_pylist() == []
    causes = {row["cause"] for row in run.coverage().to_pylist()}
    assert {"unread", "digests-off"} <= causes and "untagged" not in causes
    epochs = run.table("epochs")["epoch"].to_pylist()
    assert sorted(epochs) == list(range(len(epochs)))


def test_a_linux_router_gets_tags_only_with_tag_through(tmp_path):
    links = [("h1", "a:1"), ("a:2", "box:1"), ("box:2", "b:2"), ("b:1", "h2")]
    with wired(tmp_path, links=links, mtu=1500) as fabric:
        fabric.start("a", "b")
        set_kernel(fabric.nodes["box"], "ipv4/ip_forward", 1)
        for port in (1, 2):
            own, route = f"172.16.{port}.1/24", f"10.0.0.{port} via 172.16.{port}.2"
            batch(fabric.nodes["box"], [f"address add {own} dev p{port}", f"route add {route}"])
        switches = [{"name": name, "grpc": fabric.address(name)} for name in "ab"]
        switches.append({"name": "box", "address": ["172.16.1.1", "172.16.2.1"]})
        keys = {"switches": switches, "blackboxes": ["box"]}
        tags = fabric.tags_at("box:1")
        with fabric.controller(**keys):
            wait_for(lambda: fabric.arrivals() == FLOWS)
            await_epochs(tmp_path / "run", 2, known=False)
            assert tags() == 0 and "give `tag-through: true`" in fabric.log
            gaps = [
                row for row in fabric.stored().coverage().to_pylist() if row["cause"] == "untagged"
            ]
            assert gaps and all("tag-through" in row["detail"] for row in gaps)

            fabric.write_file(**keys, **{"tag-through": True})
            wait_for(lambda: "Packets cross box with a tag" in fabric.log)
            await_epochs(tmp_path / "run")
            assert fabric.arrivals() == FLOWS and tags() >= FLOWS
            assert fabric.arrivals(size=1472) == FLOWS


def test_a_host_whose_agent_is_taken_out_gets_no_more_tags(tmp_path):
    with ExitStack() as stack:
        fabric = stack.enter_context(wired(tmp_path, links=[("h1", "s:1"), ("h2", "s:2")]))
        h2, agent_at = fabric.nodes["h2"], f"unix:{tmp_path / 'agent'}"
        inside = ["link add inner up type veth peer name outer", "link set outer up"]
        moved = ["address flush dev eth0", "address add 10.0.0.2/24 dev inner"]
        batch(h2, [*inside, *moved, "link set eth0 mtu 1632 arp off"])
        set_kernel(h2, "ipv4/conf/outer/arp_ignore", 8)
        fabric.start("s")
        command = [*h2.prefix, HOPSCOPE, "agent", "--port", "eth0@outer", "--listen", agent_at]
        agent = stack.enter_context(serving(command, agent_at))
        hosts = [
            {"name": "h1", "address": "10.0.0.1"},
            {"name": "h2", "address": "10.0.0.2", "grpc": agent_at},
        ]
        stack.enter_context(fabric.controller(hosts=hosts))
        tags = fabric.tags_at("h2")
        assert fabric.arrivals() == FLOWS <= tags()

        agent.kill()
        batch(h2, ["link delete inner", "link set eth0 arp on", "address add 10.0.0.2/24 dev eth0"])
        time.sleep(1)
        tags = fabric.tags_at("h2")
        assert (fabric.arrivals(), tags()) == (FLOWS, 0)
