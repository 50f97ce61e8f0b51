import json

import pytest

import hopscope
from hopscope.store.tables import TABLES
from support import ROOT

RAW = ("link_epochs", "lost_packets", "clock_epochs", "link_delays", "flows")
JUDGED = ["coverage", *(f"raw_{name}" for name in RAW)]


def test_it_agrees_with_the_queries_and_sums_are_integers(run):
    sql = "SELECT sum(packets) AS n, count(*) AS n FROM flows WHERE entered; -- twice"
    (row,) = run.sql(sql).to_pylist()
    assert row["n"] == sum(run.flows(top=10**9)["packets"].to_pylist()) and list(row) == ["n", "n_"]
    assert type(row["n"]) is int


def test_every_table_is_there_also_in_a_live_runs_segments(run, cli):
    listed = json.loads(cli("sql", run.folder, "--format", "json").stdout)
    assert {row["table"]: row["columns"].split() for row in listed} == {
        name: run.table(name).column_names for name in [*TABLES, *JUDGED]
    }
    live = hopscope.Run(ROOT / "tests/store/data/format-2", on_warning=lambda _: None)
    assert live.sql("FROM flows") == live.table("flows") and len(live.table("flows"))
    assert json.loads(cli("sql", live.folder, "--format", "json").stdout) == listed


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("DROP VIEW flows", "read-only"),
        ("COPY flows TO '{file}'", "read-only"),
        ("EXPLAIN ANALYZE COPY flows TO '{file}'", "read-only"),
        ("SELECT 1; SET enable_external_access = true", "read-only"),
        ("ATTACH '{file}'", "read-only"),
        ("", "give one SELECT"),
        ("FROM read_text('{file}')", "no other file"),
        ("FROM flowz", "flowz does not exist"),
        ("SELECT 'a'::INT FROM flows", "Could not convert"),
        ("SELECT " + "(" * 5000 + "1" + ")" * 5000, "query: "),
    ],
    ids=range(10),
)
def test_what_is_no_plain_question_is_refused(run, query, message, tmp_path):
    (file := tmp_path / "mine").write_text("mine")
    with pytest.raises(hopscope.InputError, match=message):
        run.sql(query.format(file=file))
    assert file.read_text() == "mine" and len(run.sql("FROM flows LIMIT 1")) == 1


def test_a_table_with_gaps_comes_with_its_warning(overloaded):
    overloaded.sql("FROM hosts")
    with pytest.warns(hopscope.IncompleteWarning, match="partly decoded"):
        overloaded.sql("SELECT sum(packets) FROM Flows")


def test_any_value_is_sound_json_and_stays_text_in_csv(run, cli):
    query = (
        """SELECT 'nan'::DOUBLE a, 1.5 b, DATE '2020-01-02' c, {x: [1]} d, '=1+1' AS "@e", -1 f"""
    )
    assert json.loads(cli("sql", run.folder, query, "--format", "json").stdout) == [
        {"a": None, "b": 1.5, "c": "2020-01-02", "d": {"x": [1]}, "@e": "=1+1", "f": -1}
    ]
    assert run.sql("SELECT 0.3 a, INTERVAL 3 DAY b").to_pylist() == [{"a": 0.3, "b": "3 days"}]
    endless = cli("sql", run.folder, "SELECT 'infinity'::TIMESTAMP", status=2)
    assert "out of range; cast it" in endless.stderr
    head, row = cli("sql", run.folder, query, "--format", "csv").stdout.splitlines()
    assert head.endswith(",'@e,f") and row.endswith(",'=1+1,-1")


@pytest.mark.slow
def test_pandas_and_polars_take_each_answer_as_it_is(run):
    pandas, polars = map(pytest.importorskip, ("pandas", "polars"))
    names = "flows loss lost_packets ports fct flow_times paths flow_loss diagnose why_slow repairs"
    names += " jobs pauses port_series flow_series counters"
    answers = [getattr(run, name)() for name in names.split()] + list(map(run.table, TABLES))
    for answer in (*answers, run.sql("SELECT src, sum(bytes) FROM flows GROUP BY src")):
        assert polars.from_arrow(answer).to_dicts() == answer.to_pylist()
        frame = answer.to_pandas()
        assert isinstance(frame, pandas.DataFrame) and frame.shape == answer.shape
    assert frame.dtypes.iloc[1] == "int64"
