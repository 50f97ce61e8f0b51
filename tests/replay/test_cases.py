"""The captures in tests/cases/captures/, as a user would ask about them."""

import json
import re

import pytest

import hopscope
from hopscope.model.capture_gaps import CAPTURE_CAUSES
from support import ROOT

CASES = ROOT / "tests/cases/captures"


@pytest.fixture
def between(cli):
    def run(name):
        pair = CASES / f"{name}-a.pcap", "--downstream", CASES / f"{name}-b.pcap"
        made = cli("replay", *pair, "-o", "run")
        (link,) = json.loads(cli("loss", "run", "--format", "json").stdout)
        return made.stdout, (link["sent"], link["lost"], link["complete"])

    return run


def test_a_blackholed_flow_is_listed(between, cli):
    assert between("blackholed-flow")[1] == (379, 27, False)
    rows = json.loads(cli("loss", "run", "--packets", "--format", "json").stdout)
    assert [(row["sport"], row["confirmed"]) for row in rows] == [(41_000, False)] * 27


def test_a_path_that_dies_leads_the_answer(between, cli):
    said, link = between("path-dies")
    assert link == (176, 0, False)
    for text in (said, cli("loss", "run").stdout, cli("loss", "run", "--packets").stdout):
        assert re.match(r"Nothing has arrived .* since 440\.\d+ms, while 176 more packets", text)
        assert "No losses found" not in text


def test_ipv6_is_compared_too(between, cli):
    assert between("ipv6")[1] == (352, 9, True)
    rows = json.loads(cli("loss", "run", "--packets", "--format", "json").stdout)
    assert [(":" in row["src"], row["confirmed"]) for row in rows] == [(True, True)] * 9


@pytest.mark.parametrize(
    "name", ["three-vlans", "mpls", "pppoe", "llc-snap", "gre-mirror", "ppp", "year-2039"]
)
def test_each_kind_of_capture_has_its_three_flows(name, tmp_path):
    rows = hopscope.replay(CASES / f"{name}.pcap", tmp_path / "run").flows(switch="s1").to_pylist()
    found = [tuple(row[key] for key in ("src", "dst", "proto", "packets", "bytes")) for row in rows]
    assert found == [("198.51.100.10", "203.0.113.20", 6, 10, 640)] * 3


def test_the_page_on_captures_lists_each_cause():
    named = set(re.findall(r"`([a-z-]+)`", (ROOT / "docs/captures.md").read_text()))
    assert {cause.removesuffix("-downstream") for cause in CAPTURE_CAUSES} <= named
