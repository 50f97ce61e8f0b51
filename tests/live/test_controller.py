"""The controller and its API, against switches that have no interfaces, and so without root."""

import logging
import shutil
import signal
import subprocess

import pytest

import hopscope
from support import ROOT, wait_for
from support.live import (
    HOPSCOPE,
    SWITCHES,
    await_epochs,
    fabric_file,
    free_address,
    make_certificates,
    running_switch,
)
from support.p4runtime import INSERT, Client, entry


@pytest.fixture
def address():
    with running_switch("embedded", listening := free_address()):
        yield listening


def statuses(run):
    """Of each stored epoch, in order."""
    missing = set(run.table("flowsets")["epoch"].to_pylist())
    epochs = sorted(run.table("epochs").to_pylist(), key=lambda row: row["epoch"])
    assert [row["epoch"] for row in epochs] == list(range(len(epochs)))
    assert [row["start_ns"] for row in epochs] == [0, *(row["stop_ns"] for row in epochs[:-1])]
    return "".join("?" if row["epoch"] in missing else "." for row in epochs)


@pytest.mark.parametrize("kind", SWITCHES)
def test_a_takeover_changes_only_what_differs_and_the_run_goes_on(kind, tmp_path, caplog):
    caplog.set_level(logging.INFO, "hopscope")
    with running_switch(kind, address := free_address()):
        for acl in ([], [], [{"dport": 80}]):
            with hopscope.Controller(fabric_file(tmp_path, address, acl=acl), tmp_path / "run"):
                pass
    said = [r.message.partition(" is ")[2] for r in caplog.records if r.levelno == logging.INFO]
    assert said == ["programmed", *(f"connected, with {n} entries changed" for n in (0, 1))]
    assert statuses(hopscope.Run(tmp_path / "run")) == ".?.?."


def test_a_released_run_goes_on_with_other_wiring_and_keeps_its_answers(address, tmp_path):
    folder = shutil.copytree(ROOT / "tests/store/data/format-2-controller", tmp_path / "run")

    def answers():
        run = hopscope.Run(folder, on_warning=lambda _: None)
        queries = run.flows, run.paths, run.loss, run.diagnose, run.ports
        return [query(until="2.9s").to_pylist() for query in queries]

    before = answers()
    swapped = {"links": [["h2", "s1:7"], ["s1:3", "h1"]], "keep": {"time": "1000000h"}}
    with hopscope.Controller(fabric_file(tmp_path, address, **swapped), folder):
        await_epochs(folder, 2)
    assert answers() == before and before[0] and before[-1]
    rows = hopscope.Run(folder).table("switch_ports").to_pylist()
    assert [(r["peer"], r["first_epoch"] > 5) for r in rows if r["port"] == 7] == [
        ("h1", False),
        ("h2", True),
    ]


@pytest.mark.parametrize("kind", SWITCHES)
def test_a_primary_and_its_entries_give_way_only_to_take_over(kind, tmp_path, caplog):
    def planned(action, **options):
        rows = hopscope.dry_run(fabric, **options).to_pylist()
        return [(row["table"], row["entries"]) for row in rows if row["action"] == action]

    table = "ingress.routing.virtual_ports"
    with running_switch(kind, address := free_address()):
        with hopscope.Controller(fabric := fabric_file(tmp_path, address), tmp_path / "run"):
            pass
        with Client(address) as other:
            other.bid(2**127)
            stray = entry(table, [{"exact": {"value": b"c"}}], "no_route")
            assert other.write((INSERT, stray)) == ["OK"]
            with hopscope.Controller(fabric, tmp_path / "run") as patient:
                assert patient.problems() == {"s1": "another client is its primary"}
            assert planned("delete", take_over=True) == [(table, 1)]
            assert other.write((INSERT, stray)) == ["ALREADY_EXISTS"]  # It is still the primary.

        with hopscope.Controller(fabric, tmp_path / "run") as polite:
            assert polite.problems() == {}
        assert "s1 keeps 1 entries that hopscope did not write" in caplog.text
        assert (planned("keep"), planned("delete")) == ([(table, 1)], [])

        with Client(address) as other:
            other.bid(2**127 + 2**100)
            with hopscope.Controller(fabric, tmp_path / "run", take_over=True):
                assert other.told()[0] == "ALREADY_EXISTS"
        assert planned("keep") == []


def test_another_program_gives_way_only_to_take_over(tmp_path):
    with running_switch("bmv2", address := free_address()):
        hosts = [
            {"name": "h1", "address": "10.0.0.1", "grpc": address},
            {"name": "h2", "address": "10.0.0.2"},
        ]
        with hopscope.Controller(
            fabric_file(tmp_path, free_address(), hosts=hosts), tmp_path / "host"
        ):
            pass  # It has loaded a host's program.
        fabric = fabric_file(tmp_path, address)
        with hopscope.Controller(fabric, tmp_path / "run") as controller:
            assert controller.problems()["s1"].startswith("it runs another program. --take-over")
        first, *_ = hopscope.dry_run(fabric, take_over=True).to_pylist()
        assert first["action"] == "load" and "in place of another" in first["remark"]
        with hopscope.Controller(fabric, tmp_path / "run", take_over=True) as controller:
            assert controller.problems() == {}


def test_a_connection_that_it_left_behind_does_not_lock_it_out(address, tmp_path):
    with Client(address) as left_behind:
        with hopscope.Controller(fabric := fabric_file(tmp_path, address), tmp_path / "run"):
            _, election_id = left_behind.bid(1)
        wait_for(lambda: left_behind.bid(election_id + 2**64)[0] == "OK")
        with hopscope.Controller(fabric, tmp_path / "run") as again:
            assert again.problems() == {}


def test_as_a_guest_it_takes_a_role_and_leaves_the_routes(address, tmp_path):
    with hopscope.Controller(fabric_file(tmp_path, address), tmp_path / "first"):
        pass
    fabric = fabric_file(
        tmp_path, address, routes="external", links=[["h1", "s1:1"], ["h2", "s1:2"]]
    )
    with Client(address) as owner:
        owner.bid(2**127)
        with hopscope.Controller(fabric, tmp_path / "run") as guest:
            await_epochs(guest.folder)
            route = entry("ingress.routing.virtual_ports", [{"exact": {"value": b"c"}}], "no_route")
            assert owner.write((INSERT, route)) == ["OK"]
        rows = hopscope.dry_run(fabric_file(tmp_path, address), take_over=True).to_pylist()
    changed = {(row["action"], row["table"]) for row in rows if "routing" in (row["table"] or "")}
    assert changed == {("delete", "ingress.routing.virtual_ports")}


def test_one_that_is_outbid_stands_by_and_comes_back(address, tmp_path):
    fabric = fabric_file(tmp_path, address)
    with hopscope.Controller(fabric, tmp_path / "first") as first:
        await_epochs(first.folder)
        with hopscope.Controller(fabric, tmp_path / "second", take_over=True) as second:
            await_epochs(second.folder, 4)
            assert first.problems() == {"s1": "another client is its primary"}
        await_epochs(first.folder)
    assert set(statuses(second.run())) == {"."}
    assert set(statuses(first.run()).strip(".")) == {"?"}


def test_a_switch_that_is_late_or_hangs_joins_when_it_can(tmp_path):
    address = free_address()
    with hopscope.Controller(fabric_file(tmp_path, address), tmp_path / "run") as controller:
        (report,) = await_epochs(controller.folder, known=False)
        assert "UNAVAILABLE" in report.problems["s1"]
        assert not any(port.known for port in report.ports)
        with running_switch("embedded", address) as switch:
            await_epochs(controller.folder)
            switch.send_signal(signal.SIGSTOP)
            wait_for(controller.problems)
            switch.send_signal(signal.SIGCONT)
            await_epochs(controller.folder)
    with pytest.warns(hopscope.IncompleteWarning):
        assert {row["lost"] for row in controller.run().loss().to_pylist()} == {0}


def test_a_wrong_device_id_is_named(address, tmp_path):
    switches = [{"name": "s1", "grpc": address, "device-id": 4}]
    with hopscope.Controller(
        fabric_file(tmp_path, address, switches=switches), tmp_path / "run"
    ) as daemon:
        assert daemon.problems() == {"s1": "NOT_FOUND: there is no device 4, only 1"}


def test_it_will_not_write_into_the_wrong_run(address, tmp_path):
    def refused(words, folder="run", **changes):
        with (
            pytest.raises(hopscope.InputError, match=words),
            hopscope.Controller(fabric_file(tmp_path, address, **changes), tmp_path / folder),
        ):
            pass

    with hopscope.Controller(fabric_file(tmp_path, address), tmp_path / "run") as first:
        refused("another controller is writing")
        refused("cannot listen on", "other", api={"listen": first.address})
        assert not (tmp_path / "other").exists()
        assert not first.problems()
    before = (tmp_path / "run" / "manifest.json").read_bytes()
    others = {
        "switches": [{"name": "s9", "grpc": address}],
        "links": [["h1", "s9:1"], ["h2", "s9:2"]],
    }
    refused("none of these switches", **others)
    assert (tmp_path / "run" / "manifest.json").read_bytes() == before


@pytest.mark.parametrize("kind", SWITCHES)
def test_tls_with_client_certificates(kind, tmp_path):
    server, client = make_certificates(tmp_path / "ours")
    (_, forged) = make_certificates(tmp_path / "theirs")
    forged["ca"] = client["ca"]
    options = [f"--{role}={path}" for role, path in server.items()]
    if kind == "bmv2":
        options = [
            f"--grpc-server-{role.replace('ca', 'cacert')}={server[role]}" for role in server
        ]
        options += ["--grpc-server-ssl", "--grpc-server-with-client-auth"]
    api = {"listen": "127.0.0.1:0", "tls": server}
    with running_switch(kind, address := free_address(), options=options):
        for number, tls in enumerate((None, forged)):
            fabric = fabric_file(tmp_path, address, tls=tls)
            with hopscope.Controller(fabric, tmp_path / str(number)) as shut_out:
                assert "UNAVAILABLE" in shut_out.problems()["s1"]
        fabric = fabric_file(tmp_path, address, tls=client, api=api)
        with hopscope.Controller(fabric, tmp_path / "run") as controller:
            await_epochs(controller.address, **client)
            for tls in ({}, forged):
                with pytest.raises(hopscope.TargetError):
                    await_epochs(controller.address, **tls)


def test_the_api_answers_as_the_run_does(address, tmp_path):
    with (
        hopscope.Controller(fabric_file(tmp_path, address), tmp_path / "run") as controller,
        hopscope.Client(controller.folder) as client,
    ):
        (report,) = await_epochs(controller.address)
        assert [(port.port, port.peer) for port in report.ports] == [(7, "h1"), (3, "h2")]
        with pytest.warns(hopscope.IncompleteWarning, match="still being written"):
            assert client.query("flows", top=3, src="h1") == controller.run().flows()
        for name, filters, words in (
            ("table", {}, "no query 'table'"),
            ("ports", {"src": "h1"}, "no filter 'src'"),
            ("flows", {"top": "many"}, "not a positive number"),
            ("loss", {"switch": "s2"}, "no node 's2'"),
        ):
            with pytest.raises(hopscope.InputError, match=words):
                client.query(name, **filters)
    with pytest.raises(hopscope.InputError, match="no controller is writing"):
        hopscope.Client(controller.folder)


def test_the_commands_ignore_a_web_proxy_and_stop_cleanly(address, tmp_path, monkeypatch):
    for name in ("http_proxy", "https_proxy", "grpc_proxy"):
        monkeypatch.setenv(name, f"http://{free_address()}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    run = tmp_path / "run"
    command = [HOPSCOPE, "controller", fabric_file(tmp_path, address), "-o", run]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            assert "is programmed" in daemon.stderr.readline()
            assert "see no ports in a tagged packet" in daemon.stderr.readline()
            assert "recording into" in daemon.stderr.readline()
            shown = subprocess.check_output([HOPSCOPE, "watch", run, "--epochs", "2"], text=True)
        finally:
            daemon.terminate()
    assert shown.count("Epoch") == shown.count("but not all was measured (no-meter)") == 2
    assert (daemon.returncode, hopscope.Run(run).manifest.status) == (0, "finished")


@pytest.mark.parametrize(
    ("enabled", "words"), [(False, "not measured: telemetry is off"), (True, "uncovered: h1, h2")]
)
def test_watch_says_what_it_cannot_see(enabled, words, address, cli, tmp_path):
    fabric = fabric_file(tmp_path, address, telemetry={"enabled": enabled, "epoch": "200ms"})
    with hopscope.Controller(fabric, tmp_path / "run"):
        shown = cli("watch", "run", "--epochs", "1").stdout
    assert words in shown
    assert ("No losses" in shown) == enabled


def test_a_client_does_not_wait_for_a_controller_that_has_failed(address, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("the disk is full")

    controller = hopscope.Controller(fabric_file(tmp_path, address), tmp_path / "run")
    with (
        pytest.raises(OSError, match="is full"),
        controller,
        hopscope.Client(controller.address) as client,
    ):
        next(reports := client.epochs())
        monkeypatch.setattr("hopscope.store.rolling.RollingWriter._end_epoch", fail)
        assert len(list(reports)) < 3 and not list(client.epochs())
