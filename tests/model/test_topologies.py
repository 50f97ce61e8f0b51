from collections import Counter

import pytest

import hopscope
from hopscope.model.topology import Link
from hopscope.model.wire import WireSizes
from hopscope.plan.paths import Paths

HPCC_TEXT = "4 2 3\n0 3\n1 0 100Gbps 0.001ms 0\n0 3 400Gbps 1000ns 0.001\n3 2 25Gb/s 1us 0.000000\n"


def topology(value):
    return hopscope.parse_scenario({"topology": value, "duration": "1ms"}).topology


@pytest.mark.parametrize(
    ("value", "hosts", "ports", "longest"),
    [
        ({"fat-tree": 4}, 16, {4: 20}, 5),
        ({"fat-tree": 8}, 128, {8: 80}, 5),
        ({"leaf-spine": {"leaves": 4, "spines": 2, "hosts": 3}}, 12, {5: 4, 4: 2}, 3),
        ({"star": 17}, 17, {17: 1}, 1),
        ({"dumbbell": 3}, 6, {4: 2}, 2),
        ("hpcc-320", 320, {20: 20, 8: 20, 5: 16}, 5),
        ("hpcc-testbed", 32, {17: 4, 4: 1}, 3),
    ],
)
def test_shapes(value, hosts, ports, longest):
    built = topology(value)
    assert len(built.hosts) == hosts
    assert Counter(len(built.ports[node]) for node in built.switch_nodes) == ports
    assert Paths(built, WireSizes(1000, True, True)).longest == longest


@pytest.mark.parametrize(("name", "rtt_us"), [("hpcc-320", 12.3), ("hpcc-testbed", 8.5)])
def test_the_papers_fabrics_have_its_round_trips(name, rtt_us):
    paths = Paths(topology(name), WireSizes(1000, True, True))
    assert paths.base_rtt_ps / 1e6 == pytest.approx(rtt_us, abs=0.05)


@pytest.mark.parametrize(
    "text",
    [
        HPCC_TEXT,
        "\ufeff" + HPCC_TEXT.replace("\n", "\r\n\r\n").replace(" ", "\t"),
        "My fabric\n" + HPCC_TEXT.replace(" ", ","),
        HPCC_TEXT.replace("\n", " ").upper().replace("GB/S", "GBPS"),
        HPCC_TEXT.replace("Gb", " Gb").replace("1us", "1 us"),
        HPCC_TEXT + "0 9 1Gbps 1us 0\n\nFirst line: node counts\nlinks: follow\n",
    ],
)
def test_the_hpcc_simulators_text(tmp_path, text):
    (tmp_path / "a fabric.txt").write_text(text, newline="")
    built = hopscope.load_topology(tmp_path / "a fabric.txt")
    assert built.names == ("h1", "h2", "s0", "s3")
    assert [host.addresses[0] for host in built.hosts] == [0x0B000101, 0x0B000201]
    assert built.links == (
        Link("h1", "s0", 100 * 10**9, 10**6),
        Link("s0", "s3", 400 * 10**9, 10**6, 0.001),
        Link("s3", "h2", 25 * 10**9, 10**6),
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4 2 3", "4 2 4", "txt:5: the file ends before link 4 of 4"),
        ("3 2 25", "3 7 25", "txt:5: link 3 of 3: unknown node 7"),
        ("1000ns", "1000", "txt:4: the delay of link 2 of 3: '1000' needs a unit"),
        ("0 3 400", "0 0 400", "txt:4: a link from s0 to itself"),
        ("0 3 400", "0 1 400", "disconnected: no path of switches joins h1 and h2"),
        ("4 2 3", "999999999999 2 3", "txt:1: .* hosts are more than the limit"),
    ],
)
def test_errors_in_it(tmp_path, old, new, message):
    (tmp_path / "fabric.txt").write_text(HPCC_TEXT.replace(old, new))
    with pytest.raises(hopscope.InputError, match=message):
        hopscope.load_topology(tmp_path / "fabric.txt")


def test_our_own_file_keeps_names_as_text_and_writes_itself_back(tmp_path):
    (tmp_path / "fabric.yaml").write_text(
        "rate: 10Gbps\nfabric-rate: 40Gbps\n"
        "hosts: [no, {name: 010, address: 10.0.0.7, meter: false}]\nswitches: [a, b]\n"
        "links: [[no, a], [a, b], {ends: [b, 010], delay: 0, loss: 1e-3}]\n"
    )
    built = hopscope.load_topology(tmp_path / "fabric.yaml")
    assert built.links == (
        Link("no", "a", 10**10, 10**6),
        Link("a", "b", 4 * 10**10, 10**6),
        Link("b", "010", 10**10, 0, 0.001),
    )
    assert (built.hosts[1].addresses[0], built.hosts[1].meter) == (0x0A000007, False)
    again = topology(built.to_data())
    assert (again.hosts, again.links) == (built.hosts, built.links)
