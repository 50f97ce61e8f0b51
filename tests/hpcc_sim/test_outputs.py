"""The files that `--hpcc-config` writes. Times in full are those of the authors' simulator."""

import struct
import subprocess
import sys

import numpy as np
import pytest

import hopscope
from support.hpcc_files import (
    ACK,
    DATA,
    DEQUEUE,
    ENQUEUE,
    PAUSE,
    RECEIVE,
    WINDOWLESS,
    run_config,
    star,
    write_inputs,
)

TWO_FLOWS = "2\n1 3 3 100 2500 2\n2 3 3 200 1000 2\n"


def test_the_fct_file(hpcc):
    out = hpcc(star(3), TWO_FLOWS, CC_MODE=7)
    assert out.lines("fct.txt") == [
        "0b000201 0b000301 10000 200 1000 2000000000 4260 4243",
        "0b000101 0b000301 10000 100 2500 2000000000 4388 4371",
    ]
    assert (out.warnings, out.lines("pfc.txt"), out.result.unfinished) == ([], [], 0)


@pytest.mark.parametrize(
    ("mode", "data", "ack"),
    [(1, 1048, 60), (3, 1090, 88), (7, 1056, 60), (8, 1048, 60), (10, 1050, 60)],
)
def test_each_scheme_has_its_sizes_and_whole_nanoseconds(hpcc, mode, data, ack):
    ((*_, fct, alone),) = hpcc(star(2), [(1, 2, 1000)], CC_MODE=mode).fct()
    assert (fct, alone) == (4000 + 2 * (data * 8 // 100) + 2 * (ack * 8 // 100), 4160 + 83)


def test_the_binary_trace(hpcc):
    rates, bdp, records = hpcc(star(3), TWO_FLOWS, traced=[0, 3, 99], CC_MODE=7).trace()
    assert (rates[0, 3], rates[2, 1], len(rates), bdp) == (10**11, 10**11, 6, 52_000)
    assert len(records) == 8 * 3 + 4 * 3
    columns = [
        "time",
        "node",
        "port",
        "queue",
        "queue_bytes",
        "size",
        "protocol",
        "event",
        "is_switch",
    ]
    second = records[
        [struct.unpack_from("=4xI", rest)[0] == 1000 for rest in records["rest"].tolist()]
    ]
    assert second[columns].tolist() == [
        (2000001168, 0, 1, 0, 0, 1056, DATA, RECEIVE, 1),
        (2000001168, 0, 3, 3, 1056, 1056, DATA, ENQUEUE, 1),
        (2000001252, 0, 3, 3, 556, 1056, DATA, DEQUEUE, 1),
        (2000002336, 3, 1, 0, 0, 1056, DATA, RECEIVE, 0),
    ]
    assert struct.unpack_from("=HHIQHH", second[0]["rest"]) == (
        10000,
        100,
        1000,
        2000000084,
        3,
        1000,
    )
    last = records[-1]
    assert last[["time", "protocol", "src", "dst"]].tolist() == (
        2000003384,
        ACK,
        0x0B000301,
        0x0B000101,
    )
    assert struct.unpack("=HHHHI4xQ", last["rest"]) == (100, 10000, 0, 3, 2500, 2000000168)


def test_pauses_in_the_pfc_file_and_in_the_trace(hpcc):
    flows = [(1, 3, 2_500_000), (2, 3, 2_000_000)]
    out = hpcc(star(3), flows, traced=[1], CC_MODE=1, BUFFER_SIZE=1, **WINDOWLESS)
    rows = np.array([line.split() for line in out.lines("pfc.txt")], np.int64)
    assert rows[0, 0] == pytest.approx(2_000_017_275, abs=200)
    of_node = rows[rows[:, 1] == 1]
    assert of_node[:, 2:].tolist() == [[0, 1, 1], [0, 1, 0]] * (len(of_node) // 2)
    frames = (records := out.trace()[2])[records["protocol"] == PAUSE]
    assert frames["time"].tolist() == of_node[:, 0].tolist()
    assert [struct.unpack_from("=I4xB", rest) for rest in frames["rest"][:2]] == [(5, 3), (0, 3)]


def test_the_queue_histograms_are_those_of_samples_of_the_trace(hpcc):
    flows = [(1, 3, 300_000, 2.09999), (2, 3, 300_000, 2.09999)]
    window = {
        "QLEN_MON_FILE": "qlen.txt",
        "QLEN_MON_START": 2_099_990_000,
        "QLEN_MON_END": 2_250_000_050,
    }
    out = hpcc(star(3), flows, traced=[0], CC_MODE=8, **window)
    lines = out.lines("qlen.txt")
    assert lines[::4] == ["time: 2100000000", "time: 2200000000", "time: 2250000100"]
    assert lines[-3] == "0 1 1500102"

    records = out.trace()[2]
    changes = records[(records["port"] == 3) & (records["event"] != RECEIVE)]
    after = changes["queue_bytes"] + changes["size"] * (changes["event"] == ENQUEUE)
    times = np.arange(2_099_990_000, 2_250_000_101, 100, np.uint64)
    sampled = np.append(0, after)[np.searchsorted(changes["time"], times)] // 1000
    assert sampled.max() > 40
    assert out.queue_kb(0, 3).tolist() == sorted(sampled)


def test_a_run_beside_the_files_has_the_same_times_and_can_have_telemetry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = write_inputs(tmp_path, star(3), [(1, 3, 500_000), (2, 3, 70_500)])
    plain = run_config(config).lines("fct.txt")
    assert run_config(config, out="run", telemetry=True).lines("fct.txt") == plain
    run = hopscope.Run("run")
    assert sorted(run.flow_times()["fct_ns"].to_pylist()) == [
        int(line.split()[6]) for line in plain
    ]
    assert sorted(run.flows(dst="h3")["packets"].to_pylist()) == [71, 500]
    assert hopscope.simulate(run.manifest.scenario, "again").flow_times() == run.flow_times()


def test_the_command_loads_no_store(tmp_path):
    write_inputs(tmp_path, star(2), [(1, 2, 1000)])
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "hopscope",
        "sim",
        "--hpcc-config",
        "config.txt",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout == "fct.txt: 1 of 1 flows finished.\n"
    assert " numpy\n" in result.stderr
    assert " pyarrow" not in result.stderr
