"""A wrong scenario gets a message with its file, line, key and cause, and nothing is written."""

import re

import pytest

import hopscope

GOOD = """\
topology: {fat-tree: 4, rate: 10Gbps}
duration: 1ms
cc: hpcc
traffic:
  - {workload: hadoop, load: 0.3}
  - {incast: 8, size: 200KB, every: 5ms}
  - {src: h0, dst: h5, size: 10MB}
telemetry: {epoch: 10ms}
faults:
  - {kind: random, link: [s16, s24], rate: 0.01}
  - {kind: blackhole, switch: s17, dst: h5, start: 10ms, stop: 30ms}
"""
TREE = "{fat-tree: 4, rate: 10Gbps}"
CHAIN = {
    "hosts": ["a", "b"],
    "switches": [f"s{n}" for n in range(16)],
    "links": [["a", "s0"], ["b", "s15"], *([f"s{n}", f"s{n + 1}"] for n in range(15))],
}
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("duration", "duraton", ":2: duraton: unknown key; did you mean 'duration'?"),
        ("duration: 1ms\n", "", ":1: the key 'duration' is missing"),
        ("rate: 10Gbps", "rate: ", ":1: topology.rate: it has no value"),
        ("1ms", "1", ":2: duration: '1' needs a unit"),
        ("cc: hpcc", "cc: hpcc\ncc: none", ":4: cc: given twice"),
        ("cc: hpcc", "cc: hpc", ":3: cc: unknown scheme 'hpc'; did you mean 'hpcc'?"),
        ("cc: hpcc", "cc: {eta: 2}", ":3: cc.eta: should be less than or equal to 1"),
        ("cc: hpcc", "\tcc: hpcc", ":3: not valid YAML"),
        ("fat-tree", "fat_tree", ":1: topology.fat_tree: unknown key; did you mean 'fat-tree'?"),
        ("fat-tree: 4", "fat-tree: 5", ":1: topology: a fat-tree's switches have an even number"),
        ("fat-tree: 4", "fat-tree: 100000", "hosts are more than the limit of 131,072"),
        ("fat-tree: 4", "star: 511", "s511 has more than the limit of 510 ports"),
        (TREE, "nowhere.txt", ":1: topology: there is no file"),
        (
            TREE,
            "{hosts: [a, b], switches: [s], links: [[a, s], [b, t]]}",
            "links[1]: unknown node 't'",
        ),
        (TREE, "{hosts: [a, b], switches: [s], links: [[a, s]]}", "disconnected: b has no link"),
        (TREE, "{hosts: [a, b], switches: [s, t], links: [[a, s], [b, t]]}", "joins a and b"),
        (TREE, "{hosts: [a, '=1+1'], switches: [s], links: []}", "hosts[1]: '=1+1' is no name"),
        ("workload", "worklod", ":5: traffic[0].worklod: unknown key; did you mean 'workload'?"),
        ("hadoop", "hadop", ":5: traffic[0].workload: 'hadop' is neither a file nor one of"),
        ("0.3", "30", ":5: traffic[0].load: should be less than or equal to 1"),
        ("incast: 8", "incast: 16", ":6: traffic[1].incast: 16 senders and a receiver are more"),
        ("every: 5ms", "every: 1ps", ":4: traffic: 8,000,000,"),
        ("src: h0", "src: h99", ":7: traffic[2].src: unknown node 'h99'; did you mean 'h9'?"),
        ("src: h0", "src: s16", ":7: traffic[2].src: s16 is a switch, not a host"),
        ("src: h0", "src: h5", ":7: traffic[2].dst: a flow from h5 to itself"),
        ("10MB}", "10MB, start: 2ms}", ":7: traffic[2].start: it is not within the duration"),
        ("epoch: 10ms", "epoch: 10ns", ":8: telemetry.epoch: an epoch lasts from 1us"),
        ("epoch: 10ms", "epoch: 1us", "telemetry.epoch: a packet may take 0.103s over one link"),
        ("epoch: 10ms", "losses: 4000000", "telemetry: sketches for"),
        ("random", "randon", ":10: faults[0].kind: unknown kind of fault 'randon'; did you mean"),
        ("s24", "s20", ":10: faults[0].link: there is no link between s16 and s20"),
        (", rate: 0.01", "", ":10: faults[0]: the key 'rate' is missing"),
        ("stop: 30ms", "stop: 3ms", ":11: faults[1].stop: it is not after the start"),
        ("cc: hpcc", "buffer: 20KB", "buffer: s16 needs 51KB for PFC's headroom"),
        (
            "cc: hpcc",
            "acl: [{dport: 70000}]",
            ":3: acl[0].dport: '70000' is not a number or a range",
        ),
        ("cc: hpcc", "pcap: [[h0, h1]]", ":3: pcap[0]: there is no link between h0 and h1"),
        (GOOD, f"topology: {CHAIN}\nduration: 1ms", "more than 15 switches apart"),
        (GOOD, "", ": the file is empty"),
        (GOOD, "- 1", ":1: expected keys and values here"),
        (GOOD, "[" * 99 + "]" * 99, "nested deeper than the limit"),
        (GOOD, "[" * 10**6, "nest"),
        (GOOD, "a: &a [*a]", "aliases expand past the limit"),
        (GOOD, ALIASES, "aliases expand past the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_the_message(tmp_path, old, new, message):
    path = tmp_path / "wrong.yaml"
    path.write_text(GOOD.replace(old, new, 1))
    with pytest.raises(hopscope.InputError, match=f"wrong.yaml.*{re.escape(message)}"):
        hopscope.simulate(path, tmp_path / "run")
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_as_windows_saves_it_is_the_same_scenario(tmp_path):
    (tmp_path / "clean.yaml").write_text(GOOD)
    (tmp_path / "saved.yaml").write_text("\ufeff" + GOOD.replace("Gbps", " GBIT/s"), newline="\r\n")
    clean, saved = (
        hopscope.load_scenario(tmp_path / name) for name in ("clean.yaml", "saved.yaml")
    )
    assert saved.to_data() == clean.to_data()


@pytest.mark.parametrize(("name", "message"), [("", "already holds"), ("flows.csv", "File exists")])
def test_ground_truth_overwrites_nothing(tmp_path, name, message):
    (tmp_path / "flows.csv").write_text("mine")
    scenario = {"topology": {"star": 2}, "duration": "1ms"}
    with pytest.raises(hopscope.InputError, match=message):
        hopscope.simulate(scenario, tmp_path / "run", ground_truth=tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffTry 4\r\n\r\ntopology:\r\n\tstar: 4\r\n\trate: 10 gbps\r\nduration: 1MS",
        "topology:\n\tstar:\t4\n\t# a comment\n\trate: 10Gbit/s\nduration: 1000us\n",
    ],
)
def test_a_title_and_tabs_change_nothing(text, tmp_path):
    (path := tmp_path / "my scenario.yaml").write_text(text, newline="")
    clean = hopscope.parse_scenario({"topology": {"star": 4, "rate": "10Gbps"}, "duration": "1ms"})
    assert hopscope.load_scenario(path).to_data() == clean.to_data()


def test_the_file_is_not_blamed_for_a_key_that_was_set(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("topology: {star: 4}\nduration: 1ms\n")
    with pytest.raises(hopscope.InputError, match=r"^in what was set: cc\.etta: .*did you mean"):
        hopscope.load_scenario(path, {"cc.etta": "0.9"})


def test_tabs_beside_spaces_have_no_certain_depth(tmp_path):
    (path := tmp_path / "scenario.yaml").write_text("topology:\n    star: 4\n\trate: 1Gbps\n")
    with pytest.raises(hopscope.InputError, match=r"scenario.yaml:3: .* or with tabs, not both"):
        hopscope.load_scenario(path)
