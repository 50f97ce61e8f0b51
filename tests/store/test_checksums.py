"""A damaged file never changes an answer: it is named, or it is not read."""

import io
import random
import shutil
from pathlib import Path

import pytest

import hopscope
from hopscope.store import files
from hopscope.store.earlier_fabrics import earlier_description
from hopscope.store.manifest import FORMAT_VERSION, read_manifest
from hopscope.store.reader import RunReader
from hopscope.store.rolling import RollingWriter
from hopscope.store.sealed import sealed
from support.runs import edited_manifest, flip_bit, remove_checksums

DATA = Path(__file__).parent / "data"
SCENARIO = {
    "topology": {"dumbbell": 2},
    "duration": "300us",
    "traffic": [{"src": "h0", "dst": "h2", "size": "1MB"}, {"workload": "storage", "load": 0.1}],
    "telemetry": {"epoch": "100us"},
    "faults": [{"kind": "random", "link": ["s4", "s5"], "rate": 0.01}],
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A run of parts, and one of a lab's segments that has been opened to go on."""
    folder = tmp_path_factory.mktemp("stored")
    hopscope.simulate(SCENARIO, folder / "parts")
    live = shutil.copytree(DATA / "format-2", folder / "segments")
    manifest = read_manifest(live).model_copy(update={"format_version": FORMAT_VERSION})
    ports = files.RunFiles(live).read("switch_ports").to_pydict()
    with RollingWriter(live, manifest, None, lambda _: None) as writer:
        writer.describe(earlier_description(manifest, ports))
    return folder


@pytest.fixture(params=["parts", "segments"])
def folder(request, stored, tmp_path):
    return shutil.copytree(stored / request.param, tmp_path / "it's [a] run=1")


def opened(folder):
    return hopscope.Run(folder, on_warning=lambda _: None)


def exported(run):
    hopscope.export(run, out := io.BytesIO(), epochs=True)
    return sorted(out.getvalue().splitlines())


QUESTIONS = [
    *(getattr(hopscope.Run, name) for name in ("flows", "loss", "lost_packets", "ports", "fct")),
    exported,
    lambda run: run.sql("SELECT sum(bytes) FROM flows"),
]


def test_random_damage_gives_the_same_answer_or_an_error_that_names_the_file(folder):
    """A hundred trials for each kind of run. Each asks one question, and reads the whole table."""
    draw, run = random.Random(1), opened(folder)
    right = {ask: ask(run) for ask in QUESTIONS}
    paths = [*sorted(folder.rglob("*.parquet")), *[folder / "manifest.json"] * 3]
    unchanged = 0
    for trial in range(100):
        path, ask = draw.choice(paths), draw.choice(QUESTIONS)
        content = path.read_bytes()
        if trial % 4:
            flip_bit(path, draw.randrange(8 * len(content)))
        else:
            path.write_bytes(content[: draw.randrange(len(content))])
        with pytest.raises(hopscope.InputError) as caught:
            run = opened(folder)
            assert ask(run) == right[ask]
            unchanged += 1
            run.table(path.parent.name)
        assert f"{path}: " in str(caught.value)
        path.write_bytes(content)
    assert 10 < unchanged < 90


def test_every_flipped_bit_at_the_head_of_a_manifest_is_found(folder):
    path = folder / "manifest.json"
    for bit in range(8 * path.read_bytes().index(b'"target"')):
        flip_bit(path, bit)
        with pytest.raises(hopscope.InputError, match=r"manifest\.json: .*damaged"):
            read_manifest(folder)
        flip_bit(path, bit)
    with edited_manifest(folder) as manifest:
        manifest["seed"] = 77
    assert read_manifest(folder).seed == 77


def test_a_query_checks_its_own_tables_once_and_no_others(folder, monkeypatch):
    checked = []
    monkeypatch.setattr(files, "compare", lambda path, *_: checked.append(path.parent.name))
    run = opened(folder)
    assert checked == []
    for _ in range(2):
        run.sql("SELECT count(*) AS flows FROM query_table('trans' || 'fers')")
        run.ports()
    assert {"transfers", "ports"} <= set(checked)
    assert not {"flows", "lost_packets"} & set(checked)
    assert len(checked) == len(set(checked))


def test_a_part_that_changes_under_an_open_run_is_named(stored, tmp_path):
    run = opened(shutil.copytree(stored / "parts", tmp_path / "run"))
    assert len(run.flows())
    flip_bit(path := run.folder / "tables" / "flows" / "000000.parquet", 800)
    with pytest.raises(hopscope.InputError, match=str(path)):
        run.flows()


def test_a_cut_file_of_a_run_without_checksums_is_named_too(folder):
    right = opened(folder).flows()
    remove_checksums(folder, format_version=2)
    assert opened(folder).flows() == right
    (path,) = folder.glob("tables/flows/*.parquet")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(hopscope.InputError) as caught:
        opened(folder).flows()
    assert str(caught.value).startswith(f"{path}: ")


def test_ctrl_c_during_a_check_is_not_taken_for_damage(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(files, "compare", interrupt)
    with pytest.raises(KeyboardInterrupt):
        opened(folder).flows()


def test_a_view_on_a_damaged_table_fails_only_when_it_is_asked(folder):
    (path,) = folder.glob("tables/flows/*.parquet")
    flip_bit(path, 800)
    reader = RunReader(folder)
    views = ["ALTER VIEW flows RENAME TO raw", "CREATE VIEW flows AS FROM raw WHERE entered"]
    with sealed(reader, views) as database:
        assert database.sql("FROM ports").fetchall()
    with pytest.raises(hopscope.InputError) as caught, sealed(reader, views) as database:
        database.sql("FROM flows").fetchall()
    assert str(caught.value).startswith(f"{path}: ")
