"""p4c's committed output is that of today's sources."""

import re
import shutil
from pathlib import Path

import compile as p4_compiler
from support import COMPILED, ROOT
from support.namespaces import require


def test_it_is_not_stale():
    assert not p4_compiler.is_stale(ROOT / "p4src"), "run `make p4`"


def test_an_edit_makes_it_stale(tmp_path):
    copy = shutil.copytree(ROOT / "p4src", tmp_path / "p4src")
    with (copy / "shared" / "sizes.p4").open("a") as source:
        source.write("const bit<8> NEW = 1;\n")
    assert p4_compiler.is_stale(copy)


def test_it_names_no_absolute_path():
    for path in COMPILED.rglob("*.*"):
        assert not re.search(r'[" ]/\w+/', path.read_text()), path.name


def test_the_sources_compile_without_a_warning(tmp_path, capfd):
    require(p4_compiler.COMPILER)
    for program in p4_compiler.PROGRAMS:
        p4_compiler.compile_program(Path(program), tmp_path, ROOT / "p4src")
    assert capfd.readouterr().err == ""
    assert len(list(tmp_path.iterdir())) == 2 * len(p4_compiler.PROGRAMS)
