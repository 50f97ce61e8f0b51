"""Other tools read our exports, and arrive at our totals and times."""

import csv
import io
import json
import os
import random
import socket
import subprocess
from datetime import UTC, datetime

import pytest

import hopscope
from support import wait_for
from support.captures import pcap
from support.encapsulations import some_address, some_packet
from support.namespaces import require
from support.truth import quietly

KEY = "src", "dst", "proto", "sport", "dport"


def jsonl(run, **options):
    hopscope.export(run, out := io.BytesIO(), format="jsonl", **options)
    return [json.loads(line) for line in out.getvalue().splitlines()]


def counted(rows):
    return sorted(tuple(str(row[name]) for name in (*KEY, "packets", "bytes")) for row in rows)


def timed(run, rows):
    start = run.manifest.start_unix_ns
    times = [((start + r["start_ns"]) // 10**6, -((-start - r["stop_ns"]) // 10**6)) for r in rows]
    return sorted((*counted([row])[0], *stamps) for row, stamps in zip(rows, times, strict=True))


@pytest.mark.parametrize(
    "filters",
    [{}, {"switch": "s6"}, {"src": "h0", "since": "2ms", "until": "4ms"}, {"top": 3}],
    ids=str,
)
def test_the_records_are_the_flows_each_counted_once(run, filters):
    expected = run.flows(**{"top": 10**9} | filters).to_pylist()
    assert counted(jsonl(run, **filters)) == counted(expected) != []
    by_epoch = jsonl(run, epochs=True, **filters)
    assert sum(row["bytes"] for row in by_epoch) == sum(row["bytes"] for row in expected)
    assert {row["stop_ns"] - row["start_ns"] for row in by_epoch} == {2_000_000}


def test_csv_has_what_json_lines_have(run, cli, tmp_path):
    assert "records" in cli("export", run.folder, "-o", "new folder/flows.jsonl").stderr
    rows = [
        json.loads(line) for line in (tmp_path / "new folder/flows.jsonl").read_text().splitlines()
    ]
    read = list(csv.DictReader(io.StringIO(cli("export", run.folder).stdout)))
    assert read == [
        {k: "" if v is None else json.dumps(v).strip('"') for k, v in row.items()} for row in rows
    ]
    seconds, ns = divmod(run.manifest.start_unix_ns + rows[-1]["stop_ns"], 10**9)
    assert rows[-1]["stop_time"] == f"{datetime.fromtimestamp(seconds, UTC):%FT%T}.{ns:09}Z"


def tshark(path):
    require("tshark")
    shown = subprocess.check_output(
        ["tshark", "-r", path, "-Tjson", "--no-duplicate-keys"],
        env={"TZ": "UTC", "PATH": "/usr/bin"},
    )
    assert b"_ws.expert" not in shown and b"_ws.malformed" not in shown
    names = dict(
        zip(
            (*KEY, "packets", "bytes"),
            ["srcaddr", "dstaddr", "protocol", "srcport", "dstport", "packets", "octets"],
            strict=True,
        )
    )
    rows = []

    def note(tree):
        tree = {name.removesuffix("v6"): value for name, value in tree.items()}
        if "cflow.srcaddr" in tree:
            row = {name: tree.get(f"cflow.{field}") for name, field in names.items()}
            times = (
                tree["cflow.timedelta_tree"][f"cflow.abstime{end}"] for end in ("start", "end")
            )
            ms = (
                round(
                    1000
                    * datetime.strptime(t[:-7] + "+0000", "%b %d, %Y %H:%M:%S.%f%z").timestamp()
                )
                for t in times
            )
            rows.append((*counted([row])[0], *ms))
        return tree

    json.loads(shown, object_hook=note)
    return sorted(rows)


def test_tshark_reads_the_ipfix_file(run, tmp_path):
    count = hopscope.export(run, tmp_path / "flows.ipfix", format="ipfix", epochs=True)
    assert tshark(tmp_path / "flows.ipfix") == timed(run, jsonl(run, epochs=True)) and count > 100


def test_an_unknown_counter_is_null_or_left_out_and_known_epochs_stay_known(overloaded, tmp_path):
    with pytest.warns(hopscope.IncompleteWarning, match="partly decoded"):
        summed, by_epoch = jsonl(overloaded), jsonl(overloaded, epochs=True)
        hopscope.export(overloaded, tmp_path / "flows.ipfix", format="ipfix")
    assert counted(summed) == counted(quietly(overloaded.flows, top=999)[0])
    assert {(row["complete"], row["packets"]) for row in summed} == {(False, None)}
    assert [row["packets"] for row in by_epoch if row["start_ns"]] == [1, 1]
    assert tshark(tmp_path / "flows.ipfix") == timed(overloaded, by_epoch)


def free_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def mixed(tmp_path):
    """Of both families, with tunnels and ICMP."""
    dice = random.Random(1)
    packets = [some_packet(dice, some_address(dice, n % 2)) for n in range(200)]
    (tmp_path / "a").write_bytes(pcap([(n, p.data) for n, p in enumerate(packets)], link=101))
    return hopscope.replay(tmp_path / "a", tmp_path / "mixed")


def test_tshark_reads_both_families(mixed, tmp_path):
    hopscope.export(mixed, tmp_path / "flows.ipfix", format="ipfix", epochs=True)
    assert tshark(tmp_path / "flows.ipfix") == timed(mixed, jsonl(mixed, epochs=True))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["run", "mixed"])
def test_nfdump_collects_the_same(name, request, cli, tmp_path):
    require("nfcapd", "nfdump", "ss")
    run = request.getfixturevalue(name)
    (folder := tmp_path / "collected").mkdir()
    port = free_port()
    command = ["nfcapd", "-b", "127.0.0.1", "-p", str(port), "-w", folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as collector:
        try:
            wait_for(lambda: list(folder.iterdir()))
            cli("export", run.folder, "--epochs", "--collector", f"127.0.0.1:{port}")
        finally:
            collector.terminate()
        assert "Sequence Errors: 0" in collector.stderr.read()
    command = ["nfdump", "-R", folder, "-6qN", "-o", "fmt:%sa,%da,%pr,%sp,%dp,%pkt,%byt,%ts,%te"]
    shown = subprocess.check_output(command, text=True, env=os.environ | {"TZ": "UTC"})
    rows = [[field.strip() for field in line.split(",")] for line in shown.splitlines()]
    rows = [
        (*row[:7], *(round(1000 * datetime.fromisoformat(f"{t}Z").timestamp()) for t in row[7:]))
        for row in rows
    ]
    records = jsonl(run, epochs=True)
    for row in (row for row in records if row["icmp_type"] is not None):  # as nfdump shows it
        row["dport"] = f"{row['icmp_type']}.{row['icmp_code']}"
    assert sorted(rows) == timed(run, records)


def test_a_collector_on_tcp_gets_the_files_bytes(run):
    hopscope.export(run, out := io.BytesIO(), format="ipfix", top=40)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        assert hopscope.export(run, format="ipfix", collector=address, top=40) == 40
        with server.accept()[0] as link:
            assert link.makefile("rb").read() == out.getvalue()


def test_a_collector_that_does_not_listen_is_an_error(run):
    with pytest.raises(hopscope.TargetError, match="Connection refused"):
        hopscope.export(run, format="ipfix", collector=f"127.0.0.1:{free_port()}", top=1)


def test_no_flow_gives_a_header_or_a_template(run, tmp_path):
    for form in ("csv", "ipfix"):
        assert hopscope.export(run, tmp_path / form, format=form, src="192.0.2.0/24") == 0
    assert (tmp_path / "csv").read_text().startswith("switch,src,dst,")
    assert tshark(tmp_path / "ipfix") == []


def test_bad_input_leaves_the_files_as_they_were(run, tmp_path):
    (old := tmp_path / "old.csv").write_text("mine")
    for out, options, message in (
        (old, {"switch": "s99"}, "no node 's99'"),
        (old, {"format": "xml"}, "none of csv"),
        (old / "below", {}, "cannot write there"),
        (tmp_path, {}, "it is a folder"),
        (run.folder / "manifest.json", {}, "part of the run"),
        (None, {"format": "ipfix", "collector": "http://127.0.0.1"}, "is not HOST:PORT"),
        (None, {"collector": "127.0.0.1"}, "takes the format ipfix"),
    ):
        with pytest.raises(hopscope.InputError, match=message):
            hopscope.export(run, out, **options)
    assert old.read_text() == "mine" and len(hopscope.Run(run.folder).flows(top=1)) == 1
