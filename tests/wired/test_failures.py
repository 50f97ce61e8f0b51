"""What goes wrong in a fabric that someone else has wired, with default settings."""

import asyncio
import signal
import time
from contextlib import ExitStack

import pytest

import hopscope
from hopscope.targets.p4runtime.session import Session
from support import wait_for
from support.live import SWITCHES, await_epochs
from support.wired import FLOWS, LINKS, wired

pytestmark = pytest.mark.parametrize("kind", SWITCHES)

UPLINKS = LINKS[2:4]
SWAPPED = [("leaf1:2", "spine2:1"), ("leaf1:3", "spine1:1")]
_FROM_HOSTS = """
    SELECT switch, peer, sum(rx_packets) AS rx_packets
    FROM ports JOIN switch_ports USING (switch, port)
    WHERE epoch BETWEEN first_epoch AND last_epoch AND peer = 'h1' GROUP BY ALL"""


def await_stored(fabric):
    await_epochs(fabric.folder / "run", 2, known=False)


def test_swapped_uplinks_are_routed_as_they_are_and_named(kind, tmp_path):
    with wired(tmp_path, kind, cables=[*LINKS[:2], *SWAPPED, *LINKS[4:]]) as fabric:
        fabric.start(*fabric.switches)
        tags = fabric.tags_at("h2")
        with fabric.controller():
            assert fabric.arrivals() == FLOWS
            await_stored(fabric)
        assert tags() == 0
    (incident,) = fabric.stored().diagnose().to_pylist()
    assert (incident["cause"], incident["fault"], incident["packets"]) == ("miswired", True, 0)
    assert incident["planned"] == ["leaf1:2 - spine1:1", "leaf1:3 - spine2:1"]
    assert incident["found"] == ["leaf1:2 - spine2:1", "leaf1:3 - spine1:1"]
    sql = """SELECT sum(sent), sum(lost) FROM link_epochs JOIN links USING (link)
             WHERE "from" = 'leaf1' AND "to" LIKE 'spine%'"""
    assert list(fabric.stored().sql(sql).to_pylist()[0].values()) == [FLOWS, 0]


def test_a_spine_that_was_never_started_is_left_out_until_it_is(kind, tmp_path):
    with wired(tmp_path, kind) as fabric:
        fabric.start("leaf1", "leaf2", "spine1")
        with fabric.controller():
            assert fabric.arrivals() == FLOWS
            await_stored(fabric)
            assert fabric.faults() == [("switch-down", "spine2")]
            assert not fabric.stored().loss_scope().complete
            through = fabric.tags_at("leaf2:3")
            fabric.start("spine2")
            wait_for(lambda: fabric.arrivals() == FLOWS and through())
    assert fabric.faults() == [("switch-down", "spine2")]


def test_a_switch_that_loads_slowly_is_no_fault(kind, tmp_path, monkeypatch, caplog):
    load, delays = Session.set_pipeline, [2, 0, 0, 0]

    async def slow_load(session, config):
        await asyncio.sleep(delays.pop())
        await load(session, config)

    monkeypatch.setattr(Session, "set_pipeline", slow_load)
    with wired(tmp_path, kind) as fabric:
        fabric.start(*fabric.switches)
        with hopscope.Controller(fabric.write_file(), tmp_path / "run") as controller:
            assert not controller.problems()
    assert delays == [] and "does not answer" not in caplog.text


def test_a_dead_link_is_left_within_a_second_and_used_again(kind, tmp_path):
    with wired(tmp_path, kind) as fabric:
        fabric.start(*fabric.switches)
        with fabric.controller():
            with fabric.stream() as lost:
                time.sleep(0.3)
                if fabric.has_panel:
                    fabric.unplug(LINKS[4])
                else:
                    fabric.run("spine1", "ip link set p2 down")
                time.sleep(1)
                assert fabric.arrivals() == FLOWS
            await_stored(fabric)
            through = fabric.tags_at("leaf2:2")
            if fabric.has_panel:
                fabric.plug(LINKS[4])
            else:
                fabric.run("spine1", "ip link set p2 up")
            time.sleep(1)
            assert fabric.arrivals() == FLOWS and through() > 0
            await_stored(fabric)
    (incident,) = fabric.stored().diagnose().to_pylist()
    assert (incident["cause"], sorted(incident["nodes"])) == ("link-down", ["leaf2", "spine1"])
    assert incident["packets"] <= len(lost) < 300
    assert incident["packets"] > 0 or not fabric.has_panel


def test_a_veth_that_is_made_again_is_opened_again(kind, tmp_path):
    if kind == "bmv2":
        pytest.skip("BMv2 hangs when an interface that it has open goes away")
    with wired(tmp_path, kind) as fabric:
        fabric.start(*fabric.switches)
        with fabric.controller():
            assert fabric.arrivals() == FLOWS
            fabric.unplug(LINKS[1], *UPLINKS)
            assert fabric.arrivals() == 0
            fabric.plug(LINKS[1], *UPLINKS)  # h2 now has another MAC address.
            time.sleep(1)
            assert fabric.arrivals() == FLOWS


def test_traffic_flows_on_while_the_controller_is_killed_and_started_again(kind, tmp_path):
    with wired(tmp_path, kind, cables=[*LINKS[:2], *SWAPPED, *LINKS[4:]]) as fabric:
        fabric.start(*fabric.switches)
        tags_at_host = fabric.tags_at("h2")
        with ExitStack() as stack:
            first = stack.enter_context(fabric.controller())
            with fabric.stream() as lost:
                await_stored(fabric)
                first.send_signal(signal.SIGKILL)
                time.sleep(1)
                tags = fabric.tags_at("leaf2:2")
                fabric.run("h1", "ip neighbour flush all")  # The switch answers ARP by itself.
                time.sleep(0.3)
                assert tags() == 0
                with fabric.controller():
                    await_stored(fabric)
                    assert tags() > 0
        assert (lost, tags_at_host()) == ([], 0)
    assert {cause for cause, *_ in fabric.faults()} == {"miswired"}
    assert {row["lost"] for row in fabric.stored().loss().to_pylist()} == {0}


def test_a_switch_that_has_only_lost_its_controller_stays_in_use(kind, tmp_path):
    with wired(tmp_path, kind) as fabric:
        fabric.start(*fabric.switches)
        with fabric.controller(), fabric.stream() as lost:
            switches = [
                {"name": name, "grpc": fabric.address(name) + "-gone" * (name == "spine2")}
                for name in fabric.switches
            ]
            fabric.write_file(switches=switches)
            wait_for(lambda: "is not being read" in fabric.log)
            await_stored(fabric)
            packets, tags = (
                fabric.counter("leaf2", "p3", "ip protocol udp"),
                fabric.tags_at("leaf2:3"),
            )
            wait_for(packets)
            assert tags() == 0
    assert (lost, fabric.faults()) == ([], [])


def test_a_running_controller_follows_cables_that_are_swapped(kind, tmp_path):
    hosts_swapped = [("h1", "leaf2:1"), ("h2", "leaf1:1")]
    with wired(tmp_path, kind, panel=True) as fabric:
        fabric.start(*fabric.switches)
        with fabric.controller():
            for old, new in ((UPLINKS, SWAPPED), (LINKS[:2], hosts_swapped), (SWAPPED, UPLINKS)):
                assert fabric.arrivals() == FLOWS
                await_stored(fabric)
                fabric.unplug(*old)
                fabric.plug(*new)
                time.sleep(2)
            assert fabric.arrivals() == FLOWS
            await_stored(fabric)
    run = fabric.stored()
    assert fabric.faults() == [
        ("miswired", "leaf1", "spine1", "spine2"),
        ("miswired", "h1", "h2", "leaf1", "leaf2"),
    ]
    rows = (row for row in run.paths(src="h1").to_pylist() if row["steps"][0] == 0)
    firsts = [row["path"][0] for row in rows for _ in range(row["packets"][0])]
    assert firsts == ["leaf1"] * 2 * FLOWS + ["leaf2"] * 2 * FLOWS
    received = {(r["switch"], r["peer"]): r["rx_packets"] for r in run.sql(_FROM_HOSTS).to_pylist()}
    assert received == {("leaf1", "h1"): 2 * FLOWS, ("leaf2", "h1"): 2 * FLOWS}
