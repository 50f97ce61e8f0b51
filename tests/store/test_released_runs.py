"""Runs that earlier versions stored, beside the answers and tables that they gave for them."""

import json
import lzma
from pathlib import Path

import pytest

import hopscope
from hopscope.model.flow_key import DETAILS
from support.truth import quietly

DATA = Path(__file__).parent / "data"
RUNS = ["format-1-sim", "format-1-captures", "format-2-controller", "format-3-sim"]
RUNS += ["format-4-captures"]
LATER_COLUMNS = {*DETAILS, "psn", "other_address", "seq", "payload_bytes", "planned", "found"}
# Nothing measured the queues of that controller's ports, and it stored 0 for them.
UNMEASURED = {"max_queue_bytes": None, "drop_buffer": None}


def released(name):
    return json.loads(lzma.decompress((DATA / f"{name}.json.xz").read_bytes()))


DERIVED_LATER = {"evenness", "shares", "steps"}  # columns that follow from what was stored


def with_later_columns(rows, now):
    """The columns that did not exist when they were stored have no values."""
    return [dict.fromkeys(LATER_COLUMNS & now[0].keys()) | row for row in rows]


def unordered(rows):
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


@pytest.mark.parametrize("name", RUNS)
def test_each_table_has_the_same_rows(name):
    run = hopscope.Run(DATA / name)
    for table, rows in released(name)["tables"].items():
        fixed = UNMEASURED if (name, table) == ("format-2-controller", "ports") else {}
        fixed = {"is_ipv6": False} if table == "transfers" else fixed
        fixed = {"link": 0} if table in ("lost_segments", "unproved_flows") else fixed
        fixed = {"first_epoch": 0, "last_epoch": 2**62} if table == "switch_ports" else fixed
        now = run.table(table).to_pylist()
        assert unordered(now) == unordered(row | fixed for row in with_later_columns(rows, now))


@pytest.mark.parametrize("name", RUNS)
def test_each_query_gives_the_same_answer(name):
    run = hopscope.Run(DATA / name)
    for query, rows in released(name)["answers"].items():
        fixed = UNMEASURED if (name, query) == ("format-2-controller", "ports") else {}
        now = quietly(getattr(run, query))[0]
        now = [{key: row[key] for key in row.keys() - DERIVED_LATER} for row in now]
        if query == "diagnose":  # It has a new column, and other words for its evidence.
            fixed = {"candidates": None, "evidence": None, "nodes": None}
            assert [set(row["nodes"]) for row in now] == [set(row["nodes"]) for row in rows]
            now = [row | fixed for row in now]
        assert now == [row | fixed for row in with_later_columns(rows, now)]


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("format-1-sim", set()),
        ("format-1-captures", {"unseen"}),
        ("format-2-controller", {"no-meter", "no-queue-counters"}),
    ],
)
def test_what_they_did_not_see_is_known(name, causes):
    run = hopscope.Run(DATA / name)
    assert set(run.coverage()["cause"].to_pylist()) - {"outside"} == causes
    assert run.loss_scope().complete == (not causes)
