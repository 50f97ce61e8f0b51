"""The docs' commands. Blocks marked `sh` or `bash` are run, and the options of the rest exist.

A `text` block right after one of them is what it prints. With HOPSCOPE_RECORD=1 it is rewritten.
"""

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
from support.browser import held
from support.labs import unsure
from support.namespaces import namespaces, require
from support.pages import examples

DOCS = ROOT / "docs"
PAGES = ["../README.md", *sorted(str(path.relative_to(DOCS)) for path in DOCS.rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES)
def test_each_command_and_option_that_it_names_exists(page):
    main, text = typer.main.get_command(app), (DOCS / page).read_text()
    blocks = "\n".join(re.findall(r"```.*?```", text, re.S))
    quoted = re.findall(r"`hopscope ([^`]+)`", text)
    for line in (*re.findall(r"(?:^| |bin/)hopscope ([^#\n]+)", blocks, re.M), *quoted):
        command, words = (
            main,
            re.sub(r"--program '.*?'", "--program", line.split(" -- ")[0]).split(),
        )
        while hasattr(command, "commands") and words and not words[0].startswith("--"):
            command = command.commands[words.pop(0).partition("|")[0]]
        known = {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))) <= known, line


def shell(script, folder, programs=Path(sys.executable).parent):
    """As root, sudo has nothing to do."""
    env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "COLUMNS": "140"}
    command = ["bash", "-ec", f'sudo() {{ "$@"; }}\n{script}']
    return subprocess.check_output(
        command, cwd=folder, env=env, text=True, stderr=subprocess.STDOUT, timeout=1200
    )


@pytest.fixture
def clone(tmp_path):
    for name in ("topologies", "integrations"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


def follow(page, folder, language="sh", **options):
    """Runs the page's blocks in order, and gives all that they print."""
    printed = []

    def run(block):
        said = shell(block["script"], folder, **options)
        printed.append(re.sub(r"^\w+: \d+%.*\n", "", said, flags=re.M))  # without the progress
        return block["commands"] + f"```text\n{printed[-1]}```\n" * bool(block["output"])

    blocks = f"(?P<commands>```{language}\n(?P<script>.*?)```\n)(?P<output>```text\n.*?```\n)?"
    text = (DOCS / page).read_text()
    true_text = re.sub(blocks, run, text, flags=re.S)
    if os.environ.get("HOPSCOPE_RECORD"):
        (DOCS / page).write_text(text := true_text)
    assert text == true_text, "run `make docs`"
    return "".join(printed)


REFERENCE = ["repair.md", "report.md", "integrations.md", "clocks.md"]
GUIDES = {  # and something that each must print
    "../README.md": "random at s16 s24",
    "guides/compare-captures.md": "s1    s2",
    "guides/compare-schemes.md": "dcqcn",
    "guides/explain-a-slow-flow.md": "timeout",
    "guides/find-a-fault.md": "blackhole at s17",
    "guides/run-hpcc-files.md": "slowdown",
    "guides/simulate-training.md": "a hash collision",
}


def test_each_page_with_commands_is_followed():
    assert {page for page in PAGES if examples(page, "sh")} == {*REFERENCE, *GUIDES, "ns3.md"}


@pytest.mark.slow
def test_the_ns3_pages_programs_build_and_run(clone):
    assert "congestion at" in follow("ns3.md", clone)
    (clone / "mine/echo.cc").write_text(*examples("ns3.md", "cpp"))
    with (clone / "mine/CMakeLists.txt").open("a") as lists:
        lists.write(*examples("ns3.md", "cmake"))
    run = "hopscope sim mine/tcp-incast.yaml --program mine/build/echo -o echo"
    shell(f"cmake --build mine/build && {run}", clone)
    assert hopscope.Run(clone / "echo").flows(top=9)["packets"].to_pylist() == [1, 1]


@pytest.mark.slow
def test_the_reference_pages_run(clone):
    require("tshark")
    said = "".join(follow(page, clone) for page in REFERENCE)
    assert "Cisco NetFlow/IPFIX" in said and "RC RDMA" in said
    (clone / "layers.py").write_text(*examples("integrations.md", "python"))
    assert len(shell("python layers.py", clone).splitlines()) == 5


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_prints_what_it_shows(clone, page):
    assert GUIDES[page] in follow(page, clone)
    if "training" in page:
        assert (clone / "iteration.pdf").read_bytes().startswith(b"%PDF")
    if "schemes" in page:
        assert (clone / "slowdown.pdf").read_bytes().startswith(b"%PDF")
        sentences = held(clone / "schemes.html", "", "comparison")["sentences"]
        assert "slowdown is lowest in HPCC" in sentences[0]


@pytest.mark.slow
def test_the_routing_policys_guide_prints_what_it_shows(clone):
    """The policy goes into a folder of the test's, which the package then searches too."""
    page = "guides/add-a-routing-policy.md"
    (clone / "weighted.py").write_text(*examples(page, "python"))
    (clone / "hopscope").write_text(
        f"#!{sys.executable}\nfrom hopscope.cli.main import main\n"
        "from hopscope.plan.routing import policies\npolicies.__path__.append('.')\nmain()"
    )
    (clone / "hopscope").chmod(0o755)
    slow, fast = re.findall(r"^ *[12] +(\d+)$", follow(page, clone, "bash", programs=clone), re.M)
    assert int(slow) + int(fast) == 400 and 2.3 < int(fast) / int(slow) < 4


@pytest.mark.slow
def test_the_labs_guide_lists_the_lost_pings(clone):
    with namespaces(1):
        said = follow("guides/use-the-lab.md", clone, "bash")
    lost = unsure(hopscope.Run(clone / "runs/app").lost_packets)
    assert len(lost) == 200 - int(re.search(r"(\d+) received", said)[1]) > 0
    assert {row["from"] for row in lost} <= {"s2", "s3"}


@pytest.mark.slow
def test_the_controllers_guide_counts_the_pings(clone):
    with namespaces(1):
        said = shell("".join(examples("guides/monitor-a-fabric.md", "bash")), clone)
    assert "20 received" in said
    assert [row["min_packets"] for row in unsure(hopscope.Run(clone / "runs/live").flows)] == [
        20,
        20,
    ]


def test_the_counters_guide_edits_lines_that_the_program_has():
    (diff,) = examples("guides/add-a-counter.md", "diff")
    header, *hunks = re.split(r"^@@.*\n", diff, flags=re.M)
    program = (ROOT / re.match(r"--- a/(.+)", header)[1]).read_text()
    assert hunks
    for hunk in hunks:
        assert "".join(re.findall(r"^[ -](.*\n)", hunk, re.M)) in program


@pytest.mark.slow
def test_the_counters_guide_counts_what_leaves_a_switch(tmp_path):
    require("p4c-bm2-ss", "patch")
    copy_checkout(tmp_path)
    (tmp_path / "ecn.diff").write_text(*examples("guides/add-a-counter.md", "diff"))
    said = shell(*examples("guides/add-a-counter.md", "bash"), tmp_path, tmp_path / ".venv/bin")
    run = hopscope.Run(tmp_path / "runs/marks")
    counted = {row["index"]: row["packets"] for row in run.counters(switch="s16").to_pylist()}
    assert "egress.by_ecn" in said and counted[3] > 0
    assert sum(counted.values()) == sum(run.ports(switch="s16")["tx_packets"].to_pylist())
