"""The checker rejects plans that were broken on purpose, each for its own reason."""

import random

import pytest

import hopscope
from hopscope.api.clocks.planning import as_topology
from support.clock_fabrics import plan_of

# r is the root and b the backup root. x and y hang below a, and z below x.
LINKS = [
    "r-a",
    "r-b",
    "a-b",
    "a-x",
    "a-y",
    "x-y",
    "b-x",
    "b-y",
    "x-z",
    "y-z",
    "a-z",
    "h0-z",
    "h1-r",
]
FABRIC = {
    "hosts": ["h0", "h1"],
    "switches": list("rabxyz"),
    "links": [link.split("-") for link in LINKS],
}
SOUND = {
    "r": (None, None, 0, 0, "root"),
    "a": ("r", "b", 1, 2, "member"),
    "b": ("r", "a", 1, 2, "backup-root"),
    "x": ("a", "b", 2, 2, "member"),
    "y": ("a", "b", 2, 2, "member"),
    "z": ("x", "y", 3, 3, "member"),
    "h0": ("z", None, 4, 4, "member"),
    "h1": ("r", None, 1, 1, "member"),
}
KEYS = ("parent", "backup_parent", "depth", "backup_depth", "role")


def problems(fabric=FABRIC, **changes):
    rows = [
        {"node": node, **dict(zip(KEYS, fields, strict=True)), **changes.get(node, {})}
        for node, fields in SOUND.items()
    ]
    found = hopscope.check_clock_plan(fabric, rows).to_pylist()
    return {(row["failure"], row["problem"].split()[0], *row["nodes"]) for row in found}


def test_the_sound_plan_passes():
    assert problems() == set()


def test_a_loop_within_a_subtree():
    found = problems(x={"backup_parent": "y"}, y={"backup_parent": "x"})
    assert {("node a", "reaches", *"xyz"), ("root r", "reaches", *"xyz")} <= found


def test_an_ancestor_for_a_backup_parent():
    assert ("node a", "reaches", "z") in problems(z={"backup_parent": "a"})


def test_a_node_that_the_backup_root_does_not_reach():
    found = problems(a={"backup_parent": "z", "backup_depth": 9}, z={"backup_parent": "a"})
    assert ("root r", "reaches", "a", "z") in found


def test_no_backup_root():
    assert problems(b={"role": "member"}) == {("root r", "reaches", *"abxyz")}


def test_both_parents_in_one_domain():
    assert problems(FABRIC | {"domains": {"d": ["x", "y"]}}) == {("domain d", "reaches", "z")}
    bundle = {"links": [["x", "z"], ["y", "z"]]}
    assert problems(FABRIC | {"domains": {"d": bundle}}) == {("domain d", "reaches", "z")}


def test_a_backup_root_that_cannot_tell_whether_the_root_lives():
    below = {"parent": "b", "backup_parent": "y"}
    found = problems(x=below, b={"backup_parent": "x"}, y={"parent": "b", "backup_parent": "x"})
    assert ("link r:b", "would", "b") in found


def test_a_backup_parent_that_has_no_time_itself():
    fabric = FABRIC | {"switches": [*"rabxyz", "o"], "links": [*FABRIC["links"], ["b", "o"]]}
    rows = [
        {"node": node, **dict(zip(KEYS, fields, strict=True))} for node, fields in SOUND.items()
    ]
    rows[2]["backup_parent"] = "o"
    found = hopscope.check_clock_plan(fabric, [*rows, {"node": "o"}]).to_pylist()
    assert [(row["failure"], row["nodes"]) for row in found] == [("link r:b", ["b"])]


def test_a_depth_that_is_too_small():
    assert problems(a={"backup_depth": 1}) == {("link r:a", "lies", "a")}


def test_a_node_that_is_called_protected_and_is_not():
    assert ("link h0:z", "reaches", "h0") in problems(h0={"protected": True})


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"z": {"parent": "b"}}, (None, "has", "z")),
        ({"z": {"parent_port": 1}}, (None, "has", "z")),
        ({"z": {"depth": 2}}, (None, "does", "h0", "z")),
        ({"z": {"node": "q"}}, (None, "is", "q")),
        ({"a": {"role": "root"}}, (None, "there", "a", "r")),
        ({"r": {"role": "member"}}, (None, "there")),
        ({"x": {"role": "backup-root"}}, (None, "is", "b", "x")),
    ],
)
def test_a_plan_that_is_wrong_as_it_stands(changes, expected):
    assert expected in problems(**changes)


def test_each_change_of_a_backup_parent_to_an_ancestor_or_to_none_is_caught():
    topology, dice = as_topology({"fat-tree": 6}), random.Random(1)
    rows = plan_of(topology)
    for row in dice.sample([row for row in rows if row["backup_parent"]], 20):
        for change in (
            {"backup_parent": row["parent"], "backup_port": None},
            {"backup_parent": None, "backup_port": None},
        ):
            broken = [other | change if other is row else other for other in rows]
            assert len(hopscope.check_clock_plan(topology, broken)), (row, change)


def test_a_file_that_is_no_plan(tmp_path):
    (tmp_path / "plan.json").write_text('[\n{"node": "r", "depth": "deep"}]')
    with pytest.raises(hopscope.InputError, match=r"plan.json:2: \[0\].depth: should be"):
        hopscope.check_clock_plan(FABRIC, tmp_path / "plan.json")
