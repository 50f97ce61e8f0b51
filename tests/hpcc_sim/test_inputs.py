"""Configs, topologies and flow files: as that simulator ships them, from its forks, and wrong."""

import re

import pytest

import hopscope
from hopscope.formats.hpcc_sim.config import Config
from hopscope.formats.hpcc_sim.keys import FORK_OF, KEYS
from support import ROOT
from support.hpcc_files import run_config, star, write_inputs

FLOW = [(1, 2, 50_000)]


def test_what_follows_the_declared_records_is_ignored_and_so_are_unlinked_nodes(hpcc):
    clean = hpcc(star(2), FLOW).lines("fct.txt")
    topology = star(5).replace("6 1 5", "6 1 2") + "\nFirst come the counts...\n"
    flows = "1\n1 2 3 100 50000 2\n4 257 3 100 9 1\n\nStarts must not fall!\n"
    out = hpcc(topology.replace("\n", "\r\n"), flows)
    assert out.lines("fct.txt") == clean
    assert out.warnings == ["flow.txt: it has more flows than it declares. Those are left out."]


def test_a_config_may_have_comments_any_line_breaks_and_repeated_keys(hpcc):
    out = hpcc(star(2), FLOW)
    clean, config = out.lines("fct.txt"), out.folder / "config.txt"
    text = config.read_text().replace("CC_MODE 3", "CC_MODE 1 {3 is HPCC}\n# CC_MODE 7\nCC_MODE\n3")
    config.write_text("\ufeff" + text.replace("\nKM", " KM").replace("\n", "\r\n"))
    again = run_config(config)
    assert (again.lines("fct.txt"), again.warnings) == (clean, [])


def test_paths_start_from_the_configs_folder_if_they_must(tmp_path):
    out = run_config(write_inputs(tmp_path, star(2), FLOW))
    assert len(out.lines("fct.txt")) == 1
    assert f"all paths start from {tmp_path}" in out.warnings[0]


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"U_TRAGET": 0.9}, "config.txt:19: U_TRAGET: unknown key; the nearest is U_TARGET."),
        ({"cc_mode": 1}, "cc_mode: unknown key; the nearest is CC_MODE."),
        ({"PMAX_MAP": "1 100000000000 0.2 4 0.2"}, ":8: 4: one value too many for PMAX_MAP."),
        ({"CC_MODE": 11}, ":4: CC_MODE: 11 is not modelled, so rates are not controlled."),
        ({"LB_MODE": 9}, "LB_MODE: 9 is not modelled"),
        ({"L2_ACK_INTERVAL": None}, "L2_ACK_INTERVAL: with 0 no flow would end"),
        ({"RATE_AI": None}, "RATE_AI: it is missing, so hpcc takes its default"),
        (
            {"VOQ_MON_FILE": "a", "CONN_MON_FILE": "b"},
            "conweave-ns3's keys that are not modelled: VOQ_MON_FILE, CONN_MON_FILE",
        ),
        (
            {"MON_START": 0, "SIMULATOR_STOP_TIME": "40000000000000.00"},
            "SimAI's keys that are not modelled: MON_START",
        ),
    ],
)
def test_a_warning(hpcc, keys, warning):
    out = hpcc(star(2), FLOW, **keys)
    assert (len(out.warnings), out.result.unfinished) == (1, 0)
    assert warning in out.warnings[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"FLOW_FILE": None}, "config.txt: FLOW_FILE: it is missing"),
        ({"FLOW_FILE": "none.txt"}, "none.txt: No such file"),
        ({"BUFFER_SIZE": ""}, ":5: BUFFER_SIZE: a value is missing"),
        ({"BUFFER_SIZE": "32MB"}, ":5: the value of BUFFER_SIZE: '32MB' is not a number"),
        ({"BUFFER_SIZE": 5000}, ":5: BUFFER_SIZE: should be less than"),
        ({"KMIN_MAP": "2 100000000000 400"}, ":6: KMIN_MAP: a value is missing"),
        ({"KMIN_MAP": "1 100000000000 4000"}, ":7: KMAX_MAP: it is below kmin"),
        ({"U_TARGET": 95}, "U_TARGET: should be less than or equal to 1"),
        ({"CC_MODE": 1, "RP_TIMER": 0}, ":10: RP_TIMER: 0s is not between 1ns and"),
        ({"PACKET_PAYLOAD_SIZE": 1001}, "PACKET_PAYLOAD_SIZE: should be a multiple of 4"),
        ({"LINK_DOWN": "5 1 2"}, "LINK_DOWN: there is no link between h1 and h2"),
        ({"FCT_OUTPUT_FILE": "./flow.txt"}, "FCT_OUTPUT_FILE: flow.txt is also FLOW_FILE"),
        ({"PFC_OUTPUT_FILE": "."}, "PFC_OUTPUT_FILE: . is a folder"),
        ({"PFC_OUTPUT_FILE": "flow.txt/pfc"}, "flow.txt/pfc: cannot write there"),
    ],
)
def test_an_error_names_the_key_and_leaves_the_old_results(hpcc, tmp_path, keys, message):
    (tmp_path / "fct.txt").write_text("old")
    with pytest.raises(hopscope.InputError, match=re.escape(message)):
        hpcc(star(2), FLOW, **keys)
    assert (tmp_path / "fct.txt").read_text() == "old"


@pytest.mark.parametrize(
    ("flows", "message"),
    [
        (
            "1\n1 0 3 100 5 2",
            "flow.txt:2: flow 1 of the 1 that line 1 declares: its destination: node 0 is a switch",
        ),
        ("1\n1 9 3 100 5 2", "node 9 is no host of the topology"),
        ("1\n1 1 3 100 5 2", "it is from h1 to itself"),
        ("1\n1 2 8 100 5 2", "its priority: 8 is not between 0 and 7"),
        ("1\n1 2 3 100 0 2", "its size: 0 is not between 1 and"),
        ("1\n1 2 3 100 5 -2", "its start: '-2' is not a number"),
        (
            "99999999999\n",
            "flow.txt:1: the number of flows: 99999999999 is not between 0 and 20,000,000",
        ),
        ("", "the file ends before the number of flows"),
    ],
)
def test_a_wrong_flow_file(hpcc, flows, message):
    with pytest.raises(hopscope.InputError, match=re.escape(message)):
        hpcc(star(2), flows)


LINKS = "0 2 {0} {1} 0\n1 3 {0} {1} 0\n2 3 {0} {1} 0"


@pytest.mark.parametrize(
    "topology",
    [
        "4 2 2 3\n2 3\n" + LINKS.format("25000000000.0", "1us"),  # ns3-datacenter: PowerTCP
        "4 2 2 3 25000000000 25000000000\n2 3 \n" + LINKS.format("25000000000", "1us"),  # Reverie
        "4 8 1 1 3 H100\n2 3 \n" + LINKS.format("25Gbps", "0.001ms"),  # SimAI
        "4 8 0 2 3 A100 8\n2 3 \n" + LINKS.format("25Gbps", "0.001ms"),
        "4 2 3 2\n3\n" + LINKS.format("25Gbps", "1us"),  # the original, broken elsewhere
    ],
)
def test_the_forks_topologies(tmp_path, topology):
    (tmp_path / "fork").write_text(topology)
    (tmp_path / "plain").write_text("4 2 3\n2 3\n" + LINKS.format("25Gbps", "1000ns"))
    fork, plain = (hopscope.load_topology(tmp_path / name) for name in ("fork", "plain"))
    assert fork.to_data() == plain.to_data()


def test_conweaves_flows_keys_and_stop(hpcc):
    keys = {"SIMULATOR_STOP_TIME": None, "FLOWGEN_START_TIME": "2.0", "FLOWGEN_STOP_TIME": 2.1}
    keys |= {"ENABLE_PFC": 0, "ENABLE_IRN": 1, "QLEN_MON_START": "2.0", "QLEN_MON_END": 2.1}
    out = hpcc(
        star(2), "2 \n1 2 3 0 2.000000153\n2 1 3 4096 5.5\n", QLEN_MON_FILE="qlen.txt", **keys
    )
    assert out.fct()[:, :2].tolist() == [[1, 2_000_000_153], [4096, 5_500_000_000]]
    assert out.lines("qlen.txt")[-3] == "time: 2100000000"


def test_the_command_replaces_keys(cli, tmp_path):
    write_inputs(tmp_path, star(2), FLOW, TOPOLOGY_FILE=None)
    assert "--set TOPOLOGY_FILE=FILE" in cli("sim", "--hpcc-config", "config.txt", status=2).stderr
    cli(
        "sim",
        "--hpcc-config",
        "config.txt",
        "--set",
        "TOPOLOGY_FILE=topology.txt",
        "--set",
        "FCT_OUTPUT_FILE=a b/fct",
    )
    assert (tmp_path / "a b" / "fct").read_text().count("\n") == 1


def test_a_change_replaces_a_whole_map_and_may_not_be_empty(tmp_path):
    path = write_inputs(tmp_path, star(2), [], KMIN_MAP="2 25000000000 100 100000000000 400")
    assert list(Config(path, {"KMIN_MAP": "1 25000000000 10"})["KMIN_MAP"]) == [25 * 10**9]
    with pytest.raises(hopscope.InputError, match="FCT_OUTPUT_FILE: a value is missing"):
        Config(path, {"FCT_OUTPUT_FILE": ""})


def test_the_page_names_every_key():
    named = set(re.findall(r"[A-Z][A-Z0-9_]+", (ROOT / "docs" / "hpcc-files.md").read_text()))
    assert (KEYS.keys() | FORK_OF.keys()) - named == set()
