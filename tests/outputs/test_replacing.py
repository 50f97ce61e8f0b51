"""Every output replaces an earlier file only when it is whole, and keeps who may read it."""

import contextlib
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import hopscope
from hopscope.store.outputs import save
from support.hpcc_files import run_config, star, write_inputs

STORED = Path(__file__).parents[1] / "store" / "data" / "format-1"
TINY = {"topology": {"star": 2}, "duration": "20us", "traffic": [{"incast": 1, "size": "5KB"}]}


def hpcc(key, flows=((1, 2, 500_000), (3, 2, 500_000))):
    def write(out, scratch):
        keys = {"QLEN_MON_START": 2 * 10**9, "QLEN_MON_END": 2 * 10**9 + 1000, key: out}
        run_config(write_inputs(scratch, star(3), flows, traced=[0], **keys))

    return write


WRITERS = {
    "flows.txt": lambda out, _: hopscope.write_traffic(out, time="1ms", hosts=4),
    "flows.csv": lambda out, _: hopscope.export(STORED, out),
    "flows.ipfix": lambda out, _: hopscope.export(STORED, out, format="ipfix"),
    "report.html": lambda out, _: hopscope.report([STORED], out),
    "fct.txt": hpcc("FCT_OUTPUT_FILE"),
    "qlen.txt": hpcc("QLEN_MON_FILE"),
    "out.tr": hpcc("TRACE_OUTPUT_FILE"),
}


@pytest.fixture
def disk(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("a small disk of the test's own needs root, to mount it")
    (folder := tmp_path / "disk").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", folder]
    if (mounted := subprocess.run(command, capture_output=True, text=True)).returncode:
        pytest.skip(f"cannot mount a small disk: {mounted.stderr.strip()}")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    (disk / "filler").write_bytes(
        bytes(os.statvfs(disk).f_bavail * os.statvfs(disk).f_frsize - leaving)
    )


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_earlier_file_and_no_draft(name, disk, tmp_path):
    (out := disk / name).write_text("earlier")
    fill(disk)
    with pytest.raises(hopscope.TargetError, match=f"cannot write {out}: No space left"):
        WRITERS[name](out, tmp_path)
    assert (out.read_text(), names(disk)) == ("earlier", sorted(["filler", name]))


def test_a_trace_that_fills_the_disk_replaces_none_of_the_outputs(disk, tmp_path):
    for path in (earlier := [disk / "out.tr", tmp_path / "fct.txt", tmp_path / "pfc.txt"]):
        path.write_text("earlier")
    with pytest.raises(hopscope.TargetError, match=r"out\.tr.*No space left"):
        WRITERS["out.tr"](disk / "out.tr", tmp_path)
    assert [path.read_text() for path in earlier] == ["earlier"] * 3
    assert not list(tmp_path.rglob(".*"))


def test_a_run_and_a_sweep_on_a_full_disk_leave_no_half_file(disk):
    fill(disk, leaving=16_384)
    with pytest.raises(hopscope.TargetError, match="No space left"):
        hopscope.sweep({"scenario": TINY}, disk / "sweep")
    assert names(disk / "sweep" / "runs") == []
    with pytest.raises(hopscope.TargetError, match="No space left"):
        hopscope.simulate(TINY, disk / "run")
    assert not list(disk.rglob(".*"))
    assert len(hopscope.Run(disk / "run").table("flows")) == 0


@pytest.mark.parametrize("name", WRITERS)
def test_a_private_file_stays_private(name, tmp_path):
    (out := tmp_path / name).write_text("earlier")
    out.chmod(0o600)
    WRITERS[name](out, tmp_path)
    assert out.read_bytes() != b"earlier"
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


def test_a_replaced_file_keeps_its_owner_and_its_link_and_its_draft_is_private(tmp_path):
    (real := tmp_path / ("long" * 63)).write_text("earlier")
    real.chmod(0o664)
    with contextlib.suppress(PermissionError):
        os.chown(real, 12345, 54321)
    os.utime(real, (0, 0))
    before, modes = real.stat(), []
    (link := tmp_path / "link").symlink_to(real)
    save(link, lambda file: modes.append(os.fstat(file.fileno()).st_mode & 0o077))
    after = link.stat()
    assert (link.is_symlink(), real.read_text(), modes) == (True, "", [0])
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )
    assert after.st_mtime > 0


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError, hopscope.InputError])
def test_any_exception_removes_the_draft(error, tmp_path):
    def write(file):
        file.write(b"half")
        raise error

    (out := tmp_path / "out").write_text("earlier")
    with pytest.raises(error):
        save(out, write)
    assert (names(tmp_path), out.read_text()) == (["out"], "earlier")


def test_standard_output_is_written_to_and_not_replaced(tmp_path):
    command = [sys.executable, "-m", "hopscope", "export", STORED, "-o", "/dev/stdout"]
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as file:
        subprocess.run(command, stdout=file, check=True)
    assert log.read_text().startswith("earlier\nswitch,")
