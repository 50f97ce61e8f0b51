"""What the compiler made of each profile is that of today's sources, and holds what we say."""

import json
import re
import shutil
from dataclasses import replace

import pytest

import compile_tofino
import hopscope
from hopscope.api.capacity import pipe_trial
from hopscope.model.tofino import chip_profile, profile_names
from hopscope.plan import tofino
from hopscope.targets.bfrt.schema import Schema
from hopscope.targets.bfrt.tables import most_groups
from support import COMPILED, ROOT
from support.pages import examples
from support.tofino.chip import Chip
from support.tofino.fabrics import PROFILES

SOURCES = ROOT / "p4src"
PAGE = (ROOT / "docs/tofino.md").read_text()


def report_of(profile):
    return json.loads((COMPILED / "tofino" / profile / "report.json").read_text())


@pytest.fixture
def copy(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/tofino.md").write_text(PAGE)
    return shutil.copytree(SOURCES, tmp_path / "p4src")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def test_the_package_has_each_profile():
    assert profile_names() == sorted(compile_tofino.profiles(SOURCES)) == sorted(PROFILES)


@pytest.mark.parametrize("profile", PROFILES)
def test_it_is_not_stale_and_fits_with_each_warning_explained(profile):
    assert not compile_tofino.is_stale(SOURCES, profile), "run `make tofino`"
    report = report_of(profile)
    assert report["unexplained"] == []
    assert all(0 < used <= room for used, room in report["resources"].values())


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("tna/digest.p4", "[21:22", "[20:21", PROFILES),
        ("shared/sizes.p4", "INT_HOP_BYTES 8", "INT_HOP_BYTES 9", PROFILES),
        ("tna/profiles.toml", "rules = 2048", "rules = 1024", ("tofino2",)),
        ("compiled/tofino/tofino2/bfrt.json", '"width": 16', '"width": 17', ("tofino2",)),
        ("v1model/digest.p4", "control", "control ", ()),
    ],
)
def test_an_edit_makes_it_stale(copy, file, old, new, stale):
    edit(copy / file, old, new)
    assert tuple(name for name in PROFILES if compile_tofino.is_stale(copy, name)) == stale


@pytest.mark.parametrize("profile", PROFILES)
def test_the_schema_has_the_sources_tables_registers_and_counters(profile):
    """`Bench` checks each name and width that the target uses against the same schema."""
    chip, schema = Chip(profile), Schema(chip_profile(profile).schema_file.read_bytes())
    for name, register in chip.registers.items():
        widths = [field.bits for field in schema[name].data.values()]
        assert (schema[name].size, len(widths)) == register.shape[1:] and max(widths) <= 32
    for name, counter in chip.counters.items():
        assert schema[name].size == counter.shape[1]
    given = chip_profile(profile)
    sizes = [schema[f"ingress.{name}"].size for name in ("routing.routes", "routing.virtual_ports")]
    assert [*sizes, schema["ingress.acl.rules"].size] == [given.routes, given.buckets, given.rules]


def test_the_pages_tables_are_the_compilers_and_the_planners():
    assert compile_tofino.page_with_table(SOURCES) == PAGE and "| 20 of 20 |" in PAGE
    for chip in map(chip_profile, PROFILES):
        held = [tofino.most_flows(chip, 1e-4), tofino.most_losses(chip, 1e-4)]
        held += [
            2**chip.slot_bits * bool(chip.digest_bits),
            chip.routes,
            most_groups(chip),
            chip.rules,
        ]
        row = " | ".join(f"{count:,}" if count else "none" for count in held)
        assert f"| `{chip.name}` | {row} |" in PAGE


def test_the_pages_fabric_is_sound(tmp_path):
    (tmp_path / "fabric.yaml").write_text(*examples("guides/run-on-tofino.md", "yaml"))
    assert list(hopscope.load_fabric(tmp_path / "fabric.yaml").wiring[-1]) == [1, 2, 203]


def test_tofino_2_holds_10000_flows_a_pipe_and_100_losses_on_32_ports():
    flows, losses = hopscope.size(profile="tofino2", trials=3).to_pylist()
    assert flows["items"] >= 10_000 and losses["items"] >= 100
    assert flows["failures"] == losses["failures"] == 0
    assert 2 ** chip_profile("tofino2").slot_bits >= 32


@pytest.mark.slow
@pytest.mark.parametrize("profile", PROFILES)
def test_full_sketches_fail_no_more_often_than_size_says(profile):
    for row in hopscope.size(profile=profile, failure_rate=0.02, trials=600).to_pylist():
        assert row["failures"] <= 22, row  # 12 are expected at that rate, and 23 once in 300 times


def test_a_trial_fails_when_the_table_or_the_filter_is_too_small():
    layout = tofino.flowset_layout(chip_profile("tofino2"), 0)
    assert pipe_trial(layout, 2000, 1)
    assert not pipe_trial(replace(layout, part_cells=512), 2000, 1)
    assert not pipe_trial(replace(layout, filter_part_words=128), 2000, 1)


def test_size_refuses_what_a_profile_does_not_hold():
    with pytest.raises(hopscope.InputError, match="holds no flows"):
        hopscope.size(profile="tofino1-losses", flows=10)
    with pytest.raises(hopscope.InputError, match="'tofino' is no Tofino profile"):
        hopscope.size(profile="tofino")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("flow_parts = 4", "flow_parts = 5", "tofino2: flow_parts cannot be 5"),
        ("flow_parts = 4", "flow_parts = 0", "tofino2: a flowset needs all of"),
        ("slot_bits = 5", "slot_bits = 0", "tofino2: digests need both"),
        ("rules = 2048", 'rules = "1 -x"', "rules cannot be '1 -x'"),
        ("rules = 2048", "rule = 2048", "rule is unknown"),
        ("rules = 2048", "", "rules is missing"),
        ("[tofino2]", '["../up"]', r"'../up' is no \[profile\]"),
        ("[tofino2]", "[tofino2", r"profiles.toml: .*line 11"),
    ],
)
def test_a_bad_profile_is_named(copy, old, new, message):
    edit(copy / "tna/profiles.toml", old, new)
    with pytest.raises(compile_tofino.Failure, match=message):
        compile_tofino.make(copy, [])


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, r"neither in \$SDE_INSTALL/bin nor on PATH"),
        ("echo 'error: tables do not fit'; exit 2", "error: tables do not fit\n.*build.log"),
        ('echo "warning: Can\'t match parser state due to previous match"', "never branch"),
    ],
)
def test_a_missing_failing_or_broken_compiler_changes_nothing(copy, script, message, monkeypatch):
    (tools := copy.parent / "bin").mkdir()
    monkeypatch.setenv("SDE_INSTALL", str(copy.parent))
    monkeypatch.setenv("PATH", "")
    if script:
        (tools / compile_tofino.COMPILER).write_text(f"#!/bin/sh\n{script}\n")
        (tools / compile_tofino.COMPILER).chmod(0o755)
    with pytest.raises(compile_tofino.Failure, match=message):
        compile_tofino.make(copy, ["tofino2"])
    assert not compile_tofino.is_stale(copy, "tofino2")


@pytest.mark.slow
@pytest.mark.parametrize("profile", PROFILES)
def test_it_compiles_and_assembles_to_what_is_committed(copy, profile):
    if compile_tofino.find_tools() is None:
        pytest.skip(f"{compile_tofino.COMPILER} is not on PATH")
    shutil.rmtree(copy / "compiled/tofino" / profile)
    compile_tofino.make(copy, [profile])
    built = copy.parent / "build/tofino" / profile
    for file in re.findall(r'"tofino/[\w-]+/(.+)"', next(built.glob("*.conf")).read_text()):
        assert (built / file).stat().st_size > 0
    report = json.loads((copy / "compiled/tofino" / profile / "report.json").read_text())
    assert (report["unexplained"], report["hashes"]) == ([], report_of(profile)["hashes"])
    ours = Schema(chip_profile(profile).schema_file.read_bytes())
    assert Schema((built / "bfrt.json").read_bytes()).differences(ours) == []
