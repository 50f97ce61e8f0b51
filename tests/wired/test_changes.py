"""Changes of the cables and of the file under a running controller: no harm, and true answers."""

import time

import pytest

import hopscope
from support import wait_for
from support.live import await_epochs
from support.wired import FLOWS, LINKS, wired

_ON_NEW_TRUNK = """
    SELECT sum(sent) AS sent, sum(lost) AS lost FROM link_epochs JOIN links USING (link)
    WHERE "from" = 'leaf2' AND "to" = 'leaf1'"""


def edit(fabric, **changes):
    before = fabric.log.count("is taken up")
    fabric.write_file(**changes)
    wait_for(lambda: fabric.log.count("is taken up") > before)
    time.sleep(0.5)


@pytest.mark.slow
def test_edits_of_the_file_lose_no_packet_and_what_has_left_it_is_no_fault(cli, tmp_path):
    direct, to_absent = ("leaf1:4", "leaf2:4"), [("leaf1:5", "spine3:1"), ("leaf2:5", "spine3:2")]
    with wired(tmp_path) as fabric:
        fabric.start(*fabric.switches)
        with fabric.controller(), fabric.stream() as lost:
            fabric.links = [*LINKS, direct, *to_absent][::-1]
            fabric.switches.append("spine3")
            edit(fabric)
            wait_for(lambda: ("switch-down", "spine3") in fabric.faults())
            fabric.links = LINKS
            fabric.switches.pop()
            edit(fabric)
            assert "over: switch-down at spine3" in fabric.log
            await_epochs(tmp_path / "run")
    assert lost == []
    assert sorted(fabric.faults()) == [("link-down", "leaf1", "leaf2"), ("switch-down", "spine3")]
    cli("report", tmp_path / "run", "-o", "report.html")
    assert "spine3" in (tmp_path / "report.html").read_text()


def test_a_trunk_on_a_hosts_former_port_is_metered_truly_at_once(cli, tmp_path):
    planned, found = [LINKS[1], LINKS[3]], [("h2", "spine2:1"), ("leaf1:3", "leaf2:1")]
    with wired(tmp_path) as fabric:
        fabric.start(*fabric.switches)
        with fabric.controller(telemetry={"epoch": "200ms"}):
            assert fabric.arrivals() == FLOWS
            fabric.unplug(*planned, LINKS[2])
            fabric.plug(*found)
            wait_for(lambda: "spine2:1 leads to h2" in fabric.log)
            time.sleep(0.4)
            await_epochs(tmp_path / "run")
            assert fabric.arrivals("h2", "h1") == FLOWS
            await_epochs(tmp_path / "run", 2)
    run = fabric.stored()
    assert run.sql(_ON_NEW_TRUNK).to_pylist() == [{"sent": FLOWS, "lost": 0}]
    assert {row["packets"] for row in run.diagnose().to_pylist()} == {0}
    cli("report", tmp_path / "run", "-o", "report.html")
    assert "had other cables than the fabric file says" in (tmp_path / "report.html").read_text()
    for command in ("flows", "path", "loss", "ports", "coverage", "diagnose"):
        cli(command, tmp_path / "run")
    cli("path", tmp_path / "run", "--loss")


def test_a_dry_run_after_a_controller_finds_nothing_to_change(tmp_path):
    with wired(tmp_path, mtu=9000) as fabric:
        fabric.start(*fabric.switches)
        with fabric.controller():
            await_epochs(tmp_path / "run", 2)
        path = fabric.write_file()
        assert {row["action"] for row in hopscope.dry_run(path).to_pylist()} == {"none"}
        shown = sum(hopscope.dry_run(path, remove=True)["entries"].to_pylist())
        assert sum(hopscope.remove_telemetry(path).values()) == shown
