"""Switches that are not ours are metered around."""

from collections import Counter

import pytest

import hopscope
from support.truth import packet, quietly

EDGES, AGGS, CORES = (
    [f"s{n}" for n in tier] for tier in (range(16, 24), range(24, 32), range(32, 36))
)
BUSY = {
    "duration": "8ms",
    "grace": "4ms",
    "pfc": False,
    "buffer": "200KB",
    "cc": "dctcp",
    "telemetry": {"epoch": "1ms", "losses": 1024},
    "traffic": [
        {"workload": "storage", "load": 0.2},
        {"incast": 12, "size": "30KB", "every": "2ms"},
    ],
}


def fat_tree(blackboxes):
    return {"fat-tree": 4, "rate": "10Gbps", "blackboxes": blackboxes}


def faults(run):
    return [row for row in quietly(run.diagnose)[0] if row["fault"]]


@pytest.mark.parametrize("blackboxes", [EDGES, AGGS, CORES, AGGS + CORES, EDGES + AGGS + CORES])
def test_each_lost_packet_is_listed_once_where_it_went_in(simulate, blackboxes):
    fault = {"kind": "random", "link": ["s24", "s32"], "rate": 0.01}
    result = simulate(
        **BUSY | {"duration": "3ms", "cc": "hpcc"}, topology=fat_tree(blackboxes), faults=[fault]
    )
    lost = result.run.lost_packets().to_pylist()
    assert Counter(packet(row)[2:7] for row in lost) == Counter(
        key[2:7] for key in result.true_losses().elements()
    )
    assert not {row["from"] for row in lost} & set(blackboxes)
    ours = {key: counts for key, counts in result.true_flows().items() if key[0] not in blackboxes}
    assert result.stored_flows() == ours
    assert not set(result.run.ports()["switch"].to_pylist()) & set(blackboxes)
    assert {row["state"] for row in quietly(result.run.paths, until="1ms")[0]} <= {
        "ok",
        "in-flight",
        "blackhole",
    }
    assert not any(row["departs_at"] for row in quietly(result.run.paths)[0])


def test_a_flow_counts_once_where_it_reaches_our_first_switch(simulate):
    run = simulate(
        topology=fat_tree(EDGES),
        duration="1ms",
        traffic=[{"src": "h0", "dst": "h15", "size": "100KB"}],
    ).run
    data, acks = run.flows(top=5).to_pylist()
    assert (data["packets"], acks["packets"]) == (100, 100) and data["switch"] in ("s24", "s25")
    assert [len(row["path"]) for row in run.paths().to_pylist()] == [3, 3]


@pytest.mark.parametrize(
    "hosts", [{}, {"cc": "none"}, {"cc": "none", "tcp": {"name": "newreno", "min-rto": "1ms"}}]
)
@pytest.mark.slow
def test_congestion_inside_is_never_a_fault(simulate, hosts):
    long_flows = [{"src": f"h{n}", "dst": f"h{15 - n % 2}", "size": "20MB"} for n in range(6)]
    keys = BUSY | hosts | {"duration": "20ms", "traffic": long_flows + BUSY["traffic"][1:]}
    keys["telemetry"] = {"epoch": "2ms", "losses": 8192}
    rows = quietly(simulate(**keys, topology=fat_tree(EDGES + AGGS)).run.diagnose)[0]
    assert rows and all("congestion" in (row["cause"], *row["candidates"]) for row in rows)


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "random", "link": ["s32", "s26"], "rate": 0.01},
        {"kind": "blackhole", "switch": "s32", "dst": "h5"},
        {"kind": "loop", "switch": "s26", "dst": "h5", "via": "s32"},
    ],
    ids=lambda fault: fault["kind"],
)
@pytest.mark.slow
def test_a_fault_inside_is_named(simulate, fault):
    long_flows = [{"src": f"h{n}", "dst": "h5", "size": "4MB"} for n in (0, 2, 8, 10, 12, 14)]
    keys = BUSY | {"duration": "20ms", "traffic": long_flows + BUSY["traffic"][:1]}
    found = faults(
        simulate(**keys, topology=fat_tree(CORES), faults=[fault | {"start": "1ms"}]).run
    )
    assert {row["cause"] for row in found} == {fault["kind"]}
    assert all("s32" in row["nodes"] for row in found)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"topology": fat_tree(["s99"])}, "topology.blackboxes: unknown node"),
        ({"topology": fat_tree(["h0"])}, "is a host"),
        ({"topology": fat_tree(CORES), "acl": [{"switch": "s32"}]}, "not ours"),
        (
            {
                "topology": {
                    "hosts": ["a", {"name": "b", "meter": False}],
                    "switches": ["r"],
                    "links": [["a", "r"], ["b", "r"]],
                    "blackboxes": ["r"],
                }
            },
            "b needs a meter",
        ),
    ],
)
def test_what_cannot_work(keys, cause):
    with pytest.raises(hopscope.InputError, match=cause):
        hopscope.parse_scenario({"duration": "1ms"} | keys)


def test_a_topologys_file_can_be_marked_and_too_many_meters_are_refused(tmp_path):
    marked = {"file": "hpcc-320", "blackboxes": ["s340"]}
    scenario = hopscope.parse_scenario({"topology": marked, "duration": "1ms"})
    assert hopscope.parse_scenario(scenario.to_data()).topology.blackbox_names == ["s340"]
    large = {"fat-tree": 20, "blackboxes": [f"s{n}" for n in range(2000, 2500)]}
    with pytest.raises(hopscope.InputError, match="4,002,000 meters"):
        hopscope.simulate({"topology": large, "duration": "1ms"}, tmp_path / "run")


# Leaves s6 to s8, and spines s9 and s10.
SMALL = {"leaf-spine": {"leaves": 3, "spines": 2, "hosts": 2}, "rate": "10Gbps"}


@pytest.mark.parametrize("epoch", ["1ms", "10ms"])
@pytest.mark.slow
def test_a_flow_that_a_full_queue_shuts_out_is_in_no_blackhole(simulate, epoch):
    shape = {"leaves": 3, "spines": 2, "hosts": 4}
    topology = SMALL | {"leaf-spine": shape, "blackboxes": ["s12", "s15", "s16"]}
    traffic = [{"src": src, "dst": "h0", "size": "20MB"} for src in ("h4", "h1")]
    traffic.append({"src": "h8", "dst": "h0", "size": "2KB", "count": 5, "start": "1ms"})
    keys = {"duration": "15ms", "grace": "25ms", "cc": "dcqcn", "pfc": False, "buffer": "40KB"}
    keys["ecn"] = False  # so that the queue stays full
    run = simulate(**keys, topology=topology, traffic=traffic, telemetry={"epoch": epoch}).run
    assert len(run.lost_packets()) > 100 and not faults(run)


@pytest.mark.parametrize(
    ("fault", "causes"),
    [
        ({"kind": "blackhole", "switch": "s9", "dst": "h2"}, {"blackhole"}),
        ({"kind": "random", "link": ["s7", "s9"], "rate": 0.05}, {"random"}),
        ({"kind": "down", "link": ["s7", "s9"]}, {"link-down"}),
    ],
    ids=["blackhole", "random", "down"],
)
@pytest.mark.slow
def test_short_flows_show_a_fault_and_repair_goes_around_it(simulate, fault, causes):
    run = simulate(
        topology=SMALL | {"blackboxes": ["s9"]},
        duration="12ms",
        grace="40ms",
        telemetry={"epoch": "1ms"},
        traffic=[{"workload": "hadoop", "load": 0.25}],
        faults=[fault | {"start": "2ms"}],
        repair=True,
    ).run
    assert {row["cause"] for row in faults(run)} == causes
    assert {(row["action"], row["to"]) for row in run.repairs().to_pylist()} == {("avoid", "s9")}
    assert set(run.flow_times()["outcome"].to_pylist()) == {"finished"}
