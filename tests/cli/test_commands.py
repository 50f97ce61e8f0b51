import csv
import io
import json
import subprocess
import sys

import pytest

import hopscope

SCENARIO = """\
topology: {dumbbell: 2, rate: 10Gbps}
duration: 2ms
traffic: [{workload: storage, load: 0.3}]
faults: [{kind: random, link: [s4, s5], rate: 0.02}]
"""
KEYS = {
    "flows": "switch src dst proto sport dport packets bytes complete",
    "loss": "from to lost decoded complete",
    "loss --packets": "from to src dst proto sport dport ip_id time_ns",
    "fct --flows": "src dst size_bytes start_ns fct_ns slowdown",
    "fct": "size flows unfinished slowdown_p50",
    "ports": "switch port tx_packets tx_bytes max_queue_bytes drop_no_route drop_buffer",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    (folder / "scenario.yaml").write_text(SCENARIO)
    return hopscope.simulate(folder / "scenario.yaml", folder / "a=1 'run'*").folder


def test_the_demo_finds_the_planted_link(cli):
    printed = cli("demo", "-o", "run")
    assert "warning" not in printed.stderr
    for heading in ("The largest flows", "Lost packets by link", "Flow completion times"):
        assert heading in printed.stdout
    links = json.loads(cli("loss", "run", "--format", "json").stdout)
    assert {(row["from"], row["to"]) for row in links} == {("s16", "s24"), ("s24", "s16")}
    for row in links:
        assert any(
            line.split()[:2] == [row["from"], row["to"]] and str(row["lost"]) in line
            for line in printed.stdout.splitlines()
        )


@pytest.mark.parametrize("question", KEYS)
def test_the_three_formats_agree(cli, run, question):
    command, *options = question.split()
    printed = {
        form: cli(command, run, *options, "--format", form) for form in ("json", "csv", "table")
    }
    assert [result.stderr for result in printed.values()] == ["", "", ""]
    rows = json.loads(printed["json"].stdout)
    assert set(KEYS[question].split()) <= rows[0].keys()
    as_text = [
        {key: "" if v is None else json.dumps(v).strip('"') for key, v in row.items()}
        for row in rows
    ]
    assert list(csv.DictReader(io.StringIO(printed["csv"].stdout))) == as_text
    assert len(printed["table"].stdout.splitlines()) == 1 + len(rows)


def test_an_empty_answer_is_an_empty_array(cli, run):
    assert json.loads(cli("loss", run, "--link", "h0:s4", "--format", "json").stdout) == []


def test_several_runs_side_by_side(cli, run):
    rows = json.loads(cli("fct", run, f"{run}/tables/..", "--format", "json").stdout)
    assert len({row["run"] for row in rows}) == 2


def test_warnings_go_to_standard_error(cli, tmp_path):
    (tmp_path / "small.yaml").write_text(SCENARIO + "telemetry: {flows: 2, losses: 1}\n")
    made = cli("sim", "small.yaml", "-o", "run")
    assert "Raise telemetry.flows" in made.stderr
    assert "Raise telemetry.losses" in made.stderr
    asked = cli("loss", "run", "--format", "json")
    assert not json.loads(asked.stdout)[0]["complete"]
    assert asked.stderr.startswith("warning: run: ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("flows nowhere", "nowhere: not a run: there is no such folder"),
        ("flows .", "not a run: it has no manifest.json"),
        ("flows RUN --switch s9", "has no node 's9'"),
        ("flows RUN --switch h0", "h0 is a host"),
        ("flows RUN --src ';--", "is neither a host of this run, nor an IP address"),
        ("flows RUN --since 5x", "since: '5x' needs a unit"),
        ("flows RUN --since 2ms --until 1ms", "until: 1ms is not after 2ms"),
        ("flows RUN --top 0", "top: 0 is not a positive number"),
        ("loss RUN --link s4", "is not two nodes"),
        ("loss RUN --link h0:s5", "no link between h0 and s5"),
        ("sim missing.yaml -o out", "missing.yaml: No such file"),
        ("sim wrong.yaml -o out", "wrong.yaml:2: durration: unknown key"),
        ("sim good.yaml -o good.yaml", "it is a file"),
        ("replay good.yaml -o out", "good.yaml: not a pcap or pcapng capture"),
        ("replay missing.pcap -o out", "missing.pcap: No such file"),
        ("replay good.yaml -o out --epoch 10", "epoch: '10' needs a unit"),
        ("replay good.yaml -o out --flows 0", "flows: should be greater than 0"),
    ],
)
def test_bad_input_exits_2_with_one_message(cli, run, tmp_path, arguments, message):
    (tmp_path / "good.yaml").write_text(SCENARIO)
    (tmp_path / "wrong.yaml").write_text(SCENARIO.replace("duration", "durration"))
    result = cli(*(run if word == "RUN" else word for word in arguments.split()), status=2)
    (line,) = result.stderr.splitlines()
    assert message in line
    assert result.stdout == ""
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["demo", "sim good.yaml", "replay good.yaml"])
def test_a_run_is_never_overwritten(cli, run, tmp_path, command):
    (tmp_path / "good.yaml").write_text(SCENARIO)

    def contents():
        return {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}

    before = contents()
    assert "already holds a run" in cli(*command.split(), "-o", run, status=2).stderr
    assert contents() == before


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hopscope", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pyarrow", "duckdb", "pydantic", "hopscope.system._native"}
