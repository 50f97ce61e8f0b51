"""The docs' commands. Blocks marked `sh` or `bash` are run, and the options of the rest exist."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import hopscope
from hopscope.cli.main import app
from support import ROOT, copy_checkout
from support.labs import unsure
from support.namespaces import namespaces, require
from support.pages import examples

PAGES = ["../README.md", *sorted(path.name for path in (ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES)
def test_each_command_and_option_that_it_names_exists(page):
    main, text = typer.main.get_command(app), (ROOT / "docs" / page).read_text()
    blocks = "\n".join(re.findall(r"```.*?```", text, re.S))
    quoted = re.findall(r"`hopscope ([^`]+)`", text)
    for line in (*re.findall(r"(?:^| |bin/)hopscope ([^#\n]+)", blocks, re.M), *quoted):
        command, words = main, line.split()
        while hasattr(command, "commands") and words and not words[0].startswith("--"):
            command = command.commands[words.pop(0).partition("|")[0]]
        known = {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))) <= known, line


def shell(script, folder, programs=Path(sys.executable).parent):
    """As root, sudo has nothing to do."""
    env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    command = ["bash", "-ec", f'sudo() {{ "$@"; }}\n{script}']
    return subprocess.check_output(
        command, cwd=folder, env=env, text=True, stderr=subprocess.STDOUT, timeout=1200
    )


@pytest.fixture
def clone(tmp_path):
    for name in ("topologies", "integrations"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


@pytest.mark.slow
def test_the_readme_and_the_pages_run(clone):
    require("tshark")
    pages = ["../README.md", "repair.md", "report.md", "integrations.md", "clocks.md"]
    assert {page for page in PAGES if examples(page, "sh")} == {*pages, "first-tasks.md"}
    said = shell("".join(block for page in pages for block in examples(page, "sh")), clone)
    assert "blackhole at s17" in said and "Cisco NetFlow/IPFIX" in said and "RC RDMA" in said
    (clone / "layers.py").write_text(*examples("integrations.md", "python"))
    assert len(shell("python layers.py", clone).splitlines()) == 5


@pytest.mark.slow
def test_the_first_task_gives_a_figure(clone):
    shell(examples("first-tasks.md", "sh")[0], clone)
    assert (clone / "slowdown.pdf").read_bytes().startswith(b"%PDF")
    assert "slowdown is lowest in HPCC" in (clone / "schemes.html").read_text()


@pytest.mark.slow
def test_the_second_task_lists_the_lost_pings(clone):
    with namespaces(1):
        said = shell(examples("first-tasks.md", "sh")[1], clone)
    lost = unsure(hopscope.Run(clone / "runs/app").lost_packets)
    assert len(lost) == 200 - int(re.search(r"(\d+) received", said)[1]) > 0
    assert {row["from"] for row in lost} <= {"s2", "s3"}


@pytest.mark.slow
def test_the_third_task_counts_what_leaves_a_switch(tmp_path):
    require("p4c-bm2-ss", "patch")
    copy_checkout(tmp_path)
    (tmp_path / "ecn.diff").write_text(*examples("first-tasks.md", "diff"))
    said = shell(*examples("first-tasks.md", "bash"), tmp_path, tmp_path / ".venv/bin")
    run = hopscope.Run(tmp_path / "runs/marks")
    counted = {row["index"]: row["packets"] for row in run.counters(switch="s16").to_pylist()}
    assert "egress.by_ecn" in said and counted[3] > 0
    assert sum(counted.values()) == sum(run.ports(switch="s16")["tx_packets"].to_pylist())
