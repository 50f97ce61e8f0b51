"""A sweep's runs are named by the build that made them."""

import shutil
from pathlib import Path

import pytest

import hopscope
from hopscope.api.sweeps.grid import as_sweep
from hopscope.system import _native, resources


def name():
    (cell,) = as_sweep({"scenario": {"topology": {"star": 2}, "duration": "1us"}}).cells
    return cell.name


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A copy of the build elsewhere, which takes its place."""
    before = name()
    package = Path(hopscope.__file__).parent
    shutil.copytree(package, tmp_path / "hopscope", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(resources, "SOURCES", tmp_path / "hopscope")
    monkeypatch.setattr(_native, "__file__", shutil.copy(_native.__file__, tmp_path / "native"))
    monkeypatch.setattr(resources, "SIMULATOR", shutil.copy(resources.SIMULATOR, tmp_path / "sim"))
    monkeypatch.setattr(resources, "COMPILED", shutil.copytree(resources.COMPILED, tmp_path / "p4"))
    assert name() == before
    return tmp_path


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("sim", True),
        ("native", True),
        ("p4/switch.json", True),
        ("hopscope/plan/congestion.py", True),
        ("hopscope/present/page.py", False),
    ],
)
def test_a_change_to_what_makes_a_run_gives_it_another_name(installed, file, counts):
    before = name()
    with (installed / file).open("ab") as changed:
        changed.write(b"\n")
    assert (name() != before) == counts
