"""What `rerun` prints and writes, and what it does with records that no longer fit."""

import json
import shlex
import subprocess

import pytest

import hopscope
from hopscope.analyse.rerun.answer import rerun
from hopscope.store.reader import Reader, RunReader
from support.namespaces import require
from support.pages import examples
from support.records import lossy
from support.truth import quietly

SOURCE, _ = examples("guides/add-a-scheme.md", "cpp")


@pytest.fixture(scope="module", params=[{"cc": "dcqcn"}, {"tcp": "cubic"}], ids=["roce", "tcp"])
def run(request, tmp_path_factory):
    scenario = lossy(1, family="ipv4", **request.param)
    return hopscope.simulate(scenario, tmp_path_factory.mktemp("rerun") / "run")


def test_a_flows_lost_packets_are_those_of_the_digests(run, cli):
    for flow in run.flow_times().to_pylist()[::5]:
        name = f"{flow['src']}:{flow['dst']}:{flow['sport']}"
        packets = json.loads(
            cli("rerun", run.folder, "--flow", flow["id"], "--format", "json").stdout
        )
        assert packets == run.rerun(name).to_pylist()
        sent = [packet for packet in packets if packet["src_host"] == flow["src"]]
        fresh = sum(packet["payload_bytes"] for packet in sent if not packet["resent"])
        assert fresh == flow["size_bytes"] and all(p["timer_ns"] for p in sent[1:])
        listed = run.lost_packets(src=flow["src"], dst=flow["dst"]).to_pylist()
        expected = sorted(p["ip_id"] for p in listed if p["sport"] == flow["sport"])
        assert sorted(packet["ip_id"] for packet in sent if packet["lost"]) == expected


def test_wireshark_reads_the_capture_and_the_figures_are_drawn(run, cli, tmp_path):
    require("tshark")
    printed = cli("rerun", run.folder, "--flow", "h1:h0", "--pcap", "a.pcap", "--plot", "a.svg")
    fields = "-T fields -e ip.len -e ip.checksum.status -o ip.check_checksum:TRUE"
    read = subprocess.check_output(
        ["tshark", "-r", tmp_path / "a.pcap", *fields.split()], text=True
    )
    sizes = run.rerun("h1:h0")["size_bytes"].to_pylist()
    assert read.splitlines() == [f"{size}\t1" for size in sizes]
    assert len(printed.stdout.splitlines()) == len(sizes) + 1
    cli("rerun", run.folder, "--queues", "--plot", "b.svg")
    assert "Sequence" in (tmp_path / "a.svg").read_text()
    assert "s8 → h0" in (tmp_path / "b.svg").read_text()


def test_a_saved_record_runs_in_its_own_program(run, cli, tmp_path):
    command = shlex.split(cli("rerun", run.folder, "--flow", "3", "--save", "a b").stdout)
    assert "as recorded" in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_a_debugger_stops_in_the_transport(tmp_path):
    require("gdb")
    command = hopscope.simulate(lossy(1), tmp_path / "run").save_record(0, tmp_path / "parts")
    script = ("break hopscope::nic::Transport::receive", "run", "backtrace")
    options = [word for line in script for word in ("-ex", line)]
    shown = subprocess.check_output(
        ["gdb", "-nx", "-batch", *options, "--args", *command], text=True
    )
    assert "transport_receive.cc" in shown and "RoceEnd" in shown


def test_damaged_records_give_an_error_or_stop_and_never_other_packets(run):
    stored = RunReader(run.folder)
    tables = {name: stored.files.read(name) for name in ("hosts", "recorders", "recording")}
    records = stored.query(
        "FROM records WHERE '11.0.0.1' IN (src, dst) AND '11.0.1.1' IN (src, dst)"
    )

    def answer(table):
        reader = Reader(run.folder, stored.manifest, tables | {"records": table})
        packets, warned = quietly(rerun, reader=reader, flow=None, pcap=None, at=None, sources=())
        return {(p["src"], p["sport"], p["ip_id"], p["seq"], p["ack"]) for p in packets}, warned

    whole, _ = answer(records)
    logs, stopped = records["log"].to_pylist(), 0
    for trial in range(30):
        changed = bytearray(logs[place := trial % len(logs)])
        changed[trial * 7 % len(changed)] ^= 1 << trial % 8
        edited = [*logs[:place], bytes(changed), *logs[place + 1 :]]
        try:
            packets, warned = answer(records.set_column(records.num_columns - 1, "log", [edited]))
        except hopscope.InputError:
            packets, warned = set(), "refused"
        assert packets <= whole and (warned or packets == whole)
        stopped += bool(warned)
    assert stopped > 10


def test_after_a_change_to_the_transport_it_stops_at_the_block_that_differs(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (source := tmp_path / "mine.cc").write_text(SOURCE)
    traffic = [{"src": "h1", "dst": "h0", "size": "5MB"}]
    traffic += [{"src": "h2", "dst": "h0", "size": "1MB", "start": "250us"}]
    scenario = {"topology": {"star": 3}, "duration": "1ms", "record": True, "traffic": traffic}
    run = hopscope.simulate(
        scenario | {"cc": {"file": str(source), "target": "6us"}}, tmp_path / "run"
    )
    whole = run.rerun(0)
    assert len(whole) == 10_000

    (changed := tmp_path / "changed.cc").write_text(SOURCE.replace("(1 + share) / 2", "share"))
    rows, warned = quietly(run.rerun, flow=0, sources=[changed])
    sent = [row for row in rows if row["src_host"] == "h1"]
    assert (
        len(sent) == 2048 and sent == [r for r in whole.to_pylist() if r["src_host"] == "h1"][:2048]
    )
    assert f"hopscope {run.table('records')['version'][0]} recorded" in warned
    assert len(run.records()) == 4

    # The text that the run keeps is never compiled.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "elsewhere"))
    for ask in (run.rerun, run.queues):
        with pytest.raises(hopscope.InputError, match="--source"):
            ask()
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--flow h0:h1:9", "no record of h0:h1:9"),
        ("--flow nobody:h1", "neither a host"),
        ("--flow 1 --queues", "not both"),
        ("--pcap a.pcap", "--pcap goes with --flow"),
        ("--flow 1 --since 0", "--since goes with --queues"),
        ("--flow 1 --pcap a.pcap --at s8", "recorded no end"),
        ("--queues --switch h0", "h0"),
        ("--queues --every soon", "every"),
        ("--flow 11.0.0.0/8:h0 --plot a.png", "1 to 4 connections"),
    ],
)
def test_a_wrong_argument_is_named(run, cli, arguments, message):
    assert message in cli("rerun", run.folder, *arguments.split(), status=2).stderr


def test_a_run_without_records_says_how_to_get_them(tmp_path):
    with pytest.raises(hopscope.InputError, match="record: true"):
        hopscope.simulate(lossy(1, record=False), tmp_path / "run").rerun(0)
