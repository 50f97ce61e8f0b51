"""How each generator's fabric is drawn, and folded."""

from collections import Counter

import pytest

from hopscope.present.questions import Questions


@pytest.fixture
def drawn(simulate):
    def draw(**topology):
        run = simulate(topology=topology, duration="1us", telemetry=False, pfc=False).run
        fabric = Questions(run.folder).ask("fabric")
        return fabric["shape"], {node["name"]: node for node in fabric["nodes"]}, fabric["ways"]

    return draw


@pytest.mark.parametrize(("kind", "size"), [("hyperx", [3, 4]), ("torus", [5, 4])])
def test_a_lattices_links_keep_to_rows_and_columns(drawn, kind, size):
    shape, nodes, ways = drawn(**{kind: {"size": size, "hosts": 1}})
    cells = {name: tuple(node["cell"]) for name, node in nodes.items() if node["kind"] == "switch"}
    assert shape == "grid" and len({*cells.values()}) == size[0] * size[1]
    for way in (way for way in ways if way["from"] in cells and way["to"] in cells):
        assert sum(a == b for a, b in zip(cells[way["from"]], cells[way["to"]], strict=True)) == 1


def test_a_dragonflys_groups_stand_together_on_a_ring(drawn):
    shape, nodes, _ = drawn(dragonfly={"switches": 3, "hosts": 1})
    groups = [node["row"] for node in nodes.values() if node["kind"] == "switch"]
    assert shape == "ring" and groups == [n // 3 for n in range(12)]


def test_a_servers_switch_is_under_its_gpus(drawn):
    shape, nodes, _ = drawn(rail={"servers": 4, "gpus": 2, "spines": 3})
    assert shape == "tiers" and Counter(n["tier"] for n in nodes.values()) == {
        -1: 4,
        0: 8,
        1: 2,
        2: 3,
    }


def test_a_thousand_hosts_fold_into_their_pods(drawn):
    _, nodes, _ = drawn(**{"fat-tree": 16})
    assert len({(node["folds"][0], node["tier"]) for node in nodes.values()}) == 3 * 16 + 8
    assert nodes["h1023"]["folds"] == ["pod15", "hosts of s1151"]
