"""`hopscope serve`: whom it answers, and what."""

import http.client
import shutil
import signal
import socket
import subprocess
import urllib.request
from urllib.parse import urlsplit

import psutil
import pytest

import hopscope
from support.browser import held, rows, served
from support.live import HOPSCOPE


@pytest.fixture(scope="module")
def server(mixed):
    with hopscope.serve(mixed) as serving:
        yield serving


def request(server, path="{own}", method="GET", **headers):
    address = urlsplit(server.address)
    connection = http.client.HTTPConnection(address.netloc, timeout=30)
    headers = {name: value.format(port=address.port) for name, value in headers.items()}
    connection.request(method, path.format(own=address.path, cut=address.path[:-2]), None, headers)
    with connection.getresponse() as reply:
        return reply.status, reply.read()


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", {}),
        ("/flows?run=mixed&where=&sort=bytes", {}),
        ("{cut}/", {}),
        ("/x{own}", {}),
        ("{own}", {"Host": "example.org:{port}"}),
        ("{own}", {"Host": "127.0.0.1.example.org"}),
        ("{own}jobs?run=mixed", {"Origin": "http://example.org"}),
        ("{own}jobs?run=mixed", {"Origin": "http://127.0.0.1:1"}),
        ("{own}jobs?run=mixed", {"Origin": "null"}),
    ],
)
def test_a_stranger_gets_nothing(server, path, headers):
    assert request(server, path, **headers) == (403, b"")


def test_it_only_reads_and_only_on_loopback(server, mixed):
    assert request(server, Origin="http://127.0.0.1:{port}")[0] == 200
    assert request(server, Host="localhost:8000")[0] == 200  # through ssh
    assert request(server, method="POST") == (405, b"")
    assert request(server, "{own}../manifest.json") == request(server, "{own}sql") == (404, b"")
    assert "no run" in served(server, "jobs", run=str(mixed.folder))["error"]
    assert "'pcap'" in served(server, "packets", run="mixed", flow=0, pcap="x")["error"]
    port = urlsplit(server.address).port
    listening = {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}
    assert {ip for ip, own in listening if own == port} == {"127.0.0.1"}


def test_a_search_is_the_same_before_and_after_all_flows_are_summed(server, mixed):
    for where in ("h0:h5", "s9 dst=h3", "", "h0:h5", "s9 dst=h3"):
        answer = served(server, "flows", run="mixed", where=where, sort="lost", limit=7)
        expected = mixed.flow_totals(where=where, sort="lost").to_pylist()
        assert (answer["count"], rows(answer)) == (len(expected), expected[:7])
    assert "not a node" in served(server, "flows", run="mixed", where="x", sort="lost")["error"]


def test_it_follows_a_run_that_changes(run, mixed, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / "run")
    with hopscope.serve(folder) as server:
        seen = served(server, "changes", run="run")["seen"]
        assert served(server, "contents", run="run")["jobs"] == []
        shutil.copytree(mixed.folder, folder, dirs_exist_ok=True)
        assert served(server, "changes", run="run", seen=seen)["seen"] != seen
        assert served(server, "contents", run="run")["jobs"] == ["ring"]


def test_the_command_prints_its_address_and_ends_at_ctrl_c(run, cli):
    with subprocess.Popen(
        [HOPSCOPE, "serve", run.folder], stdout=subprocess.PIPE, text=True
    ) as own:
        with urllib.request.urlopen(own.stdout.readline().split()[-1]) as reply:
            assert b"<title>hopscope: a run[1]</title>" in reply.read()
        own.send_signal(signal.SIGINT)
        assert own.wait(30) == 0
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = cli("serve", run.folder, "--port", taken.getsockname()[1], status=2).stderr
    assert "cannot listen" in said and "not a run" in cli("serve", "nothing", status=2).stderr


@pytest.mark.slow
def test_a_sweep_leads_to_its_runs_also_without_its_index(sweep, tmp_path):
    folder = shutil.copytree(sweep, tmp_path / "sweep")
    names = sorted(path.name for path in (folder / "runs").iterdir())
    (folder / "runs.csv").unlink()
    findings = hopscope.report(folder, page := tmp_path / "report.html")
    assert len(findings) == len(names) == 8
    assert all(held(page, name, "summary")["findings"] for name in names)
    table = folder / "table.csv"
    table.write_text(table.read_text().replace(",2,", ',"2,000",', 1))
    with pytest.raises(hopscope.InputError, match="not as `hopscope sweep` wrote it"):
        hopscope.report(folder, page)
